"""Fits a conversation into a token budget without parting a tool call from its result."""

from collections.abc import Set

from core.llm.tokens import clip_middle, estimate, prompt_tokens
from core.types.llm import ChatMessage

SHORTEST_CLIP_TOKENS = 150

Group = list[ChatMessage]


def trim(messages: list[ChatMessage], budget: int) -> list[ChatMessage]:
    """Give up, in this order: history, the bulk of tool results, earlier tool rounds, long text.

    System messages, the newest question and the newest group always stay, so the result can be
    over a budget that is too small for even those.
    """
    if prompt_tokens(messages) <= budget:
        return messages
    groups = _groups(messages)
    question = _newest_question(groups)
    history, current = groups[:question], groups[question:]
    kept = _keep_newest(history, budget - prompt_tokens(_flat(current)))
    while True:
        fitted = _clip(_flat(kept + current), budget, {"tool"})
        rounds = [index for index, group in enumerate(current[:-1]) if group[0].tool_calls]
        if prompt_tokens(fitted) <= budget or not rounds:
            return _clip(fitted, budget, {"system", "user", "assistant"})
        del current[rounds[0]]


def _groups(messages: list[ChatMessage]) -> list[Group]:
    groups: list[Group] = []
    for message in messages:
        if message.role == "tool" and groups:
            groups[-1].append(message)
        else:
            groups.append([message])
    return groups


def _flat(groups: list[Group]) -> list[ChatMessage]:
    return [message for group in groups for message in group]


def _newest_question(groups: list[Group]) -> int:
    """A user message straight after tool results is an instruction about them, not a question."""
    for index in range(len(groups) - 1, 0, -1):
        if groups[index][0].role == "user" and groups[index - 1][-1].role != "tool":
            return index
    return 0


def _keep_newest(history: list[Group], budget: int) -> list[Group]:
    excess = prompt_tokens(_flat(history)) - budget
    kept: list[Group] = []
    for index, group in enumerate(history):
        # Some providers refuse a conversation that the assistant opens.
        if excess <= 0 and group[0].role == "user":
            return kept + history[index:]
        if group[0].role == "system":
            kept.append(group)
        else:
            excess -= prompt_tokens(group)
    return kept


def _clip(messages: list[ChatMessage], budget: int, roles: Set[str]) -> list[ChatMessage]:
    """Cut the longest messages of these roles to one common length."""
    excess = prompt_tokens(messages) - budget
    sizes = sorted(estimate(message.content) for message in messages if message.role in roles)
    if excess <= 0 or not sizes:
        return messages
    room = sum(sizes) - excess
    while len(sizes) > 1 and sizes[0] * len(sizes) <= room:
        room -= sizes.pop(0)
    length = max(room // len(sizes), SHORTEST_CLIP_TOKENS)
    return [
        message.model_copy(update={"content": clip_middle(message.content, length)})
        if message.role in roles
        else message
        for message in messages
    ]
