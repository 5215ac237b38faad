import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from core.delivery.abridging import abridged
from core.text.sentences import rough_sentences, whole_sentences


@pytest.mark.parametrize("split", [rough_sentences, whole_sentences])
def test_sentences_end_in_any_script_and_not_at_initials(split):
    assert split("J. Doe left. Why?\n好。是") == ["J. Doe left.", "Why?", "好。", "是"]


def test_chat_in_lower_case_is_split():
    assert rough_sentences("i keep bees. what now?") == ["i keep bees.", "what now?"]


def test_whole_sentences_survive_abbreviations_and_decimals():
    text = "Dr. Lee paid 3.50 in the U.S. on Jan. 5. It was 4°C. Really!\n1. Mix it."
    expected = ["Dr. Lee paid 3.50 in the U.S. on Jan. 5.", "It was 4°C.", "Really!", "1. Mix it."]
    assert whole_sentences(text) == expected


@pytest.mark.parametrize("split", [rough_sentences, whole_sentences])
@settings(derandomize=True, deadline=None)
@given(st.text("aD1.!? \n[)。"))
def test_only_white_space_is_lost(split, text):
    assert "".join("".join(split(text)).split()) == "".join(text.split())


def test_an_outline_is_not_cut_at_an_abbreviation():
    assert abridged("Two views.\n\nDr. Lee agrees. More.") == "Two views.\n\n- Dr. Lee agrees."
