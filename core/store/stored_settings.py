"""The settings that admins change while Corvid runs, and the latest changes, for undoing."""

from collections.abc import Mapping
from datetime import datetime
from typing import Any

from sqlalchemy import JSON
from sqlmodel import Field, Session, SQLModel, col, delete, func, select

KEPT_CHANGES = 50


class StoredSetting(SQLModel, table=True):
    name: str = Field(primary_key=True)  # such as "limits.daily_tokens"
    value: Any = Field(sa_type=JSON)


class SettingsChange(SQLModel, table=True):
    __table_args__ = ({"sqlite_autoincrement": True},)

    id: int = Field(default=None, primary_key=True)
    at: datetime
    actor: str
    # By name. None stands for a setting that is not stored.
    before: dict[str, Any] = Field(sa_type=JSON)
    after: dict[str, Any] = Field(sa_type=JSON)

    def changed_since(self, stored: Mapping[str, Any]) -> list[str]:
        """The names that no longer hold what it set. With any, it cannot be undone."""
        return [name for name, value in self.after.items() if stored.get(name) != value]


def version(session: Session) -> int:
    return session.exec(select(func.max(SettingsChange.id))).one() or 0


def values(session: Session) -> dict[str, Any]:
    return {row.name: row.value for row in session.exec(select(StoredSetting))}


def write(session: Session, change: SettingsChange) -> None:
    session.add(change)
    session.flush()
    session.exec(delete(StoredSetting).where(col(StoredSetting.name).in_(change.after)))
    session.add_all(StoredSetting(name=n, value=v) for n, v in present(change.after).items())
    session.exec(delete(SettingsChange).where(col(SettingsChange.id) <= change.id - KEPT_CHANGES))


def changes(session: Session) -> list[SettingsChange]:
    """The newest first."""
    return list(session.exec(select(SettingsChange).order_by(col(SettingsChange.id).desc())))


def present(values: Mapping[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in values.items() if value is not None}
