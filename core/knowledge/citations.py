"""Checks an answer's citations against what was retrieved, and lists its sources."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import PurePosixPath

from core.text.escaping import as_literal
from core.text.gaps import admits_gap
from core.text.sentences import rough_sentences
from core.text.words import terms
from core.types.events import Evidence

CORRECTION = "Admin's correction of "  # and its date, as the name of a source

_NUMBER = r"(?:\^|(?:source|doc(?:ument)?|passage|ref)[ :#]{0,2})?\d{1,3}(?:†[^\]】\n]{0,60})?"
_GROUP = rf"[\[【［]{{1,2}} ?{_NUMBER}(?: ?(?:[,;，、–-]|and) ?{_NUMBER}){{0,20}} ?[\]】］]{{1,2}}"
_CODE = (
    r"^[ \t>]*(?P<fence>`{3,}|~{3,})[^`\n]*$(?s:.*?)(?:^[ \t>]*(?P=fence)[`~]*[ \t]*$|\Z)"
    r"|(?<!`)(?P<ticks>`{1,3})[^`\n].{0,2000}?(?P=ticks)"
    r"|(?<=:\n\n)(?:(?:    |\t)(?![ \t]*(?:[-*+]|\d+[.)]) ).*\n?)+"
)
_FILE = r"\.(?:pdf|docx|md|txt|html?)\b"
_NAMED = (
    rf"[(\[【](?P<said>source: ?)?(?P<file>[^\n()\[\]【】:,]{{1,100}}{_FILE})"
    r"(?:,? (?:page|p\.?) ?(?P<page>\d{1,4}))?[)\]】](?!\()"
)
_MARKERS = re.compile(
    rf"(?P<code>{_CODE})|(?P<gap> ?)"
    rf"(?:(?P<run>(?:{_GROUP}){{1,20}})(?P<link>\(https?://[^\s)]+\))?|{_NAMED})",
    re.MULTILINE | re.IGNORECASE,
)
# A list of sources that the model wrote itself: its file names and pages can't be trusted.
_OWN_LIST = re.compile(
    r"\n[#*_ ]{0,8}(?:sources?|references?|citations?)[*_]*(?::[*_]*|(?=\n))\s*+"
    rf"(?P<entries>(?>(?:[-* ]*[\[【]\^?\d{{1,3}}[\]】†]|.*{_FILE}).*\n*)++)\Z",
    re.IGNORECASE,
)
_BIBLIOGRAPHY = re.compile(rf"^[-* ]*\[\^?\d{{1,3}}\]:? (?!.*{_FILE})", re.MULTILINE)
_LIST_INTRO = re.compile(
    r"(?:[=:]|\b(?:array|list|vector|range|interval|shape|returns?|prints?|gives|is))\s*$",
    re.IGNORECASE,
)
_NAME = re.compile(r"[\w.$]*\w$|\w\(\)$|\]$", re.ASCII)
_CODE_NAME = re.compile(
    r"[_$(\]]|[a-z]\.[a-z]|[a-z][A-Z]"
    r"|^(?:[a-z]|arr|array|argv|args|list|lst|items|rows?|nums|values|parts|grid|matrix)$"
)
_MIN_SHARED_TERMS = 3
_MIN_SHARED_FRACTION = 0.6
_MAX_UNMARKED_SOURCES = 3
_MAX_HEADING_CHARACTERS = 80


@dataclass(frozen=True)
class Cited:
    body: str  # the answer, with its citations renumbered from 1
    sources: list[Evidence]  # [1] is the first

    @property
    def text(self) -> str:
        """The answer with its sources under it."""
        if not self.sources:
            return self.body
        lines = [f"[{number}] {label(source)}" for number, source in enumerate(self.sources, 1)]
        heading = "Source: " if len(lines) == 1 else "Sources:\n"
        return f"{self.body}\n\n{heading}" + "\n".join(lines)


def cite(answer: str, evidence: Sequence[Evidence]) -> Cited:
    """`[n]` means the nth citable piece of evidence. Chunks of one page share a number."""
    citable = [one for one in evidence if one.is_citable]
    if not citable and _BIBLIOGRAPHY.search(answer):
        return Cited(answer, [])  # Text that the person asked for, with references of its own.
    checker = _Checker(citable, [one.source for one in evidence if one.kind == "attachment"])
    own_list = _OWN_LIST.search(answer) if answer.count("```") % 2 == 0 else None
    if own_list and not citable and checker.names_attachment(own_list[0]):
        own_list = None
    body = _MARKERS.sub(checker.rewrite, answer[: own_list.start()] if own_list else answer)
    if citable and not checker.sources:
        for passage in _plainly_used(body, citable):
            checker.number(passage)
    if own_list and not checker.sources:
        _MARKERS.sub(checker.rewrite, own_list["entries"])
    return Cited(body.rstrip(), list(checker.sources.values()))


def label(source: Evidence) -> str:
    """Where a person would look, as Markdown: a file and its page or heading, a URL, a message."""
    is_url = source.source.startswith(("http://", "https://"))
    name = re.sub(r"[\s<>]", "%20", source.source) if is_url else as_literal(source.source)
    if source.author:
        page = f", page {source.page}" if source.page else ""
        link = f" [↗]({source.link})" if source.link else ""
        return f"{name}{page}, {as_literal(source.author)}, {source.date}{link}"
    if source.page:
        return f"{name} (page {source.page})" if is_url else f"{name}, page {source.page}"
    if is_url or not source.title or source.title == source.source:
        return name
    heading = source.title.rpartition(" › ")[2]
    if len(heading) > _MAX_HEADING_CHARACTERS:
        heading = heading[:_MAX_HEADING_CHARACTERS].rstrip() + "…"
    return f"{name}, “{as_literal(heading)}”"


class _Checker:
    def __init__(self, citable: list[Evidence], attachments: list[str]) -> None:
        self.sources: dict[str, Evidence] = {}
        self._citable = citable
        self._numbers = range(1, len(citable) + 1)
        self._attachments = attachments

    def names_attachment(self, text: str) -> bool:
        return any(name and name in text for name in self._attachments)

    def number(self, passage: Evidence) -> int:
        key = label(passage)
        self.sources.setdefault(key, passage)
        return list(self.sources).index(key) + 1

    def rewrite(self, found: re.Match[str]) -> str:
        if found["file"] and self._is_named_citation(found):
            real = self._named(found["file"], found["page"])
        elif found["run"] and self._is_citation(found):
            real = [self._citable[n - 1] for n in _numbers(found["run"]) if n in self._numbers]
        else:
            return found[0]
        marks = "".join(f"[{number}]" for number in sorted({self.number(one) for one in real}))
        before = found.string[found.start() - 1 : found.start()]
        gap = found["gap"] or (" " if before.isascii() and before.isalnum() else "")
        return gap + marks if marks else ""

    def _named(self, file: str, page: str | None) -> list[Evidence]:
        return [
            one
            for one in self._citable
            if PurePosixPath(one.source).name.casefold() in file.casefold()
            and (page is None or one.page in (None, int(page)))
        ][:1]

    def _is_named_citation(self, found: re.Match[str]) -> bool:
        """`(handbook.pdf, page 3)` is one, and a passing `(README.md)` is not."""
        claims_source = found["said"] or (found["page"] and self._citable)
        return bool(claims_source) and not self.names_attachment(found[0])

    def _is_citation(self, found: re.Match[str]) -> bool:
        """Brackets also hold array indexes, lists of numbers and the text of links."""
        run, start = found["run"], found.start("run")
        if re.search(r"[【†a-zA-Z]", run.replace("and", "")):
            return True
        if run.count("[") != run.count("]"):
            return False
        if found["link"]:
            return bool(self._citable)
        before = found.string[max(0, start - 40) : start]
        after = found.string[found.end() : found.end() + 3]
        numbers = _numbers(run)
        if 0 in numbers or re.match(r"\(|\]| ?=|\.[a-z_]{2}", after):
            return False
        points_nowhere, introduced = min(numbers) > len(self._citable), _LIST_INTRO.search(before)
        if ("," in run and (points_nowhere or introduced)) or (introduced and not self._citable):
            return False
        # `rows[1]` is code, but models also write "within 30 days[1]".
        name = _NAME.search(before)
        return not (name and _CODE_NAME.search(name[0])) and not re.search(r"= ?$", before)


def _numbers(run: str) -> list[int]:
    numbers: list[int] = []
    for first, last in re.findall(r"(\d+)(?: ?[–-] ?(\d+))?", re.sub(r"†[^\]】]*", "", run)):
        numbers.extend(range(int(first), max(int(first), int(last or first)) + 1))
    return numbers


def _plainly_used(answer: str, citable: list[Evidence]) -> list[Evidence]:
    """The passages that hold most of the words of one of the answer's sentences."""
    vocabularies = [set(terms(f"{one.title} {one.text}")) for one in citable]
    sentences = rough_sentences(answer)
    used = []
    for sentence in sentences:
        words = set(terms(sentence))
        shared = [len(words & vocabulary) for vocabulary in vocabularies]
        # "30 days." is too short to reach the minimum, and plainly an answer all the same.
        is_bare_figure = len(sentences) == 1 and re.search(r"\d", sentence)
        minimum = 2 if is_bare_figure else _MIN_SHARED_TERMS
        enough = max(shared) >= max(minimum, _MIN_SHARED_FRACTION * len(words))
        if enough and not admits_gap(sentence):
            used.append(shared.index(max(shared)))
    return [citable[index] for index in dict.fromkeys(used)][:_MAX_UNMARKED_SOURCES]
