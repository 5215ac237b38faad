"""Before any model call: route the message, and fill the prompt's room in order of need."""

import time
from collections.abc import Sequence
from dataclasses import replace
from functools import partial

from sqlmodel import Session

from core.access.budget import BudgetLevel
from core.agent import (
    about,
    attachments,
    conversation,
    files,
    history,
    line_numbers,
    offer,
    passages,
    thread,
)
from core.agent.conversation import Conversation
from core.agent.prompting import remarks_message, system_message, whole_file_message
from core.agent.room import budget_for
from core.agent.turn import Turn
from core.knowledge.reading import has_documents
from core.llm.tokens import IMAGE_TOKENS, estimate, message_tokens
from core.memory.recall import recall
from core.plugin.feature import Asking
from core.store import seen_messages
from core.store.conversations import AttachedText
from core.text.small_talk import is_greeting
from core.types.context import PARTS, Part
from core.types.events import Evidence, Recalled, Route, Routed
from core.types.llm import ChatMessage

_MEMORY_TOKENS_EACH = 40


async def gather_context(turn: Turn, limit: int | None = None) -> None:
    """`limit` is given to gather again, for a server that refused a longer prompt."""
    deps, state = turn.deps, turn.state
    started = time.perf_counter()
    if limit is None:
        await attachments.read_own(turn)
    profile = await turn.model.profile("vision" if state.images else "action")
    is_low = turn.budget_level >= BudgetLevel.NO_CRITIC
    state.start_prompt(budget_for(profile, deps.settings.agent, limit, is_low))
    if _is_bare_greeting(turn):
        state.route = Route(decision="direct_answer")
        turn.trace.emit(Routed(route=state.route))
        return

    past, library_exists = await deps.db.call(_load, turn)
    while await turn.recheck.must_read_again(past.refs()):
        past, library_exists = await deps.db.call(_load, turn)
    state.began_at = past.began_at
    turn.vector = await deps.index.vector_for(turn.question)
    if limit is None:
        state.route = await _route(turn, past)
        turn.trace.emit(Routed(route=turn.route, duration_ms=_ms_since(started)))

    started = time.perf_counter()
    await _add_instructions(turn, library_exists)
    asking = await _add_conversation(turn, past, library_exists)
    for part in PARTS:
        if part == "passages" and library_exists:
            found = await turn.recheck.current(partial(passages.search, turn, asking.earlier))
            passages.keep_for_later(turn, _take(turn, part, found))
        elif part == "memories":
            await _add_memories(turn)
        await _add_from_features(turn, part, asking, past.files)
    state.offered = offer.first_tools(turn, past)
    turn.trace.emit(
        Recalled(
            evidence=list(turn.evidence),
            remarks=list(state.quoted),
            budget=turn.budget.model_copy(deep=True),
            duration_ms=_ms_since(started),
        )
    )


def _is_bare_greeting(turn: Turn) -> bool:
    message = turn.message
    has_context = message.attachments or message.context or message.replied_to
    return is_greeting(turn.question) and message.place.kind != "thread" and not has_context


def _load(session: Session, turn: Turn) -> tuple[Conversation, bool]:
    turn.recheck.follows_gap = seen_messages.any_in_doubt(session)
    return conversation.load(session, turn), has_documents(session, turn.caller)


async def _route(turn: Turn, past: Conversation) -> Route:
    if not turn.options.router_help:
        return Route(decision="needs_search", tools=list(turn.tools), sure=False)
    if turn.vector is None:
        return Route(decision="direct_answer", confidence=0, sure=False)
    previous = past.exchanges[-1].turn if past.exchanges else None
    before = Route.model_validate(previous.route) if previous and previous.route else None
    tools, previous_text = list(turn.tools.values()), previous.question if previous else ""
    return await turn.deps.router.route(turn.question, turn.vector, tools, before, previous_text)


async def _add_instructions(turn: Turn, library_exists: bool) -> None:
    state, budget = turn.state, turn.budget
    if not turn.has_small_model:
        state.about = about.in_brief(turn, library_exists)
        state.wanted_tools += ["search_docs", "read_document"] * library_exists
    state.about_in_full = await about.in_full(turn)
    turn.add_evidence(Evidence(kind="context", text=fact) for fact in turn.message.context)
    asked = estimate(" ".join([turn.question, *turn.message.context]))
    fixed = message_tokens(system_message(turn)) + offer.usual_tokens(turn)
    budget.spend("instructions", fixed + asked + IMAGE_TOKENS * len(state.images))


async def _add_conversation(turn: Turn, past: Conversation, library_exists: bool) -> Asking:
    """Its files, its thread and its turns, each where it came, so that the prompt only grows."""
    state, message, earlier = turn.state, turn.message, past.latest_words()
    around = await thread.read_surroundings(turn)
    own = {one.url for one in message.attachments}
    read = {old.turn.message_ref for old in past.exchanges}
    carried = [
        (ref, one)
        for ref, one in around.files(message.replied_to)
        if ref not in read and one.url not in own
    ]
    past.files.extend(await attachments.read_others(turn, carried, past.files, lasting=True))
    await attachments.look_at(turn, around.pictures(message.replied_to, bool(past.exchanges)))
    whole = await files.add_attached(turn, past.files, earlier)
    if library_exists:
        await files.add_named(turn, earlier)
    line_numbers.add_asked_lines(turn, past)
    remarks = thread.thread_lines(turn, around)
    shown = history.choose(turn, past)

    # What came with a turn that is no longer shown stands at the top.
    places = {thread.NOW, *(one.exchange.turn.id for one in shown)}
    before: dict[str | None, list[ChatMessage]] = {}
    for file, evidence in whole if not turn.has_small_model else ():
        place = thread.NOW if file.turn_id == turn.id else file.turn_id
        before.setdefault(place if place in places else None, []).append(
            whole_file_message(evidence)
        )
        state.in_history.add(evidence.ref)
    before.setdefault(None, []).extend(history.summary_message(turn, past))
    state.remarks = remarks.pop(thread.NOW, [])
    unplaced = (lines for place, lines in remarks.items() if place not in places)
    state.history = [*before[None], *map(remarks_message, unplaced)]
    passages_by_place = {}
    for one in shown:
        state.history += before.get(one.exchange.turn.id, [])
        passages_by_place[len(state.history)] = one.exchange.kept.passages
        if lines := remarks.get(one.exchange.turn.id):
            state.history.append(remarks_message(lines))
        state.history += history.messages_of(turn, one)
    passages.keep_earlier(turn, passages_by_place)
    state.history += before.get(thread.NOW, [])
    if past.summary or len(shown) < len(past.exchanges) or any(one.is_cut for one in shown):
        state.wanted_tools.append("read_document")

    known = {message.ref, *(ref for one in shown for ref in one.refs)}
    thread.add_replied_to(turn, around, known, shown[-1].exchange.turn.ref if shown else "")
    if not earlier and state.remarks:  # a thread's first question is often only "any idea?"
        earlier = [state.remarks[0], "\n".join(state.remarks[1:][-3:])]
    refs = frozenset({*state.sources, *known})
    return Asking(turn.id, message, turn.caller, turn.question, turn.vector, refs, earlier)


async def _add_memories(turn: Turn) -> None:
    caller, room = turn.caller, turn.budget.room("memories")
    if caller.remembers and room:
        limit = max(room // _MEMORY_TOKENS_EACH, 6)
        look = partial(
            recall,
            turn.deps,
            caller.scope,
            turn.question,
            turn.vector,
            limit=limit,
            token_budget=room,
            timezone=caller.timezone,
        )
        found = await turn.recheck.current(look)
        turn.budget.spend("memories", sum(estimate(one.text) for one in found))
        turn.add_evidence(found)


async def _add_from_features(
    turn: Turn, part: Part, asking: Asking, known_files: list[AttachedText]
) -> None:
    state, budget = turn.state, turn.budget
    for source in (s for feature in turn.deps.features for s in feature.context if s.part == part):
        asking = replace(asking, known=asking.known | state.sources, files=tuple(state.files))
        found = await source.gather(asking, budget.room(part))
        while await turn.recheck.must_read_again(one.ref for one in found.evidence):
            found = await source.gather(asking, budget.room(part))
        state.remarks[:0] = found.remarks
        budget.spend(part, sum(map(estimate, found.remarks)))
        taken = _take(turn, part, turn.recheck.without_unchecked(found.evidence))
        if part == "preferences":
            state.preferences += [one.text for one in taken]
        state.sources |= set(found.refs)
        if len(found.refs) == len(found.remarks):
            for ref, line in zip(found.refs, found.remarks, strict=True):
                state.note_remark(ref, line)
        state.wanted_tools += found.tools
        budget.left_out += filter(None, [found.left_out])
        # The feature's rights are those of now, so its files are not kept for later turns.
        if read := await attachments.read_others(turn, found.files, known_files, lasting=False):
            known_files += read
            await files.add_attached(turn, read, asking.earlier)


def _take(turn: Turn, part: Part, found: Sequence[Evidence]) -> list[Evidence]:
    taken = []
    for one in found:
        size = estimate(one.text) + passages.HEADER_TOKENS * one.is_citable
        if size <= turn.budget.room(part):
            turn.budget.spend(part, size)
            taken.append(one)
    turn.add_evidence(taken)
    return taken


def _ms_since(started: float) -> float:
    return round((time.perf_counter() - started) * 1000, 1)
