"""The tools that read documents."""

from typing import TYPE_CHECKING, Annotated

from pydantic import Field

from core.events import Evidence
from core.knowledge.rag import ASK_TIMEOUT_SECONDS, RETRIEVE_TIMEOUT_SECONDS, RagClient
from core.tools.base import ToolContext, ToolError, ToolOutput
from core.tools.definition import Tool, tool

if TYPE_CHECKING:
    from core.services import Services

NOTHING_FOUND = "Nothing relevant was found in the documents."
_PASSAGES = 4
_MAX_OUTPUT = 6_000
_STATUS = "Searching the documents"

Question = Annotated[str, Field(min_length=1, max_length=2_000)]


def document_tools(services: "Services") -> list[Tool]:
    return (
        [search_docs, ask_rag, retrieve_chunks] if services.settings.rag.endpoint else [search_docs]
    )


@tool(group="documents", follows_scope=True, max_output=_MAX_OUTPUT, status=_STATUS)
async def search_docs(ctx: ToolContext, query: Question) -> ToolOutput:
    """Search the team's own documents: handbooks, policies, guides and FAQs."""
    from core.knowledge.search import search

    caller = ctx.caller
    return _output(
        await search(
            ctx.services, caller.scope, query, limit=_PASSAGES, collections=caller.collections
        )
    )


@tool(group="documents", timeout_seconds=ASK_TIMEOUT_SECONDS + 5, status=_STATUS)
async def ask_rag(ctx: ToolContext, question: Question) -> str:
    """Ask the team's knowledge base server a question, and get its written answer."""
    return (await _rag(ctx).ask(question)).strip() or NOTHING_FOUND


@tool(
    group="documents",
    timeout_seconds=RETRIEVE_TIMEOUT_SECONDS + 5,
    max_output=_MAX_OUTPUT,
    status=_STATUS,
)
async def retrieve_chunks(
    ctx: ToolContext, question: Question, top_k: Annotated[int, Field(ge=1, le=20)] = _PASSAGES
) -> ToolOutput:
    """Get the passages that match a question from the team's knowledge base server."""
    return _output(await _rag(ctx).retrieve(question, top_k))


def _rag(ctx: ToolContext) -> RagClient:
    """The server has one corpus and no filter, so all of it counts as the team's, in no set."""
    if ctx.caller.collections:
        raise ToolError("This channel answers from its own documents alone. Use search_docs.")
    return RagClient(ctx.services.settings.rag.endpoint or "")


def _output(passages: list[Evidence]) -> ToolOutput:
    blocks = [
        f"{one.source}{f', page {one.page}' if one.page else ''}:\n{one.text}" for one in passages
    ]
    return ToolOutput("\n\n".join(blocks) or NOTHING_FOUND, passages)
