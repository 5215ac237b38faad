import pytest

from core.llm import retries
from core.llm.models import Models
from core.settings.llm import LlmSettings


@pytest.fixture(autouse=True)
def _short_backoff(monkeypatch):
    monkeypatch.setattr(retries, "FIRST_BACKOFF_SECONDS", 0.002)


@pytest.fixture
def ledger():
    return []


@pytest.fixture
async def make_models(ledger):
    made = []

    async def record(request, completion):
        ledger.append((request, completion))

    def make(**settings):
        made.append(Models(LlmSettings(**settings), record))
        return made[-1]

    yield make
    for models in made:
        await models.aclose()


@pytest.fixture
def groq(make_models, model):
    defaults = {"groq_api_key": "gsk_one", "groq_base_url": model.url}
    return lambda **settings: make_models(**defaults | settings)


@pytest.fixture
def compatible(make_models, model):
    defaults = {"base_url": model.openai_url, "model": "test-model"}
    return lambda **settings: make_models(**defaults | settings)


@pytest.fixture(params=["groq", "compatible"])
def models(request):
    """Each of the two SDKs in turn."""
    return request.getfixturevalue(request.param)()
