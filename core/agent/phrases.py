"""The answers that code writes with no model, in the asker's language."""

import tomllib
from functools import cache
from pathlib import Path
from typing import Literal

from core.agent.language import ENGLISH, language_of
from core.search.words import words

Phrase = Literal["courtesy", "declined", "spent", "renews", "passages", "no_passages"]

_FILLERS = frozenset(words("a all so you it that for the very much there lot now is many corvid"))


def phrase(name: Phrase, asked: str) -> str:
    """In the language of `asked`, or in English if that is not one of ours."""
    language = _language_of_courtesy(asked) or language_of(asked) or ENGLISH
    return _phrases().get(language, _phrases()[ENGLISH])[name]


def is_courtesy(text: str) -> bool:
    """Whether a message is only a greeting or thanks."""
    return _language_of_courtesy(text) is not None


def _language_of_courtesy(text: str) -> str | None:
    if "?" in text or "？" in text:
        return None
    said = set(words(text)) - _FILLERS
    if not said:
        return ENGLISH if text.strip() and not words(text) else None  # emoji alone
    return next((language for language, known in _courtesies().items() if said <= known), None)


@cache
def _courtesies() -> dict[str, set[str]]:
    return {language: set(words(own["courtesies"])) for language, own in _phrases().items()}


@cache
def _phrases() -> dict[str, dict[str, str]]:
    return tomllib.loads(Path(__file__).with_suffix(".toml").read_text(encoding="utf-8"))
