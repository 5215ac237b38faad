"""How much of the evidence for a question memory search finds, with no model call."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from statistics import mean, median
from time import perf_counter

from pydantic import BaseModel

from core.app.scratch import scratch_services
from core.evals.locomo import Chat, Probe
from core.memory.importing import import_messages
from core.memory.recall import Found, search
from core.settings import Settings

_TOP = 10
_WORDS = 200
_ENOUGH_FOR_WORDS = 40


class MemoryReport(BaseModel):
    """Each recall is the share of a question's evidence that was found, averaged over questions."""

    questions: int
    recall_at_10: float
    recall_in_200_words: float
    by_category: dict[str, float]
    by_conversation: dict[str, float]
    p50_ms: float


async def evaluate_memory(settings: Settings, chats: Sequence[Chat]) -> MemoryReport:
    by_category, by_conversation = defaultdict(list), defaultdict(list)
    in_words, seconds = [], []
    async with scratch_services(settings) as services:
        for chat in chats:
            scope = (await services.directory.local(chat.name)).scope
            await import_messages(services, scope.identity, chat.messages)
            for probe in chat.probes:
                started = perf_counter()
                found = await search(services, scope, probe.question, _TOP)
                seconds.append(perf_counter() - started)
                by_category[str(probe.category)].append(_recall(probe, found))
                by_conversation[chat.name].append(_recall(probe, found))
                more = await search(services, scope, probe.question, _ENOUGH_FOR_WORDS)
                in_words.append(_recall(probe, _within_words(more)))
    return MemoryReport(
        questions=len(seconds),
        recall_at_10=mean(recall for recalls in by_category.values() for recall in recalls),
        recall_in_200_words=mean(in_words),
        by_category={name: mean(recalls) for name, recalls in sorted(by_category.items())},
        by_conversation={name: mean(recalls) for name, recalls in by_conversation.items()},
        p50_ms=median(seconds) * 1000,
    )


def _recall(probe: Probe, found: Iterable[Found]) -> float:
    return len(probe.evidence & {item.memory.external_id for item in found}) / len(probe.evidence)


def _within_words(found: Iterable[Found]) -> Iterable[Found]:
    words = 0
    for item in found:
        words += len(item.memory.text.split())
        if words > _WORDS:
            return
        yield item
