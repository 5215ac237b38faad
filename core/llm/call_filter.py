"""Holds back a tool call that a model writes into its text, so that nobody sees the markup."""

import regex

from core.llm.thinking import ends_in_code
from core.types.llm import TextChunk, ToolSpec

_TAG = r"<(?:\w{1,12}:)?(?:tool_calls?|function_calls?|tool_use|tool_code|TOOLCALL)>"
_NAME = r"[\w.-]{1,80}"
_STARTS = (
    # A sentence can mention the tag, so a call has to follow it.
    rf"{_TAG}\s{{0,40}}(?:[{{\[<`]|{_NAME}[<({{\n])",
    r"<function=|<(?:function|invoke) name=",
    r"<[|｜](?:tool[_▁]call|python_tag|DSML|START_ACTION|channel\|>\w{1,12} to=)",
    r"\[TOOL_(?:CALLS|REQUEST)\]|^ ?to=functions\.|^```tool_(?:code|call)",
    # With no markup, only the name of a tool that is on offer makes these calls. A code block
    # after some words is an example.
    r"(?:^|\A```(?:json)?\n)\[?\s{0,20}\{\s{0,20}"
    r'(?:"type": ?"function",\s{0,20})?(?:"function": ?\{\s{0,20})?'
    rf'"(?:name|tool)": ?"(?P<name>{_NAME})",\s{{0,20}}"(?:arguments|parameters|args)"',
    rf"\A\[(?P<name>{_NAME})\((?:\w{{1,80}}=|\))",
    r"\A(?:```xml\n)<tool_call>",
)
# `regex` can tell that the end of a text may yet become a match, which `re` cannot.
_START = regex.compile("|".join(_STARTS), regex.MULTILINE)
_LAST_TAG = regex.compile(rf"^{_TAG}\s*\Z", regex.MULTILINE)


class CallFilter:
    """Splits a reply into `text`, and `markup` from its first written call onward."""

    def __init__(self, tools: list[ToolSpec]) -> None:
        self._names = {tool.name for tool in tools}
        self._whole = ""
        self._shown = 0
        self._has_call = False

    @property
    def text(self) -> str:
        return self._whole[: self._shown].rstrip() if self._has_call else self._whole

    @property
    def markup(self) -> str:
        return self._whole[self._shown :] if self._has_call else ""

    def feed(self, chunk: TextChunk) -> TextChunk | None:
        if chunk.restart:
            self._whole, self._shown, self._has_call = "", 0, False
        self._whole += chunk.text
        start = self._shown
        if not self._has_call:
            self._shown = self._end_of_words()
        new = self._whole[start : self._shown]
        return TextChunk(new, chunk.restart) if new or chunk.restart else None

    def finish(self) -> TextChunk | None:
        self._has_call = self._has_call or bool(_LAST_TAG.match(self._whole, self._shown))
        rest = "" if self._has_call else self._whole[self._shown :]
        return TextChunk(rest) if rest else None

    def _end_of_words(self) -> int:
        position = self._shown
        while (found := _START.search(self._whole, position, partial=True)) and found[0]:
            start: int = found.start()
            if not ends_in_code(self._whole[:start]):
                if found.partial:
                    return start
                if found["name"] is None or found["name"] in self._names:
                    self._has_call = True
                    return start
            position = start + 1
        return len(self._whole)
