"""Which language a text is in, from its script and its commonest words.

Libraries tell more languages apart, but cost 100 MB of memory and guess wildly at terse text such
as a tool's output. Here, text that gives no sign has no language.
"""

import re
import unicodedata
from collections import Counter

ENGLISH = "en"
_UNLISTED = "other"
_SAMPLE_CHARACTERS = 1500
_WORD = re.compile(r"[^\W\d_]+")
_OPENS_LINE = re.compile(r"(?<=\n\n)[¿¡]?\w")  # as the body of a post does, after its title
_NOT_PROSE = re.compile(r"```.*?```|`[^`\n]*`|https?://\S+", re.DOTALL)

# Words that are also English ("a", "in", "no", "die", "come") stand in no list.
_COMMON = {
    ENGLISH: "the and of to is are was were it that this with for you your my what how when where "
    "who which does have has not be from at by can will i we they he she there about please",
    "es": "el la los las un una es son está están de del que qué y en por para con cómo cuál "
    "dónde cuándo cuánto cuántos hace mi tu su sus se al muy pero hoy mañana tiene tienes",
    "pt": "o os um uma é são está estão de da dos das que e em na por para com não como qual onde "
    "quando quanto quantos meu minha seu sua se ao muito mas hoje amanhã você tem",
    "fr": "le la les un une est sont de du des que qui et en dans pour avec pas ne je tu il elle "
    "nous vous quel quelle où quand combien mon votre ce cette au aux sur à fait moi ont",
    "it": "il lo la gli le un una è sono di del della che e per con non qual quale quando quanto "
    "mio mia tuo tua nel nella alle oggi domani cosa fa hanno giorni",
    "de": "der das den dem ein eine einen ist sind und nicht ich du sie wir es mit für von zu auf "
    "wie wo wann wer mein meine dein ihr im um bei heute morgen wird haben beträgt mich",
    "nl": "de het een zijn en niet ik je jij wij voor van op hoe wat waar wanneer wie mijn jouw "
    "dat er naar vandaag morgen heeft hebben",
    "sv": "och är det att en ett inte jag du vi för på av hur vad när har som og er ikke jeg til "
    "hvordan hvad hva",
    "pl": "jest są nie się w z na że jak jaka jaki gdzie kiedy ile czy mój moja dla jutro dzisiaj",
    "tr": "ve bir bu için ile değil ne nasıl nerede kaç mı mi ben sen çok bugün yarın nedir",
    "id": "yang dan di ini itu dengan untuk tidak saya anda apa bagaimana berapa adalah dari hari",
    "vi": "là và của không tôi bạn có được này ở cho với gì nào bao nhiêu hôm",
}
_WORDS = {language: frozenset(words.split()) for language, words in _COMMON.items()}


def language_of(text: str) -> str | None:
    """A label that texts in one language share, or None if the text gives no sign."""
    prose = _NOT_PROSE.sub(" ", text[:_SAMPLE_CHARACTERS])
    words = _WORD.findall(_OPENS_LINE.sub(lambda first: first[0].lower(), prose))
    if script := _other_script("".join(words)):
        return script
    # Capitals are mostly names, such as Los Angeles and Rio de Janeiro, unless they open a line.
    plain = [word.lower() for i, word in enumerate(words) if i == 0 or word.islower()]
    votes = {name: len(common.intersection(plain)) for name, common in _WORDS.items()}
    best = max(votes, key=votes.__getitem__)
    accented = sum(not word.isascii() for word in plain)
    if best == ENGLISH and votes[best]:
        return ENGLISH
    if votes[best] >= 2 or (votes[best] and (accented or len(words) <= 6) and len(words) > 2):
        return best
    return _UNLISTED if accented >= 2 else None


def is_foreign(text: str) -> bool:
    """Whether the text shows itself not to be English."""
    return language_of(text) not in (None, ENGLISH)


def _other_script(letters: str) -> str | None:
    if letters.isascii():
        return None
    scripts = Counter(unicodedata.name(letter, "LATIN").split()[0] for letter in letters)
    latin = scripts.pop("LATIN", 0)
    # One Han character says as much as several letters.
    if 2 * (scripts.total() + scripts["CJK"]) <= latin or scripts.total() < 2:
        return None
    if scripts["HIRAGANA"] or scripts["KATAKANA"]:
        return "ja"
    if scripts["CYRILLIC"] and re.search("[іїєґ]", letters):
        return "uk"
    return scripts.most_common(1)[0][0].lower()
