import pytest

from core.agent.router import weights
from core.agent.router.corpus import DECISIONS, FOLLOW_UP, built_in_labels
from core.agent.router.rules import exact_tool
from core.settings.search import EmbeddingSettings

APPS = {
    "jira_search": "Search Jira tickets using JQL",
    "stock_level": "Return how many units of a product are in stock",
    "greet": "Say hello to someone",
    "add": "Add two numbers",
} | {f"metrics_{n}": f"Read counter {n} of the storage cluster" for n in range(100)}


def test_the_shipped_weights_match_the_examples():
    shipped = [path.name for path in weights.SHIPPED.iterdir()]
    assert shipped == [weights.built_in_name(EmbeddingSettings())], "python -m core.agent.router"


def test_every_label_is_a_decision_or_a_real_tool(make_services):
    tools = {tool.name for tool in make_services(workspace={"enabled": True}).tools.all()}
    assert built_in_labels() - {*DECISIONS, FOLLOW_UP} <= tools


@pytest.mark.parametrize(
    ("text", "decision", "tool"),
    [
        ("Hi!", "direct_answer", None),
        ("", "direct_answer", None),
        ("I live in Tallinn.", "direct_answer", None),
        ("Remember that I collect stamps", "direct_answer", None),
        ("Explain how a hash map works", "direct_answer", None),
        ("What's my cat's name?", "memory_sufficient", None),
        ("What's ninety times sixteen?", "needs_search", "calculator"),
        ("I'm flying to Oslo tomorrow. Will I need a coat?", "needs_search", "weather"),
        ("Ping me at five about the invoices", "needs_search", "reminders"),
        ("Thoughts on https://example.com/post?", "needs_search", "web_reader"),
        ("Remind me at 5 to read https://example.com/a", "needs_search", "reminders"),
        ("Research message queues for a small team", "autonomous_task", "web_search"),
    ],
)
async def test_decides_and_ranks(route, text, decision, tool):
    decided = await route(text)
    assert (decided.decision, next(iter(decided.tools), None)) == (decision, tool)
    assert not decided.several_parts


@pytest.mark.parametrize("text", ["17*23", "What is 15% of 2,850?", "sqrt(2)", "90 - 4", "2^-3 ="])
def test_a_bare_sum_is_the_calculators(text):
    assert exact_tool(text) == "calculator"


@pytest.mark.parametrize(
    "text", ["2026-12-25", "555-0142", "+44 20 7946-0958", "24/7", "10/10", "42", "`http://a.b`"]
)
def test_look_alikes_meet_no_rule(text):
    assert exact_tool(text) is None


@pytest.mark.parametrize(
    ("before", "text", "tools"),
    [
        ("Weather in Paris?", "and in Bergen?", ["weather"]),
        ("What time is it in Lima?", "and in Bergen?", ["datetime"]),
        ("Weather in Paris?", "and what time is it there?", ["datetime"]),
        ("Weather in Paris?", "thanks", []),
        ("Tell me a joke", "and in Bergen?", []),
    ],
)
async def test_a_follow_up_is_routed_with_its_context(route, before, text, tools):
    assert (await route(text, after=before)).tools[:1] == tools


async def test_each_part_of_a_question_brings_its_tool(route):
    decided = await route("What's the weather in Oslo and what time is it in Tokyo?")
    assert decided.several_parts
    assert decided.tools[:2] == ["weather", "datetime"]


@pytest.mark.parametrize(
    ("text", "tool"),
    [("Will it rain in Cork?", "weather"), ("2+2", "calculator"), ("http://a.b/c", "web_reader")],
)
async def test_a_tool_that_was_not_given_is_never_returned(route, text, tool):
    decided = await route(text, without=[tool])
    assert tool not in decided.tools
    assert (decided.decision == "needs_search") == bool(decided.tools)


@pytest.mark.parametrize(
    ("text", "tools"),
    [
        ("find the jira ticket about billing", ["jira_search"]),
        ("how many blue widgets do we have in stock?", ["stock_level"]),
        ("call metrics_42 please", ["metrics_42"]),
        ("what is two plus three", ["calculator"]),
        ("hello", []),
    ],
)
async def test_other_tools_are_ranked_by_description(route, text, tools):
    decided = await route(text, more=APPS)
    assert decided.tools[:1] == tools
    assert len(decided.tools) <= 4


@pytest.mark.parametrize(
    "text",
    [
        "¿Qué tiempo hace en Madrid?",
        "Wie spät ist es?",
        "東京の天気は？",
        "Habari za asubuhi rafiki",
    ],
)
async def test_an_unknown_language_is_left_to_the_model(route, text):
    assert not (await route(text)).sure


async def test_another_embedding_model_is_fitted_once(route, make_services, model, monkeypatch):
    monkeypatch.setattr(weights, "cache_dir", lambda: make_services().settings.home / "cache")
    embeddings = {"base_url": model.openai_url, "model": "test-model"}
    services = make_services(embeddings=embeddings)
    assert (await route("will it rain tomorrow", services=services)).tools[0] == "weather"
    (cached,) = (services.settings.home / "cache" / "router").iterdir()
    fitted_at = cached.stat().st_mtime_ns
    await make_services(embeddings=embeddings).router.warm()
    assert cached.stat().st_mtime_ns == fitted_at


async def test_damaged_trained_weights_give_way_to_the_built_in(route, services):
    path = weights.trained_path(services.settings.home, services.settings.embeddings)
    path.parent.mkdir(parents=True)
    path.write_bytes(b"PK\x03\x04 cut short")
    assert (await route("Will it rain in Cork?")).tools[0] == "weather"
