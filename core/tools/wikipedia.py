"""The summary of a Wikipedia article."""

from typing import Annotated
from urllib.parse import quote

from pydantic import BaseModel

from core.plugin.tool import tool
from core.plugin.tool_context import ToolContext, ToolError, ToolOutput
from core.plugin.tool_limits import check_length
from core.tools.languages import language_code
from core.tools.web_service import NotFound, WebService, plain_text
from core.types.events import Evidence

_CANDIDATES = 4
_MAX_QUERY_CHARACTERS = 300


class _Hit(BaseModel):
    title: str
    key: str = ""
    description: str | None = None
    excerpt: str | None = None

    @property
    def slug(self) -> str:
        return quote(self.key or self.title.replace(" ", "_"), safe="(),:")

    @property
    def label(self) -> str:
        return f"{self.title} ({self.description})" if self.description else self.title


class _Search(BaseModel):
    pages: list[_Hit]


class _Summary(BaseModel):
    type: str = "standard"
    extract: str = ""


@tool(group="web", gives="passages", status="Reading Wikipedia", timeout_seconds=30)
async def wikipedia(
    ctx: ToolContext, query: Annotated[str, "A name or topic"], language: str = "en"
) -> ToolOutput:
    """Get Wikipedia's summary of a person, place, thing or event."""
    if not query.strip():
        raise ToolError("The query is empty. Give a name or topic.")
    check_length("query", query.strip(), _MAX_QUERY_CHARACTERS)
    settings = ctx.settings.tools
    edition = language_code(language or "en").partition("-")[0]
    site = WebService("Wikipedia", settings.wikipedia_url.replace("{language}", edition), settings)
    search = {"q": query.strip(), "limit": _CANDIDATES}
    hits = (await site.get("/w/rest.php/v1/search/page", _Search, search)).pages[:_CANDIDATES]
    is_ambiguous = False
    for position, hit in enumerate(hits):
        try:
            summary = await site.get(f"/api/rest_v1/page/summary/{hit.slug}", _Summary)
        except NotFound:
            continue
        if summary.type == "disambiguation":
            is_ambiguous = True
        elif summary.extract:
            return _article(site, hit, summary.extract, hits[position + 1 :], is_ambiguous)
    if is_ambiguous:
        return ToolOutput("That name has several meanings on Wikipedia. Add a word to say which.")
    return ToolOutput("No Wikipedia article was found. Try other words, or a web search.")


def _article(
    site: WebService, hit: _Hit, extract: str, others: list[_Hit], is_ambiguous: bool
) -> ToolOutput:
    lines = [extract.strip()]
    # The words that matched the query may lie far below the summary.
    excerpt = plain_text(hit.excerpt or "")
    if excerpt and excerpt[:40] not in extract:
        lines.append(f"From the article: …{excerpt}…")
    if is_ambiguous:
        lines.append("The name has several meanings, and this is one.")
    if others:
        lines.append(f"Other articles: {'; '.join(other.label for other in others)}")
    text, url = "\n".join(lines), f"{site.base_url}/wiki/{hit.slug}"
    source = Evidence(kind="web", title=hit.title, source=url, text=text)
    return ToolOutput(f"{hit.title}\n{url}\n{text}", [source])
