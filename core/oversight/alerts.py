"""DMs to the admins when the quota runs low or a part stays down."""

import logging
from datetime import timedelta
from typing import TYPE_CHECKING, Any

from core.access import rules
from core.budget import Thrift
from core.delivery import send
from core.knowledge.citations import as_literal
from core.messages import Address, Place, Sender
from core.outlet import Reply
from core.store import health, people
from core.work.job import Job

if TYPE_CHECKING:
    from core.services import Services

log = logging.getLogger(__name__)

DOWN_TOO_LONG = timedelta(minutes=5)

_THRIFT_NEWS = {
    Thrift.NO_CRITIC: "Under a third of today's tokens are left, so I paused the model critic.",
    Thrift.NO_BACKGROUND: "Today's tokens are low. Learning and research wait for tomorrow.",
    Thrift.FALLBACK_MODEL: "Today's tokens are nearly gone, so I answer with the fallback model.",
    Thrift.NO_MODEL: "Today's tokens are gone. Until midnight UTC I answer with passages only.",
}


async def send_alerts(job: Job) -> dict[str, Any]:
    """Each alert's key names its occasion, so it is posted once however often this runs."""
    services, now = job.services, job.services.clock.now()
    alerts = {}
    if thrift := await services.budget.thrift():
        alerts[f"quota:{now:%Y%m%d}:{thrift.value}"] = _THRIFT_NEWS[thrift]
    for part in await services.db.call(health.all_parts):
        if not part.ok and part.seen_at - part.since >= DOWN_TOO_LONG:
            news = f"{part.part} has been down since {part.since:%d %B, %H:%M} UTC. {part.detail}"
            alerts[f"down:{part.part}:{part.since:%Y%m%d%H%M%S}"] = as_literal(news)
    for key, text in alerts.items():
        await tell_admins(services, text, key)
    return {"alerts": list(alerts)}


async def tell_admins(services: "Services", text: str, key: str, space: str | None = None) -> None:
    """With `space`, as "platform:id", only the admins who are members of it."""
    for admin in await _current_admins(services, space):
        address = Address(place=Place(platform=admin.platform), user_id=admin.user_id)
        try:
            await send(services, address, Reply(text), f"{key}:{admin.identity}")
        except Exception as error:
            log.warning("An admin could not be told (%s).", type(error).__name__)


async def _current_admins(services: "Services", space: str | None) -> list[Sender]:
    access = services.settings.access
    by_role = [identity.id for identity in await services.db.call(people.role_admins)]
    only_platform, _, space_id = (space or "").partition(":")
    admins = {}
    for name in (*access.admins, *by_role):
        platform, _, user_id = name.rpartition(":")
        platform = platform or ("discord" if user_id.isdigit() else "slack")
        if only_platform not in ("", platform):
            continue
        member = await services.directory.live.lookup(platform, user_id, space_id)
        if member and rules.is_admin(access, member):
            admins[member.identity] = member
    return [one for one in admins.values() if not await services.directory.has_left(one.identity)]
