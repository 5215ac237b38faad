"""The lines that a question names by number, since no model can count its way to them."""

import re
from collections.abc import Iterator

from core.agent.conversation import Conversation
from core.agent.turn import Turn
from core.llm.tokens import clip, estimate

# "line 71", "lines 70-75", and a traceback's "main.go:93".
_NUMBERED = re.compile(
    r"(?:\b(?:lines?|zeilen?|lignes?|l[ií]neas?|linhas?) #?|\w\.[a-z]{1,4}:)"
    r"(\d{1,6})(?: ?(?:-|–|to) ?(\d{1,6}))?",
    re.IGNORECASE,
)
_FENCED = re.compile(r"^```[^\n]*\n(.*?)```", re.DOTALL | re.MULTILINE)
_AROUND = 4
_MOST_PLACES = 4
_MOST_IN_A_RANGE = 200
_FEWEST_LINES = 15  # a shorter text can be counted


def add_asked_lines(turn: Turn, past: Conversation) -> None:
    """Of the file that the question names, or else of the latest text that is long enough."""
    asked = _NUMBERED.findall(turn.question)[-_MOST_PLACES:]
    if not asked or turn.has_small_model:
        return
    spans = [(int(first), max(int(first), int(last or 0))) for first, last in asked]
    needed = max(min(first for first, _ in spans), _FEWEST_LINES)
    texts = sorted(_texts(turn, past), key=lambda one: one[0] not in turn.question)
    for name, ref, text in texts:
        if len(lines := text.split("\n")) >= needed:
            wanted = {
                number
                for first, last in spans
                for number in range(first - _AROUND, min(last, first + _MOST_IN_A_RANGE) + _AROUND)
                if 0 < number <= len(lines)
            }
            shown = "\n".join([name, *(f"{n}: {lines[n - 1]}" for n in sorted(wanted))])
            turn.state.asked_lines = shown = clip(shown, turn.budget.result // 2)
            turn.state.sources.add(ref)
            turn.budget.spend("attachments", estimate(shown))
            return


def _texts(turn: Turn, past: Conversation) -> Iterator[tuple[str, str, str]]:
    """The name, ref and text of each plain file and each message, the newest first."""
    said = [(turn.id, turn.message.ref, turn.question)]
    said += [(old.turn.id, old.turn.ref, old.turn.question) for old in past.exchanges[::-1]]
    plain = [f for f in past.files[::-1] if len(f.passages) == 1 and not f.passages[0].get("page")]
    for turn_id, ref, message in said:
        yield from ((f.name, f.ref, f.passages[0]["text"]) for f in plain if f.turn_id == turn_id)
        pasted = max(_FENCED.findall(message), key=len, default=message)
        if not _NUMBERED.search(pasted):  # or it is the question, or a traceback
            yield "The pasted text", ref, pasted
    yield from ((file.name, file.ref, file.passages[0]["text"]) for file in plain)
