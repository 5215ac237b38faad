"""From a message to a checked answer."""

import logging
import re

from core.agent.context import gather_context
from core.agent.critic import review
from core.agent.loop import run_loop
from core.agent.summary import summarize
from core.agent.turn import Stopped, Turn
from core.budget import Thrift
from core.errors import CorvidError
from core.events import Answer
from core.knowledge.citations import as_literal, cite, label
from core.llm.tokens import clip
from core.llm.types import ModelUnavailable, QuotaExhausted
from core.store.database import DatabaseUnavailable

log = logging.getLogger(__name__)

NOT_IN_DOCUMENTS = "I couldn't find a reliable answer to that in the documents for this channel."
FAILED_CHECK = "Parts of this answer are not backed by its sources."

_ADMITS_GAP = re.compile(
    r"\bI (?:(?:could|can|did|do)(?:n['’]?t|['’]t| ?not)|was unable to) (?:find|know|see|have)"
    r"|\b(?:documents?|docs|sources?) (?:do|does)(?:n['’]t| not) (?:say|mention|cover)",
    re.IGNORECASE,
)


async def answer(turn: Turn) -> Answer:
    """Every expected failure ends in an answer too. Only faults and waits are raised."""
    try:
        result = await _answer(turn)
    except Stopped:
        turn.state.note = "Stopped." if turn.draft.strip() else ""
        result = Answer(response=turn.draft.strip() or "Stopped.", source="stopped")
    except QuotaExhausted:
        result = _without_a_model(turn, "The model's allowance for today is used up")
    except ModelUnavailable as error:
        log.warning("No model answered. %s", error)
        result = _failure(turn, error)
    except DatabaseUnavailable:
        raise
    except CorvidError as error:
        result = Answer(response=str(error), source="error", error=str(error))
    return _completed(turn, result)


async def _answer(turn: Turn) -> Answer:
    state = turn.state
    if turn.options.mode != "summarize" and state.route is None:
        await gather_context(turn)
    if state.caveats and not (turn.question or state.images or turn.evidence):
        return Answer(response="", source="error")
    if turn.thrift >= Thrift.NO_MODEL:
        return _without_a_model(turn, "Today's token budget is used up until midnight UTC")
    if turn.options.mode == "summarize":
        return Answer(response=await turn.unless_stopped(summarize(turn)))
    completion = await turn.unless_stopped(run_loop(turn))
    if completion.cut_short:
        state.note = "This answer reached its length limit. Say “go on” for the rest."
    return await turn.unless_stopped(checked(turn, completion.message.content))


async def checked(turn: Turn, draft: str) -> Answer:
    """Have the critic review a draft, and check its citations."""
    state = turn.state
    if not draft.strip():
        state.unanswered = True
        return Answer(response="I couldn't put an answer together. Try asking another way.")
    reviewed = await review(turn, draft.strip())
    cited = cite(reviewed.text, turn.evidence)
    grounded = reviewed.grounding.grounded
    state.grounding = reviewed.grounding.grounding
    state.scores = reviewed.critique.scores if reviewed.critique else {}
    state.unanswered = bool(_ADMITS_GAP.search(cited.body[:200]))
    result = Answer(
        response=cited.text,
        source=_source(turn, bool(cited.sources)),
        confidence=reviewed.confidence,
        refinements=reviewed.refinements,
        grounded=grounded,
    )
    if turn.caller.collections and not _may_be_shown(turn, grounded, bool(cited.sources)):
        state.unanswered = True
        return result.model_copy(update={"response": NOT_IN_DOCUMENTS, "confidence": None})
    if failed_its_check(result):
        state.note = FAILED_CHECK
    return result


def failed_its_check(result: Answer) -> bool:
    """An answer from the model's own knowledge is not held to whatever happened to be recalled."""
    return result.grounded is False and result.source != "model"


def _may_be_shown(turn: Turn, grounded: bool | None, cites: bool) -> bool:
    """In a channel tied to documents. An answer in another language can't be checked by words."""
    if grounded is None and cites:
        turn.state.note = "Unchecked: this answer and its sources are in different languages."
        return True
    return bool(grounded) and any(one.kind == "document" for one in turn.evidence)


def _source(turn: Turn, cites: bool) -> str:
    """What the answer rests on. Recalled text that it made no use of does not count."""
    kinds = {one.kind for one in turn.evidence}
    if turn.state.tools_used:
        return "tools"
    if cites or "attachment" in kinds:
        return "documents"
    return "memory" if "memory" in kinds and turn.route.decision == "memory_sufficient" else "model"


def _without_a_model(turn: Turn, reason: str) -> Answer:
    passages = [one for one in turn.evidence if one.is_citable][:3]
    if not passages:
        turn.state.unanswered = True
        text = f"{reason}, and no document matches your question. Please ask again later."
        return Answer(response=text, source="passages")
    quotes = (f"> {as_literal(clip(one.text, 120))}\n\n{label(one)}" for one in passages)
    opening = f"{reason}, so here are the passages that best match your question."
    return Answer(response="\n\n".join([opening, *quotes]), source="passages")


def _failure(turn: Turn, error: ModelUnavailable) -> Answer:
    sentence = f"{str(error).rstrip('.')} (reference {turn.id})."
    return Answer(response=sentence, source="error", error=f"{error}\n{error.detail}".strip())


def _completed(turn: Turn, result: Answer) -> Answer:
    state, redact = turn.state, turn.services.redact
    result.response = redact("\n\n".join([*state.caveats, result.response]).strip())
    result.error = result.error and redact(result.error)
    result.early_stopped |= result.source == "stopped"
    result.trace_id = turn.id
    result.decision = turn.route.decision
    result.tools_used = state.tools_used
    result.steps_taken = state.steps_taken
    result.cache_hits = state.cache_hits
    result.llm_calls = state.tally.llm_calls
    result.memory_used = any(one.kind in ("memory", "context") for one in turn.evidence)
    return result
