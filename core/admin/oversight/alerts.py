"""DMs to the admins when the quota runs low, a part stays down or a sync fails."""

import logging
from datetime import timedelta
from typing import Any

from core.access import rules
from core.access.budget import BudgetLevel
from core.admin.deps import AdminDeps
from core.store import documents, health, people
from core.text.escaping import as_literal
from core.types.messages import Address, Place, Sender
from core.types.outlet import Reply, Undeliverable
from core.work.job import Job

log = logging.getLogger(__name__)

DOWN_TOO_LONG = timedelta(minutes=5)

_BUDGET_NEWS = {
    BudgetLevel.NO_CRITIC: "Under a third of today's tokens are left, so I paused the critic.",
    BudgetLevel.NO_BACKGROUND: "Today's tokens are low. Learning and research wait for tomorrow.",
    BudgetLevel.FALLBACK_MODEL: "Today's tokens are nearly gone, so the fallback model answers.",
    BudgetLevel.NO_MODEL: "Today's tokens are gone. Until 00:00 UTC I answer with passages only.",
}
_PROVIDER_REFUSES = "The provider's allowance is used up. Until it returns I answer with passages."


async def send_alerts(deps: AdminDeps, job: Job) -> dict[str, Any]:
    """Each alert's key names its occasion, so it is posted once however often this runs."""
    now = deps.clock.now()
    alerts = {}
    if budget_level := await deps.budget.level():
        alerts[f"quota:{now:%Y%m%d}:{budget_level.value}"] = _BUDGET_NEWS[budget_level]
    if budget_level and not (deps.models.quota_left() or deps.models.quota_left("fallback")):
        alerts = {f"quota:{now:%Y%m%d}:provider": _PROVIDER_REFUSES}
    for part in await deps.db.call(health.all_parts):
        if not part.ok and part.seen_at - part.since >= DOWN_TOO_LONG:
            news = f"{part.part} has been down since {part.since:%d %B, %H:%M} UTC. {part.detail}"
            alerts[f"down:{part.part}:{part.since:%Y%m%d%H%M%S}"] = as_literal(news)
    for origin in await deps.db.call(documents.origins):
        if origin.problem:
            news = f"The last sync of {origin.location} had a problem. {origin.problem}"
            alerts[f"sync:{origin.id}:{now:%G%V}"] = as_literal(news)  # once a week
    for key, text in alerts.items():
        await tell_admins(deps, text, key)
    return {"alerts": list(alerts)}


async def tell_admins(deps: AdminDeps, text: str, key: str, space: str | None = None) -> bool:
    """With `space`, as "platform:id", only its members. False if it is worth trying again."""
    is_settled = True
    for platform, user_id in await _possible_admins(deps, space):
        member = await deps.directory.live.membership(
            platform, user_id, (space or "").partition(":")[2]
        )
        if member is None:
            is_settled = False
        elif member and await _is_still_admin(deps, member):
            is_settled &= await _tell(deps, member, text, f"{key}:{member.identity}")
    return is_settled


async def _possible_admins(deps: AdminDeps, space: str | None) -> list[tuple[str, str]]:
    by_role = [identity.id for identity in await deps.db.call(people.role_admins)]
    found = set()
    for name in (*deps.settings.access.admins, *by_role):
        platform, _, user_id = name.rpartition(":")
        platform = platform or ("discord" if user_id.isdigit() else "slack")
        if platform in deps.outlets and (not space or space.startswith(f"{platform}:")):
            found.add((platform, user_id))
    return sorted(found)


async def _is_still_admin(deps: AdminDeps, member: Sender) -> bool:
    is_admin = rules.is_admin(deps.settings.access, member)
    return is_admin and not await deps.directory.has_left(member.identity)


async def _tell(deps: AdminDeps, admin: Sender, text: str, key: str) -> bool:
    address = Address(place=Place(platform=admin.platform), user_id=admin.user_id)
    try:
        await deps.delivery.send(address, Reply(text), key)
    except Exception as error:
        log.warning("An admin could not be told (%s).", type(error).__name__)
        return isinstance(error, Undeliverable)
    return True
