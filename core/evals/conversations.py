"""What the first request of a follow-up holds, when whole conversations are played through."""

import json
import re
from collections.abc import AsyncGenerator, Sequence
from statistics import fmean

from pydantic import BaseModel

from core.app.assistant import Assistant
from core.app.scratch import scratch_services
from core.base.errors import CorvidError
from core.knowledge.library import Library
from core.llm.models import Models
from core.llm.schemas import Shape
from core.settings import Settings
from core.settings.llm import LlmSettings
from core.types.llm import ChatMessage, Completion, InvalidReply, Request, TextChunk
from core.types.messages import Message

_RUN_OF_WORDS = 5
_SHOWN = 0.5  # the share of a passage that must be in the request
_REPEATS_FROM_TURN = 5


class Conversation(BaseModel):
    said: list[str]  # a person's and an assistant's turns, ending in a question
    passages: list[str] = []


class ConversationsReport(BaseModel):
    """Shares, but for the size. None where no conversation is long enough, or has passages."""

    conversations: int
    evidence: float | None  # a passage that backs the answer is in the last question's request
    all_evidence: float | None
    mean_characters: int  # of those requests: messages and tools
    first_answer: float | None  # is still there, from the third question on
    repeated: float | None  # of a request repeats the previous one's start, from the fifth on


class _Script(Models):
    """Gives each conversation's own answers, and keeps what it was asked."""

    answer = ""
    requests: list[Request]

    async def stream(self, request: Request) -> AsyncGenerator[TextChunk | Completion, None]:
        yield await self.complete(request)

    async def complete(self, request: Request) -> Completion:
        self.requests.append(request)
        return Completion(ChatMessage(role="assistant", content=self.answer), model="script")

    async def structured(self, request: Request, shape: type[Shape]) -> tuple[Shape, Completion]:
        self.requests.append(request)
        raise InvalidReply("The script makes no plans.")


async def evaluate_conversations(
    settings: Settings, rows: Sequence[Conversation], window: int = 128_000
) -> ConversationsReport:
    """All passages go into one library, each as a document. No model is called."""
    if not rows or any(len(row.said) % 2 == 0 for row in rows):
        raise CorvidError("Each line's `said` must hold turns that end in a question.")
    llm = LlmSettings.model_validate(
        {"base_url": "http://localhost/v1", "model": "script", "context_limit": window}
    )
    critic = settings.critic.model_copy(update={"review": "never"})
    changed = settings.model_copy(update={"llm": llm, "critic": critic, "mcp": {}})
    async with scratch_services(changed) as services:
        services.models = script = _Script(llm)
        library = Library(services)
        for number, text in enumerate(dict.fromkeys(p for row in rows for p in row.passages)):
            await library.add_bytes(f"{number}.txt", text.encode(errors="replace"))
        async with Assistant(services).running("own") as assistant:
            played = [await _play(assistant, script, r, f"person{n}") for n, r in enumerate(rows)]
    return _report(rows, played)


async def _play(assistant: Assistant, script: _Script, row: Conversation, user: str) -> list[str]:
    """The first request of each turn, as text."""
    firsts = []
    for question, answer in zip(row.said[::2], [*row.said[1::2], "That is all."], strict=True):
        script.answer, script.requests = answer, []
        await assistant.ask(Message.direct(question, user))
        firsts.append(_as_text(script.requests[0]) if script.requests else "")
    return firsts


def _report(rows: Sequence[Conversation], played: Sequence[list[str]]) -> ConversationsReport:
    pairs = list(zip(rows, played, strict=True))
    backed = [(row, requests[-1]) for row, requests in pairs if row.passages]
    shown = [[_share_in(last, text) >= _SHOWN for text in row.passages] for row, last in backed]
    kept = [_share_in(requests[-1], row.said[1]) >= 0.9 for row, requests in pairs if requests[2:]]
    repeated = [
        share_repeated(requests[at - 1], requests[at])
        for requests in played
        for at in range(_REPEATS_FROM_TURN - 1, len(requests))
    ]
    return ConversationsReport(
        conversations=len(rows),
        evidence=_mean(list(map(any, shown))),
        all_evidence=_mean(list(map(all, shown))),
        mean_characters=round(_mean([len(last) for _, last in backed]) or 0),
        first_answer=_mean(kept),
        repeated=_mean(repeated),
    )


def share_repeated(before: str, after: str) -> float:
    """How much of `after` is the start of `before`, which a provider can have cached."""
    differing = (at for at, (old, new) in enumerate(zip(before, after, strict=False)) if old != new)
    return next(differing, min(len(before), len(after))) / max(len(after), 1)


def _as_text(request: Request) -> str:
    tools = json.dumps([tool.model_dump() for tool in request.tools])
    return "\n".join([tools, *(f"{one.role}: {one.content}" for one in request.messages)])


def _share_in(request: str, text: str) -> float:
    """By runs of words, since a passage is shown in chunks, and spaces may differ."""
    whole, words = " ".join(re.findall(r"\w+", request)), re.findall(r"\w+", text)
    starts = range(0, max(len(words) - _RUN_OF_WORDS, 0) + 1, _RUN_OF_WORDS)
    return fmean(" ".join(words[at : at + _RUN_OF_WORDS]) in whole for at in starts)


def _mean(values: Sequence[float]) -> float | None:
    return round(fmean(values), 3) if values else None
