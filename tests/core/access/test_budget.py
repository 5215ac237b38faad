import pytest

from core.access.budget import BudgetLevel
from core.knowledge.library import Library
from core.types.llm import ChatMessage, Completion, Request
from tests.servers.llm import Failure

POLICY = b"# Refund policy\n\nCustomers can get a refund within 30 days of purchase."
QUESTION = "What is our refund policy?"


@pytest.fixture
async def chat(start):
    chat = await start(limits={"daily_tokens": 1_000_000})
    await Library(chat.services).add_bytes("handbook.md", POLICY)
    return chat


async def spend(chat, tokens):
    done = Completion(ChatMessage(role="assistant"), "some-model", prompt_tokens=tokens)
    await chat.services.budget.record(Request([]), done)


@pytest.mark.parametrize(
    ("spent", "budget_level", "models"),
    [
        (0, BudgetLevel.NONE, ["120b", "20b"]),
        (750_000, BudgetLevel.NO_CRITIC, ["120b"]),
        (900_000, BudgetLevel.NO_BACKGROUND, ["120b"]),
        (950_000, BudgetLevel.FALLBACK_MODEL, ["20b"]),
        (1_000_000, BudgetLevel.NO_MODEL, []),
    ],
)
async def test_service_narrows_in_steps(chat, model, spent, budget_level, models):
    model.fallback = "Customers can get a refund within 30 days [1]."
    await spend(chat, spent)
    assert await chat.services.budget.level() == budget_level
    reply = await chat.say("ana", QUESTION)
    assert [body["model"].rpartition("-")[2] for body in model.requests] == models
    assert all(text in reply.text for text in ("30 days", "handbook.md"))
    assert ("used up" in reply.text) == (not models)


async def test_providers_daily_limit_ends_in_passages(chat, model):
    limit = "Rate limit reached on tokens per day (TPD): Limit 200000. Try again in 2h1m."
    model.refuse = lambda body: Failure(429, limit, "rate_limit_exceeded", retry_after=7260)
    reply = await chat.say("ana", QUESTION)
    assert all(text in reply.text for text in ("used up", "30 days", "handbook.md"))
