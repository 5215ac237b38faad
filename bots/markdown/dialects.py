"""How each platform spells a line of prose and a block of code."""

import re
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import replace
from html import escape
from itertools import groupby
from urllib.parse import quote

from bots.markdown.blocks import Code, Line, Span, plain

_INVISIBLE = "\u200b"  # a zero-width space
_SOFT_HYPHEN = "\u00ad"
_MAX_DEPTH = 4
_STYLES = ("bold", "italic", "struck", "href", "code")  # outermost first
_PING = re.compile(r"@(?=everyone|here|channel)|(?<=<)@")
_UNSAFE_IN_URL = re.compile(r"[\s<>|`\\]")


def _without_fences(text: str) -> str:
    """Neither platform has a longer fence, so three backticks anywhere would end a block."""
    return re.sub("`{3,}", lambda run: _INVISIBLE.join(run[0]), text)


def _without_pings(text: str) -> str:
    return _PING.sub("@" + _INVISIBLE, text)


def _address(href: str) -> str:
    return _UNSAFE_IN_URL.sub(lambda found: quote(found[0]), href)


class Dialect(ABC):
    marks: dict[str, str]

    @abstractmethod
    def line(self, line: Line) -> str: ...

    @abstractmethod
    def code(self, code: Code) -> str: ...

    @abstractmethod
    def _text(self, text: str) -> str: ...

    @abstractmethod
    def _inline_code(self, text: str) -> str: ...

    @abstractmethod
    def _link(self, spans: tuple[Span, ...], href: str) -> str: ...

    def size(self, text: str) -> int:
        """As the platform counts it against its limit: by default, in UTF-16 units."""
        return len(text.encode("utf-16-le", "surrogatepass")) // 2

    def _between(self, left: str, right: str) -> str:
        """What must separate two runs of text in different styles."""
        return ""

    def _inline(self, spans: tuple[Span, ...], styles: Sequence[str] = _STYLES) -> str:
        if not styles:
            return self._text(plain(spans))
        style, inner = styles[0], styles[1:]
        rendered = ""
        for value, group in groupby(spans, lambda span: getattr(span, style)):
            run = tuple(group)
            piece = self._styled(run, style, inner) if value else self._inline(run, inner)
            if rendered and piece and style != "href":
                rendered += self._between(rendered[-1], piece[0])
            rendered += piece
        return _without_fences(rendered)

    def _styled(self, run: tuple[Span, ...], style: str, inner: Sequence[str]) -> str:
        if style == "href":
            return self._link(run, run[0].href)
        if style == "code":
            return self._inline_code(plain(run))
        text, mark = self._inline(run, inner), self.marks[style]
        words = text.strip()  # a mark beside a space is not read as one
        return text.replace(words, mark + words + mark, 1) if words else text


class Discord(Dialect):
    marks = {"bold": "**", "italic": "*", "struck": "~~"}  # noqa: RUF012
    _SPECIAL = re.compile(
        r"`|\\(?![A-Za-z0-9])|(?<! )\*|\*(?! )|(?<![^\W_])_|_(?![^\W_])|~(?=~)|\|(?=\|)|\](?=\()"
    )
    _BLOCK_START = re.compile(r"^(?=#{1,3} |>|-#? )")

    def line(self, line: Line) -> str:
        spans, prefix = line.spans, "> " if line.quoted else ""
        if line.depth:
            prefix += "  " * (min(line.depth, _MAX_DEPTH) - 1) + (line.marker or " ") + " "
        if 0 < line.heading <= 3 and not line.depth:
            prefix += "#" * line.heading + " "
        elif line.heading:
            spans = tuple(replace(span, bold=True) for span in spans)
        return prefix + self._BLOCK_START.sub(r"\\", self._inline(spans))

    def code(self, code: Code) -> str:
        return f"```{code.language}\n{_without_fences(code.text)}\n```"

    def _text(self, text: str) -> str:
        return _without_pings(self._SPECIAL.sub(r"\\\g<0>", text))

    def _inline_code(self, text: str) -> str:
        if "`" not in text:
            return f"`{text}`"
        return f"`` {re.sub('`(?=`)', '`' + _INVISIBLE, text)} ``"

    def _link(self, spans: tuple[Span, ...], href: str) -> str:
        # The angle brackets stop Discord from fetching the page for a preview.
        if plain(spans) == href:
            return f"<{_address(href)}>"
        label = self._inline(spans, ["code"])
        if href.lower().startswith("mailto:") or "://" in label:  # Discord won't mask these
            return f"{label} (<{_address(href)}>)"
        return f"[{label}](<{_address(href)}>)"


class Slack(Dialect):
    marks = {"bold": "*", "italic": "_", "struck": "~"}  # noqa: RUF012
    _BULLETS = "•◦▪▪"
    _CHANNEL = re.compile(r"&lt;(#[CG][A-Z0-9]+)&gt;")
    # mrkdwn has no escape, but a mark that follows a soft hyphen opens nothing.
    _LITERAL_MARK = re.compile(r"(?<![^\W_])(?=([*_~`])\S.{0,200}?\1)")

    def line(self, line: Line) -> str:
        spans, prefix = line.spans, "> " if line.quoted else ""
        if line.depth:
            depth = min(line.depth, _MAX_DEPTH) - 1
            marker = self._BULLETS[depth] if line.marker == "-" else line.marker or "  "
            prefix += "    " * depth + marker + " "
        if line.heading:
            spans = tuple(replace(span, bold=True) for span in spans)
        return prefix + self._inline(spans)

    def code(self, code: Code) -> str:
        return f"```\n{escape(_without_fences(code.text), quote=False)}\n```"

    def size(self, text: str) -> int:
        return len(text.encode(errors="surrogatepass"))  # chat.update counts bytes

    def _text(self, text: str) -> str:
        text = self._CHANNEL.sub(r"<\1>", escape(_without_pings(text), quote=False))
        return self._LITERAL_MARK.sub(_SOFT_HYPHEN, text)

    def _inline_code(self, text: str) -> str:
        return self._text(text) if "`" in text else f"`{escape(text, quote=False)}`"

    def _link(self, spans: tuple[Span, ...], href: str) -> str:
        address, label = escape(_address(href), quote=False), plain(spans)
        if label == href:
            return f"<{address}>"
        return f"<{address}|{escape(_without_pings(label), quote=False)}>"

    def _between(self, left: str, right: str) -> str:
        # Slack reads a mark only at a word's edge, and CJK text has no spaces to make one.
        return "" if left in " (" or right in " .,:;!?)" else _INVISIBLE
