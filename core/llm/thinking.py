"""Keeps reasoning that a model writes between <think> tags out of its reply."""

import re

from core.types.llm import TextChunk

TAGS = ("<think>", "</think>", "<thinking>", "</thinking>", "<thought>", "</thought>")
_TAG = re.compile("|".join(TAGS))


class ThinkFilter:
    """Splits streamed content into `text` and `reasoning`. Tags in Markdown code are text."""

    def __init__(self) -> None:
        self.text = ""
        self.reasoning = ""
        self._held = ""  # may be the start of a tag
        self._opened_by = ""
        self._thought = ""
        self._shown = 0
        self._restart = False

    def feed(self, piece: str) -> TextChunk | None:
        rest = self._held + piece
        while tag := _TAG.search(rest):
            self._add(rest[: tag.start()])
            self._meet(tag[0])
            rest = rest[tag.end() :]
        start = rest.rfind("<")
        partial = start >= 0 and any(tag.startswith(rest[start:]) for tag in TAGS)
        self._held = rest[start:] if partial else ""
        self._add(rest.removesuffix(self._held))
        return self._unshown()

    def finish(self) -> TextChunk | None:
        self._add(self._held)
        if self._opened_by and self.text:
            self.text += self._opened_by + self._thought  # The reply only mentioned the tag.
        else:
            self.reasoning += self._thought
        return self._unshown()

    def _add(self, piece: str) -> None:
        if self._opened_by:
            self._thought += piece
        else:
            self.text += piece if self.text else piece.lstrip("\n" if not self.reasoning else None)

    def _meet(self, tag: str) -> None:
        closes = tag.startswith("</")
        if self._opened_by and closes:
            self.reasoning += self._thought
            self._opened_by = self._thought = ""
        elif self._opened_by or self.text.count("`") % 2:
            self._add(tag)
        elif not closes:
            self._opened_by = tag
            self.text = self.text if self.text.strip() else ""
            self._shown = min(self._shown, len(self.text))
        elif tag == "</think>" and not self.reasoning:
            # Some chat templates write the opening tag themselves.
            self.reasoning, self.text = self.text, ""
            self._restart, self._shown = self._shown > 0, 0
        else:
            self._add(tag)

    def _unshown(self) -> TextChunk | None:
        if not self._restart and not self.text.strip():
            return None
        chunk = TextChunk(self.text[self._shown :], self._restart)
        self._shown, self._restart = len(self.text), False
        return chunk if chunk.text or chunk.restart else None
