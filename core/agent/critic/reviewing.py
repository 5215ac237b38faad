"""The review of a draft: score it, send it back if it has a serious issue, keep the better one."""

import asyncio
import logging
import re
import time
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

from core.agent.critic.critique import (
    Scores,
    confidence_of,
    mean_score,
    serious_issues,
    truth_score,
)
from core.agent.critic.excerpts import excerpts, fits, full_text
from core.agent.critic.grounding import ground
from core.agent.deps import AgentDeps
from core.agent.room import budget_for
from core.base.errors import CorvidError
from core.llm.tokens import clip, clip_middle, estimate
from core.text.prompts import render
from core.types.context import ContextBudget
from core.types.events import Confidence, Critique, Critiqued, Evidence, Grounding, Revised
from core.types.llm import ChatMessage, QuotaExhausted, Request

if TYPE_CHECKING:
    from core.agent.turn import Turn

log = logging.getLogger(__name__)

MAX_REVISIONS = 2
_MIN_LENGTH = 0.7
_UNTRUE_BELOW = 0.5
_BRIEF_TOKENS = 100  # of an answer that a few sentences of the evidence can bear out
_WAIT_SECONDS = 30
_SMALL_MODEL_WAIT_SECONDS = 180
_BY_GROUNDING_ALONE: dict[bool | None, Confidence] = {True: "medium", False: "low"}
_CITES = re.compile(r"[\[【]\d")
_OUT_OF_BUDGET = "the day's token budget is low"


@dataclass(frozen=True)
class Review:
    text: str
    grounding: Grounding
    critique: Critique | None = None
    confidence: Confidence | None = None
    refinements: int = 0


async def review(turn: "Turn", draft: str) -> Review:
    """The answer to deliver. Whatever the model does, that is at worst the draft."""
    started = time.perf_counter()
    grounding = await _ground(turn, draft)
    direct = _is_direct(turn, draft, grounding)
    if switched_off := why_off(turn.deps):
        _report(turn, Review(draft, grounding), started, switched_off)
        confidence = None if direct else _BY_GROUNDING_ALONE.get(grounding.grounded)
        return Review(draft, grounding, confidence=confidence)
    if turn.budget_level or direct:
        reason = (
            _OUT_OF_BUDGET if turn.budget_level else "direct answers are sampled after the reply"
        )
        _report(turn, Review(draft, grounding), started, reason)
        return Review(draft, grounding)
    best = await _score_and_report(turn, draft, grounding)
    while serious_issues(best.critique) and best.refinements < MAX_REVISIONS:
        if (better := await _revise(turn, best)) is None:
            break
        best = better
    return best


async def score(turn: "Turn", answer: str) -> None:
    """Score an answer that has been delivered, for the trace alone."""
    if not turn.budget_level and not why_off(turn.deps):
        await _score_and_report(turn, answer, await _ground(turn, answer), background=True)


def why_off(deps: AgentDeps) -> str | None:
    """Why no model reviews answers in this install, if none does."""
    mode = deps.settings.critic.review
    if mode == "auto" and deps.models.profile("reflection").small:
        return "the reflection model is too small to judge"
    return "critic.review is never" if mode == "never" else None


async def criticise(
    deps: AgentDeps,
    ask: Callable[[Request], Awaitable[Scores]],
    question: str,
    answer: str,
    evidence: Sequence[Evidence],
    grounding: Grounding,
    direct: bool,
) -> Review:
    """The critic reads all the evidence, unless a brief answer has already been matched in it."""
    profile = await deps.models.measure("reflection")
    budget = budget_for(profile, deps.settings.agent)
    room = _evidence_room(budget, question, answer)
    if direct or (grounding.grounded and estimate(answer) <= _BRIEF_TOKENS):
        room = min(room, 400 + 3 * estimate(answer))
    doubts = [] if direct else grounding.unsupported[:3]
    shown = clip_middle(answer, budget.total // 2)
    data = await asyncio.to_thread(_case, budget, room, question, shown, evidence, doubts)
    is_whole = fits(evidence, room)
    rules = render("critique", direct=direct, is_whole=is_whole)
    messages = [ChatMessage(role="system", content=rules), ChatMessage(role="user", content=data)]
    request = Request(messages, "critique", "reflection", temperature=0, max_tokens=900)
    async with asyncio.timeout(wait_seconds(deps)):
        found = (await ask(request)).critique()
    # The check's doubt is grounds for a warning once a capable critic, who read all, shares it.
    confirms = not grounding.grounded and truth_score(found) < _UNTRUE_BELOW
    warn = grounding.warn or (confirms and bool(evidence) and is_whole and not profile.small)
    grounding = grounding.model_copy(update={"warn": warn})
    return Review(answer, grounding, found, confidence_of(found, grounding))


def wait_seconds(deps: AgentDeps) -> float:
    small = deps.models.profile("reflection").small
    return _SMALL_MODEL_WAIT_SECONDS if small else _WAIT_SECONDS


def why_failed(error: Exception) -> str:
    if isinstance(error, QuotaExhausted):
        return _OUT_OF_BUDGET
    if isinstance(error, TimeoutError):
        return "the model took too long"
    if isinstance(error, CorvidError):
        return str(error)
    log.error("The critic failed", exc_info=error)
    return "the critic failed"


def _is_direct(turn: "Turn", answer: str, grounding: Grounding) -> bool:
    """Whether the model answered from its own knowledge, whatever was recalled beside it."""
    if turn.route.decision != "direct_answer":
        return not turn.evidence
    uses_documents = turn.caller.in_help_desk or grounding.grounded or _CITES.search(answer)
    incidental = ("memory", "context") if uses_documents else ("memory", "context", "document")
    return all(evidence.kind in incidental for evidence in turn.evidence)


def _asked(turn: "Turn", with_earlier: bool = True) -> str:
    """The question, with the exchange that it may refer to: "multiply that by 3"."""
    said = [one.content for one in turn.state.history if one.role != "tool" and one.content]
    said = [text for text in said if not text.startswith("<data ")]
    earlier = [clip(text, turn.budget.total // 100 + 20) for text in said[-2:] if with_earlier]
    return f"{turn.question}\n(Earlier: {' / '.join(earlier)})" if earlier else turn.question


async def _ground(turn: "Turn", answer: str) -> Grounding:
    if not turn.evidence:
        return Grounding()
    texts = [full_text(evidence) for evidence in turn.evidence]
    # With the asker's name, which an answer may use though no evidence has it.
    used_tools = any(evidence.kind == "tool" for evidence in turn.evidence)
    question = f"{turn.caller.sender.name}: {_asked(turn, with_earlier=used_tools)}"
    earlier = "\n".join(message.content for message in turn.state.history)
    return await ground(question, answer, texts, earlier)


async def _scored(turn: "Turn", text: str, grounding: Grounding, background: bool) -> Review:
    async def ask(request: Request) -> Scores:
        request = replace(request, priority="background") if background else request
        return await turn.model.structured(request, Scores)

    direct = _is_direct(turn, text, grounding)
    return await criticise(turn.deps, ask, _asked(turn), text, turn.evidence, grounding, direct)


async def _score_and_report(
    turn: "Turn", text: str, grounding: Grounding, background: bool = False
) -> Review:
    started = time.perf_counter()
    try:
        result, problem = await _scored(turn, text, grounding, background), None
    except Exception as error:
        result, problem = Review(text, grounding), why_failed(error)
    _report(turn, result, started, problem)
    return result


async def _revise(turn: "Turn", draft: Review) -> Review | None:
    """One more attempt, if it turns out no worse than the draft."""
    started, text = time.perf_counter(), ""
    try:
        text, cut_short = await _rewrite(turn, draft)
        grounding = await _ground(turn, text)
        objection = "it was cut short" if cut_short else _objection(draft, text, grounding)
        if objection is None:
            revision = await _scored(turn, text, grounding, background=False)
            objection = _lower_score(draft, revision)
    except Exception as error:
        objection = why_failed(error)
    reason = objection or "; ".join(serious_issues(draft.critique))
    turn.trace.emit(Revised(before=draft.text, after=text, kept=not objection, reason=reason))
    if objection:
        return None
    _report(turn, revision, started)
    return replace(revision, refinements=draft.refinements + 1)


async def _rewrite(turn: "Turn", draft: Review) -> tuple[str, bool]:
    issues = [issue.text for issue in draft.critique.issues] if draft.critique else []
    budget, question = turn.budget, _asked(turn)
    room = _evidence_room(budget, question, draft.text)
    case = (question, draft.text, turn.evidence, (), issues)
    data = await asyncio.to_thread(_case, budget, room, *case)
    rules = ChatMessage(role="system", content=render("revise"))
    request = Request(
        [rules, ChatMessage(role="user", content=data)],
        purpose="revise",
        max_tokens=estimate(draft.text) * 3 // 2 + 600,
    )
    async with asyncio.timeout(2 * wait_seconds(turn.deps)):
        completion = await turn.model.complete(request)
    return completion.message.content.strip(), completion.cut_short


def _objection(draft: Review, text: str, grounding: Grounding) -> str | None:
    """What rules a revision out before a call is spent on scoring it."""
    if not text or text == draft.text.strip():
        return "it changed nothing" if text else "it was empty"
    cut = sum(len(sentence) for sentence in draft.grounding.unsupported if sentence not in text)
    if len(text) < _MIN_LENGTH * (len(draft.text) - cut):
        return "it cut more than the unsupported part"
    if draft.grounding.grounded and grounding.grounded is False:
        return "it added claims that the evidence lacks"
    return None


def _lower_score(draft: Review, revision: Review) -> str | None:
    before, after = (mean_score(r.critique) if r.critique else 0 for r in (draft, revision))
    return f"it scored {after:.2f} against {before:.2f}" if after < before else None


def _evidence_room(budget: ContextBudget, question: str, answer: str) -> int:
    taken = min(estimate(question), budget.result) + min(estimate(answer), budget.total // 2)
    return min(budget.review, budget.total - budget.reserve - taken)


def _case(
    budget: ContextBudget,
    room: int,
    question: str,
    answer: str,
    evidence: Sequence[Evidence],
    doubts: Sequence[str] = (),
    issues: Sequence[str] = (),
) -> str:
    return render(
        "critic_case",
        question=clip_middle(question, budget.result),
        evidence=excerpts(evidence, f"{question} {answer}", room),
        answer=answer,
        doubts=[clip(sentence, 40) for sentence in doubts],
        issues=[clip(issue, 80) for issue in issues[:5]],
    )


def _report(turn: "Turn", result: Review, started: float, not_scored: str | None = None) -> None:
    turn.trace.emit(
        Critiqued(
            draft=result.text,
            grounding=result.grounding,
            critique=result.critique,
            not_scored=not_scored,
            duration_ms=(time.perf_counter() - started) * 1000,
        )
    )
