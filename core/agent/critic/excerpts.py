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


def excerpts(evidence: Sequence[Evidence], topic: str, tokens: int) -> list[str]:
    """One line a piece. Over the budget, the sentences with least to do with `topic` go."""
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
    lines, number = [], 0
    for index, (item, piece) in enumerate(zip(evidence, pieces, strict=True)):
        number += item.is_citable
        if shown := [text for position, text in enumerate(piece) if (index, position) in kept]:
            label = number if item.is_citable else f"{item.source or item.kind} {item.date}".strip()
            note = " (excerpt)" if len(shown) < len(piece) else ""
            lines.append(f"[{label}]{note} {' '.join(shown)}")
    return lines
