"""From a draft to an answer: the critic's review, and the check of its citations."""

import asyncio
from dataclasses import dataclass

from core.agent.critic import review
from core.agent.phrases import phrase
from core.agent.turn import Turn
from core.knowledge.citations import Cited, cite
from core.text.gaps import admits_gap
from core.text.words import terms
from core.types.events import Answer, Evidence

FAILED_CHECK = "Parts of this answer are not backed by its sources."
UNCHECKED = "Unchecked: this answer and its sources are in different languages."

_DRAWS_ON = 0.5  # the share of an answer's own words that a file must hold


@dataclass(frozen=True)
class Checked:
    answer: Answer
    cited: Cited | None = None  # None if the draft is not what the answer shows


async def checked(turn: Turn, draft: str) -> Checked:
    state = turn.state
    if not draft.strip():
        state.unanswered = True
        text = "I couldn't put an answer together. Try asking another way."
        return Checked(Answer(response=text))
    if any(_is_incidental(turn, one) for one in turn.evidence):
        state.evidence = await asyncio.to_thread(_drawn_on, turn, draft)
    if (unsought := state.unsought()) and not cite(draft, turn.evidence).sources:
        state.evidence = [one for one in turn.evidence if one not in unsought]
    reviewed = await review(turn, draft.strip())
    cited = cite(reviewed.text, turn.evidence)
    grounded = reviewed.grounding.grounded
    state.grounding = reviewed.grounding.grounding
    state.scores = reviewed.critique.scores if reviewed.critique else {}
    state.unanswered = admits_gap(cited.body[:200])
    source = _source(turn, bool(cited.sources))
    result = Answer(
        response=cited.text,
        source=source,
        confidence=reviewed.confidence,
        refinements=reviewed.refinements,
        grounded=grounded,
        # An answer from the model's own knowledge is not held to whatever happened to be recalled.
        warn=reviewed.grounding.warn and source != "model",
    )
    if turn.caller.in_help_desk and not _may_be_shown(turn, result, cited):
        state.unanswered, state.note = True, ""
        declined = phrase("declined", turn.question)
        return Checked(
            result.model_copy(update={"response": declined, "confidence": None, "warn": False})
        )
    if result.warn:
        turn.add_note(FAILED_CHECK)
    return Checked(result, cited)


def _is_incidental(turn: Turn, evidence: Evidence) -> bool:
    return evidence.kind == "attachment" and evidence.source not in turn.state.at_hand


def _drawn_on(turn: Turn, draft: str) -> list[Evidence]:
    """A file stays for the conversation, yet an answer about something else is not held to it."""
    own = set(terms(draft)) - set(terms(turn.question))
    held: dict[str, set[str]] = {}
    for one in turn.evidence:
        if _is_incidental(turn, one):
            held.setdefault(one.source, set()).update(own.intersection(terms(one.text)))
    unused = {name for name, shared in held.items() if len(shared) < _DRAWS_ON * len(own)}
    return [one for one in turn.evidence if not (one.kind == "attachment" and one.source in unused)]


def _may_be_shown(turn: Turn, result: Answer, cited: Cited) -> bool:
    """In a channel tied to documents, an answer must rest on them."""
    if not cited.sources or not any(one.kind == "document" for one in turn.evidence):
        return False
    if result.grounded is None:
        turn.add_note(UNCHECKED)
    return not result.warn


def _source(turn: Turn, cites: bool) -> str:
    """What the answer rests on. Recalled text that it made no use of does not count."""
    kinds = {one.kind for one in turn.evidence}
    if turn.state.tools_used:
        return "tools"
    if cites or "attachment" in kinds:
        return "documents"
    return "memory" if "memory" in kinds and turn.route.decision == "memory_sufficient" else "model"
