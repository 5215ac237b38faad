"""The tools that read documents."""

from typing import Annotated

from pydantic import Field

from core.knowledge.deps import KnowledgeDeps
from core.knowledge.rag import ASK_TIMEOUT_SECONDS, RETRIEVE_TIMEOUT_SECONDS, RagClient
from core.knowledge.reading_tools import list_documents, read_document
from core.plugin.tool import Tool, tool, tool_with_deps
from core.plugin.tool_context import ToolContext, ToolError, ToolOutput
from core.types.events import Evidence

NOTHING_FOUND = "Nothing relevant was found in the documents."
_PASSAGES = 4
_STATUS = "Searching the documents"

Question = Annotated[str, Field(min_length=1, max_length=2_000)]


def document_tools(deps: KnowledgeDeps) -> list[Tool]:
    own = [search_docs(deps), read_document(deps), list_documents(deps)]
    return [*own, ask_rag, retrieve_chunks] if deps.settings.rag.endpoint else own


@tool_with_deps(group="documents", gives="passages", follows_scope=True, status=_STATUS)
async def search_docs(deps: KnowledgeDeps, ctx: ToolContext, query: Question) -> ToolOutput:
    """Search the team's own documents: handbooks, policies, guides and FAQs."""
    from core.knowledge.passages import passages_for

    caller, tokens = ctx.caller, ctx.search_room
    return _output(
        await passages_for(deps, caller.scope, query, (), tokens, None, caller.collections)
    )


@tool(group="documents", timeout_seconds=ASK_TIMEOUT_SECONDS + 5, status=_STATUS)
async def ask_rag(ctx: ToolContext, question: Question) -> str:
    """Ask the team's knowledge base server a question, and get its written answer."""
    return (await _rag(ctx).ask(question)).strip() or NOTHING_FOUND


@tool(
    group="documents",
    gives="passages",
    timeout_seconds=RETRIEVE_TIMEOUT_SECONDS + 5,
    status=_STATUS,
)
async def retrieve_chunks(
    ctx: ToolContext, question: Question, top_k: Annotated[int, Field(ge=1, le=20)] = _PASSAGES
) -> ToolOutput:
    """Get the passages that match a question from the team's knowledge base server."""
    return _output(await _rag(ctx).retrieve(question, top_k))


def _rag(ctx: ToolContext) -> RagClient:
    """The server has one corpus and no filter, so all of it counts as the team's, in no set."""
    if ctx.caller.in_help_desk:
        raise ToolError("This channel answers from its own documents alone. Use search_docs.")
    return RagClient(ctx.settings.rag.endpoint or "")


def _output(passages: list[Evidence]) -> ToolOutput:
    blocks = [
        f"{one.source}{f', page {one.page}' if one.page else ''}:\n{one.text}" for one in passages
    ]
    return ToolOutput("\n\n".join(blocks) or NOTHING_FOUND, passages)
