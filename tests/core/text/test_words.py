import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from core.search.keywords import Keywords, pack
from core.text.words import query_terms, terms, words


def matches(query, text):
    return Keywords([pack(terms(text))]).counts(query_terms(query)).all()


@pytest.mark.parametrize(
    ("query", "text"),
    [
        ("cafe", "Le CAFÉ ferme"),
        ("café", "cafe\u0301 au lait"),
        ("strasse", "Die Straße"),
        ("lodz", "Łódź"),
        ("abc123", "ＡＢＣ１２３"),
        ("go", "I went home"),
        ("refunds", "We refunded it"),
        ("会議", "会議は金曜日です。"),
        ("猫", "我的猫叫小白"),
        ("서울", "서울에서 살아요"),
        ("กาแฟ", "ฉันชอบกาแฟมาก"),
        ("किताब", "मेरी किताब यहाँ है"),
        ("москве", "Москва"),
        ("Rechnungen", "die Rechnung"),
    ],
)
def test_keywords_match_as_people_type(query, text):
    assert query_terms(query)
    assert matches(query, text)


@pytest.mark.parametrize(
    ("query", "text"), [("1234567", "1234599"), ("ガス", "カス"), ("cat", "catalog")]
)
def test_different_words_do_not_match(query, text):
    assert not matches(query, text)


def test_a_repeated_word_is_no_news():
    texts = [pack(terms(text)) for text in ("cello lesson", "cello lesson", "")]
    first, second, blank = Keywords(texts).novelty(lookback=2)
    assert first > second == blank == 0


@settings(derandomize=True, deadline=None)
@given(st.text(st.characters(codec="ascii")))
def test_plain_text_has_the_same_words_beside_another_script(text):
    assert words(f"{text} я") == [*words(text), "я"]
