"""Showing text as text. All HTML is built with `Markup`, which escapes what is put into it."""

import re
from collections.abc import Iterable, Sequence
from datetime import datetime
from zoneinfo import ZoneInfo

import streamlit as st
from markdown_it import MarkdownIt
from markupsafe import Markup, escape

from core.admin.insight.quality import GOOD_SCORE
from dashboard import visit

# Streamlit's own Markdown loads images, and reads "$5 or $6" as a formula.
_MARKDOWN = MarkdownIt("js-default", {"breaks": True}).disable(["image", "reference"])
_PUNCTUATION = re.compile(r"[!-/:-@\[-`{-~]")


def literal(text: str) -> str:
    """For the labels and notices that Streamlit reads as Markdown."""
    return _PUNCTUATION.sub(r"\\\g<0>", " ".join(text.split()))


def show(*parts: str) -> None:
    if whole := joined(parts):
        st.html(whole)


def joined(parts: Iterable[str], between: str = "") -> Markup:
    return Markup(between).join(part for part in parts if part)


def block(style: str, *parts: str) -> Markup:
    return Markup('<div class="{}" dir="auto">{}</div>').format(style, joined(parts))


def span(style: str, text: str) -> Markup:
    return Markup('<span class="{}">{}</span>').format(style, text)


def tag(text: str, tone: str = "") -> Markup:
    return span(f"tag {tone}", text)


def strong(text: str) -> Markup:
    return Markup("<strong>{}</strong>").format(text)


def with_command(sentence: str, command: str) -> Markup:
    """The sentence, with the command in place of its `{}`."""
    return escape(sentence).format(Markup("<code>{}</code>").format(command))


def quiet(*facts: str) -> Markup:
    return block("quiet", joined(facts, " · "))


def plain(text: str, hidden: bool = False) -> Markup:
    return block("withheld", "Private") if hidden else block("plain", text)


def prose(markdown: str) -> Markup:
    """A model's Markdown, with its HTML as text and its images as links."""
    html = _MARKDOWN.render(markdown).replace("<a href=", '<a target="_blank" href=')
    return block("prose", Markup(html))


def marked(text: str, sentences: Sequence[str]) -> Markup:
    """The text, with these sentences highlighted. Any that it does not hold follow it."""
    spellings = {one: r"[\W_]+".join(re.findall(r"[^\W_]+", one)) for one in sentences}
    found = {one: pattern and re.search(pattern, text) for one, pattern in spellings.items()}
    mark, parts, done = Markup("<mark>{}</mark>"), [], 0
    for start, end in sorted(match.span() for match in found.values() if match):
        if end > done:
            parts += [escape(text[done:start]), mark.format(text[max(start, done) : end])]
            done = end
    others = [Markup("\n\n") + mark.format(one) for one, match in found.items() if not match]
    return block("plain", *parts, text[done:], *others)


def folded(summary: str, *parts: str) -> Markup:
    shape = Markup("<details><summary>{}</summary>{}</details>")
    return shape.format(summary, block("unfolded", *parts))


def bar(share: float, tone: str, start: float = 0) -> Markup:
    """A bar that begins at `start` and covers `share` of its track."""
    shape = (
        '<div class="track"><div class="{}" style="margin-left:{:.1%};width:{:.1%}"></div></div>'
    )
    return Markup(shape).format(tone, min(max(start, 0), 0.97), min(max(share, 0), 1))


def meter(label: str, figure: str, share: float, tone: str, note: str = "") -> Markup:
    heading = block("between", span("", label), span(tone, figure))
    return block("entry", heading, bar(share, tone), note and quiet(note))


def figure(label: str, value: str, *notes: str) -> Markup:
    return block("", quiet(label), block("figure", value), quiet(*notes))


def table(headings: Sequence[str], rows: Iterable[Sequence[object]]) -> Markup:
    def line(cell: str, values: Sequence[object]) -> Markup:
        return Markup("<tr>{}</tr>").format(joined(Markup(cell).format(one) for one in values))

    lines = [line("<th>{}</th>", headings), *(line("<td>{}</td>", row) for row in rows)]
    return block("sheet", Markup("<table>{}</table>").format(joined(lines)))


def empty(headline: str, advice: str) -> None:
    show(block("empty", strong(headline), quiet(advice)))


def tone_of(score: float) -> str:
    return "good" if score >= GOOD_SCORE else "fair" if score >= 0.5 else "poor"


def percent(share: float | None) -> str:
    return "–" if share is None else f"{share:.0%}"


def duration(ms: float | None) -> str:
    if ms is None:
        return "–"
    return f"{ms:.0f} ms" if ms < 1000 else f"{ms / 1000:.1f} s"


def money(usd: float) -> str:
    if 0 < usd < 0.0001:
        return "under $0.0001"
    return f"${usd:.4f}" if 0 < usd < 0.1 else f"${usd:,.2f}"


def compact(number: int) -> str:
    return f"{number / 1e6:,.1f} M" if number >= 1e6 else f"{number:,}"


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'s' * (number != 1)}"


def local(moment: datetime) -> datetime:
    return moment.astimezone(ZoneInfo(visit.viewer().deps.settings.timezone))


def when(moment: datetime | None) -> str:
    return f"{local(moment):%d %b %H:%M}" if moment else "–"
