"""How often chat search finds the reply to a question that was taken out of its thread."""

import html
import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import partial
from pathlib import Path
from statistics import mean, median
from time import perf_counter
from xml.etree import ElementTree

from pydantic import BaseModel

from core.app.scratch import scratch_services
from core.base.errors import CorvidError
from core.history import retrieval, sources
from core.history.importing import ExportedChannel, import_channels
from core.history.retrieval import Query
from core.history.rights import Rights
from core.search.reindex import embed_missing
from core.settings import Settings
from core.types.history import HistoryMessage
from core.types.messages import Message, Place, message_ref

_RESULTS = 5
_TOKENS = 3000  # as a turn has for chat
_MARKUP = re.compile(r"<(@[^<>|]+|https?://[^<>|]+)(?:\|[^<>]*)?>")


@dataclass(frozen=True)
class Quiz:
    question: str
    replies: set[str]  # the refs of those that others wrote


@dataclass(frozen=True)
class Chat:
    place: Place
    messages: list[HistoryMessage]  # without the questions
    quizzes: list[Quiz]


class ChatReport(BaseModel):
    channel: str
    messages: int
    questions: int
    top_1: float
    top_5: float
    keywords_only_top_5: float  # before anything is embedded
    p50_ms: float


def read_chat_log(file: Path) -> Chat:
    """In the XML of Chatterjee et al. 2020, which marks each message's conversation."""
    threads: dict[str, list[HistoryMessage]] = defaultdict(list)
    try:
        for number, said in enumerate(ElementTree.parse(file).iter("message")):
            thread = threads[said.attrib["conversation_id"]]
            thread.append(_message(said, str(number), thread[0].id if thread else ""))
    except (OSError, ElementTree.ParseError, KeyError, ValueError) as error:
        raise CorvidError(f"Can't read {file.name} as a log of conversations: {error}") from None
    place = Place(platform="slack", kind="channel", channel="C1", name=file.stem, visibility="open")
    messages, quizzes = [], []
    for opening, *rest in threads.values():
        replies = {message_ref(place, one.id) for one in rest if one.user_id != opening.user_id}
        if replies and "?" in opening.text:
            quizzes.append(Quiz(opening.text, replies))
        else:
            messages.append(opening)
        messages += rest
    if not quizzes:
        raise CorvidError(f"{file.name} holds no question that another person replied to.")
    return Chat(place, messages, quizzes)


async def evaluate_chat(settings: Settings, chat: Chat) -> ChatReport:
    async with scratch_services(settings) as services:
        export = [ExportedChannel(chat.place, partial(list, chat.messages))]
        await import_channels(services, "evaluation", export)
        message = Message.direct("", "cli")
        rights = Rights(services, await services.directory.caller_of(message), message)
        by_keywords, _ = await _ranks(rights, chat.quizzes)
        await embed_missing(services, 2 * len(chat.messages))
        ranks, seconds = await _ranks(rights, chat.quizzes)
    return ChatReport(
        channel=chat.place.name,
        messages=len(chat.messages),
        questions=len(ranks),
        top_1=mean(rank == 1 for rank in ranks),
        top_5=mean(map(bool, ranks)),
        keywords_only_top_5=mean(map(bool, by_keywords)),
        p50_ms=median(seconds) * 1000,
    )


async def _ranks(rights: Rights, quizzes: Sequence[Quiz]) -> tuple[list[int], list[float]]:
    """The first result that shows a reply, from 1, or 0 if none does. And each search's time."""
    among = (await rights.deps.db.call(sources.candidates, rights)).values()
    ranks, seconds = [], []
    for quiz in quizzes:
        started = perf_counter()
        query = Query(quiz.question, _RESULTS, _TOKENS, strict=False)
        found = await retrieval.search(rights, among, query)
        seconds.append(perf_counter() - started)
        ranks.append(next((n for n, one in enumerate(found, 1) if quiz.replies & one.refs), 0))
    return ranks, seconds


def _message(said: ElementTree.Element, id: str, thread: str) -> HistoryMessage:
    user = said.findtext("user") or ""
    return HistoryMessage(
        id=id,
        user_id=user,
        name=user,
        text=html.unescape(_MARKUP.sub(r"\1", said.findtext("text") or "")),
        link=f"https://chat.example/{id}",
        sent_at=datetime.fromisoformat(said.findtext("ts") or "").replace(tzinfo=UTC),
        thread=thread,
    )
