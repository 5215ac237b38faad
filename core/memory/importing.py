"""Imports a chat history as one person's private memories."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import Annotated

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field
from sqlmodel import Session

from core.base.batching import batches
from core.memory.deps import MemoryDeps
from core.memory.recording import queue_extraction, set_vector
from core.memory.wording import statements
from core.settings.redaction import without_passwords
from core.store import memories
from core.store.memories import Memory
from core.types.audience import dm_audience

MAX_TEXT_CHARACTERS = 100_000
IMPORTED = "an import"  # in place of a channel's name
_CONVERSATION = "import"
_BATCH_SIZE = 256


def _read_time(value: object) -> object:
    """Pydantic reads ISO 8601 and Unix times. Exports also write dates as people do."""
    if not isinstance(value, str) or value.strip().replace(".", "", 1).isdigit():
        return value
    if not (text := value.strip()):
        return None
    try:
        return datetime.fromisoformat(text)
    except ValueError:
        return _written_time(text[:100]) or text


def _written_time(text: str) -> datetime | None:
    import dateparser

    slashed = re.match(r"(\d\d?)[/-](\d\d?)[/-]", text)
    if slashed and int(slashed[1]) != int(slashed[2]) and max(map(int, slashed.groups())) <= 12:
        raise ValueError(f"{text} can be read day first or month first; write it as YYYY-MM-DD")
    # With dots, as in 03.04.2024, the day comes first.
    order = {"DATE_ORDER": "DMY"} if re.match(r"\d\d?\.", text) else {}
    found: datetime | None = dateparser.parse(
        text, languages=["en"], settings={"STRICT_PARSING": True, **order}
    )
    return found


def _in_utc(moment: datetime | None) -> datetime | None:
    if moment is None:
        return None
    if not 1900 < moment.year < 9000:
        raise ValueError("the year is out of range")
    return moment.astimezone(UTC) if moment.tzinfo else moment.replace(tzinfo=UTC)


def _storable(value: object) -> object:
    """Databases refuse NUL characters and halves of surrogate pairs."""
    if isinstance(value, str):
        return value.replace("\0", "").encode(errors="replace").decode()
    return value


_Text = Annotated[str, BeforeValidator(_storable)]


class ImportedMessage(BaseModel):
    model_config = ConfigDict(coerce_numbers_to_str=True)

    id: _Text = Field(min_length=1, max_length=500)
    text: _Text = Field(max_length=MAX_TEXT_CHARACTERS)
    speaker: _Text | None = Field(default=None, max_length=200)
    at: Annotated[datetime | None, BeforeValidator(_read_time), AfterValidator(_in_utc)] = None


@dataclass
class ImportReport:
    ids: list[int] = field(default_factory=list)  # of the memories that are new or changed
    replaced: int = 0  # of those, the ones whose id had another text before
    unchanged: int = 0
    unread: int = 0  # those that await extraction
    repeated: int = 0  # lines that gave way to a later line with the same id


async def import_messages(
    deps: MemoryDeps,
    owner: str,
    messages: Sequence[ImportedMessage],
    progress: Callable[[int], None] = lambda _done: None,
    extract: bool = False,
) -> ImportReport:
    """Store each message once, under its id. After an interruption, run it again."""
    latest = list({message.id: _masked(deps, message) for message in messages}.values())
    report = ImportReport(repeated=len(messages) - len(latest))
    # A message with no time of its own follows the one before it.
    at = next((message.at for message in latest if message.at), deps.clock.now())
    for batch in batches(latest, _BATCH_SIZE):
        stored = await deps.db.call(memories.by_external_id, owner, [m.id for m in batch])
        rows = []
        for message in batch:
            at = message.at or at
            if not _is_same(message, stored.get(message.id)):
                rows.append(_memory(owner, message, at))
        stale = [stored[key].ref for row in rows if (key := row.external_id or "") in stored]
        for row in rows:
            row.awaits_extraction = extract and _is_own_statement(row)
            report.unread += row.awaits_extraction
        await _embed(deps, rows)
        if stale:
            # What was learned from the old text goes with it, as after an edit in chat.
            await deps.erasure.erase(stale)
        report.ids += await deps.db.call(_store, owner, rows)
        report.replaced += len(stale)
        report.unchanged += len(batch) - len(rows)
        progress(report.repeated + report.unchanged + len(report.ids))
    if report.unread:
        await deps.db.call(queue_extraction, deps, owner, dm_audience(owner))
    return report


def _masked(deps: MemoryDeps, message: ImportedMessage) -> ImportedMessage:
    return message.model_copy(update={"text": without_passwords(deps.redact(message.text))})


def _is_own_statement(row: Memory) -> bool:
    """What another speaker said is searchable, and is no fact about the owner."""
    is_own = row.speaker.lower() in ("", "user", "me", row.owner.partition(":")[2].lower())
    return is_own and bool(statements(row.text))


def _is_same(message: ImportedMessage, memory: Memory | None) -> bool:
    return (
        memory is not None
        and (memory.text, memory.speaker) == (message.text, (message.speaker or "").strip())
        and message.at in (None, memory.at)
    )


def _memory(owner: str, message: ImportedMessage, at: datetime) -> Memory:
    return Memory(
        owner=owner,
        audience=dm_audience(owner),
        kind="message",
        text=message.text,
        speaker=(message.speaker or "").strip(),
        external_id=message.id,
        conversation=_CONVERSATION,
        at=at,
        place_name=IMPORTED,
    )


async def _embed(deps: MemoryDeps, rows: Sequence[Memory]) -> None:
    # Texts of like length are embedded together, which wastes less on padding.
    ordered = sorted(rows, key=lambda row: len(row.text))
    vectors = await deps.embedder.embed([row.text for row in ordered], background=True)
    for row, vector in zip(ordered, vectors, strict=True):
        set_vector(deps, row, vector)


def _store(session: Session, owner: str, rows: Sequence[Memory]) -> list[int]:
    earlier = memories.by_external_id(session, owner, [str(row.external_id) for row in rows])
    memories.remove(session, [memory.id for memory in earlier.values()])
    return [memory.id for memory in memories.save(session, rows)]
