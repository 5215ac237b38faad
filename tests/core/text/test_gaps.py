import pytest

from core.text.gaps import admits_gap


@pytest.mark.parametrize(
    "text",
    [
        "I couldn’t find that.",
        "I don't have that information.",
        "I wasn't able to find it.",
        "Sorry, couldn't find it.",
        "There is no information about refunds.",
        "The documents provided do not specify a date.",
        "The policy doesn't mention gift cards.",
        "No lo sé.",
        "見つかりませんでした。",
    ],
)
def test_an_admitted_gap(text):
    assert admits_gap(text)


@pytest.mark.parametrize(
    "text",
    [
        "The warranty does not cover water damage.",
        "If you can't find the button, reload.",
        "If you do not specify a port, it is 80.",
        "No information is sent to us.",
        "I can't see why not.",
    ],
)
def test_an_answer_that_only_looks_like_one(text):
    assert not admits_gap(text)
