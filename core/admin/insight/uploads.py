"""Documents that an admin uploads for the team. Reading them is queued work."""

from collections.abc import Sequence
from dataclasses import dataclass
from hashlib import sha256
from itertools import count
from pathlib import PurePosixPath

from sqlmodel import Session, col, delete, select, update

from core.admin.deps import AdminDeps
from core.admin.insight.viewer import Viewer
from core.base.errors import CorvidError
from core.files import check_size
from core.knowledge.library import Library, check_collection, upload_name
from core.store import documents, work
from core.store.dashboard import Upload
from core.store.database import DatabaseUnavailable
from core.store.work import Work
from core.types.audience import TEAM
from core.types.outlet import File
from core.work.job import Job

UPLOAD_JOB = "upload"


@dataclass(frozen=True)
class ShownUpload:
    name: str
    state: str  # "waiting", "reading", "failed", or what adding it did
    problem: str  # why it failed, or what was left out of it

    @property
    def has_ended(self) -> bool:
        return self.state not in ("waiting", "reading")


def would_replace(session: Session, files: Sequence[File]) -> list[str]:
    """The names that the team has for other files already."""
    digests = {(upload_name(file.name), _digest(file)) for file in files}
    return sorted({name for name, new in digests if _digest_of(session, name) not in (None, new)})


def queue(viewer: Viewer, files: Sequence[File], collection: str, replaces: bool) -> None:
    """All or none. A file gets a numbered name if its own is taken, unless it `replaces`."""
    if not files:
        raise CorvidError("Choose a file first.")
    check_collection(collection)
    for file in files:
        check_size(file.name, len(file.data))
    viewer.db.run(_queue, viewer, files, collection, replaces)


def progress(session: Session) -> list[ShownUpload]:
    rows = select(Upload.name, Upload.outcome, Upload.problem, Work.status).outerjoin(
        Work, col(Work.id) == Upload.work_id
    )
    found = []
    for name, outcome, problem, status in session.exec(rows.order_by(col(Upload.id))):
        unread = "reading" if status == "running" else "waiting"
        found.append(ShownUpload(name, outcome or ("failed" if problem else unread), problem))
    return found


def dismiss(session: Session) -> None:
    session.exec(delete(Upload).where(col(Upload.data).is_(None)))


async def read_upload(deps: AdminDeps, job: Job) -> None:
    upload = await deps.db.call(lambda session: session.get(Upload, job.payload["id"]))
    if upload is None or upload.data is None:
        return
    library = Library(deps)
    try:
        outcome = await library.add_bytes(
            upload.name, upload.data, TEAM, upload.added_by, upload.collection or None
        )
    except DatabaseUnavailable:
        raise
    except CorvidError as error:
        await deps.db.call(_end, upload.id, problem=str(error))
    else:
        left_out = await library.remark_on_upload(upload.name, TEAM)
        await deps.db.call(_end, upload.id, outcome=outcome, problem=left_out)


async def give_up(deps: AdminDeps, job: Job) -> None:
    await deps.db.call(_end, job.payload["id"], problem="Reading it crashed. The log says why.")


def _queue(
    session: Session, viewer: Viewer, files: Sequence[File], collection: str, replaces: bool
) -> None:
    now = viewer.deps.clock.now()
    session.exec(delete(Upload).where(col(Upload.outcome) != ""))
    named: dict[str, str] = {}  # digests, by the names given so far
    for file in files:
        digest = _digest(file)
        name = _free_name(session, upload_name(file.name), digest, named, replaces)
        if name in named:  # the same file was chosen twice
            continue
        named[name] = digest
        about = {"name": name, "digest": digest, "collection": collection}
        upload = Upload.model_validate(
            about | {"created_at": now, "added_by": viewer.actor, "data": file.data}
        )
        session.add(upload)
        session.flush()
        upload.work_id = work.add(session, UPLOAD_JOB, {"id": upload.id}, now, order=UPLOAD_JOB)


def _free_name(
    session: Session, wanted: str, digest: str, named: dict[str, str], replaces: bool
) -> str:
    def is_free(name: str) -> bool:
        if name in named:
            return named[name] == digest
        return (replaces and name == wanted) or _digest_of(session, name) in (None, digest)

    suffix = PurePosixPath(wanted).suffix
    numbered = (upload_name(f"{wanted.removesuffix(suffix)} ({n}){suffix}") for n in count(2))
    return wanted if is_free(wanted) else next(filter(is_free, numbered))


def _digest_of(session: Session, name: str) -> str | None:
    """Of the file that has this name once the queue is worked off."""
    waiting = select(Upload.digest).where(Upload.name == name, col(Upload.data).is_not(None))
    if digest := session.exec(waiting.order_by(col(Upload.id).desc())).first():
        return digest
    stored = documents.find(session, TEAM, f"upload:{name}")
    return stored.digest if stored else None


def _digest(file: File) -> str:
    return sha256(file.data).hexdigest()


def _end(session: Session, upload_id: int, outcome: str = "", problem: str = "") -> None:
    row = update(Upload).where(col(Upload.id) == upload_id)
    session.exec(row.values(data=None, outcome=outcome, problem=problem))
