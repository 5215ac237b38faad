"""Scoring and compressing what steps find, with no model call."""

from collections.abc import Iterable, Sequence
from itertools import zip_longest

from core.agent.planning.prose import as_prose
from core.agent.turn import Turn
from core.llm.tokens import clip, estimate
from core.text.sentences import rough_sentences
from core.text.words import terms
from core.types.events import Evidence
from core.types.plan import Step

RELEVANT = 0.25
GOOD = 0.5
STRONG = 0.8
_SAME_QUERY = 0.75
_KEPT_PER_STEP = 4
_LEAST_FINDING_TOKENS = 260
_HEADER_TOKENS = 25


def room(turn: Turn) -> int:
    """For all the findings in a prompt. A long run has only a share of a minute's allowance."""
    return turn.budget.total * 2 // 5


def coverage(query: str, found: Evidence) -> float:
    """The share of the query's words that a finding holds."""
    wanted = set(terms(query))
    held = wanted.intersection(terms(f"{found.title} {found.text}"))
    return round(len(held) / len(wanted), 2) if wanted else 0.0


def is_same_query(first: str, second: str) -> bool:
    ours, theirs = set(terms(first)), set(terms(second))
    return len(ours & theirs) > _SAME_QUERY * len(ours | theirs) or first == second


def compress(text: str, topic: str, tokens: int) -> str:
    """The sentences that have most to do with the topic, in their own order."""
    if estimate(text) <= tokens:
        return text.strip()
    wanted = set(terms(topic))
    pieces = [clip(piece, tokens - 1) for piece in rough_sentences(text)]
    shared = [len(wanted.intersection(terms(piece))) for piece in pieces]
    # A sentence that follows a match often holds the figure, without naming the subject again.
    worth = [own + before / 2 for own, before in zip(shared, [0, *shared], strict=False)]
    kept = []
    for position in sorted(range(len(pieces)), key=lambda position: -worth[position]):
        if (cost := estimate(pieces[position]) + 1) <= tokens:
            tokens -= cost
            kept.append(position)
    return " ".join(pieces[position] for position in sorted(kept))


def keep(turn: Turn, step: Step, query: str, found: Iterable[Evidence]) -> None:
    """Add what bears on the query to the step's findings, which stay best first."""
    tokens = max(room(turn) // 20, _LEAST_FINDING_TOKENS)
    known = {identity(finding) for finding in step.findings}
    for one in found:
        if step.marks and set(step.marks).isdisjoint(terms(f"{one.title} {one.text}")):
            continue
        score = coverage(query, one)
        if one.kind == "document":  # The search has judged it by meaning, which words can't.
            score = max(score, GOOD)
        text = compress(as_prose(one.text), f"{step.title} {query}", tokens)
        finding = one.model_copy(update={"score": score, "text": text})
        if score >= RELEVANT and identity(finding) not in known:
            known.add(identity(finding))
            step.findings.append(finding)
    step.findings.sort(key=lambda finding: (-(finding.score or 0), -len(finding.text)))
    del step.findings[_KEPT_PER_STEP:]


def shorten(steps: Sequence[Step], tokens: int) -> None:
    """So that each step's best fits, though the room may have shrunk since it was found."""
    each = max(tokens // max(len(steps), 1) - _HEADER_TOKENS, _LEAST_FINDING_TOKENS)
    for step in steps:
        for finding in step.findings:
            if finding.is_citable:
                finding.text = compress(finding.text, f"{step.title} {step.input}", each)


def select(steps: Sequence[Step], tokens: int) -> list[Evidence]:
    """Findings within a budget. Every step's best comes before any step's second best."""
    chosen: dict[tuple[str, str], Evidence] = {}
    for rank in zip_longest(*(step.findings for step in steps)):
        for finding in filter(None, rank):
            cost = estimate(finding.text) + _HEADER_TOKENS
            if identity(finding) not in chosen and cost <= tokens:
                chosen[identity(finding)] = finding
                tokens -= cost
    return list(chosen.values())


def identity(finding: Evidence) -> tuple[str, str]:
    return finding.source, finding.text
