"""What a turn was asked to do, and how far it has got. Both are kept in the work table."""

from pathlib import Path
from typing import Literal

from pydantic import BaseModel

from core.types.context import AttachedFile
from core.types.events import Answer, Evidence, Route
from core.types.llm import ChatMessage
from core.types.messages import Message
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


class Tally(BaseModel):
    model: str = ""
    llm_calls: int = 0
    prompt_tokens: int = 0
    completion_tokens: int = 0
    cost_usd: float = 0


class TurnState(BaseModel):
    question: str = ""  # the message's text, with what was said in a voice message
    route: Route | None = None
    evidence: list[Evidence] = []
    sources: set[str] = set()  # the refs of all that entered a prompt
    known_urls: set[str] = set()
    history: list[ChatMessage] = []
    remarks: list[str] = []  # what others wrote in the thread, as "Name: text"
    files: list[AttachedFile] = []  # the conversation's, oldest first
    lacking: list[str] = []  # what the model is told that it was not given
    wanted_tools: list[str] = []  # those that a feature asked to have offered
    images: list[str] = []
    caveats: list[str] = []  # said by code above the answer, such as a file that was unreadable

    messages: list[ChatMessage] = []  # the loop's prompt so far
    offered: list[str] = []
    iterations: int = 0
    tool_rounds: int = 0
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
