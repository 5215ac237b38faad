"""Web search: DuckDuckGo, or the operator's own SearXNG."""

import asyncio
from textwrap import shorten
from typing import Annotated

from pydantic import AliasChoices, BaseModel, Field

from core.plugin.tool import tool
from core.plugin.tool_context import ToolContext, ToolError, ToolOutput
from core.plugin.tool_limits import check_length
from core.settings.tools import ToolSettings
from core.tools.web_service import WebService
from core.types.events import Evidence
from core.web.fetch import FetchError

MAX_RESULTS = 5
_MAX_QUERY_CHARACTERS = 400
_SNIPPET_CHARACTERS = 400


class _Hit(BaseModel):
    url: str = Field(default="", validation_alias=AliasChoices("url", "href"))
    title: str | None = None
    content: str | None = Field(default=None, validation_alias=AliasChoices("content", "body"))
    published: str | None = Field(default=None, validation_alias="publishedDate")


class _Results(BaseModel):
    results: list[_Hit]
    unresponsive_engines: list[object] = []


@tool(group="web", gives="passages", status="Searching the web")
async def web_search(ctx: ToolContext, query: Annotated[str, "A few keywords"]) -> ToolOutput:
    """Search the web for news, prices and facts that may have changed."""
    query, settings = query.strip(), ctx.settings.tools
    if not query:
        raise ToolError("The query is empty. Give a few keywords.")
    check_length("query", query, _MAX_QUERY_CHARACTERS)
    if settings.searxng_url:
        hits = await _searxng(settings, settings.searxng_url, query)
    else:
        hits = await asyncio.to_thread(_duckduckgo, query)
    by_url: dict[str, Evidence] = {}
    for hit in hits:
        if hit.url.startswith(("http://", "https://")):
            by_url.setdefault(hit.url, _as_evidence(hit))
    sources = list(by_url.values())[:MAX_RESULTS]
    text = "\n\n".join(f"{found.title}\n{found.source}\n{found.text}" for found in sources)
    return ToolOutput(text or "No results. Try other or fewer words.", sources)


def _as_evidence(hit: _Hit) -> Evidence:
    title = " ".join((hit.title or hit.url).split())
    snippet = " ".join((hit.content or title).split())
    # Text with no spaces, such as Japanese, has no word to be shortened at.
    text = shorten(snippet, _SNIPPET_CHARACTERS, placeholder="") or snippet[:_SNIPPET_CHARACTERS]
    return Evidence(
        kind="web", source=hit.url, title=title, text=text, date=(hit.published or "")[:10]
    )


async def _searxng(settings: ToolSettings, url: str, query: str) -> list[_Hit]:
    service = WebService("SearXNG", url.removesuffix("/search"), settings)
    try:
        found = await service.get("/search", _Results, {"q": query, "format": "json"})
    except FetchError as error:
        if error.status == 403:
            raise ToolError("SearXNG refused (403). Its search.formats must list json.") from None
        raise
    if found.unresponsive_engines and not found.results:
        raise ToolError("SearXNG's search engines did not answer. Try again later.")
    return found.results


def _duckduckgo(query: str) -> list[_Hit]:
    from ddgs import DDGS
    from ddgs.exceptions import DDGSException, TimeoutException

    try:
        # Without a backend, ddgs would send the query to several other engines too.
        found = DDGS().text(query, max_results=2 * MAX_RESULTS, backend="duckduckgo")
    except TimeoutException:
        raise ToolError("DuckDuckGo took too long to answer.") from None
    except DDGSException:
        raise ToolError(
            "No results: DuckDuckGo found nothing, can't be reached or is limiting requests. "
            "Try other words, or later."
        ) from None
    return [_Hit.model_validate(hit) for hit in found]
