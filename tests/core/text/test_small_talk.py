import pytest

from core.text.small_talk import is_courtesy, is_greeting, is_small_talk


@pytest.mark.parametrize(
    ("text", "greeting", "courtesy", "small_talk"),
    [
        ("Hi there!", True, True, True),
        ("hello?", False, False, True),
        ("morning", True, True, True),
        ("good", False, True, True),
        ("thanks a lot", False, True, True),
        ("muchas gracias", False, True, True),
        ("Vielen Dank!", False, True, True),
        ("ありがとうございます", False, True, True),
        ("谢谢", False, True, True),
        ("👍", False, True, True),
        ("Thanks, that worked!", False, True, True),
        ("it's fixed", False, True, True),
        ("good morning, how are you?", False, False, True),
        ("no", False, False, True),
        ("you", False, False, True),
        ("ok, it is [secret]", False, False, True),
        ("", False, False, True),
    ],
)
def test_the_three_kinds(text, greeting, courtesy, small_talk):
    assert is_greeting(text) is greeting
    assert is_courtesy(text) is courtesy
    assert is_small_talk(text) is small_talk


@pytest.mark.parametrize(
    "text",
    [
        "hi, is the refund ready?",
        "thanks, but it still fails",
        "that has not worked",
        "it hasn't worked",
        "thanks, it isn’t fixed",
        "Is it fixed",
        "Who fixed it?",
        "它解决了？",
        "Who is Hai?",
        "ban",
        "tag",
        "history",
    ],
)
def test_a_message_with_something_in_it_is_none_of_them(text):
    assert not (is_greeting(text) or is_courtesy(text) or is_small_talk(text))


@pytest.mark.parametrize(
    "text",
    ["👎", "😡", "🆘", "👎🏽", "❌", "😢", "🤔", "❓", "‼️", "...", ":(", ":-1:", ":sos:"],
)
@pytest.mark.parametrize("words", ["", "ok ", "thanks ", "hi ", "👍 "])
def test_only_friendly_emoji_are_thanks(words, text):
    is_only_punctuation = words and text in ("...", "‼️")
    assert is_only_punctuation or not (is_courtesy(words + text) or is_greeting(words + text))


@pytest.mark.parametrize("text", ["🙏🏽", "❤️", "thanks! 🎉", "ok :)", ":+1::skin-tone-3:", "ty :D"])
def test_friendly_emoji_are(text):
    assert is_courtesy(text)
