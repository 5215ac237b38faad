"""Summarising a text that is too long for one prompt: notes on each part, then on the notes."""

import asyncio
from collections.abc import Sequence

from core.agent.turn import Turn
from core.knowledge.reading import LongText, Piece, fitting
from core.knowledge.reading_tools import open_named
from core.llm.tokens import clip, estimate
from core.store import conversations
from core.text.escaping import as_data
from core.text.prompts import render
from core.types.events import Evidence, Planned, PlanStep
from core.types.llm import ChatMessage, Request

_MOST_PARTS = 60
_SHORTEST_NOTE_TOKENS = 150
_LONGEST_NOTE_TOKENS = 1000
_STEPS_SHOWN = 8


async def summarise_awaited(turn: Turn) -> None:
    """Take notes on the long files that the question is about, ahead of the answer."""
    for name, room in list(turn.state.to_summarise.items()):
        await take_notes(turn, name, room)
        del turn.state.to_summarise[name]


async def take_notes(turn: Turn, name: str, room: int, focus: str = "") -> Evidence:
    """Each part's notes are saved as they come, so a restart goes on from there."""
    text, refs = await turn.deps.db.call(open_named, turn.tool_context(), name)
    turn.state.sources |= set(refs)
    size = turn.budget.total // 2
    parts = await asyncio.to_thread(_parts, text, size)
    daily = (await turn.model.profile()).daily_tokens
    parts = parts[: min(_MOST_PARTS, max(daily // 3 // size, 1) if daily else _MOST_PARTS)]
    each = min(max(room // len(parts) - 12, _SHORTEST_NOTE_TOKENS), _LONGEST_NOTE_TOKENS)
    titles, notes = [text.span_of(part) for part in parts], list[str]()
    for title, part in zip(titles, parts, strict=True):
        if notes and await turn.is_out_of_tokens():
            break
        turn.trace.emit(_progress(text.name, titles, len(notes)))
        note = await _note(turn, f"{text.name}, {title}", text.text_of(part), each, focus)
        notes.append(f"[{title}] {note}")
    turn.trace.emit(_progress(text.name, titles[: len(notes)], len(notes)))
    coverage = text.coverage([piece for part in parts[: len(notes)] for piece in part])
    words = await _condensed(turn, text.name, notes, room, size, focus)
    if text.kind != "tool":
        turn.add_coverage(coverage)
        turn.state.at_hand.add(text.name)
    title = (
        "your notes on all of it" if coverage.is_whole else f"your notes on {coverage.in_words()}"
    )
    evidence = Evidence(kind=text.kind, source=text.name, title=title, text=words, ref=text.ref)
    turn.add_evidence([evidence])
    if text.kind == "attachment" and coverage.is_whole and not focus:
        _, turn_id, position = text.ref.split(":")
        await turn.trace.store(
            lambda session, keep: conversations.keep_notes(
                session, turn_id, int(position), words * keep
            )
        )
    return evidence


def _parts(text: LongText, tokens: int) -> list[list[Piece]]:
    parts, rest = list[list[Piece]](), text.pieces
    while rest and len(parts) <= _MOST_PARTS:
        parts.append(fitting(rest, tokens))
        rest = rest[len(parts[-1]) :]
    return parts


async def _condensed(
    turn: Turn, name: str, notes: list[str], room: int, size: int, focus: str
) -> str:
    while estimate(whole := "\n\n".join(notes)) > room and len(notes) > 1:
        step = max(size // max(map(estimate, notes)), 2)
        groups = ["\n\n".join(notes[at : at + step]) for at in range(0, len(notes), step)]
        each = max(room // len(groups) - 2, _SHORTEST_NOTE_TOKENS)
        notes = [
            await _note(turn, f"notes on {name}, {number} of {len(groups)}", group, each, focus)
            for number, group in enumerate(groups, 1)
        ]
    return whole


async def _note(turn: Turn, about: str, text: str, tokens: int, focus: str) -> str:
    state, key = turn.state, f"{about} {focus}"
    if key not in state.part_notes:
        prompt = render(
            "part_notes",
            about=as_data(about).replace('"', "'"),
            text=as_data(text),
            question=clip(turn.question, turn.budget.total // 16),
            focus=focus,
            words=tokens * 3 // 5,
        )
        message = ChatMessage(role="user", content=prompt)
        request = Request([message], "notes", priority="long", may_trim=state.may_trim)
        note = (await turn.model.complete(request)).message.content.strip()
        state.part_notes[key] = clip(note, tokens)
        await turn.save()
    return state.part_notes[key]


def _progress(name: str, titles: Sequence[str], done: int) -> Planned:
    steps = [
        PlanStep(
            title=f"Reading {name}, {title}",
            status="done" if at < done else "running" if at == done else "pending",
        )
        for at, title in enumerate(titles)
    ]
    first = max(0, min(done - 2, len(steps) - _STEPS_SHOWN))
    return Planned(steps=steps[first : first + _STEPS_SHOWN])
