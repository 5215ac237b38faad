"""The main text of a web page or PDF."""

import asyncio
import math
from collections import Counter
from dataclasses import replace
from typing import TYPE_CHECKING, Annotated
from urllib.parse import urlsplit

from core.plugin.tool import tool
from core.plugin.tool_context import ToolContext, ToolError, ToolOutput
from core.plugin.tool_limits import check_length
from core.text.words import terms
from core.types.events import Evidence
from core.web.fetch import Fetcher, Page
from core.web.urls import supplied_form

if TYPE_CHECKING:
    from core.files import Passage

# Two sizes only, so that a page's parts keep their numbers from one call to the next.
_SHORT_PART_CHARACTERS = 5000
_LONG_PART_CHARACTERS = 24_000
_ROOM_FOR_A_LONG_PART = 3000
_MAX_URL_CHARACTERS = 8000
_MAX_FIND_CHARACTERS = 400
_OCR_PAGES = 3
# Main-text extraction is slow on huge pages, which the plain reader gets through.
_MAX_ARTICLE_BYTES = 2_000_000


@tool(group="web", status="Reading the page", timeout_seconds=45)
async def web_reader(
    ctx: ToolContext,
    url: str,
    find: Annotated[str, "Keywords to look for in a long page"] = "",
    part: int = 1,
) -> ToolOutput:
    """Read a web page or PDF whose URL came from the user or a tool result."""
    check_length("URL", url, _MAX_URL_CHARACTERS)
    check_length("text to find", find, _MAX_FIND_CHARACTERS)
    supplied = supplied_form(url, [*ctx.known_urls, ctx.message.text])
    if supplied is None:
        raise ToolError(
            "That URL came from neither the user nor a tool result, so it can't be read. "
            "Search for the page, or ask the user for the link."
        )
    page = await Fetcher.from_settings(ctx.settings.tools).get(supplied)
    size = _LONG_PART_CHARACTERS if ctx.room >= _ROOM_FOR_A_LONG_PART else _SHORT_PART_CHARACTERS
    return await asyncio.to_thread(_excerpt, page, find, max(part, 1), size)


def _excerpt(page: Page, find: str, part: int, size: int) -> ToolOutput:
    from core.files.chunking import split

    title, passages = _read(page)
    is_long = sum(len(passage.text) for passage in passages) > size
    matches = _best_first(split(passages), find) if find and is_long else []
    parts = _in_parts(matches or passages, size)
    if part > len(parts):
        raise ToolError(f"There is no part {part}: the last is {len(parts)}.")
    sources = _as_evidence(parts[part - 1], page.url, title)
    if is_long:
        what = "the passages that match" if matches else "the page"
        missed = "Nothing matches those keywords. " if find and not matches else ""
        sources[-1].text += f"\n[{missed}This is part {part} of {len(parts)} of {what}.]"
    text = "\n\n".join(filter(None, [title, *(source.text for source in sources)]))
    return ToolOutput(text, sources, truncated=is_long)


def _read(page: Page) -> tuple[str, list["Passage"]]:
    """The title and the text."""
    from core.files import Passage, read_capped, read_file
    from core.files.article import read_article
    from core.files.reading import File

    address = urlsplit(page.url)
    name = address.path.rpartition("/")[2] or address.netloc
    is_html = "html" in page.media_type and not page.body.startswith(b"%PDF-")
    if is_html and len(page.body) <= _MAX_ARTICLE_BYTES:
        title, text = read_capped(read_article, File(name, page.body, page.content_type))
        if text:
            return title, [Passage(text)]
    # OCR must end within the tool's time.
    reading = read_file(name, page.body, page.content_type, url=page.url, ocr_pages=_OCR_PAGES)
    warnings = [Passage(f"[{reading.warning(name)}]")] if reading.unread else []
    return name, warnings + reading.passages


def _best_first(chunks: list["Passage"], find: str) -> list["Passage"]:
    """The chunks that hold any of the words, those with the rarer words first."""
    wanted = set(terms(find))
    held = [wanted.intersection(terms(f"{chunk.heading or ''} {chunk.text}")) for chunk in chunks]
    spread = Counter(term for found in held for term in found)
    scores = [sum(math.log(1 + len(chunks) / spread[term]) for term in found) for found in held]
    ranked = sorted(zip(scores, chunks, strict=True), key=lambda pair: -pair[0])
    return [chunk for score, chunk in ranked if score]


def _in_parts(passages: list["Passage"], size: int) -> list[list["Passage"]]:
    from semantic_text_splitter import TextSplitter

    from core.files.chunking import without_huge_lines

    splitter = TextSplitter(size)
    parts: list[list[Passage]] = []
    room = 0
    for passage in passages:
        whole = "\n".join(filter(None, (passage.heading, passage.text)))
        for text in splitter.chunks(without_huge_lines(whole)):
            if len(text) > room:
                parts.append([])
                room = size
            parts[-1].append(replace(passage, text=text))
            room -= len(text) + 2
    return parts


def _as_evidence(passages: list["Passage"], url: str, title: str) -> list[Evidence]:
    """One source for a web page, and one for each page of a PDF."""
    by_page: dict[int | None, list[str]] = {}
    for passage in passages:
        by_page.setdefault(passage.page, []).append(passage.text)
    return [
        Evidence(kind="web", source=url, title=title, page=page, text="\n\n".join(texts))
        for page, texts in by_page.items()
    ]
