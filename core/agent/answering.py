"""From a message to a checked answer."""

import logging
from functools import partial

from core.access.budget import BudgetLevel
from core.agent.checking import checked
from core.agent.context import gather_context
from core.agent.loop import run_loop
from core.agent.phrases import phrase
from core.agent.planning.runner import run_plan
from core.agent.summary import summarize
from core.agent.turn import Stopped, Turn
from core.base.errors import CorvidError
from core.knowledge.citations import label
from core.llm.tokens import clip
from core.store.database import DatabaseUnavailable
from core.text.escaping import as_literal
from core.text.small_talk import is_courtesy
from core.types.events import Answer
from core.types.llm import ModelUnavailable, QuotaExhausted

log = logging.getLogger(__name__)


async def answer(turn: Turn) -> Answer:
    """Every expected failure ends in an answer too. Only faults and waits are raised."""
    try:
        result = await _answer(turn)
    except Stopped:
        turn.state.note = "Stopped." if turn.shown_draft else ""
        result = Answer(response=turn.shown_draft or "Stopped.", source="stopped")
    except QuotaExhausted:
        result = _without_a_model(turn)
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
    if turn.caller.in_help_desk and _only_greets(turn):
        return Answer(response=phrase("courtesy", turn.question))
    if turn.budget_level >= BudgetLevel.NO_MODEL:
        return _without_a_model(turn, turn.deps.budget.renewal(turn.caller))
    if turn.options.mode == "summarize":
        return Answer(response=await turn.unless_stopped(summarize(turn)))
    if planned := await run_plan(turn):
        return planned
    completion = await turn.unless_stopped(run_loop(turn))
    if completion.cut_short:
        state.note = "This answer reached its length limit. Say “go on” for the rest."
    return (await turn.unless_stopped(checked(turn, completion.message.content))).answer


def _only_greets(turn: Turn) -> bool:
    """No document backs a greeting, so the grounding check would decline a model's."""
    is_chat = turn.options.mode == "chat" and not turn.message.attachments
    is_bare_mention = not (turn.question or turn.state.remarks)
    return is_chat and (is_bare_mention or is_courtesy(turn.question))


def _without_a_model(turn: Turn, renews_at: str = "") -> Answer:
    """A provider's allowance comes back bit by bit, so it has no time of renewal."""
    say = partial(phrase, asked=turn.question)
    turn.state.note = ""  # it spoke of the answer that a model would have given
    reason = say("spent") + (f" {say('renews').format(time=renews_at)}" if renews_at else "")
    if turn.options.mode == "summarize":
        return Answer(response=reason, source="passages")
    passages = [one for one in turn.evidence if one.is_citable][:3]
    if not passages:
        turn.state.unanswered = not is_courtesy(turn.question)
        return Answer(response=f"{reason} {say('no_passages')}", source="passages")
    quotes = (f"> {as_literal(clip(one.text, 120))}\n\n{label(one)}" for one in passages)
    return Answer(response="\n\n".join([f"{reason} {say('passages')}", *quotes]), source="passages")


def _failure(turn: Turn, error: ModelUnavailable) -> Answer:
    sentence = f"{str(error).rstrip('.')} (reference {turn.id})."
    return Answer(response=sentence, source="error", error=f"{error}\n{error.detail}".strip())


def _completed(turn: Turn, result: Answer) -> Answer:
    state, redact = turn.state, turn.deps.redact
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
