"""Keeping people's text as text, in Markdown and in prompts."""

import re

MASK = "[secret]"  # stands where a key or a password was taken out
_DATA_TAG = re.compile(r"<(?=\s*/?\s*data\b)", re.IGNORECASE)


def as_literal(text: str) -> str:
    """One line that Markdown shows as it is. An underscore inside a word is already safe."""
    return re.sub(r"[\\`*\[\]<~|]|(?<![^\W_])_|_(?![^\W_])", r"\\\g<0>", " ".join(text.split()))


def as_code_block(text: str) -> str:
    """The text in a fence that nothing inside it can close."""
    fence = "`" * (1 + max(map(len, re.findall("``+", text)), default=2))
    return f"{fence}\n{text}\n{fence}"


def as_data(text: str) -> str:
    """Text that cannot close the <data> element around it."""
    return _DATA_TAG.sub("&lt;", text)


def data_block(about: str, text: str) -> str:
    return f'<data about="{about}">\n{as_data(text)}\n</data>'
