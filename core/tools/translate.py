"""Translation by MyMemory, which takes 500 bytes at a time."""

import asyncio
import re
from html import unescape
from typing import Annotated

from pydantic import BaseModel, Field

from core.plugin.tool import tool
from core.plugin.tool_context import ToolContext, ToolError
from core.plugin.tool_limits import check_length
from core.settings.tools import ToolSettings
from core.tools.languages import language_code
from core.tools.web_service import WebService
from core.web.fetch import FetchError

MAX_CHARACTERS = 5000  # a whole day's allowance, without a contact address
_MAX_LINES = 200  # each is a request
_PART_BYTES = 500
_PARALLEL_PARTS = 3
_DETECT = "Autodetect"
_BREAKS = (r"[.!?…]['\"”’)]*\s+|[。！？]", r"[,;:]\s+|[、，；]", r"\s+")


class _Translation(BaseModel):
    text: str | None = Field(default=None, validation_alias="translatedText")


class _Reply(BaseModel):
    data: _Translation | None = Field(default=None, validation_alias="responseData")
    status: int = Field(default=200, validation_alias="responseStatus")
    quota_finished: bool | None = Field(default=None, validation_alias="quotaFinished")


@tool(
    group="web",
    echoes=True,
    status="Translating",
    timeout_seconds=60,
    max_output=3 * MAX_CHARACTERS,
)
async def translate(
    ctx: ToolContext,
    text: str,
    target_language: str,
    source_language: Annotated[str, "Omit to detect"] = "",
) -> str:
    """Translate text into another language."""
    if not text.strip():
        raise ToolError("The text is empty.")
    check_length("text", text.strip(), MAX_CHARACTERS)
    if sum(any(map(str.isalpha, line)) for line in text.splitlines()) > _MAX_LINES:
        raise ToolError(f"The text is too long: the limit is {_MAX_LINES} lines.")
    detects = re.fullmatch(r"(auto)?[ -]?(detect)?", source_language.strip().lower())
    source = _DETECT if detects else language_code(source_language)
    target = language_code(target_language)
    if source == target:
        return text
    settings, slots = ctx.settings.tools, asyncio.Semaphore(_PARALLEL_PARTS)

    async def translated(part: str) -> str:
        if not any(map(str.isalpha, part)):
            return part
        async with slots:
            result = await _translate_part(settings, part.strip(), f"{source}|{target}")
        # Sentences of Chinese have no space between them, but their translations need one.
        ending = " " if part[-1] in "。！？、，；" else ""
        return part.replace(part.strip(), result, 1) + ending

    try:
        async with asyncio.TaskGroup() as group:
            tasks = [group.create_task(translated(part)) for part in split_text(text.strip())]
    except ExceptionGroup as failures:
        raise failures.exceptions[0] from None
    return "".join(task.result() for task in tasks).strip()


def split_text(text: str) -> list[str]:
    """Parts that join up to the text again: its lines, and long lines cut after a sentence."""
    parts = []
    for line in text.splitlines(keepends=True):
        while len(line.encode()) > _PART_BYTES:
            head = line.encode()[:_PART_BYTES].decode(errors="ignore")
            ends = ([found.end() for found in re.finditer(mark, head)] for mark in _BREAKS)
            cut = next(filter(None, ends), [len(head)])[-1]
            parts.append(line[:cut])
            line = line[cut:]
        parts.append(line)
    return parts


async def _translate_part(settings: ToolSettings, part: str, pair: str) -> str:
    query = {"q": part, "langpair": pair} | (
        {"de": settings.contact} if "@" in settings.contact else {}
    )
    reply = await WebService("MyMemory", settings.mymemory_url, settings).get("/get", _Reply, query)
    # Its errors come as HTTP 200, with the complaint in place of the translation.
    text = (reply.data and reply.data.text) or ""
    if reply.quota_finished or reply.status == 429 or text.startswith("MYMEMORY WARNING"):
        raise FetchError(
            "MyMemory's daily quota is used up. An admin can raise it by setting tools.contact."
        )
    if reply.status != 200 and "DISTINCT LANGUAGES" in text:
        return part  # It is in the target language already.
    if reply.status != 200 or not text:
        raise FetchError(f"MyMemory could not translate that: {text[:200] or 'it sent nothing'}.")
    return unescape(text) if unescape(part) == part else text
