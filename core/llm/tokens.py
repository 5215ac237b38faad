"""Token estimates that need no tokenizer."""

import json
import re
from collections.abc import Sequence

from core.types.llm import ChatMessage, ToolSpec

CUT_MARK = " […cut]"
MESSAGE_OVERHEAD = 4
IMAGE_TOKENS = 1000
_DIGIT = re.compile(r"[0-9]")


def estimate(text: str) -> int:
    """A token for four bytes, and more for digits and other scripts, which split finer."""
    size = len(text.encode(errors="replace"))
    surcharge = (size - len(text)) // 2 + len(_DIGIT.findall(text))
    return -(-(size + surcharge) // 4)


def clip(text: str, tokens: int) -> str:
    """The start of the text within `tokens`, marked if anything was cut."""
    if estimate(text) <= tokens:
        return text
    room = tokens - estimate(CUT_MARK)
    return text[: _fitting_length(text, room)] + CUT_MARK if room > 0 else ""


def clip_middle(text: str, tokens: int) -> str:
    """Both ends of the text, since a question can stand before or after what was pasted."""
    if estimate(text) <= tokens:
        return text
    tail = text[len(text) - _fitting_length(text[::-1], tokens // 3) :]
    return f"{clip(text, tokens - estimate(tail) - 1)} {tail}"


def message_tokens(message: ChatMessage) -> int:
    calls = sum(estimate(call.name + call.arguments) + 10 for call in message.tool_calls)
    return MESSAGE_OVERHEAD + estimate(message.content) + calls + IMAGE_TOKENS * len(message.images)


def prompt_tokens(messages: list[ChatMessage]) -> int:
    return sum(map(message_tokens, messages))


def tool_tokens(tools: list[ToolSpec]) -> int:
    return sum(
        estimate(tool.name + tool.description + json.dumps(tool.parameters)) + 22 for tool in tools
    )


def _fitting_length(text: str, tokens: int) -> int:
    length = min(len(text), tokens * 4)
    while (size := estimate(text[:length])) > tokens:
        length = length * tokens // size
    return length


def fair_share(sizes: Sequence[int], room: int) -> int:
    """The length to which the longest of several texts are cut, so that all fit in `room`."""
    ascending = sorted(sizes)
    for position, size in enumerate(ascending):
        if size * (len(ascending) - position) > room:
            return max(0, room // (len(ascending) - position))
        room -= size
    return max(sizes, default=0)
