import random

import ddgs
import pytest
from ddgs.exceptions import DDGSException, TimeoutException

from core.tools.translate import split_text
from tests.servers.web import WebServer

CALLS = {
    "weather": {"location": "Oslo"},
    "web_search": {"query": "ravens"},
    "wikipedia": {"query": "Mercury"},
    "dictionary": {"word": "raven"},
    "translate": {"text": "Hello", "target_language": "fr"},
}
DUCKDUCKGO = {"searxng_url": None}


@pytest.mark.parametrize("name", CALLS)
@pytest.mark.parametrize(
    ("status", "cause"),
    [(429, "Try again in 7 seconds"), (502, "502 Bad Gateway"), (200, "can't be read")],
)
async def test_a_failing_service_is_explained(use, web, name, status, cause):
    web.failures["/"] = status
    result = await use(name, **CALLS[name])
    assert not result.ok
    assert cause in result.error


async def test_a_service_that_is_away_is_named(use):
    with WebServer() as stopped:
        pass
    result = await use("wikipedia", query="Mercury", tools=stopped.settings)
    assert result.error == "Wikipedia could not be reached."


async def test_a_huge_reply_is_refused(use, web):
    web.results[0]["content"] = "x" * 2_000_000
    assert (await use("web_search", query="ravens")).error == "SearXNG sent more than 2 MB."


@pytest.mark.parametrize(
    ("name", "arguments", "limit"),
    [
        ("weather", {"location": "x" * 201}, "200 characters"),
        ("datetime", {"timezone": "x" * 201}, "200 characters"),
        ("web_search", {"query": "x" * 401}, "400 characters"),
        ("web_reader", {"url": "x" * 8001}, "8,000 characters"),
        ("web_reader", {"url": "x", "find": "x" * 401}, "400 characters"),
        ("wikipedia", {"query": "x" * 301}, "300 characters"),
        ("wikipedia", {"query": "x", "language": "x" * 101}, "100 characters"),
        ("dictionary", {"word": "x" * 81}, "80 characters"),
        ("translate", {"text": "x" * 5001, "target_language": "fr"}, "5,000 characters"),
        ("translate", {"text": "x\n" * 201, "target_language": "fr"}, "200 lines"),
    ],
)
async def test_a_long_argument_is_refused_before_any_request(use, web, name, arguments, limit):
    assert (await use(name, **arguments)).error.endswith(f"the limit is {limit}.")
    assert web.requests == []


async def test_search_gives_five_distinct_web_sources(use, web):
    web.results += [*web.results, {"url": "javascript:void(0)", "title": "No"}]
    web.results += [{"url": f"https://birds.example/{n}", "content": "鴉" * 900} for n in range(9)]
    result = await use("web_search", query="ravens & crows")
    assert web.queries("/search")[0]["q"] == "ravens & crows"
    assert [source.source.rpartition("/")[2] for source in result.sources] == ["raven", *"0123"]
    assert result.output.startswith("Ravens\nhttps://birds.example/raven\nRavens are clever.")
    assert [len(source.text) for source in result.sources[1:]] == [400] * 4


async def test_an_empty_search_says_so(use, web):
    web.results = []
    assert (await use("web_search", query="xyzzy")).output.startswith("No results")


def replace_ddgs(monkeypatch, outcome):
    class StandIn:
        def text(self, query, **options):
            assert options["backend"] == "duckduckgo"
            if isinstance(outcome, Exception):
                raise outcome
            return outcome

    monkeypatch.setattr(ddgs, "DDGS", StandIn)


async def test_duckduckgo_is_the_default(use, monkeypatch):
    replace_ddgs(
        monkeypatch, [{"title": "Rooks", "href": "https://birds.example/", "body": "Loud."}]
    )
    [source] = (await use("web_search", query="rooks", tools=DUCKDUCKGO)).sources
    assert (source.kind, source.source, source.text) == ("web", "https://birds.example/", "Loud.")


@pytest.mark.parametrize(
    ("error", "cause"), [(DDGSException(), "limiting requests"), (TimeoutException(), "too long")]
)
async def test_duckduckgos_failures_are_explained(use, monkeypatch, error, cause):
    replace_ddgs(monkeypatch, error)
    assert cause in (await use("web_search", query="rooks", tools=DUCKDUCKGO)).error


async def test_wikipedia_passes_over_a_disambiguation_page(use, web):
    result = await use("wikipedia", query="mercury", tools={"contact": "ops@team.example"})
    assert result.sources[0].source == f"{web.url}/wiki/Mercury_(planet)"
    assert result.sources[0].text.splitlines() == [
        "Mercury is the first planet.",
        "The name has several meanings, and this is one.",
        "Other articles: Mercury (element)",
    ]
    assert web.requests[0].headers["User-Agent"].endswith("(ops@team.example)")


async def test_wikipedia_titles_may_hold_a_slash(use):
    assert "rock band" in (await use("wikipedia", query="AC/DC")).output


async def test_wikipedia_says_when_it_has_nothing(use):
    assert (await use("wikipedia", query="xyzzy")).output.startswith("No Wikipedia article")


async def test_wikipedias_language_cannot_choose_the_host(use, web):
    assert "Unknown language" in (await use("wikipedia", query="a", language="a.test/")).error
    assert web.requests == []


async def test_a_definition_has_its_sound_example_and_synonyms(use):
    assert (await use("dictionary", word='"Raven"')).output.splitlines() == [
        "Raven /ˈɹeɪvən/",
        'noun: (1) A large black bird. Example: "A raven croaked." Synonyms: corbie.',
    ]


@pytest.mark.parametrize("status", [404, 429, 522])
async def test_wiktionary_stands_in_for_free_dictionary(use, web, status):
    web.failures["/api/v2"] = status
    result = await use("dictionary", word="raven")
    assert result.output == "raven\nnoun: (1) A crow's kin."
    assert result.sources[0].title == "Wiktionary"


async def test_an_unknown_word_says_so(use):
    assert (await use("dictionary", word="xyzzy")).error.startswith("No definition was found")


@pytest.mark.parametrize(
    ("target", "source", "pair"),
    [
        ("French", "", "Autodetect|fr"),
        ("Brazilian Portuguese", "auto", "Autodetect|pt-BR"),
        ("Chinese (traditional)", "English", "en|zh-TW"),
        ("español", "pt_br", "pt-BR|es"),
    ],
)
async def test_languages_go_by_name_or_code(use, web, target, source, pair):
    result = await use("translate", text="Hi", target_language=target, source_language=source)
    assert (result.output, web.queries("/get")[0]["langpair"]) == ("HI", pair)


async def test_a_long_text_is_translated_whole_and_keeps_its_lines(use):
    text = "Größe zählt. " * 60 + "Ende.\n\n- eins\n  - zwei"
    assert (await use("translate", text=text, target_language="fr")).output == text.upper()


def test_parts_fit_and_lose_nothing():
    chance = random.Random(1)
    for _ in range(100):
        text = "".join(chance.choices(["word", " ", ". ", "\n", "鴉" * 90, "🐦"], k=200))
        parts = split_text(text)
        assert "".join(parts) == text
        assert max(len(part.encode()) for part in parts) <= 500


async def test_mymemorys_complaints_are_never_taken_for_a_translation(use, web):
    assert (await use("translate", text="Hi", target_language="en")).output == "Hi"
    assert "INVALID TARGET" in (await use("translate", text="Hi", target_language="xx")).error
    web.translation_quota = 0
    assert "quota" in (await use("translate", text="Hi", target_language="fr")).error
