"""A request as one model is to get it: fitted to its limits, and changed after a refusal."""

import json

from core.llm.engine import Call, Fault, Schema
from core.llm.model_state import SAFE_SHARE, ModelState
from core.llm.targets import Target
from core.llm.tokens import estimate, prompt_tokens, tool_tokens
from core.llm.trimming import trim
from core.text.prompts import render
from core.types.llm import ChatMessage, Completion, PromptTooLong, Request

USUAL_ANSWER_TOKENS = 300
ANSWER_ROOM_TOKENS = 1024
SHORTEST_ANSWER_TOKENS = 256
LONG_ANSWER_TOKENS = 8192
USUAL_MINUTE_TOKENS = 8000
OVERFLOW_SHARE = 0.6


def prompt_limit(ceiling: int) -> int:
    """What messages and tools can take of a call's tokens without being trimmed."""
    return ceiling - min(ANSWER_ROOM_TOKENS, _least_answer(ceiling))


def _least_answer(ceiling: int) -> int:
    return max(ceiling // 4, SHORTEST_ANSWER_TOKENS)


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
        self._temperature = request.temperature
        if self._temperature is None:
            self._temperature = target.temperature
        self._wants_long_answer = request.role == "reasoning"
        self._ceiling = self._prompt_ceiling = state.token_ceiling(target)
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
        messages = self._messages
        size = full_size = prompt_tokens(messages)
        answer = min(self._max_tokens or ANSWER_ROOM_TOKENS, max(room - size, _least_answer(whole)))
        if size > (budget := min(room - answer, self._prompt_ceiling)):
            if not self._request.may_trim:
                raise PromptTooLong(budget + self._overhead)
            messages = trim(messages, budget)
            size = prompt_tokens(messages)
        return Call(
            self._target,
            messages,
            self._tools,
            answer if self._max_tokens else self._raised_cap(size + self._overhead, whole),
            self._temperature,
            self._thinking,
            message_tokens=size,
            trimmed_tokens=full_size - size,
        )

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
        if call.max_tokens and not self._max_tokens and self.call() != call:
            return  # The limit that was named has already taken back a cap of our own choosing.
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

    def make_room_to_answer(self, call: Call, cut: Completion) -> bool:
        """After a reply that ran into its cap: say whether a changed call could do better."""
        cap = call.max_tokens or self._target.endpoint.preset.default_cap or 0
        is_all_reasoning = not (cut.message.content or cut.message.tool_calls)
        if not is_all_reasoning and (self._max_tokens or cut.completion_tokens < cap * SAFE_SHARE):
            return False  # The caller chose this length, or something else ended the reply.
        self._wants_long_answer = True
        if is_all_reasoning:
            self._thinking = False
            if self._max_tokens:
                self._max_tokens += ANSWER_ROOM_TOKENS
        # A call that sets no thinking already gets the least from gpt-oss.
        thinks_less = call.thinking or (call.thinking is None and not cap)
        return (self.call().max_tokens or 0) > cap or bool(is_all_reasoning and thinks_less)

    def correct_tool_use(self) -> None:
        """Earlier calls tempt a model to call again, so without tools they become plain text."""
        if not self._tools:
            self._messages = [_as_plain_text(message) for message in self._messages]
        self._instruct(render("tool_correction", has_tools=bool(self._tools)))

    def _raised_cap(self, prompt: int, whole: int) -> int | None:
        """A cap above the provider's default one, where that holds up nobody else.

        A cap counts against the minute in full. So on a small allowance an answer gets one only
        if it is expected to be long, or has proved to be.
        """
        preset, minute = self._target.endpoint.preset, self._state.minute_tokens
        if not preset.default_cap:
            return None
        if minute is None and preset.free_tier and prompt < preset.free_tier.minute_tokens:
            whole = min(whole, int(preset.free_tier.minute_tokens * SAFE_SHARE))
        elif minute and minute < 4 * LONG_ANSWER_TOKENS and not self._wants_long_answer:
            return None
        longest = LONG_ANSWER_TOKENS * (2 if self._wants_long_answer else 1)
        cap = min(longest, whole - prompt)
        return cap if cap > preset.default_cap else None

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
