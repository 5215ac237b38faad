"""Messages that say next to nothing. Each test takes in the one before, and saves a turn less.

- `is_greeting`: needs no context at all, not even the conversation so far.
- `is_courtesy`: or thanks, which needs no real answer.
- `is_small_talk`: or has nothing to look up or remember, though "no" or "why?" needs an answer.
"""

import re
import unicodedata

from core.text.escaping import MASK
from core.text.words import STOP_WORDS, fold, words

_GREETINGS = "hi, hello, hey, heya, hiya, howdy, yo, morning, afternoon, evening"
# Named as core/text/language.py names languages, and translated by a model. Words that could be
# a question by themselves ("tag", "ban") stand only in phrases.
_COURTESIES = {
    "en": f"{_GREETINGS}, good, everyone, "
    "thanks, thank, thx, ty, cheers, ok, okay, great, perfect, awesome, nice, cool, got, bye",
    "es": "hola, buenas, buenos días, buenas tardes, buenas noches, gracias, muchas gracias, "
    "mil gracias, vale, perfecto, funciona, ya funciona, adiós",
    "pt": "olá, oi, bom dia, boa tarde, boa noite, obrigado, obrigada, muito obrigado, "
    "muito obrigada, muito bom, valeu, perfeito, funcionou, tchau",
    "fr": "bonjour, bonsoir, salut, merci, merci beaucoup, merci bien, parfait, super merci, "
    "ça marche, au revoir",
    "it": "ciao, salve, buongiorno, buonasera, grazie, grazie mille, mille grazie, perfetto, "
    "funziona",
    "de": "hallo, moin, guten morgen, guten tag, guten abend, danke, danke schön, vielen dank, "
    "super danke, perfekt, funktioniert, tschüss",
    "nl": "hoi, goedemorgen, goedemiddag, bedankt, dank je, dank je wel, dankjewel, doei",
    "pl": "cześć, hej, dzień dobry, dzięki, dziękuję, dziękuję bardzo, bardzo dziękuję, działa",
    "tr": "merhaba, selam, günaydın, teşekkürler, çok teşekkürler, teşekkür ederim, "
    "çok teşekkür ederim, sağol",
    "id": "halo, hai, selamat pagi, selamat siang, selamat malam, terima kasih, "
    "terima kasih banyak, makasih",
    "vi": "chào, xin chào, chào bạn, cảm ơn, cảm ơn bạn, cảm ơn nhiều, cảm ơn bạn nhiều",
    "cyrillic": "привет, здравствуйте, добрый день, добрый вечер, спасибо, спасибо большое, "
    "большое спасибо, отлично, работает",
    "uk": "привіт, вітаю, добрий день, дякую, дуже дякую, працює",
    "ja": "こんにちは, こんばんは, おはよう, おはようございます, ありがとう, "
    "ありがとうございます, ありがとうございました, 解決しました",
    "cjk": "你好, 您好, 大家好, 谢谢, 谢谢你, 謝謝, 謝謝你, 多谢, 感谢, 非常感谢, 解决了",
    "hangul": "안녕, 안녕하세요, 감사합니다, 고맙습니다, 고마워, 고마워요",
    "arabic": "مرحبا, أهلا, السلام عليكم, شكرا, شكرا جزيلا, شكرا لك",
}
_LANGUAGES = {
    fold(courtesy): language
    for language, listed in _COURTESIES.items()
    for courtesy in listed.split(", ")
}
_COURTESY = re.compile(
    rf"(?<![a-z])(?:{'|'.join(sorted(_LANGUAGES, key=len, reverse=True))})(?![a-z])"
)
# These close a thread as thanks do, but "who fixed it?" has something to look up.
_SUCCESS = frozenset(words("works worked fixed solved helped"))
_FILLERS = frozenset(words("a all so you it that for the very much there lot now is s many corvid"))
_QUESTION = re.compile(r"[?؟]|^\s*is\b")
_CHATTER = """
    sup night fine k kk yes yeah yep yup nope nah sure right alright lot lots goodbye cya see later
    lol haha hahaha hmm oh ah wow please sorry welcome sounds going well folks corvid
"""
_SAYS_NOTHING = STOP_WORDS.union(_CHATTER.split(), words(_COURTESIES["en"]))
_MAX_CHARACTERS = 60
# Stop words by their letters, and names by their capitals: "I am Will", "I'm in IT".
_NAME = re.compile(r"(?<=[a-z] )(?:Will|US|IT|WHO)\b")
# Any other emoji may be a complaint or a call for help. Slack sends them by name.
_FRIENDLY = re.compile(
    "[👍👌🙏🙌👏👋🤝💪🫡🫶✌✅✔☑🎉🥳✨⭐🌟💯🚀❤♥🧡💛💚💙💜🤍💕💖😀😃😄😁😊☺🙂😉😍🥰🤩🤗😎😇]"
    r"|:(?:\+1|thumbsup|ok_hand|pray|raised_hands|clap|wave|tada|heart|white_check_mark|100"
    r"|heavy_check_mark|smile|smiley|blush|slightly_smiling_face|skin-tone-\d):|[:;]-?[)d](?!\w)|<3"
)
_FROWN = re.compile(r"[:;]['-]?[(/\[]|:[\w+-]+:")


def is_greeting(text: str) -> bool:
    said = set(words(text)) - {"good", "everyone", "there", "corvid", "all"}
    return bool(said) and said <= set(words(_GREETINGS)) and is_courtesy(text)


def is_courtesy(text: str) -> bool:
    return language_of_courtesy(text) is not None


def is_small_talk(text: str) -> bool:
    if len(text) >= _MAX_CHARACTERS or _NAME.search(text):
        return False
    text = text.replace(MASK, "")
    return _SAYS_NOTHING.issuperset(words(text)) or is_courtesy(text)


def language_of_courtesy(text: str) -> str | None:
    """None unless the message is only a greeting, thanks or friendly emoji."""
    text = fold(text)
    text, smiles = _FRIENDLY.subn(" ", text)
    if _FROWN.search(text) or any(unicodedata.category(sign) == "So" for sign in text):
        return None
    # Not `words`, which drops the "hasn't" of "it hasn't worked".
    rest = set(re.findall(r"[^\W_]+", _COURTESY.sub(" ", text)))
    if _QUESTION.search(text) or rest - _FILLERS - _SUCCESS:
        return None
    languages = [_LANGUAGES[courtesy] for courtesy in _COURTESY.findall(text)]
    if not (languages or rest & _SUCCESS or (smiles and not rest)):
        return None
    # "Ok" is said in every language.
    return next((language for language in languages if language != "en"), "en")
