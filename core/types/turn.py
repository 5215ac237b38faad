"""What a turn was asked to do, and how far it has got. Both are kept in the work table."""

from datetime import datetime
from pathlib import Path
from typing import Literal

from pydantic import BaseModel, Field

from core.types.context import AttachedFile, ContextBudget, Coverage, Kept
from core.types.events import Answer, Evidence, Route
from core.types.llm import ChatMessage
from core.types.messages import Message
from core.types.outlet import Button
from core.types.plan import Run

Mode = Literal["chat", "summarize", "research", "goal"]


class TurnOptions(BaseModel):
    mode: Mode = "chat"
    model: str | None = None  # in place of the configured one
    instructions: str | None = None  # in place of the place's own
    router_help: bool = True  # false offers every tool, as a plain tool loop does
    folder: Path | None = None  # in place of the person's workspace
    max_iterations: int = 50  # of a goal


class TurnRequest(BaseModel):
    turn_id: str
    message: Message
    options: TurnOptions = TurnOptions()
    earlier: list[str] = []  # turns that waited with this one, and left their messages to it


class Tally(BaseModel):
    model: str = ""
    llm_calls: int = 0
    prompt_tokens: int = 0
    completion_tokens: int = 0
    cost_usd: float = 0


class Folding(BaseModel):
    """The turns that are due to become a conversation's running summary."""

    until: datetime
    tokens: int  # the summary's length


class Prompt(BaseModel):
    """What is gathered for a turn's prompt. It is gathered again if a server refuses its length."""

    budget: ContextBudget | None = None
    about: str = ""  # what the system prompt says of Corvid, here and for this person
    about_in_full: str = ""
    history: list[ChatMessage] = []  # with the files and remarks that came between the turns
    past_passages: dict[int, list[Evidence]] = {}  # by the message of `history` that they precede
    asked_lines: str = ""  # those that the question names, with their numbers
    remarks: list[str] = []  # what others wrote since the last turn, as "Name: text"
    evidence: list[Evidence] = []
    preferences: list[str] = []  # the texts among the evidence that always apply
    files: list[AttachedFile] = []  # the conversation's, oldest first
    at_hand: set[str] = set()  # the names of the files that this message brought or named
    in_history: set[str] = set()  # the refs of the files that `history` holds
    read_whole: set[str] = set()  # the refs of the library's documents that are all evidence
    coverage: dict[str, Coverage] = {}  # of each file that was read in part, by name
    to_summarise: dict[str, int] = {}  # long files by name, with the room for notes on each
    wanted_tools: list[str] = []  # to offer, beside the router's
    kept: Kept = Field(default_factory=Kept)
    folding: Folding | None = None
    messages: list[ChatMessage] = []  # the loop's prompt so far
    iterations: int = 0


class TurnState(Prompt):
    question: str = ""  # the message's text, with what was said in a voice message
    earlier_words: str = ""  # of those earlier turns; `question` starts with them until answered
    route: Route | None = None
    began_at: datetime | None = None  # the conversation
    quoted: list[Evidence] = []  # each remark of the whole prompt, with its ref
    sources: set[str] = set()  # the refs of all that entered a prompt
    known_urls: set[str] = set()
    images: list[str] = []
    caveats: list[str] = []  # said by code above the answer, such as a file that was unreadable
    about_uploads: list[str] = []  # what features tell the model of this turn's attachments
    may_trim: bool = False  # the prompt has been gathered again, or cannot be
    was_trimmed: bool = False
    part_notes: dict[str, str] = {}  # on each part of a long text

    offered: list[str] = []
    tool_rounds: int = 0
    call_keys: set[str] = set()  # of the calls so far
    idle_rounds: int = 0  # in a row, that made no new call
    halted: str = ""  # why the loop allowed no more tools
    whole_results: dict[str, str] = {}  # by call id, the name under which all of it is stored
    stored_texts: int = 0  # results, and files of other messages
    plan: Run | None = None

    tools_used: list[str] = []
    steps_taken: int = 0
    cache_hits: int = 0
    changes: list[str] = []  # the calls with side effects so far, which make results stale
    tally: Tally = Tally()
    scores: dict[str, float] = {}
    grounding: float | None = None

    answer: Answer | None = None  # once set, only delivery is left
    note: str = ""  # the quiet line under it
    unanswered: bool = False
    buttons: list[Button] = []  # that features add to it

    def start_prompt(self, budget: ContextBudget) -> None:
        if self.budget is not None:
            for name, value in Prompt():
                setattr(self, name, value)
        self.budget = budget

    def unsought(self) -> list[Evidence]:
        """Earlier turns' passages that this turn's search did not find again."""
        past = {(one.text, one.source) for some in self.past_passages.values() for one in some}
        return [e for e in self.evidence if e.score is None and (e.text, e.source) in past]

    def note_remark(self, ref: str, line: str) -> None:
        """`line` is somebody's message as the prompt shows it: "Name: text"."""
        self.sources.add(ref)
        self.quoted.append(Evidence(kind="context", text=line.partition(": ")[2], ref=ref))
