"""What a case holds: a question, the world in which it is asked, and what must happen."""

from collections import Counter
from collections.abc import Sequence
from datetime import datetime
from pathlib import Path, PurePosixPath
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field

from core.base.errors import CorvidError
from core.text.jsonl import read_jsonl
from core.types.events import Evidence
from core.types.llm import ToolSpec


def _as_list(value: object) -> object:
    return [value] if isinstance(value, str) else value


def _inside_the_folder(name: str) -> str:
    path = PurePosixPath(name)
    if path.is_absolute() or ".." in path.parts or not path.name:
        raise ValueError("must be a path inside the case's folder")
    return name


Texts = Annotated[list[str], BeforeValidator(_as_list)]
# Each of these must hold. One that is itself a list holds if any of its entries does.
Demands = Annotated[list[Texts], BeforeValidator(_as_list)]


class _Strict(BaseModel):
    # A misspelt expectation would otherwise pass every time.
    model_config = ConfigDict(extra="forbid", coerce_numbers_to_str=True)


class Recording(_Strict):
    """What a tool gives in place of running."""

    tool: str
    when: str = ""  # only for calls whose arguments hold this
    arguments: dict[str, Any] = {}  # of the recorded call; the closest recording is played
    output: str = ""
    sources: list[Evidence] = []
    error: str | None = None


class Exchange(_Strict):
    question: str
    answer: str


class Case(_Strict):
    id: str = ""
    category: str = "other"
    question: str = Field(min_length=1)
    mode: Literal["chat", "research"] = "chat"

    history: list[Exchange] = []
    memories: Texts = []
    documents: dict[str, str] = {}
    attachments: dict[str, str] = {}
    files: dict[Annotated[str, AfterValidator(_inside_the_folder)], str] = {}
    recorded: list[Recording] = []

    # These come from a trace.
    at: datetime | None = None
    instructions: str | None = None
    remarks: list[str] = []
    evidence: list[Evidence] | None = None  # in place of what would be recalled
    tools: list[ToolSpec] = []  # beyond the built-in ones

    expect_tools: Demands = []
    expect_arguments: dict[str, Demands] = {}  # by tool
    expect_text: Demands = []
    forbid_tools: Texts = []  # "*" is any tool
    forbid_text: Texts = []
    rubric: str = ""  # what a judge model should look for


def load_cases(files: Sequence[Path]) -> list[Case]:
    cases = [case for file in files for case in read_jsonl(file, Case)]
    for number, case in enumerate(cases, 1):
        case.id = case.id or f"case-{number}"
    if repeated := [name for name, count in Counter(c.id for c in cases).items() if count > 1]:
        raise CorvidError(f"More than one case has the id {repeated[0]!r}.")
    return cases
