"""Telling the admins of a server that added the bot and is not served."""

from datetime import timedelta

from core.admin.deps import AdminDeps
from core.admin.oversight.alerts import tell_admins
from core.delivery.sending import KEEP_TRYING_FOR
from core.text.escaping import as_literal
from core.work.job import Job, Later


async def announce_server(deps: AdminDeps, job: Job) -> None:
    id, name = job.payload["id"], as_literal(job.payload["name"])
    listed = deps.settings.access.servers
    how = "add its id to `access.servers`" if listed else f"send me `!admin allow {id}`"
    text = (
        f"I was added to the Discord server {f'“{name}” ({id})' if name else id}, and I don't "
        f"answer there. To let all its members ask me and read the team's documents, {how}."
    )
    now = deps.clock.now()
    if not await tell_admins(deps, text, f"server:{id}") and now - job.created_at < KEEP_TRYING_FOR:
        raise Later(now + timedelta(minutes=1))
