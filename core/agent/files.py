"""Files in a prompt: the conversation's, and the library's that the message names.

One that fits goes in whole. Of a longer one, the prompt has what bears on the question.
"""

import asyncio
import re
from collections.abc import Sequence
from functools import partial
from operator import attrgetter

from sqlmodel import Session

from core.agent.turn import Turn
from core.files.passage import as_text
from core.knowledge.attachment_search import search_attachment
from core.knowledge.reading import LongText, Piece, fitting, is_named_in, open_document, readable
from core.llm.tokens import estimate
from core.store.conversations import AttachedText
from core.types.context import AttachedFile
from core.types.events import Evidence

READING_TOOLS = ("read_document", "summarize_document")

# Only a hint, which saves the call of `summarize_document`.
_WANTS_ALL_OF_IT = re.compile(
    r"summar|tl;?dr|overview|\bgist\b|\brecap|(?:key|main) (?:points|takeaways)|zusammenfass"
    r"|fass.* zusammen|\br[eé]sum[eéaoi]|riassu|samenvat|要約|总结|總結|요약",
    re.IGNORECASE,
)
_FILE_NAME = re.compile(r"\w\.[a-z]\w{1,7}\b", re.IGNORECASE)
_MOST_NAMED = 4
_LEAST_ROOM = 150


async def add_attached(
    turn: Turn, files: Sequence[AttachedText], earlier: Sequence[str]
) -> list[tuple[AttachedText, Evidence]]:
    """Add the files to the evidence. Returns those that went in whole, oldest first."""
    state, budget = turn.state, turn.budget
    state.files += [
        AttachedFile(turn_id=f.turn_id, position=f.position, name=f.name) for f in files
    ]
    state.at_hand |= {file.name for file in files if file.turn_id == turn.id and file.lasting}
    state.at_hand |= {file.name for file in files if is_named_in(turn.question, file.name)}
    whole, long = [], []
    newest_first = files[::-1]
    for file in sorted(newest_first, key=lambda file: file.name not in state.at_hand):
        state.sources.add(file.ref)
        if file.problem:
            budget.left_out.append(f"About the attached {file.name}: {file.problem}")
        text = LongText.of_attached(file)
        tokens = await asyncio.to_thread(attrgetter("tokens"), text)  # it can be megabytes
        room = budget.room("attachments")
        if file.preview:  # Its table's columns need room too.
            room = min(room * 3 // 4, budget.whole_sheet)
        if file.passages and tokens <= room:
            budget.spend("attachments", tokens)
            body = as_text(text.passages)
            whole.append(
                (file, Evidence(kind="attachment", source=file.name, text=body, ref=file.ref))
            )
        elif file.passages:
            long.append((file, text))
    turn.add_evidence(evidence for _, evidence in whole)
    is_vague = not any(file.name in state.at_hand for file in files)
    for position, (file, text) in enumerate(long):
        room = budget.room("attachments") // min(len(long) - position, 3)
        is_meant = file.name in state.at_hand or (is_vague and file is files[-1])
        if file.preview and "query_tables" in turn.tools:
            budget.left_out.append(f"About the attached {file.name}: {file.preview}")
        else:
            await _add_part(turn, text, room, is_meant, earlier, file.notes)
    return sorted(whole, key=lambda pair: (pair[0].created_at, pair[0].position))


async def add_named(turn: Turn, earlier: Sequence[str]) -> None:
    """Read the library's documents that this question names, or else the one before it."""
    for asked in (turn.question, *earlier[-2:-1]):
        by_stem = bool(_WANTS_ALL_OF_IT.search(asked))
        if not (by_stem or _FILE_NAME.search(asked)):
            continue
        look = partial(turn.deps.db.call, _named, turn, asked, by_stem)
        named: list[LongText] = await turn.recheck.current(look)
        for position, text in enumerate(named):
            room = turn.budget.room("attachments") // (len(named) - position)
            if text.tokens <= room:
                _add(turn, text.evidence_of([Piece(1, text.passages)]))
                turn.state.read_whole.add(text.ref)
            elif asked is turn.question:
                turn.state.at_hand.add(text.name)
                await _add_part(turn, text, room, True, earlier)
        if named:
            return


def _named(session: Session, turn: Turn, asked: str, by_stem: bool) -> list[LongText]:
    attached = {file.name for file in turn.state.files}
    found = [
        one
        for one in readable(session, turn.caller)
        if one.source not in attached and is_named_in(asked, one.source, by_stem)
    ]
    return [open_document(session, one) for one in found] if len(found) <= _MOST_NAMED else []


async def _add_part(
    turn: Turn, text: LongText, room: int, is_meant: bool, earlier: Sequence[str], notes: str = ""
) -> None:
    state, budget = turn.state, turn.budget
    state.wanted_tools += READING_TOOLS
    pieces = await asyncio.to_thread(attrgetter("pieces"), text)
    if is_meant and not notes and _WANTS_ALL_OF_IT.search(turn.question):
        state.to_summarise[text.name] = room
        budget.spend("attachments", room)
        return
    extent = f"{text.name} has {pieces[-1].number} {text.unit}s, too many to show"
    budget.left_out.append(f"{extent}. Use read_document for any that you need and lack.")
    if room < _LEAST_ROOM:
        return
    if notes and estimate(notes) <= room:
        room -= _add(turn, [_about(text, "your notes on it", notes)])
        if _WANTS_ALL_OF_IT.search(turn.question):
            return
    ends = []
    if text.name in state.at_hand:  # A question can stand at either end of what was pasted.
        head, tail = fitting(pieces, room // 6), fitting(pieces[::-1], room // 6)[::-1]
        ends = [end for end in (tail, head) if sum(one.tokens for one in end) <= room // 3][::-1]
    shown = [one for end in ends for one in text.evidence_of(end)]
    room -= sum(estimate(one.text) for one in shown)
    query = turn.question or text.text_of(pieces[-1:])[-300:]
    tokens = room if text.name in state.at_hand else min(room, budget.shares["passages"])
    found = await search_attachment(
        turn.deps, text.name, text.passages, query, earlier, tokens * 9 // 10
    )
    found = [one for one in found if not any(one.text in end.text for end in shown)]
    excerpts = [one.model_copy(update={"kind": text.kind, "ref": text.ref}) for one in found]
    _add(turn, [*shown[:1], *excerpts, *shown[1:]])
    if shown or found:
        sampled = await asyncio.to_thread(text.holding, found)
        turn.add_coverage(text.coverage([piece for end in ends for piece in end], sampled))


def _about(text: LongText, title: str, words: str) -> Evidence:
    return Evidence(kind=text.kind, source=text.name, title=title, text=words, ref=text.ref)


def _add(turn: Turn, evidence: Sequence[Evidence]) -> int:
    tokens = sum(estimate(f"{one.source} {one.title} {one.text}") + 4 for one in evidence)
    turn.budget.spend("attachments", tokens)
    turn.add_evidence(evidence)
    return tokens
