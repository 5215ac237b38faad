"""Keeps a model's reasoning, and its template's own markers, out of its reply."""

import re

from core.types.llm import TextChunk

_TAG_NAMES = ("think", "thinking", "thought", "reasoning", "seed:think", "mm:think")
_PAIRS = {
    **{f"<{name}>": f"</{name}>" for name in _TAG_NAMES},
    "<|channel>thought": "<channel|>",  # Gemma
    "<|channel|>analysis<|message|>": "<|end|>",  # gpt-oss
    "[THINK]": "[/THINK]",  # Mistral
    "◁think▷": "◁/think▷",  # Kimi
    "<|START_THINKING|>": "<|END_THINKING|>",  # Cohere
    "<|begin_of_thought|>": "<|end_of_thought|>",
}
# Some chat templates write the opening marker themselves, so the reply has only one of these.
_LONE_ENDS = ("</think>", "</seed:think>", "</mm:think>", "<channel|>", "[/THINK]", "◁/think▷")
# They frame an answer, and show when a server does not know the model's template.
_FRAMES = (
    *("<|start|>assistant", "<|channel|>final<|message|>", "<|channel|>commentary<|message|>"),
    *("<|end|>", "<|return|>", "<|im_end|>", "<|eot_id|>", "<|endoftext|>", "<end_of_turn>"),
    *("<turn|>", "<|START_RESPONSE|>", "<|END_RESPONSE|>"),
    *("<|begin_of_solution|>", "<|end_of_solution|>"),
)
_ENDS = {*_PAIRS.values(), "<|channel|>final<|message|>"}
_MARKERS = {*_PAIRS, *_ENDS, *_FRAMES}
_MARKER = re.compile("|".join(map(re.escape, sorted(_MARKERS))))
_BEGINNINGS = {marker[:length] for marker in _MARKERS for length in range(1, len(marker))}
_FIRST_CHARACTER = re.compile(r"[<\[◁]")
_LONGEST = max(map(len, _MARKERS))
_MID_SENTENCE = re.compile(r"(?:\w,? | [\"'“(])\Z")
_FENCE = re.compile(r"^ *(?:```|~~~)[^`\n]*$", re.M)


def ends_in_code(text: str) -> bool:
    """Whether what follows this Markdown stands in a code block or between backticks."""
    lines, _, last = text.rpartition("\n")
    inline = re.findall(r"`+", last)
    return bool(len(_FENCE.findall(lines)) % 2 or len(inline) % 2)


class ThinkFilter:
    """Splits streamed content into `text` and `reasoning`.

    A marker in code, or one that a sentence speaks of, is text.
    """

    def __init__(self, expects_lone_end: bool = False) -> None:
        """With `expects_lone_end`, nothing is shown until the reasoning or the reply has ended."""
        self.text = ""
        self.reasoning = ""
        self.had_lone_end = False
        self._is_waiting = expects_lone_end
        self._held = ""  # may be the start of a marker
        self._opened_by = ""
        self._thought = ""
        self._shown = 0
        self._restart = False

    def feed(self, piece: str) -> TextChunk | None:
        rest, done = self._held + piece, 0
        for marker in _MARKER.finditer(rest):
            self._add(rest[done : marker.start()])
            self._meet(marker[0])
            done = marker.end()
        starts = _FIRST_CHARACTER.finditer(rest, max(done, len(rest) - _LONGEST))
        held = next((at.start() for at in starts if rest[at.start() :] in _BEGINNINGS), len(rest))
        self._add(rest[done:held])
        self._held = rest[held:]
        return self._unshown()

    def finish(self) -> TextChunk | None:
        self._add(self._held)
        if self._opened_by and self._is_mid_sentence():
            self.text += self._opened_by + self._thought
        else:
            self.reasoning += self._thought
        self._is_waiting = False
        return self._unshown()

    def _add(self, piece: str) -> None:
        if self._opened_by:
            self._thought += piece
        else:
            self.text += piece if self.text else piece.lstrip("\n" if not self.reasoning else None)

    def _meet(self, marker: str) -> None:
        if self._opened_by and marker in _ENDS:
            self._close(marker)
        elif self._opened_by or ends_in_code(self.text):
            self._add(marker)
        elif marker in _PAIRS:
            self._opened_by = marker
            self.text = self.text if self.text.strip() else ""
            self._shown = min(self._shown, len(self.text))
        elif self._is_mid_sentence():
            self._add(marker)
        elif marker in _LONE_ENDS and not self.reasoning:
            self.reasoning, self.text = self.text, ""
            self._restart, self._shown = self._restart or self._shown > 0, 0
            self.had_lone_end, self._is_waiting = True, False

    def _close(self, marker: str) -> None:
        # As in "It goes between <think> and </think>."
        if self._is_mid_sentence() and self._thought.startswith(tuple(" .…,\"'”)")):
            self.text += self._opened_by + self._thought + marker
        else:
            self.reasoning += self._thought
        self._opened_by = self._thought = ""
        self._is_waiting = False

    def _is_mid_sentence(self) -> bool:
        return bool(_MID_SENTENCE.search(self.text[-3:]))

    def _unshown(self) -> TextChunk | None:
        if self._is_waiting or not (self._restart or self.text.strip()):
            return None
        chunk = TextChunk(self.text[self._shown :], self._restart)
        self._shown, self._restart = len(self.text), False
        return chunk if chunk.text or chunk.restart else None
