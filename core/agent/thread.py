"""What others wrote around a message: its thread, and the message that it replies to."""

import asyncio
import logging
from collections.abc import Collection
from dataclasses import dataclass, field

from sqlmodel import Session

from core.agent.conversation import unerased_refs, without_secrets
from core.agent.turn import Turn
from core.llm.tokens import clip, clip_middle, estimate, fair_share
from core.store import turns
from core.types.context import Quote
from core.types.messages import Attachment, Remark, conversation_of
from core.web.urls import urls_in

log = logging.getLogger(__name__)

NOW = ""  # in place of a turn's id: after all of the earlier turns

_WAIT_SECONDS = 10
_USUAL_REMARK_TOKENS = 20
_SHORTEST_REMARK_TOKENS = 150
_MOST_MESSAGES = 1000


@dataclass
class Surroundings:
    remarks: list[Remark] = field(default_factory=list)  # the thread's, root first
    refs: dict[str, str] = field(default_factory=dict)  # by id, of all that is not erased
    asked: dict[str, str] = field(default_factory=dict)  # turn ids, by the refs of their messages
    is_cut: bool = False  # the thread goes further back

    def files(self, replied_to: Remark | None) -> list[tuple[str, Attachment]]:
        """Those of the message replied to, then the root's, then the newest."""
        carriers = [replied_to, *self.remarks[:1], *self.remarks[:0:-1]]
        return [
            (ref, attachment)
            for remark in carriers
            if remark and (ref := self.refs.get(remark.id)) and ref not in self.asked
            for attachment in remark.attachments
        ]

    def pictures(self, replied_to: Remark | None, has_turns: bool) -> list[tuple[str, Attachment]]:
        """A picture is not kept, so it is fetched only where the message is likely about it."""
        meant = [replied_to, *(self.remarks[:1] + self.remarks[-2:] if not has_turns else ())]
        refs = {self.refs.get(remark.id) for remark in meant if remark}
        return [(ref, one) for ref, one in self.files(replied_to) if ref in refs]


async def read_surroundings(turn: Turn) -> Surroundings:
    message = turn.message
    most = min(turn.budget.room("thread") // _USUAL_REMARK_TOKENS + 1, _MOST_MESSAGES)
    thread = await _read_thread(turn, most) if message.place.kind == "thread" else []
    remarks = [*thread[:1], *(remark for remark in thread[1:] if not remark.is_own)]
    if not (remarks or message.replied_to):
        return Surroundings()

    def look_up(session: Session) -> Surroundings:
        refs = unerased_refs(session, message, [*remarks, *filter(None, [message.replied_to])])
        asked = turns.by_message(session, conversation_of(message)) if thread else {}
        return Surroundings(remarks, refs, asked, is_cut=len(thread) > most)

    return await turn.deps.db.call(look_up)


def thread_lines(turn: Turn, around: Surroundings) -> dict[str, list[str]]:
    """The root and as much else as fits, by the id of the turn that each was written before."""
    budget, replied_to = turn.budget, turn.message.replied_to
    entries: list[tuple[str, str, str]] = []  # the turn that follows, the ref, the line
    following = NOW
    for remark in reversed(around.remarks):
        ref = around.refs.get(remark.id, "")
        is_quoted = replied_to is not None and remark.id == replied_to.id
        if ref in around.asked:
            is_now = around.asked[ref] in (turn.id, *turn.earlier)
            following = NOW if is_now else around.asked[ref]
        elif ref and not is_quoted and (line := _line(turn, remark)):
            entries.insert(0, (following, ref, line))
    sizes, room = [estimate(line) + 1 for *_, line in entries], budget.room("thread")
    most = max(fair_share(sizes, room), room // 8, _SHORTEST_REMARK_TOKENS)
    excess, first = sum(min(size, most) for size in sizes) - room, 1
    while excess > 0 and first < len(entries) - 1:
        excess, first = excess - min(sizes[first], most), first + 1
    if first > 1 or around.is_cut:
        budget.left_out.append("Older messages of this thread are not shown: read_chat has them.")
        turn.state.wanted_tools.append("read_chat")
    lines: dict[str, list[str]] = {}
    for following, ref, line in (*entries[:1], *entries[first:]):
        lines.setdefault(following, []).append(_taken(turn, clip_middle(line, most), ref))
    return lines


def add_replied_to(turn: Turn, around: Surroundings, known: Collection[str], latest: str) -> None:
    """Quote it, unless the prompt has it: then point to it, unless it is the latest answer."""
    remark = turn.message.replied_to
    ref = around.refs.get(remark.id) if remark else None
    if not (remark and ref and (line := _line(turn, remark, " (the message replied to)"))):
        return
    if ref not in known:
        room = max(turn.budget.room("thread"), _SHORTEST_REMARK_TOKENS)
        line = _taken(turn, clip_middle(line, room), ref)
        turn.state.remarks.append(line)
        if all(remark.id != one.id for one in around.remarks):  # a thread is read each turn
            turn.state.kept.quotes.append(Quote(text=line, ref=ref))
    elif ref.startswith("turn:") and ref != latest:
        turn.state.remarks.append(_taken(turn, clip(line, 30), ref))


def _taken(turn: Turn, line: str, ref: str) -> str:
    turn.budget.spend("thread", estimate(line))
    turn.state.note_remark(ref, line)
    turn.state.known_urls |= set(urls_in(line))
    return line


def _line(turn: Turn, remark: Remark, mark: str = "") -> str:
    files = [f"(attached: {one.name})" for one in remark.attachments if one.name not in remark.text]
    text = " ".join([without_secrets(turn, remark.text), *files]).strip()
    return f"{'You' if remark.is_own else remark.name}{mark}: {text}" if text else ""


async def _read_thread(turn: Turn, most: int) -> list[Remark]:
    place = turn.message.place
    outlet = turn.deps.outlets.get(place.platform)
    if outlet is None or place.thread == turn.message.id or not turn.message.sees_history:
        return []
    try:
        return await asyncio.wait_for(outlet.history(place, most), _WAIT_SECONDS)
    except Exception as error:
        log.warning("Answering without the unreadable thread (%s).", type(error).__name__)
        turn.budget.left_out.append("The thread's other messages could not be read.")
        return []
