"""Turning a turn into a prompt. What changes comes last, so that providers can cache the rest."""

from collections.abc import Sequence
from zoneinfo import ZoneInfo

from core.agent.conversation import spoken
from core.agent.results import headed, numbered
from core.agent.turn import Turn
from core.knowledge.citations import CORRECTION
from core.text.escaping import as_data, data_block
from core.text.prompts import render
from core.types.events import Evidence
from core.types.llm import ChatMessage


def instructions_for(turn: Turn) -> str:
    asked = turn.options.instructions
    return turn.caller.instructions if asked is None else asked


def system_message(turn: Turn) -> ChatMessage:
    caller = turn.caller
    today = turn.deps.clock.now().astimezone(ZoneInfo(caller.timezone))
    content = render(
        "system",
        persona=turn.deps.settings.agent.system_prompt,
        help_desk=caller.in_help_desk and turn.options.mode != "summarize",
        instructions=instructions_for(turn),
        today=f"{today:%A %Y-%m-%d}",
        about=turn.state.about,
    )
    return ChatMessage(role="system", content=content)


def opening_messages(turn: Turn, with_passages: bool = True) -> list[ChatMessage]:
    """The system prompt, the conversation, what was gathered, and the question."""
    unasked = "Please help with the above." if turn.state.remarks else "Hello"
    if turn.message.attachments:
        unasked = "Answer what the attachment asks, or else say what it is."
    question = spoken(turn, turn.caller.sender.name, turn.question or unasked)
    history, found = _history_and_passages(turn, with_passages)
    if found and turn.budget.past_passages:  # as later turns will repeat them
        history, found = [*history, _passages_message(turn, found)], []
    gathered = _gathered(turn, found)
    # A small model loses track of data that stands in a message of its own.
    if gathered and turn.has_small_model:
        gathered, question = "", f"{gathered}\n\n{question}"
    return [
        system_message(turn),
        *history,
        *([ChatMessage(role="user", content=gathered)] if gathered else []),
        ChatMessage(role="user", content=question, images=turn.state.images),
    ]


def whole_file_message(file: Evidence) -> ChatMessage:
    return ChatMessage(role="user", content=data_block("an attached file, in full", headed(file)))


def remarks_message(lines: Sequence[str]) -> ChatMessage:
    return ChatMessage(role="user", content=data_block("earlier messages here", "\n".join(lines)))


def _history_and_passages(
    turn: Turn, with_passages: bool
) -> tuple[list[ChatMessage], list[Evidence]]:
    """The conversation with each turn's passages in it, and the passages that are new."""
    left = {(one.text, one.source): one for one in turn.evidence if one.kind == "document"}
    left, history = left if with_passages else {}, []
    for place, message in enumerate(turn.state.history):
        keys = ((one.text, one.source) for one in turn.state.past_passages.get(place, ()))
        if theirs := [left.pop(key) for key in keys if key in left]:
            history.append(_passages_message(turn, theirs))
        history.append(message)
    return history, list(left.values())


def _passages_message(turn: Turn, passages: Sequence[Evidence]) -> ChatMessage:
    return ChatMessage(role="user", content=_rendered(turn, passages))


def _gathered(turn: Turn, passages: Sequence[Evidence]) -> str:
    state = turn.state

    def of_kind(*kinds: str) -> list[Evidence]:
        return [one for one in turn.evidence if one.kind in kinds]

    memories = sorted(of_kind("memory", "context"), key=lambda one: one.date or "9")
    said = {
        *state.preferences,
        *(() if turn.has_small_model else (m.content for m in state.history)),
    }
    blocks = {
        "about": [state.about_in_full] if state.about_in_full else [],
        "remarks": state.remarks,
        "preferences": state.preferences,
        "memories": [
            f"{one.date}: {one.text}" if one.date else one.text
            for one in memories
            if one.text not in said
        ],
        "files": [headed(one) for one in of_kind("attachment") if one.ref not in state.in_history],
        "lines": [state.asked_lines] if state.asked_lines else [],
        "left_out": [*turn.budget.left_out, *dict.fromkeys(state.about_uploads)],
    }
    safe = {name: list(map(as_data, texts)) for name, texts in blocks.items()}
    shown = _rendered(turn, passages) if passages else ""
    return render("context", passages=shown, **safe) if shown or any(blocks.values()) else ""


def _rendered(turn: Turn, passages: Sequence[Evidence]) -> str:
    about = "team documents; cite those you use, like [1]"
    if any(one.source.startswith(CORRECTION) for one in passages):
        about += "; an admin's correction overrides all else"
    return data_block(about, "\n\n".join(numbered(turn, one) for one in passages))
