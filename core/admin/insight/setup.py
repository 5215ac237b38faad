"""What the Settings page shows beside the settings themselves."""

import json
from collections.abc import Mapping
from contextlib import aclosing
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from sqlmodel import Session, col, select

from core.admin.insight.status import running_parts
from core.admin.insight.viewer import Viewer
from core.live_settings.editing import describe
from core.llm.targets import resolve_roles
from core.settings import Settings
from core.settings.redaction import Redactor
from core.store import controls, people, stored_settings
from core.store.controls import Control
from core.store.documents import Document
from core.store.people import Identity
from core.store.turns import TurnRecord
from core.types.llm import Role
from core.types.messages import CHAT_PLATFORMS, Place
from core.types.platforms import REGISTERED


@dataclass(frozen=True)
class KnownNames:
    """What Corvid has met, each by the id that the settings use."""

    people: dict[str, str]
    servers: dict[str, str]
    channels: dict[str, str]
    document_sets: list[str]


@dataclass(frozen=True)
class ShownChange:
    id: int
    at: datetime
    by: str
    lines: list[str]
    can_undo: bool  # nothing that it set has changed since


@dataclass(frozen=True)
class Checklist:
    has_model: bool  # other than the embedded one
    platforms: dict[str, tuple[bool, str]]  # those that are on: whether connected, and the detail
    findings: dict[str, list[tuple[str, bool, str]]]  # of each one's check, when it last changed
    slack_link: str
    has_answered: bool
    has_admin: bool


def checklist(session: Session, settings: Settings, now: datetime) -> Checklist:
    parts = {part.part: (part.ok, part.detail) for part in running_parts(session, now)}
    on = [name for name, one in REGISTERED.items() if one.is_on(settings) or name in parts]
    noted = {name: controls.read(session, [name]) for name in REGISTERED}
    answered = select(TurnRecord.id).where(
        col(TurnRecord.platform).in_(CHAT_PLATFORMS), TurnRecord.status == "done"
    )
    return Checklist(
        has_model=resolve_roles(settings.llm)["action"].endpoint.provider != "embedded",
        platforms={name: parts.get(name, (False, "Not connected yet.")) for name in on},
        findings={name: json.loads(noted[name].get("findings", "[]")) for name in on},
        slack_link=noted["slack"].get("creation_link", ""),
        has_answered=session.exec(answered.limit(1)).first() is not None,
        has_admin=bool(settings.access.admins or settings.access.admin_roles),
    )


def known_names(session: Session) -> KnownNames:
    everyone = people.everyone(session)
    members = [one for one in everyone if one.platform in CHAT_PLATFORMS]
    channels = sorted(people.all_channels(session), key=lambda one: one.name)
    met: list[Identity | Place] = [*members, *channels]
    servers = {one.space: f"{one.platform.title()} {one.space}" for one in met}
    for row in session.exec(select(Control).where(col(Control.name).in_(("served", "unserved")))):
        server = row.subject.partition(":")[2]
        servers[server] = f"{row.value or 'Discord'} ({server})"
    sets = session.exec(select(Document.collection).where(Document.collection != "").distinct())
    return KnownNames(
        people={
            one.id: f"{one.name} ({one.id})"
            for one in everyone
            if one.platform in (*CHAT_PLATFORMS, "dashboard") and not one.left_at
        },
        servers={server: name for server, name in servers.items() if server},
        channels={one.channel: _label(one) for one in channels},
        document_sets=sorted(sets),
    )


def _label(channel: Place) -> str:
    name = f"#{channel.name}" if channel.visibility == "open" else "A private channel"
    return f"{name} ({channel.channel})"


def instructions_from_chat(session: Session, place: str) -> str:
    subjects = [f"{platform}:{place}" for platform in CHAT_PLATFORMS]
    return controls.read(session, subjects).get("instructions", "")


def changes(session: Session) -> list[ShownChange]:
    stored = stored_settings.values(session)
    return [
        ShownChange(
            change.id,
            change.at,
            by=people.name_of(session, change.actor),
            lines=[f"{n}: {describe(n, change.before[n], new)}" for n, new in change.after.items()],
            can_undo=not change.changed_since(stored),
        )
        for change in stored_settings.changes(session)
    ]


async def try_model(viewer: Viewer, asked: Mapping[str, Any], role: Role) -> tuple[str, bool, str]:
    """Call the role's model as it would be after this change."""
    from core.llm.checks import check_role
    from core.llm.models import Models

    settings = viewer.deps.live_settings.preview(asked)
    async with aclosing(Models(settings.llm)) as models:
        name, ok, detail = await check_role(models, role)
    return name, ok, Redactor(settings)(detail)
