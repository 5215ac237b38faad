"""What came of adding or syncing documents."""

from collections.abc import Callable
from dataclasses import dataclass, field

from core.files import UnreadableFile
from core.knowledge.intake import Outcome

# What is being read, and how many of how many files or pages are done.
Progress = Callable[[str, float, int], None]


@dataclass
class Report:
    added: list[str] = field(default_factory=list)
    replaced: list[str] = field(default_factory=list)
    unchanged: list[str] = field(default_factory=list)
    removed: list[str] = field(default_factory=list)
    ignored: list[str] = field(default_factory=list)  # a folder's files that are not documents
    failed: list[str] = field(default_factory=list)  # each names a file or page, and the cause
    notes: list[str] = field(default_factory=list)

    def count(self, outcome: Outcome, name: str) -> None:
        getattr(self, outcome).append(name)

    def fail(self, name: str, cause: object) -> None:
        message = str(cause)
        is_named = isinstance(cause, UnreadableFile) or name in message
        self.failed.append(message if is_named else f"Can't read {name}: {message}")

    def summary(self) -> str:
        counts = {
            "added": self.added,
            "replaced": self.replaced,
            "unchanged": self.unchanged,
            "removed": self.removed,
            "failed": self.failed,
            "ignored (not documents)": self.ignored,
        }
        parts = [f"{len(names)} {word}" for word, names in counts.items() if names]
        return ", ".join(parts) + "." if parts else "Nothing to do."
