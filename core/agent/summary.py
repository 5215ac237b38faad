"""Catching up on channels and threads, with links to the messages. A long one goes part by part."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import groupby
from typing import TypeVar
from zoneinfo import ZoneInfo

from core.agent.prompting import system_message
from core.agent.turn import Turn
from core.history import transcript
from core.history.catching_up import CatchUp, read_for
from core.history.rights import Rights
from core.llm.tokens import clip, estimate
from core.text.escaping import as_data, as_literal
from core.text.prompts import render
from core.types.audience import channel_audience
from core.types.events import Evidence, ToolStarted
from core.types.history import HistoryMessage
from core.types.llm import ChatMessage, ModelUnavailable, Request

Item = TypeVar("Item")

_INSTRUCTION_TOKENS = 250
_NUMBERS = re.compile(r" ?[\[【](\d{1,6}(?: ?[,–-] ?\d{1,6}){0,20})[\]】](?!\()")


@dataclass(frozen=True)
class _Line:
    number: int
    channel: str
    message: HistoryMessage
    is_reply: bool


async def summarize(turn: Turn) -> str:
    zone = ZoneInfo(turn.caller.timezone)
    _show(turn, "Reading the chat")
    asked = await read_for(Rights(turn.deps, turn.caller, turn.message), turn.question)
    lines = _numbered(turn, asked)
    quiet = [transcript.channel_name(one.place) for one in asked.readings if not one.messages]
    remarks = list(asked.refusals)
    if quiet:
        where = as_literal(" or ".join(quiet))
        remarks.append(f"Nothing was said in {where}{asked.period.in_words(zone)}.")
    if not lines:
        return "\n".join(remarks)
    summary, covered = await _Summary(turn, asked.focus, zone).of(lines)
    turn.state.note = _note(asked, covered, len(lines), zone)
    return "\n\n".join([_with_links(summary, lines), *remarks])


class _Summary:
    def __init__(self, turn: Turn, focus: str, zone: ZoneInfo) -> None:
        self._turn, self._focus, self._zone = turn, focus, zone
        self._system = system_message(turn)

    async def of(self, lines: list[_Line]) -> tuple[str, list[_Line]]:
        """The summary, and the lines that it covers: the latest, if the tokens run out."""
        room = await self._room()

        def size(line: _Line) -> int:
            return min(estimate(line.message.text), room // 4) + transcript.LINE_TOKENS

        parts = _packed(lines, size, room)
        if len(parts) == 1:
            return await self._ask(self._written(lines, room // 4)), lines
        notes: list[str] = []
        covered: list[_Line] = []
        try:
            for done, part in enumerate(reversed(parts)):
                if notes and not await self._can_afford(2 * room):
                    break
                _show(self._turn, f"Reading part {done + 1} of {len(parts)}")
                notes.insert(0, await self._ask(self._written(part, room // 4), is_part=True))
                covered[:0] = part
            return await self._merged(notes, room), covered
        except ModelUnavailable:
            if not notes:
                raise
            return "\n\n".join(notes), covered

    async def _merged(self, notes: list[str], room: int) -> str:
        _show(self._turn, "Putting the parts together")
        while len(groups := _packed([clip(one, room // 2) for one in notes], estimate, room)) > 1:
            notes = [await self._ask("\n\n".join(one), True, is_part=True) for one in groups]
        return await self._ask("\n\n".join(groups[0]), True)

    async def _ask(self, text: str, from_notes: bool = False, *, is_part: bool = False) -> str:
        turn = self._turn
        if not is_part:
            read = sorted(turn.state.sources - {turn.message.ref})
            shown = Evidence(kind="context", source="messages", text=text, ref=read[0])
            turn.add_evidence([shown.model_copy(update={"quotes": read[1:]})])
        asked = render(
            "summarize",
            text=as_data(text),
            from_notes=from_notes,
            is_part=is_part,
            asker=as_data(turn.caller.sender.name) if turn.caller.scope.private else "",
            focus=self._focus,
        )
        request = Request([self._system, ChatMessage(role="user", content=asked)], "summary")
        return (await turn.model.complete(request)).message.content

    def _written(self, lines: list[_Line], tokens_each: int) -> str:
        written = []
        for channel, group in groupby(lines, lambda line: line.channel):
            own = list(group)
            said = transcript.lines([line.message for line in own], self._zone, tokens_each)
            written.append(f"In {channel}:")
            for line, text in zip(own, said, strict=True):
                written.append(f"[{line.number}] {'↳ ' * line.is_reply}{text}")
        return "\n".join(written)

    async def _room(self) -> int:
        profile, settings = await self._turn.model.profile(), self._turn.deps.settings
        taken = estimate(self._system.content + self._focus) + _INSTRUCTION_TOKENS
        return max(
            _INSTRUCTION_TOKENS, min(profile.prompt_limit, settings.agent.context_tokens) - taken
        )

    async def _can_afford(self, tokens: int) -> bool:
        budget, caller = self._turn.deps.budget, self._turn.caller
        allowance = budget.allowance(caller)
        return not allowance or await budget.spent(list(caller.scope.owners)) + tokens <= allowance


def _numbered(turn: Turn, asked: CatchUp) -> list[_Line]:
    lines: list[_Line] = []
    for reading in asked.readings:
        channel = transcript.channel_name(reading.place)
        turn.state.sources.add(channel_audience(reading.place))
        for conversation in reading.conversations():
            for position, message in enumerate(conversation):
                lines.append(_Line(len(lines) + 1, channel, message, position > 0))
                turn.state.sources.add(reading.refs[message.id])
    return lines


def _packed(items: Sequence[Item], size: Callable[[Item], int], room: int) -> list[list[Item]]:
    groups: list[list[Item]] = []
    left = -1
    for item in items:
        if (tokens := size(item)) > left:
            groups.append([])
            left = room
        groups[-1].append(item)
        left -= tokens
    return groups


def _with_links(summary: str, lines: list[_Line]) -> str:
    def links(found: re.Match[str]) -> str:
        numbers = [n for n in map(int, re.findall(r"\d+", found[1])) if 1 <= n <= len(lines)]
        return "".join(f" [↗]({link})" for n in numbers if (link := lines[n - 1].message.link))

    return _NUMBERS.sub(links, summary)


def _note(asked: CatchUp, covered: list[_Line], total: int, zone: ZoneInfo) -> str:
    count = f"{len(covered):,} message{'s' * (len(covered) > 1)}"
    if len(covered) < total:
        first = covered[0]
        start = f"{first.message.sent_at.astimezone(zone):%a %Y-%m-%d %H:%M} in {first.channel}"
        return f"The tokens ran out: this covers {count} of {total:,}, from {start} on."
    if any(reading.begins_at for reading in asked.readings):
        return f"From the last {count}. Name another period for earlier ones."
    return f"From {count}{asked.period.in_words(zone)}."


def _show(turn: Turn, status: str) -> None:
    turn.trace.announce(ToolStarted(name="summarize", arguments={}, status=status))
