"""A site added from chat or the dashboard. A job reads it, at public addresses only."""

from contextlib import suppress
from typing import Any

from sqlmodel import Session

from core.base.errors import CorvidError
from core.knowledge.deps import KnowledgeDeps
from core.knowledge.library import Library, check_collection
from core.store import audit, work
from core.store.audit import AuditEvent
from core.text.escaping import as_literal
from core.types.messages import Address
from core.types.outlet import Reply, Undeliverable
from core.web.fetch import Fetcher
from core.work.job import Job

JOB = "add_site"

_MAX_URL_CHARACTERS = 2000
_PROBLEMS_TOLD = 3


async def request_site(
    deps: KnowledgeDeps, url: str, collection: str, actor: str, tell: Address | None = None
) -> None:
    if len(url) > _MAX_URL_CHARACTERS:
        raise CorvidError(f"An address can have up to {_MAX_URL_CHARACTERS:,} characters.")
    check_collection(collection or None)
    await Fetcher.from_settings(deps.settings.tools).check(url)
    address = tell.model_dump(mode="json") if tell else None

    def queue(session: Session) -> None:
        now, payload = deps.clock.now(), {"url": url, "collection": collection, "tell": address}
        work.add(session, JOB, payload, now, order=JOB, owner=actor)
        audit.record(session, AuditEvent(at=now, action="site_requested", actor=actor, subject=url))

    await deps.db.call(queue)
    deps.work.wake()


def waiting(session: Session) -> list[str]:
    return [row.payload["url"] for row in work.unfinished(session, JOB)]


async def add_site(deps: KnowledgeDeps, job: Job) -> dict[str, Any]:
    url, collection = job.payload["url"], job.payload["collection"] or None
    report = await Library(deps).add([url], collection, requested_by=job.owner)
    problems = [*report.failed[:_PROBLEMS_TOLD], *report.notes]
    if tell := job.payload["tell"]:
        news = Reply("\n".join(map(as_literal, [f"{url}: {report.summary()}", *problems])))
        with suppress(Undeliverable):
            await deps.delivery.send(Address.model_validate(tell), news, f"site:{job.id}")
    return {"summary": report.summary(), "problem": " ".join(problems)}
