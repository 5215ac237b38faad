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
    gathered = _gathered(turn, with_passages)
    # A small model loses track of data that stands in a message of its own.
    if gathered and turn.has_small_model:
        gathered, question = "", f"{gathered}\n\n{question}"
    return [
        system_message(turn),
        *turn.state.history,
        *([ChatMessage(role="user", content=gathered)] if gathered else []),
        ChatMessage(role="user", content=question, images=turn.state.images),
    ]


def whole_file_message(file: Evidence) -> ChatMessage:
    return ChatMessage(role="user", content=data_block("an attached file, in full", headed(file)))


def remarks_message(lines: Sequence[str]) -> ChatMessage:
    return ChatMessage(role="user", content=data_block("earlier messages here", "\n".join(lines)))


def _gathered(turn: Turn, with_passages: bool) -> str:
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
        "passages": [numbered(turn, one) for one in of_kind("document") if with_passages],
        "left_out": [*turn.budget.left_out, *dict.fromkeys(state.about_uploads)],
    }
    if not any(blocks.values()):
        return ""
    safe = {name: list(map(as_data, texts)) for name, texts in blocks.items()}
    has_correction = any(one.source.startswith(CORRECTION) for one in of_kind("document"))
    return render("context", has_correction=has_correction, **safe)
