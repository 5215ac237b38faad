"""A request as one model is to get it: fitted to its limits, and changed after a refusal."""

import json

from core.llm.engine import Call, Fault, Schema
from core.llm.model_state import SAFE_SHARE, ModelState
from core.llm.targets import Target
from core.llm.tokens import estimate, prompt_tokens, tool_tokens
from core.llm.trimming import trim
from core.text.prompts import render
from core.types.llm import ChatMessage, Request

USUAL_ANSWER_TOKENS = 300
ANSWER_ROOM_TOKENS = 1024
SHORTEST_ANSWER_TOKENS = 256
USUAL_MINUTE_TOKENS = 8000
OVERFLOW_SHARE = 0.6


class Draft:
    def __init__(
        self,
        request: Request,
        target: Target,
        state: ModelState,
        schema: Schema | None,
        problem: str,
    ) -> None:
        """`problem` says what was wrong with an earlier reply to this schema, if anything."""
        self._state = state
        self._request = request
        self._target = target
        self._messages = request.messages
        self._tools = [] if schema else request.tools
        self._max_tokens = request.max_tokens or (ANSWER_ROOM_TOKENS if state.needs_cap else None)
        self._thinking = target.thinking
        if self._thinking is None and request.role == "reasoning":
            self._thinking = True
        self._ceiling = self._prompt_ceiling = target.context_limit
        self._overhead = tool_tokens(self._tools)
        if schema:
            definition = json.dumps(schema.definition, ensure_ascii=False, separators=(",", ":"))
            self._overhead = estimate(definition)
            if problem or target.endpoint.preset.schema_in_prompt:
                self._instruct(render("json_reply", schema=definition, problem=problem))

    def call(self) -> Call:
        """The answer's room shrinks first, to a quarter of the whole, and then the prompt."""
        whole = min(self._state.token_ceiling(self._target), self._ceiling)
        room = whole - self._overhead
        least = max(whole // 4, SHORTEST_ANSWER_TOKENS)
        messages, size = self._messages, prompt_tokens(self._messages)
        answer = min(self._max_tokens or ANSWER_ROOM_TOKENS, max(room - size, least))
        if size > (budget := min(room - answer, self._prompt_ceiling)):
            messages = trim(messages, budget)
            size = prompt_tokens(messages)
        cap = answer if self._max_tokens else None
        temperature = self._request.temperature
        return Call(self._target, messages, self._tools, cap, temperature, self._thinking, size)

    def tokens(self, call: Call) -> int:
        """What the provider will count against the minute before it starts."""
        answer = call.max_tokens or USUAL_ANSWER_TOKENS
        return call.message_tokens + self._overhead + answer

    def shrink_after_overflow(self, call: Call, fault: Fault) -> None:
        # A named window that explains the refusal has already lowered the state's ceiling.
        if not fault.limit or self.tokens(call) <= fault.limit:
            self._prompt_ceiling = int(call.message_tokens * OVERFLOW_SHARE)

    def shrink_for_minute(self, call: Call, fault: Fault, *, last_resort: bool) -> None:
        """The prompt is cut only if its size explains the refusal, so no history goes in vain."""
        sent = self.tokens(call)
        counted = fault.requested or fault.limit or USUAL_MINUTE_TOKENS
        if sent * 2 >= counted:
            share = fault.limit / fault.requested if fault.limit and fault.requested else 0.0
            self._ceiling = int(sent * min(max(share, OVERFLOW_SHARE), 1) * SAFE_SHARE)
        elif call.max_tokens:
            self._max_tokens = min(
                call.max_tokens, max(call.max_tokens // 2, SHORTEST_ANSWER_TOKENS)
            )
        else:
            self._state.needs_cap = True
            self._max_tokens = ANSWER_ROOM_TOKENS if last_resort else None

    def leave_room_to_answer(self) -> None:
        """After a reply whose reasoning used up the token limit."""
        self._thinking = False
        if self._max_tokens:
            self._max_tokens += ANSWER_ROOM_TOKENS

    def correct_tool_use(self) -> None:
        """Earlier calls tempt a model to call again, so without tools they become plain text."""
        if not self._tools:
            self._messages = [_as_plain_text(message) for message in self._messages]
        self._instruct(render("tool_correction", has_tools=bool(self._tools)))

    def _instruct(self, text: str) -> None:
        # Many chat templates take one system message, and only at the start.
        rest = self._messages
        if rest and rest[0].role == "system":
            text, rest = f"{rest[0].content}\n\n{text}", rest[1:]
        self._messages = [ChatMessage(role="system", content=text), *rest]


def _as_plain_text(message: ChatMessage) -> ChatMessage:
    if message.role == "tool":
        return ChatMessage(role="user", content=f"Result (data):\n{message.content}")
    if message.tool_calls:
        used = ", ".join(f"{call.name} with {call.arguments}" for call in message.tool_calls)
        return ChatMessage(role="assistant", content=f"{message.content}\nI used {used}.".strip())
    return message
