"""What happens in a turn. Outlets render these events, and the trace is these events, stored."""

from typing import Annotated, Any, Literal

from pydantic import BaseModel, Field, TypeAdapter

from core.types.context import ContextBudget

Decision = Literal["direct_answer", "needs_search", "memory_sufficient", "autonomous_task"]
Confidence = Literal["low", "medium", "high"]

AXES = ("grounding", "completeness", "specificity", "redundancy", "faithfulness")


class Route(BaseModel):
    decision: Decision
    tools: list[str] = []  # best first
    confidence: float = 1.0
    sure: bool = True  # when false, the choice is left to the model
    several_parts: bool = False


class Evidence(BaseModel):
    """Something an answer may rest on."""

    kind: Literal["memory", "document", "web", "tool", "attachment", "context"]
    text: str
    source: str = ""  # a file name, a URL or a tool's name
    title: str = ""  # a heading or a page's title
    page: int | None = None
    date: str = ""  # YYYY-MM-DD
    author: str = ""  # of a chat message or a note
    link: str = ""  # to that message
    score: float | None = None
    ref: str = ""  # its row in the derivation table, such as "memory:12"
    quotes: list[str] = []  # the refs of whatever else it copies, such as a thread's messages

    @property
    def refs(self) -> set[str]:
        return {self.ref, *self.quotes} - {""}

    @property
    def is_citable(self) -> bool:
        return self.kind in ("document", "web")


class Grounding(BaseModel):
    """The model-free check. Both figures are None when the answer is unchecked."""

    grounded: bool | None = None
    grounding: float | None = None
    unsupported: list[str] = []
    warn: bool = False  # on grounds firm enough to warn the asker, or to decline in a help desk


class Issue(BaseModel):
    severity: Literal["high", "medium", "low"]
    text: str


class Critique(BaseModel):
    """The model's review: each of AXES from 0 to 1, higher being better."""

    scores: dict[str, float]
    reasons: dict[str, str] = {}
    issues: list[Issue] = []


class SentFile(BaseModel):
    """A file that goes with an answer. A trace holds only its name, type and size."""

    name: str
    media_type: str
    size_bytes: int
    data: str | None = None  # in base64, for the API
    path: str | None = None  # where the terminal saved it


class Answer(BaseModel):
    """How a turn ended: the body of `POST /chat`."""

    response: str
    source: str = "model"
    tools_used: list[str] = []
    steps_taken: int = 0
    plan: list[str] = []
    confidence: Confidence | None = None
    refinements: int = 0
    memory_used: bool = False
    decision: Decision | None = None
    llm_calls: int = 0
    early_stopped: bool = False
    cache_hits: int = 0
    memory_extraction: dict[str, Any] | None = None
    trace_id: str = ""
    grounded: bool | None = None
    warn: bool = False  # the asker is told that its sources do not back it
    note: str = ""  # the quiet line under it, such as why it stopped
    report: str | None = None  # the full text, when `response` is a summary of it
    error: str | None = None
    notices: list[str] = []  # reminders that fell due since this API or terminal user last asked
    files: list[SentFile] = []


class _Event(BaseModel):
    at_ms: float = 0  # since the turn began; a step that took time is stamped at its end
    duration_ms: float = 0


class Routed(_Event):
    type: Literal["routed"] = "routed"
    route: Route


class Recalled(_Event):
    type: Literal["recalled"] = "recalled"
    evidence: list[Evidence]
    remarks: list[Evidence] = []  # others' messages in the prompt, for erasure to know them by
    budget: ContextBudget | None = None  # how the first prompt's room was spent


class PlanStep(BaseModel):
    title: str
    status: Literal["pending", "running", "done", "failed", "dropped"] = "pending"
    tool: str | None = None


class Planned(_Event):
    """The plan as it stands; sent again whenever it changes."""

    type: Literal["planned"] = "planned"
    steps: list[PlanStep]


class ModelCalled(_Event):
    type: Literal["model_called"] = "model_called"
    purpose: str
    model: str = ""
    provider: str = ""
    messages: list[dict[str, Any]] = []
    tools: list[dict[str, Any]] = []
    reply: str = ""
    reasoning: str = ""
    tool_calls: list[dict[str, Any]] = []
    prompt_tokens: int = 0
    completion_tokens: int = 0
    cached_tokens: int = 0  # among the prompt's
    trimmed_tokens: int = 0  # left out of the prompt, to make it fit
    cut_short: bool = False
    cost_usd: float = 0
    error: str | None = None


class ToolStarted(_Event):
    type: Literal["tool_started"] = "tool_started"
    name: str
    arguments: dict[str, Any]
    status: str = ""


class ApprovalAsked(_Event):
    type: Literal["approval_asked"] = "approval_asked"
    name: str
    arguments: dict[str, Any]
    call_key: str


class ToolFinished(_Event):
    type: Literal["tool_finished"] = "tool_finished"
    name: str
    arguments: dict[str, Any]
    ok: bool
    output: str = ""
    error: str | None = None
    truncated: bool = False
    cached: bool = False
    sources: list[Evidence] = []


class TextDelta(_Event):
    """More of the draft. Shown, and not stored."""

    type: Literal["text_delta"] = "text_delta"
    text: str
    restart: bool = False  # the draft so far is void


class Critiqued(_Event):
    type: Literal["critiqued"] = "critiqued"
    draft: str
    grounding: Grounding = Grounding()
    critique: Critique | None = None
    not_scored: str | None = None  # why there is no critique


class Revised(_Event):
    type: Literal["revised"] = "revised"
    before: str
    after: str
    kept: bool
    reason: str = ""


class Done(_Event):
    type: Literal["done"] = "done"
    answer: Answer


Event = Annotated[
    Routed
    | Recalled
    | Planned
    | ModelCalled
    | ToolStarted
    | ApprovalAsked
    | ToolFinished
    | TextDelta
    | Critiqued
    | Revised
    | Done,
    Field(discriminator="type"),
]
EVENT: TypeAdapter[Event] = TypeAdapter(Event)
