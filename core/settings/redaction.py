"""Keeping secrets out of logs, traces and replies."""

import re
from collections.abc import Iterator, Mapping
from urllib.parse import urlsplit

from pydantic import BaseModel, SecretStr

from core.text.escaping import MASK

# Shorter values are placeholders such as "none", and masking those would garble ordinary text.
_SHORTEST_SECRET = 8
_KEY_SHAPES = (
    r"gsk_[A-Za-z0-9]{20,}",
    r"sk-(?=[\w-]{0,200}\d)[\w-]{20,}",
    r"x(?:ox[abprs]|app)-\d[\w-]{15,}",
    r"(?:gh[pousr]|github_pat)_\w{30,}",
    r"AKIA[A-Z0-9]{16}\b",
    r"AIza[\w-]{35}",
    r"[MNO][\w-]{23,27}\.[\w-]{6}\.[\w-]{27,}",  # a Discord token
)
_KEY = rf"\b(?:{'|'.join(_KEY_SHAPES)})"
_CREDENTIAL = re.compile(
    r"(?P<lead>(?P<own>\b(?:my|our) (?:[\w'’-]+ ){0,3})?(?<![a-z])"
    r"(?:pass(?:word|phrase|code|wd)|pwd|pin(?: code| number)?|client.secret"
    r"|(?:api|secret|access|private|licen[sc]e|recovery)[ _-]?key"
    r"|(?:api|access|auth|bot|bearer)[ _-]?token|(?:door|alarm|security|recovery) code|cvv"
    r"|contraseña|mot de passe|passwort|senha|пароль)"
    r"(?:(?: (?:for|to|on|of|at)(?: [\w.@'’-]+){1,4}?)?"
    r"(?P<is> (?:is|was|es|est|ist|é)(?: now| still)?:? +| ?[:=] *| to )| ))"
    r"(?P<value>\"[^\"\n]{1,200}\"|`[^`\n]{1,200}`|'[^'\n]{1,200}'|\S*[^\s.,;?])"
    r"(?P<end>(?=[.,;]|\s*$))?",
    re.IGNORECASE,
)
_PRIVATE_KEY = re.compile(
    r"-----BEGIN [A-Z ]*PRIVATE KEY-----.*?(?:-----END [A-Z ]*-----|\Z)", re.S
)
_URL_PASSWORD = re.compile(r"(://[^\s:/@]{0,100}:)[^\s/@]{1,200}(?=@)")
_NOT_A_WORD = re.compile(r"^[\"'`]|\d.{2}|.{2}\d|.[@#%&*]|(?-i:[a-z][A-Z])|\w-\w+-\w")
_CODE = re.compile(r"^[$<{\[]|\w[(\[]")
_DESCRIBES = re.compile(
    r"(?:\w+(?:ed|ing|en)|wrong|incorrect|invalid|weak|strong|short|long|lost|safe|secure|fine|ok"
    r"|old|new|bad|good|gone|blank|empty|correct|reset|secret|private|what|it)!*",
    re.IGNORECASE,
)


def without_passwords(text: str) -> str:
    """Mask what a person gives as a password. Not for documents, which may hold one on purpose."""
    text = _URL_PASSWORD.sub(rf"\1{MASK}", _PRIVATE_KEY.sub(MASK, text))
    return _CREDENTIAL.sub(lambda m: m["lead"] + MASK if _is_password(m) else m[0], text)


def _is_password(found: re.Match[str]) -> bool:
    """There is one in "my password is tulip", and none in "my password is wrong"."""
    value = found["value"]
    if _CODE.search(value):
        return False
    is_stated = found["is"] and found["end"] is not None and (found["own"] or "is" in found["is"])
    return bool(_NOT_A_WORD.search(value) or (is_stated and not _DESCRIBES.fullmatch(value)))


class Redactor:
    """Masks every secret in the settings, and anything shaped like a well-known key."""

    def __init__(self, settings: BaseModel) -> None:
        self._known: set[str] = set()
        self.learn(settings)

    def learn(self, settings: BaseModel) -> None:
        """Mask these settings' secrets too."""
        self._known |= {one for one in _secrets_in(settings) if len(one) >= _SHORTEST_SECRET}
        literals = map(re.escape, sorted(self._known, key=len, reverse=True))
        self._pattern = re.compile("|".join([*literals, _KEY]))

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
