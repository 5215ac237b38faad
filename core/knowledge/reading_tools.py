"""The tools that list what may be read, and read it from a page or part onward."""

import asyncio
from collections.abc import Sequence
from difflib import get_close_matches
from functools import partial
from typing import Annotated

from pydantic import Field
from sqlmodel import Session, col, select

from core.base.batching import sql_batches
from core.files.passage import Passage
from core.files.reading import unread_warning
from core.knowledge.deps import KnowledgeDeps
from core.knowledge.reading import LongText, meant_by, open_document, readable
from core.plugin.tool import tool_with_deps
from core.plugin.tool_context import ToolContext, ToolError, ToolOutput
from core.store import conversations, doubts, tables, turns
from core.store.conversations import AttachedText
from core.store.documents import Document
from core.types.events import Evidence
from core.types.messages import conversation_of
from core.work.rechecking import Recheck

CONVERSATION = "conversation"  # the name under which its own earlier turns are read

_MOST_TURNS = 5000


@tool_with_deps(group="documents", follows_scope=True, pages=True, status="Reading")
async def read_document(
    deps: KnowledgeDeps,
    ctx: ToolContext,
    name: str,
    start: Annotated[int, Field(ge=0), "The page or part to begin at"] = 1,
) -> ToolOutput:
    """Read a team document, an attachment or a long result by its name."""
    text, refs = await deps.db.call(open_named, ctx, name)
    pieces = await asyncio.to_thread(text.starting_at, start, ctx.room)
    last = text.pieces[-1].number
    if not pieces:
        raise ToolError(f"{text.name} ends at {text.unit} {last}.")
    onward = f"Read on with start={pieces[-1].number + 1}." if pieces[-1].number < last else ""
    remark = (await deps.db.call(_remarks, ctx, [text.ref]))[text.ref]
    copied = [Evidence(kind="tool", text="", ref=ref) for ref in refs]
    return ToolOutput(
        text.text_of(pieces),
        text.evidence_of(pieces) if text.kind == "document" else copied,
        note=" ".join(
            filter(None, (f"That was {text.span_of(pieces)} in {text.name}.", onward, remark))
        ),
        coverage=None if text.kind == "tool" else text.coverage(pieces),
    )


@tool_with_deps(group="documents", follows_scope=True, live=True, status="Listing the documents")
async def list_documents(deps: KnowledgeDeps, ctx: ToolContext) -> str:
    """List the team's documents and this conversation's attachments."""
    recheck = Recheck(deps)
    library = await recheck.current(partial(deps.db.call, readable, ctx.caller))
    lines = [f"{file.name} (attached)" for file in ctx.files]
    remarks = await deps.db.call(_remarks, ctx, [one.ref for one in library])
    lines += [
        f"{one.source} (updated {one.updated_at:%Y-%m-%d}) {remarks[one.ref]}".strip()
        for one in library
    ]
    return recheck.listing("\n".join(lines), "No document can be read here.")


def _remarks(session: Session, ctx: ToolContext, refs: Sequence[str]) -> dict[str, str]:
    """For each file, which parts of it were not read, and whether it can be computed on."""
    ids = [int(ref.partition(":")[2]) for ref in refs if ref.startswith("document:")]
    remarks = dict.fromkeys(refs, "")
    for some in sql_batches(ids):
        for one in session.exec(select(Document).where(col(Document.id).in_(some))):
            remarks[one.ref] = unread_warning(one.source, one.unread)
    for ref in tables.owners_among(session, refs) if "query_tables" in ctx.usable_tools else ():
        remarks[ref] = f"{remarks[ref]} query_tables computes on all of its rows.".strip()
    return remarks


def open_named(session: Session, ctx: ToolContext, name: str) -> tuple[LongText, list[str]]:
    """The text that the asker may read under this name, and the refs of all that it copies."""
    conversation = conversation_of(ctx.message)
    files = {file.name: file for file in ctx.files}  # of two with one name, the newer
    stored = conversations.result(session, conversation, name.strip())
    if attached := meant_by(name, files):
        file = files[attached[-1]]
        stored = session.get(AttachedText, (file.turn_id, file.position))
    if stored and not stored.passages:
        raise ToolError(stored.problem)
    if stored:
        return LongText.of_attached(stored), [stored.ref, f"turn:{stored.turn_id}"]
    if name.strip().casefold() == CONVERSATION:
        return _conversation(session, ctx)
    library = {one.source: one for one in readable(session, ctx.caller)}
    match meant_by(name, library):
        case [source]:
            return open_document(session, library[source]), [library[source].ref]
        case []:
            in_doubt = doubts.among(session, [one.ref for one in library.values()])
            standing = [source for source, one in library.items() if one.ref not in in_doubt]
            nearest = get_close_matches(name[:200], [*files, *standing], n=5, cutoff=0)
            raise ToolError(f"Nothing here has that name. Nearest: {', '.join(nearest) or 'none'}.")
        case several:
            raise ToolError(f"Say which one: {', '.join(several[:10])}.")


def _conversation(session: Session, ctx: ToolContext) -> tuple[LongText, list[str]]:
    since = ctx.began_at or ctx.clock.now()
    past = list(turns.recent(session, conversation_of(ctx.message), since, _MOST_TURNS))[::-1]
    if not past:
        raise ToolError("Nothing was said before this message.")
    text = "\n\n".join(f"{old.name}: {old.question}\nYou: {old.answer}" for old in past)
    return LongText(CONVERSATION, [Passage(text)], "tool"), [old.ref for old in past]
