"""Hides a server's credentials, should the server or a library repeat them."""

import re
from base64 import b64encode
from collections.abc import Iterator
from urllib.parse import unquote

from core.settings.mcp import McpServer
from core.text.escaping import MASK

_SECRET_NAME = re.compile(r"key|token|secret|pass|auth|credential|cookie|(^|_)pat$", re.IGNORECASE)
_LOGIN = re.compile(r"://([^/:@]*):([^/@]+)@")
_MIN_LENGTH = 6  # anything shorter would blank out ordinary words and numbers
_MIN_UNNAMED_LENGTH = 16  # for a value that only its length marks as a key


class Secrets:
    def __init__(self, settings: McpServer) -> None:
        found = {form for secret in _find(settings) for form in (secret, unquote(secret))}
        usable = (secret for secret in found if len(secret) >= _MIN_LENGTH)
        self._longest_first = sorted(usable, key=len, reverse=True)

    def hide(self, text: str) -> str:
        for secret in self._longest_first:
            text = text.replace(secret, MASK)
        return text


def _find(settings: McpServer) -> Iterator[str]:
    url = settings.url.get_secret_value() if settings.url else ""
    env = {name: value.get_secret_value().strip() for name, value in settings.env.items()}
    headers = {name: value.get_secret_value().strip() for name, value in settings.headers.items()}
    query = dict(re.findall(r"[?&]([^=&]*)=([^&#]*)", url))
    yield url
    # Some hosted servers put the key in the path.
    yield from (part for part in re.split("[/?]", url)[3:] if len(part) >= _MIN_UNNAMED_LENGTH)
    # The environment also holds addresses and folders, which results need to show.
    yield from (value for name, value in env.items() if _SECRET_NAME.search(name))
    options = re.findall(r"^--([\w-]+)[=\n](?!--)(.+)", "\n".join(settings.args), re.MULTILINE)
    yield from (value for name, value in options if _SECRET_NAME.search(name))
    for name, value in [*headers.items(), *query.items()]:
        if _SECRET_NAME.search(name) or len(value) >= _MIN_UNNAMED_LENGTH:
            yield from (value, value.rpartition(" ")[2])  # also without "Bearer"
    for text in [url, *settings.args, *env.values()]:
        for user, password in _LOGIN.findall(text):
            yield from (password, b64encode(unquote(f"{user}:{password}").encode()).decode())
