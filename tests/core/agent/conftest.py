import pytest

from core.types.messages import Attachment


@pytest.fixture
def start_with_window(start, model):
    """A chat whose model has this context window, and no critic to take scripted replies."""

    async def start_with(window=131_072, **overrides):
        model.context_limit = window
        llm = {"groq_api_key": None, "base_url": model.openai_url, "model": "test-model"}
        return await start(llm=llm, critic={"review": "never"}, **overrides)

    return start_with


@pytest.fixture
def attach():
    def attached(chat, name, data, media_type=""):
        chat.files[name] = data = data.encode() if isinstance(data, str) else data
        return (Attachment(name=name, url=name, media_type=media_type, size_bytes=len(data)),)

    return attached
