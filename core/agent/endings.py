"""Answers that no model writes, and what code adds to every answer."""

import logging
from functools import partial

from core.access.budget import BudgetLevel
from core.agent.phrases import phrase
from core.agent.turn import Stopped, Turn
from core.base.errors import CorvidError
from core.knowledge.citations import label
from core.llm.tokens import clip
from core.text.escaping import as_literal
from core.text.small_talk import is_courtesy
from core.types.events import Answer
from core.types.llm import Completion, ModelUnavailable, QuotaExhausted
from core.types.messages import CHAT_PLATFORMS

log = logging.getLogger(__name__)

_GO_ON = "Say “go on” for the rest."


def in_place_of_the_model(turn: Turn) -> Answer | None:
    """For a turn that has nothing to ask a model, or no tokens to ask it with."""
    state = turn.state
    if state.caveats and not (turn.question or state.images or turn.evidence or state.to_summarise):
        return Answer(response="", source="error")
    if turn.caller.in_help_desk and _only_greets(turn):
        return Answer(response=phrase("courtesy", turn.question))
    if turn.budget_level >= BudgetLevel.NO_MODEL:
        return _from_passages(turn, turn.deps.budget.renewal(turn.caller))
    return None


def after_failure(turn: Turn, error: Stopped | CorvidError) -> Answer:
    match error:
        case Stopped():
            return _stopped(turn)
        case QuotaExhausted():
            return _from_passages(turn)
        case ModelUnavailable():
            log.warning("No model answered. %s", error)
            sentence = f"{str(error).rstrip('.')} (reference {turn.id})."
            cause = f"{error}\n{error.detail}".strip()
            return Answer(response=sentence, source="error", error=cause)
        case _:
            return Answer(response=str(error), source="error", error=str(error))


def note_limits(turn: Turn, completion: Completion) -> None:
    """Say so where a limit, and not the model, ended the answer."""
    state = turn.state
    if completion.cut_short:
        turn.add_note(f"This answer reached its length limit. {_GO_ON}")
    elif state.halted and state.tool_rounds and not turn.has_small_model:
        turn.add_note(f"I stopped {state.halted}. If anything is left, say “go on”.")
    if state.was_trimmed:
        turn.add_note("Some of this conversation did not fit the model's window, and was left out.")


def completed(turn: Turn, result: Answer) -> Answer:
    state, redact = turn.state, turn.deps.redact
    if result.source not in ("error", "stopped", "passages"):
        _say_what_was_read(turn)
    result.response = redact("\n\n".join([*state.caveats, result.response]).strip())
    result.error = result.error and redact(result.error)
    result.early_stopped |= result.source == "stopped"
    result.note = state.note
    result.trace_id = turn.id
    result.decision = turn.route.decision
    result.tools_used = state.tools_used
    result.steps_taken = state.steps_taken
    result.cache_hits = state.cache_hits
    result.llm_calls = state.tally.llm_calls
    result.memory_used = any(one.kind in ("memory", "context") for one in turn.evidence)
    return result


def _say_what_was_read(turn: Turn) -> None:
    state = turn.state
    used = state.at_hand | {one.source for one in turn.evidence}
    for name, coverage in state.coverage.items():
        if not coverage.is_whole and (name in used or state.unanswered):
            sentence = f"For this I read only {coverage.in_words()}."
            if turn.message.place.platform in (*CHAT_PLATFORMS, "dashboard"):
                turn.add_note(sentence)
            else:
                state.caveats.append(as_literal(sentence))


def _stopped(turn: Turn) -> Answer:
    state, draft = turn.state, turn.shown_draft
    text = "Stopped."
    if state.steps_taken:
        calls = f"{state.steps_taken} tool call{'s' * (state.steps_taken > 1)}"
        text = f"Stopped after {calls}. {_GO_ON}"
    state.note = text if draft else ""
    return Answer(response=draft or text, source="stopped")


def _only_greets(turn: Turn) -> bool:
    """No document backs a greeting, so the grounding check would decline a model's."""
    is_chat = turn.options.mode == "chat" and not turn.message.attachments
    is_bare_mention = not (turn.question or turn.state.remarks)
    return is_chat and (is_bare_mention or is_courtesy(turn.question))


def _from_passages(turn: Turn, renews_at: str = "") -> Answer:
    """A provider's allowance comes back bit by bit, so it has no time of renewal."""
    say = partial(phrase, asked=turn.question)
    turn.state.note = ""  # it spoke of the answer that a model would have given
    reason = say("spent") + (f" {say('renews').format(time=renews_at)}" if renews_at else "")
    if turn.options.mode == "summarize":
        return Answer(response=reason, source="passages")
    unsought = turn.state.unsought()
    passages = [one for one in turn.evidence if one.is_citable and one not in unsought][:3]
    if not passages:
        turn.state.unanswered = not is_courtesy(turn.question)
        return Answer(response=f"{reason} {say('no_passages')}", source="passages")
    quotes = (f"> {as_literal(clip(one.text, 120))}\n\n{label(one)}" for one in passages)
    return Answer(response="\n\n".join([f"{reason} {say('passages')}", *quotes]), source="passages")
