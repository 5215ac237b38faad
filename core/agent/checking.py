"""From a draft to an answer: the critic's review, and the check of its citations."""

import re
from dataclasses import dataclass

from core.agent.critic import review
from core.agent.turn import Turn
from core.events import Answer
from core.knowledge.citations import Cited, cite

NOT_IN_DOCUMENTS = "I couldn't find a reliable answer to that in the documents for this channel."
FAILED_CHECK = "Parts of this answer are not backed by its sources."

_ADMITS_GAP = re.compile(
    r"\bI (?:(?:could|can|did|do)(?:n['’]?t|['’]t| ?not)|was unable to) (?:find|know|see|have)"
    r"|\b(?:documents?|docs|sources?) (?:do|does)(?:n['’]t| not) (?:say|mention|cover)",
    re.IGNORECASE,
)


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
    reviewed = await review(turn, draft.strip())
    cited = cite(reviewed.text, turn.evidence)
    grounded = reviewed.grounding.grounded
    state.grounding = reviewed.grounding.grounding
    state.scores = reviewed.critique.scores if reviewed.critique else {}
    state.unanswered = bool(_ADMITS_GAP.search(cited.body[:200]))
    result = Answer(
        response=cited.text,
        source=_source(turn, bool(cited.sources)),
        confidence=reviewed.confidence,
        refinements=reviewed.refinements,
        grounded=grounded,
    )
    if turn.caller.collections and not _may_be_shown(turn, grounded, bool(cited.sources)):
        state.unanswered = True
        return Checked(result.model_copy(update={"response": NOT_IN_DOCUMENTS, "confidence": None}))
    if failed_its_check(result):
        state.note = FAILED_CHECK
    return Checked(result, cited)


def failed_its_check(result: Answer) -> bool:
    """An answer from the model's own knowledge is not held to whatever happened to be recalled."""
    return result.grounded is False and result.source != "model"


def _may_be_shown(turn: Turn, grounded: bool | None, cites: bool) -> bool:
    """In a channel tied to documents. An answer in another language can't be checked by words."""
    if grounded is None and cites:
        turn.state.note = "Unchecked: this answer and its sources are in different languages."
        return True
    return bool(grounded) and any(one.kind == "document" for one in turn.evidence)


def _source(turn: Turn, cites: bool) -> str:
    """What the answer rests on. Recalled text that it made no use of does not count."""
    kinds = {one.kind for one in turn.evidence}
    if turn.state.tools_used:
        return "tools"
    if cites or "attachment" in kinds:
        return "documents"
    return "memory" if "memory" in kinds and turn.route.decision == "memory_sufficient" else "model"
