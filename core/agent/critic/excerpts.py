"""The evidence as the critic reads it: numbered as the answer cites it, and cut to a budget."""

from collections.abc import Sequence

from core.llm.tokens import clip, estimate
from core.text.sentences import whole_sentences
from core.text.words import terms
from core.types.events import Evidence


def full_text(evidence: Evidence) -> str:
    """All that an answer may take from it: an answer can name its source, page and date."""
    page = f"page {evidence.page}" if evidence.page else ""
    about = (evidence.source, evidence.title, page, evidence.date)
    return "\n".join(filter(None, [evidence.text, *about])) if evidence.text.strip() else ""


def fits(evidence: Sequence[Evidence], tokens: int) -> bool:
    return sum(estimate(one.text) for one in evidence) <= tokens


def excerpts(evidence: Sequence[Evidence], topic: str, tokens: int) -> list[str]:
    """One text a piece. Over the budget, the sentences with least to do with `topic` go."""
    if fits(evidence, tokens):
        return _labelled(evidence, [one.text for one in evidence])
    wanted = set(terms(topic))
    pieces = [[clip(text, tokens // 3) for text in whole_sentences(e.text)] for e in evidence]
    ranked = sorted(
        (-len(wanted.intersection(terms(sentence))), position, index)
        for index, piece in enumerate(pieces)
        for position, sentence in enumerate(piece)
    )
    kept = set()
    for _, position, index in ranked:
        if (cost := estimate(pieces[index][position]) + 1) <= tokens:
            tokens -= cost
            kept.add((index, position))
    texts = []
    for index, piece in enumerate(pieces):
        shown = [text for position, text in enumerate(piece) if (index, position) in kept]
        texts.append(" ".join(["(excerpt)"] * (0 < len(shown) < len(piece)) + shown))
    return _labelled(evidence, texts)


def _labelled(evidence: Sequence[Evidence], texts: Sequence[str]) -> list[str]:
    """With its source and heading, which may be all that says whose rule a passage is."""
    lines, number = [], 0
    for one, text in zip(evidence, texts, strict=True):
        number += one.is_citable
        page = f"page {one.page}" if one.page else ""
        about = ", ".join(filter(None, [one.source, page, one.title, one.author, one.date]))
        if text.strip():
            label = f"[{number if one.is_citable else one.kind}]"
            lines.append(f"{label} {about}: {text}" if about else f"{label} {text}")
    return lines
