import pytest

from core.web.urls import supplied_by, supplied_form, urls_in


@pytest.mark.parametrize(
    "text",
    [
        "See https://a.example/Rook_(bird).",
        "([this](https://a.example/Rook_(bird)))",
        "<https://a.example/Rook_(bird)|this>",
        "**https://a.example/Rook_(bird)**, no?",
    ],
)
def test_a_url_is_found_without_what_surrounds_it(text):
    assert urls_in(text) == ["https://a.example/Rook_(bird)"]


def test_the_persons_spelling_is_what_gets_fetched():
    assert supplied_form("http://WWW.birds.example/a/#bees", ["Read birds.example/a"]) == (
        "https://birds.example/a"
    )


@pytest.mark.parametrize(
    "url", ["birds.example/a?q=bees", "bees.birds.example/a", "birds.example/A", "mail.example"]
)
def test_a_changed_url_was_not_supplied(url):
    assert supplied_form(url, ["https://birds.example/a and ana@mail.example"]) is None


def test_a_tool_does_not_supply_the_url_that_the_model_gave_it():
    result = "Nothing for https://a.example/?q=bees. Try https://b.example/rooks"
    assert supplied_by({"query": "https://a.example/?q=bees"}, result) == [
        "https://b.example/rooks"
    ]
