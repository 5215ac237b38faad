"""The model-labelled examples that the classifier is fitted on.

A file in `examples/` is named for its label: a tool, a decision or `follow_up`. A `# topic` line
opens a group of examples that mean much the same.
"""

from dataclasses import dataclass
from functools import cache
from pathlib import Path

FOLLOW_UP = "follow_up"
NO_TOOL = ("direct_answer", "memory_sufficient")
DECISIONS = (*NO_TOOL, "autonomous_task")


@dataclass(frozen=True)
class Example:
    text: str
    label: str
    topic: str = ""
    weight: float = 1.0


@cache
def built_in_labels() -> frozenset[str]:
    return frozenset(example.label for example in built_in_examples())


@cache
def built_in_examples() -> tuple[Example, ...]:
    examples = []
    for path in sorted((Path(__file__).parent / "examples").glob("*.txt")):
        topic = ""
        for line in path.read_text(encoding="utf-8").splitlines():
            if line.startswith("# "):
                topic = line[2:]
            elif line:
                examples.append(Example(line, path.stem, topic))
    return tuple(examples)
