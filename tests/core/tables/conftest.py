import pytest

from core.types.messages import Attachment
from tests.servers.llm import call


@pytest.fixture
async def chat(start):
    """With no critic to take scripted replies."""
    return await start(critic={"review": "never"})


@pytest.fixture
def attach(chat):
    def attached(name, data):
        chat.files[name] = data = data.encode() if isinstance(data, str) else data
        return (Attachment(name=name, url=name, size_bytes=len(data)),)

    return attached


@pytest.fixture
def use(chat, model):
    """Have the model call a tool, and return what it is told."""

    async def used(tool, /, user="ana", place=None, attachments=(), **arguments):
        asked = len(model.chat_requests)
        model.queue(call(tool, **arguments), "Done.")
        await chat.say(user, "Go ahead with that sheet", place, attachments=attachments)
        return model.chat_requests[asked + 1]["messages"][-1]["content"]

    return used
