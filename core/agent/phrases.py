"""The answers that code writes with no model, in the asker's language."""

import tomllib
from functools import cache
from pathlib import Path
from typing import Literal

from core.text.language import ENGLISH, language_of
from core.text.small_talk import language_of_courtesy

Phrase = Literal["courtesy", "declined", "spent", "renews", "passages", "no_passages"]


def phrase(name: Phrase, asked: str) -> str:
    """In the language of `asked`, or in English if that is not one of ours."""
    language = language_of_courtesy(asked) or language_of(asked) or ENGLISH
    return _phrases().get(language, _phrases()[ENGLISH])[name]


@cache
def _phrases() -> dict[str, dict[str, str]]:
    return tomllib.loads(Path(__file__).with_suffix(".toml").read_text(encoding="utf-8"))
