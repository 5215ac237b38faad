"""The context budget, and what a conversation holds beside its questions and answers."""

from itertools import groupby
from typing import Literal, get_args

from pydantic import BaseModel, Field

# In the order in which they get room when it is short. Tool results have a reserve of their own.
Part = Literal[
    "instructions",
    "attachments",
    "thread",
    "history",
    "preferences",
    "passages",
    "tables",
    "memories",
    "chat",
]
PARTS: tuple[Part, ...] = get_args(Part)

SEARCH_TOKENS = 3000  # past this, what a search brings seldom bears on the question
_MOST_HEADINGS = 4


class ContextBudget(BaseModel):
    """Every part of a prompt asks this for its room. All figures are estimated tokens."""

    total: int  # messages and tools together
    reserve: int  # kept free for this turn's tool results
    result: int  # the most of one tool result that is shown at once
    tools: int  # the most for tools that nobody asked for
    older_turns: int  # the most of the history's share for turns before the latest few
    past_passages: int = 0  # the most for those that earlier turns keep
    review: int = 0  # the most of the evidence that the critic reads, in a request of its own
    retelling: int = 0  # the same, for a small model that puts it into words
    whole_sheet: int = 0  # the longest that is shown whole, since a model miscounts a long one
    shares: dict[Part, int]  # the most that each part may take
    spent: dict[Part, int] = Field(default_factory=dict)
    left_out: list[str] = Field(default_factory=list)  # in words, for the model and the trace

    @property
    def left(self) -> int:
        return max(0, self.total - self.reserve - sum(self.spent.values()))

    def room(self, part: Part) -> int:
        """A ceiling, not a target."""
        own = self.shares.get(part, self.total) - self.spent.get(part, 0)
        return max(0, min(own, self.left))

    def spend(self, part: Part, tokens: int) -> None:
        if tokens:
            self.spent[part] = self.spent.get(part, 0) + tokens


class AttachedFile(BaseModel):
    """A file that was read for a conversation. Its text is a row of `core.store.conversations`."""

    turn_id: str  # erasing that turn erases the file
    position: int
    name: str

    @property
    def ref(self) -> str:
        return attachment_ref(self.turn_id, self.position)


def attachment_ref(turn_id: str, position: int) -> str:
    return f"attachment:{turn_id}:{position}"


class Quote(BaseModel):
    text: str  # as "Name: text"
    ref: str


class PastCall(BaseModel):
    id: str
    name: str
    arguments: str
    result: str  # as much as the model was shown
    whole: str = ""  # the name under which `read_document` has all of it
    refs: list[str] = []  # of what the result copies
    urls: list[str] = []  # that it supplied


class PastPassage(BaseModel):
    """Of a document in the library, as a turn's search found it."""

    text: str
    source: str
    title: str = ""
    page: int | None = None
    ref: str


class Kept(BaseModel):
    """What later prompts repeat of a turn, beside its question and answer."""

    quotes: list[Quote] = Field(default_factory=list)
    passages: list[PastPassage] = Field(default_factory=list)  # those that it was first to show
    calls: list[PastCall] = Field(default_factory=list)
    offered: list[str] = Field(default_factory=list)


class Coverage(BaseModel):
    """How much of a file a turn has read."""

    name: str
    unit: Literal["page", "part"]
    numbers: set[int]  # of all its pages or parts
    seen: set[int]
    sampled: set[int] = set()  # of which a search gave excerpts
    headings: list[str] = []  # of what was seen

    @property
    def is_whole(self) -> bool:
        return self.seen >= self.numbers

    def including(self, other: "Coverage") -> "Coverage":
        headings = list(dict.fromkeys([*self.headings, *other.headings]))
        both = {"seen": self.seen | other.seen, "sampled": self.sampled | other.sampled}
        return self.model_copy(update={**both, "headings": headings})

    def in_words(self) -> str:
        """Such as "pages 1–4 and excerpts of page 27, of the 30 in contract.pdf"."""
        read = [self._listed(self.seen)] if self.seen else []
        if sampled := self.sampled - self.seen:
            read.append(f"excerpts of {self._listed(sampled)}")
        words = f"{' and '.join(read)}, of the {max(self.numbers)} in {self.name}"
        if self.unit == "page" or not self.headings:
            return words
        more = ", …" * (len(self.headings) > _MOST_HEADINGS)
        return f"{words} ({', '.join(self.headings[:_MOST_HEADINGS])}{more})"

    def _listed(self, numbers: set[int]) -> str:
        runs = groupby(enumerate(sorted(numbers)), lambda pair: pair[1] - pair[0])
        spans = [[number for _, number in run] for _, run in runs]
        listed = ", ".join(f"{s[0]}–{s[-1]}" if len(s) > 1 else str(s[0]) for s in spans)
        return f"{self.unit}{'s' * (len(numbers) > 1)} {listed}"
