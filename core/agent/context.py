"""Before any model call: route the message and gather what bears on it, from one embedding."""

import time

from core.agent import attachments, conversation
from core.agent.room import budget_for
from core.agent.sources import add_from_features
from core.agent.turn import Turn
from core.knowledge.search import search
from core.memory.recall import recall
from core.plugin.tool import Tool
from core.search.embeddings import Vectors
from core.store.turns import PastTurn
from core.text.number_words import digits_for_words
from core.text.small_talk import is_greeting
from core.types.events import Evidence, Recalled, Route, Routed
from core.types.messages import CHAT_PLATFORMS
from core.web.urls import urls_in

_MEMORIES = 6
_PASSAGES = 3
_SHORT_FOLLOW_UP_WORDS = 8


async def gather_context(turn: Turn) -> None:
    deps, message = turn.deps, turn.message
    started = time.perf_counter()
    if message.attachments:
        await attachments.read_attachments(turn)
    elif is_greeting(turn.question) and message.place.kind != "thread" and not message.context:
        turn.state.route = Route(decision="direct_answer")
        turn.trace.emit(Routed(route=turn.state.route))
        return

    recent = await deps.db.call(conversation.recent_turns, message, deps.clock.now())
    # The embedding began at admission, so what does not need it comes first.
    in_history, tools = conversation.add_history(turn, recent), list(turn.tools.values())
    turn.state.known_urls |= {url for old in in_history for url in urls_in(old.question)}
    vector = turn.vector = await deps.index.vector_for(turn.question)
    turn.state.route = await _route(turn, vector, tools, recent[0] if recent else None)
    turn.trace.emit(Routed(route=turn.route, duration_ms=_ms_since(started)))

    started = time.perf_counter()
    if message.place.platform in CHAT_PLATFORMS:
        await conversation.add_remarks(turn, in_history)
        turn.state.known_urls |= set(urls_in("\n".join(turn.state.remarks)))
        await attachments.add_attached_text(turn, {old.id for old in recent[:2]})
    turn.add_evidence(Evidence(kind="context", text=fact) for fact in message.context)
    turn.add_evidence(await _memories(turn, vector))
    turn.add_evidence(await _passages(turn, vector, recent))
    budget = budget_for(await turn.model.profile(), deps.settings.agent)
    await add_from_features(turn, budget, in_history)
    turn.trace.emit(Recalled(evidence=list(turn.evidence), duration_ms=_ms_since(started)))


async def _route(
    turn: Turn, vector: Vectors | None, tools: list[Tool], previous: PastTurn | None
) -> Route:
    if not turn.options.router_help:
        return Route(decision="needs_search", tools=list(turn.tools), sure=False)
    if vector is None:
        return Route(decision="direct_answer", confidence=0, sure=False)
    before = Route.model_validate(previous.route) if previous and previous.route else None
    previous_text = previous.question if previous else ""
    return await turn.deps.router.route(turn.question, vector, tools, before, previous_text)


async def _memories(turn: Turn, vector: Vectors | None) -> list[Evidence]:
    budget = turn.deps.settings.agent.memory_tokens
    if not (turn.caller.remembers and budget):
        return []
    return await recall(
        turn.deps,
        turn.caller.scope,
        turn.question,
        vector,
        limit=_MEMORIES,
        token_budget=budget,
        timezone=turn.caller.timezone,
    )


async def _passages(turn: Turn, vector: Vectors | None, recent: list[PastTurn]) -> list[Evidence]:
    """Nobody has to ask for a document search. A short follow-up borrows the last question."""
    caller = turn.caller
    if _is_self_contained(turn) and not caller.in_help_desk:
        return []

    async def find(query: str, vector: Vectors | None) -> list[Evidence]:
        sets = caller.collections
        return await search(turn.deps, caller.scope, query, vector, _PASSAGES, collections=sets)

    found = await find(turn.question, vector)
    cited = [old for old in recent if conversation.without_citations(old.answer) != old.answer]
    if caller.in_help_desk and caller.place.kind == "thread" and (subject := _subject(turn, cited)):
        return [*found, *(await find(subject, None))[: 1 if found else _PASSAGES]]
    is_short_question = (
        "?" in turn.question and len(turn.question.split()) <= _SHORT_FOLLOW_UP_WORDS
    )
    if not found and cited and cited[0] is recent[0] and is_short_question:
        return await find(f"{recent[0].question} {turn.question}", None)
    return found


def _is_self_contained(turn: Turn) -> bool:
    """Only with a figure of its own: "what percent is our discount?" also looks like a sum."""
    route = turn.route
    tool = turn.tools.get(route.tools[0]) if route.sure and route.tools else None
    if tool is None or not tool.self_contained:
        return False
    return any(map(str.isdigit, digits_for_words(turn.question)))


def _subject(turn: Turn, cited: list[PastTurn]) -> str:
    """What a help desk's thread is about, since a follow-up may say only "it still fails"."""
    if not cited:
        return "".join(turn.state.remarks[:1])
    last = next((old for old in cited if old.identity == turn.caller.identity), cited[0])
    return f"{last.question}\n{conversation.without_citations(last.answer)}"


def _ms_since(started: float) -> float:
    return round((time.perf_counter() - started) * 1000, 1)
