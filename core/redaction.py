"""Keeping secrets out of logs, traces and replies."""

import re
from collections.abc import Iterator, Mapping
from urllib.parse import urlsplit

from pydantic import BaseModel, SecretStr

MASK = "[secret]"

# Shorter values are placeholders such as "none", and masking those would garble ordinary text.
_SHORTEST_SECRET = 8
_KEY_SHAPES = (
    r"\bgsk_[A-Za-z0-9]{20,}",
    r"\bsk-(?=[\w-]{0,200}\d)[\w-]{20,}",
    r"\bx(?:ox[abprs]|app)-\d[\w-]{15,}",
    r"\b(?:gh[pousr]|github_pat)_\w{30,}",
    r"\bAKIA[A-Z0-9]{16}\b",
    r"\bAIza[\w-]{35}",
    r"\b[MNO][\w-]{23,27}\.[\w-]{6}\.[\w-]{27,}",  # a Discord token
)


class Redactor:
    """Masks every secret in the settings, and anything shaped like a well-known key."""

    def __init__(self, settings: BaseModel) -> None:
        known = {secret for secret in _secrets_in(settings) if len(secret) >= _SHORTEST_SECRET}
        literals = map(re.escape, sorted(known, key=len, reverse=True))
        self._pattern = re.compile("|".join([*literals, *_KEY_SHAPES]))

    def __call__(self, text: str) -> str:
        return self._pattern.sub(MASK, text)

    def tree(self, value: object) -> object:
        """Mask every string in a JSON value."""
        if isinstance(value, str):
            return self(value)
        if isinstance(value, dict):
            return {name: self.tree(member) for name, member in value.items()}
        if isinstance(value, list):
            return [self.tree(member) for member in value]
        return value


def _secrets_in(value: object) -> Iterator[str]:
    if isinstance(value, SecretStr):
        for secret in (whole := value.get_secret_value(), *whole.split(",")):
            yield secret.strip().removeprefix("Bearer ")
        if re.match(r"[\w+]+://[^\[\]]*$", whole):
            yield urlsplit(whole).password or ""
    elif isinstance(value, BaseModel):
        yield from _secrets_in(dict(value))
    elif isinstance(value, Mapping | list):
        for member in value.values() if isinstance(value, Mapping) else value:
            yield from _secrets_in(member)
