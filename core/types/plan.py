"""A run as it is saved: its goal, limits, steps, findings and reflections."""

from typing import Any, Literal

from pydantic import BaseModel

from core.types.events import Evidence, Planned, PlanStep
from core.types.llm import Priority

# A question in several parts, a task that the router noticed, `research`, and `corvid goal`.
Kind = Literal["parts", "task", "research", "goal"]
Status = Literal["pending", "running", "done", "failed", "dropped"]

SEARCH = "search"  # in a plan for a report: the documents and the web together


class Limits(BaseModel):
    width: int  # steps in one plan
    steps: int  # in all, retries included; for a goal, model calls in the loop
    tool_calls: int
    retries: int  # of a weak step
    replans: int


class Step(BaseModel):
    title: str
    request: str = ""  # the title in full
    tool: str | None = None  # None for a reasoning step
    input: str = ""  # a query, or the tool's arguments as JSON
    after: list[int] = []  # the positions of the steps whose results it needs
    required: bool = True
    marks: list[str] = []  # where no model can judge coverage, a finding must hold one of these
    status: Status = "pending"
    arguments: dict[str, Any] | None = None  # of the call under way, which a restart repeats
    tried: list[str] = []  # the input of each finished attempt
    result: str = ""  # compressed; for a failed step, the cause
    findings: list[Evidence] = []

    @property
    def is_open(self) -> bool:
        return self.status in ("pending", "running")

    @property
    def score(self) -> float:
        return max((finding.score or 0 for finding in self.findings), default=0)


class Action(BaseModel):
    """A tool call made for a goal."""

    name: str
    arguments: dict[str, Any]
    ok: bool
    output: str


class Run(BaseModel):
    kind: Kind
    goal: str
    limits: Limits
    steps: list[Step] = []
    recalled: int = 0  # how much of the turn's evidence was there before the first step
    first_planned: int = 0  # how many of the steps were in the first plan
    rejected: int = 0  # steps that were vague, or named no real tool
    reflections: list[str] = []
    actions: list[Action] = []
    broken: dict[str, str] = {}  # the search tools that failed when last called, and how
    steps_used: int = 0
    calls_used: int = 0
    replans: int = 0
    actions_reflected_on: int = 0
    early_stopped: bool = False
    met: bool = False
    verdict: str = ""  # why a goal is met, or is not
    ended: bool = False  # only the report is left

    @property
    def is_report(self) -> bool:
        return self.kind in ("task", "research")

    @property
    def priority(self) -> Priority:
        return "waiting" if self.kind == "parts" else "long"

    @property
    def steps_left(self) -> int:
        return self.limits.steps - self.steps_used

    @property
    def calls_left(self) -> int:
        return self.limits.tool_calls - self.calls_used

    def spend_call(self) -> bool:
        """False if none is left."""
        if allowed := self.calls_left > 0:
            self.calls_used += 1
        return allowed

    def progress(self) -> Planned:
        shown = [PlanStep(title=s.title, status=s.status, tool=s.tool) for s in self.steps]
        return Planned(steps=shown)
