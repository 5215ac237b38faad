"""Changing the settings while calls are running."""

import pytest

from core.base.errors import CorvidError
from core.settings.llm import LlmSettings
from tests.core.llm.chat import ask, models_called, on_screen
from tests.servers.llm import ModelServer, Reply


async def test_running_call_ends_on_the_old_server_which_is_then_closed(compatible, model):
    models = compatible()
    model.queue(Reply("One two three.", chunk_delay=0.05))
    running = models.stream(ask())
    items = [await anext(running)]
    [old] = models._pool._engines.values()
    with ModelServer() as other:
        await models.apply(LlmSettings(base_url=other.openai_url, model="new"))
        assert (await models.complete(ask())).model == models.profile().name == "new"
        items += [item async for item in running]
    assert on_screen(items) == "One two three." and models_called(model) == ["test-model"]
    assert old._sdk is None


async def test_known_limits_outlive_a_change_that_keeps_the_server(groq, model):
    models, model.tokens_per_minute = groq(), 5000
    await models.complete(ask())
    await models.apply(LlmSettings(groq_api_key="gsk_one", groq_base_url=model.url, top_p=0.5))
    assert models.profile().minute_tokens == 5000
    await models.complete(ask())
    assert model.requests[-1]["top_p"] == 0.5


async def test_incomplete_settings_change_nothing(compatible):
    models = compatible()
    with pytest.raises(CorvidError, match="CREDENTIAL_OPENAI"):
        await models.apply(LlmSettings(provider="openai", model="m"))
    assert (await models.complete(ask())).model == "test-model"
