"""Fits the weights in core/memory/recall/signals.py, on every other LoCoMo conversation.

    python -m benchmarks.fit_recall locomo10.zip

LoCoMo's turns are long, and real chats come in short bursts, so each conversation is also used
with every sentence as a message of its own. The other conversations are left for reporting.
"""

import asyncio
import sys
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from core.app.scratch import scratch_services
from core.app.services import Services
from core.evals.locomo import Chat, Probe, read_locomo
from core.memory.importing import ImportedMessage, import_messages
from core.memory.recall.ranking import prepare
from core.memory.recall.signals import WEIGHTS, signals
from core.search.keywords import Scores
from core.settings import load_settings
from core.store import memories
from core.text.sentences import rough_sentences
from core.text.words import terms

Example = tuple[Scores, Scores]  # each message's signals, and its share of the evidence

PENALTY = 1.0
SHORTLIST = 100


def in_bursts(chat: Chat) -> Chat:
    """The evidence in a turn becomes its sentence that shares most words with the answer."""
    pieces = {
        message.id: [
            message.model_copy(update={"id": f"{message.id}.{number}", "text": sentence})
            for number, sentence in enumerate(rough_sentences(message.text))
        ]
        for message in chat.messages
    }

    def narrowed(probe: Probe) -> Probe:
        answer, question = set(terms(probe.answer)), set(terms(probe.question))

        def overlap(piece: ImportedMessage) -> tuple[int, int]:
            own = set(terms(piece.text))
            return 2 * len(own & answer) + len(own & question), len(piece.text)

        evidence = frozenset(max(pieces[turn], key=overlap).id for turn in probe.evidence)
        return Probe(probe.question, probe.answer, probe.category, evidence)

    messages = [piece for turn in pieces.values() for piece in turn]
    return Chat(f"{chat.name}-bursts", messages, [narrowed(probe) for probe in chat.probes])


async def examples_of(services: Services, chat: Chat) -> list[Example]:
    scope, now = (await services.directory.local(chat.name)).scope, services.clock.now()
    await import_messages(services, scope.identity, chat.messages)
    examples = []
    for probe in chat.probes:
        search = prepare(services, scope, probe.question, now)
        assert search is not None
        measured = signals(search.timeline, search.question, (await search.embedded()).matched())
        evidence = await services.db.call(memories.by_external_id, scope.identity, probe.evidence)
        is_evidence = np.isin(search.timeline.ids, [memory.id for memory in evidence.values()])
        table = np.stack([measured[name] for name in WEIGHTS], axis=1)
        examples.append((table, is_evidence / is_evidence.sum()))
    return examples


def fit_likelihood(examples: Sequence[Example]) -> Scores:
    """Newton's method on the likelihood of the evidence, under a softmax of the scores."""
    weights = np.zeros(examples[0][0].shape[1])
    for _ in range(15):
        slope, curvature = -PENALTY * weights, PENALTY * np.eye(len(weights))
        for table, wanted in examples:
            odds = np.exp(table @ weights)
            chances = odds / odds.sum()
            centred = table - chances @ table
            slope += (wanted - chances) @ table
            curvature += centred.T @ (centred * chances[:, None])
        step = np.linalg.solve(curvature, slope)
        weights += step / max(1, np.linalg.norm(step) / 2)
    return weights


def fit(examples: Sequence[Example]) -> Scores:
    """Likelihood cares most for the first place, so go on to lift evidence past the tenth."""
    start = fit_likelihood(examples)
    shortlists = [np.argsort(-table @ start)[:SHORTLIST] for table, _ in examples]
    tables, wanted = (
        np.stack([example[part][rows] for example, rows in zip(examples, shortlists, strict=True)])
        for part in (0, 1)
    )
    weights, energy = start.copy(), np.zeros_like(start)
    for _ in range(400):
        scores = tables @ weights
        around_tenth = np.argsort(-scores)[:, 6:16, None]
        lead = tables - np.take_along_axis(tables, around_tenth, 1).mean(1, keepdims=True)
        pull = wanted / (1 + np.exp(2 * (lead @ weights - 1)))
        slope = np.einsum("qm,qms->s", pull, lead) - 2 * PENALTY * (weights - start)
        energy += slope**2
        weights += 0.3 * slope / np.sqrt(energy + 1e-9)
    return weights


async def main(path: Path) -> None:
    chats = read_locomo(path)[::2]
    examples = []
    async with scratch_services(load_settings()) as services:
        for chat in chats + [in_bursts(chat) for chat in chats]:
            examples += await examples_of(services, chat)
    print("Fitted on", ", ".join(chat.name for chat in chats))
    for name, weight in zip(WEIGHTS, fit(examples), strict=True):
        print(f'    "{name}": {weight:.1f},')


if __name__ == "__main__":
    asyncio.run(main(Path(sys.argv[1])))
