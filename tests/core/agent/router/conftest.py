import pytest

from core.agent.router.corpus import DECISIONS, FOLLOW_UP, built_in_labels
from core.plugin.tool import Tool


@pytest.fixture
def route(services):
    """Route a text among all the built-in tools, less `without`, plus `more` by description."""

    async def run(text, after="", without=(), more=None, services=services):
        names = {*built_in_labels(), "remember", "recall"} - {*DECISIONS, FOLLOW_UP, *without}
        described = dict.fromkeys(names, "Built in.") | (more or {})
        tools = [Tool(name, about, {}, None) for name, about in described.items()]
        (vector,) = await services.embedder.embed([text])
        return await services.router.route(text, vector, tools, None, after)

    return run
