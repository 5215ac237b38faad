"""Turning a turn into a prompt. What never changes comes first, so that providers can cache it."""

import json
from zoneinfo import ZoneInfo

from core.agent.conversation import spoken
from core.agent.turn import Turn
from core.knowledge.citations import CORRECTION
from core.llm.tokens import clip_middle
from core.plugin.tool_context import ToolResult
from core.text.escaping import as_data
from core.text.prompts import render
from core.types.events import Evidence
from core.types.llm import ChatMessage

_RESULT_TOKENS = 1500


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
    )
    return ChatMessage(role="system", content=content)


def opening_messages(turn: Turn, with_passages: bool = True) -> list[ChatMessage]:
    """The system prompt, the recent turns, what was gathered, and the question."""
    unasked = "Please help with the above." if turn.state.remarks else "Hello"
    text = turn.question or ("What is this?" if turn.message.attachments else unasked)
    question = spoken(turn, turn.caller.sender.name, text)
    gathered = _gathered(turn, with_passages)
    # A small model loses track of data that stands in a message of its own.
    if gathered and turn.deps.models.profile("action").small:
        gathered, question = "", f"{gathered}\n\n{question}"
    return [
        system_message(turn),
        *turn.state.history,
        *([ChatMessage(role="user", content=gathered)] if gathered else []),
        ChatMessage(role="user", content=question, images=turn.state.images),
    ]


def result_text(turn: Turn, result: ToolResult) -> str:
    """A tool's result as the model reads it."""
    if not result.ok:
        return json.dumps({"ok": False, "error": result.error}, ensure_ascii=False)
    if citable := [source for source in result.sources if source.is_citable]:
        return "\n\n".join([*(numbered(turn, source) for source in citable), "Cite like [1]."])
    return clip_middle(result.output, _RESULT_TOKENS) or "(nothing)"


def numbered(turn: Turn, source: Evidence) -> str:
    """A passage of the turn's evidence, under the number by which it is cited."""
    citable = [(one.text, one.source) for one in turn.evidence if one.is_citable]
    if (source.text, source.source) not in citable:  # the turn has it as an attached file
        return _headed(source)
    return f"[{citable.index((source.text, source.source)) + 1}] {_headed(source)}"


def _gathered(turn: Turn, with_passages: bool) -> str:
    if not (turn.evidence or turn.state.remarks or turn.state.lacking):
        return ""

    def of_kind(*kinds: str) -> list[Evidence]:
        return [one for one in turn.evidence if one.kind in kinds]

    memories = sorted(of_kind("memory", "context"), key=lambda one: one.date or "9")
    blocks = {
        "remarks": turn.state.remarks,
        "memories": [f"{one.date}: {one.text}" if one.date else one.text for one in memories],
        "files": [_headed(one) for one in of_kind("attachment")],
        "passages": [numbered(turn, one) for one in of_kind("document") if with_passages],
    }
    safe = {name: list(map(as_data, texts)) for name, texts in blocks.items()}
    has_correction = any(one.source.startswith(CORRECTION) for one in of_kind("document"))
    return render("context", has_correction=has_correction, lacking=turn.state.lacking, **safe)


def _headed(source: Evidence) -> str:
    page = f"page {source.page}" if source.page else ""
    return f"{', '.join(filter(None, (source.source, page, source.title)))}\n{source.text}"
