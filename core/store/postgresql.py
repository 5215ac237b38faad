"""Connections to PostgreSQL. Import this only when one is wanted: psycopg is an extra."""

from typing import Any

import psycopg
from psycopg.types.string import StrDumperUnknown
from sqlalchemy import URL, Engine, create_engine, event

# A server that vanishes must fail a query in seconds, and not when the system gives up on it.
_NETWORK = {
    "connect_timeout": 5,
    "keepalives_idle": 5,
    "keepalives_interval": 2,
    "tcp_user_timeout": 15_000,
    "application_name": "corvid",
    "client_encoding": "utf8",
}


class _StorableText(StrDumperUnknown):
    """SQLite stores the character NUL, and PostgreSQL would refuse the whole row for it."""

    def dump(self, obj: str) -> Any:
        return super().dump(obj.replace("\x00", "\ufffd"))


def open_engine(url: URL) -> Engine:
    arguments = {name: value for name, value in _NETWORK.items() if name not in url.query}
    engine = create_engine(url, connect_args=arguments, hide_parameters=True, pool_pre_ping=True)
    event.listen(engine, "connect", _tune)
    return engine


def connect_arguments(engine: Engine) -> dict[str, Any]:
    """What psycopg needs to reach the same database without SQLAlchemy."""
    arguments = _NETWORK | dict(engine.dialect.create_connect_args(engine.url)[1])
    arguments.pop("context", None)
    return arguments


def _tune(connection: psycopg.Connection[Any], _: object) -> None:
    connection.adapters.register_dumper(str, _StorableText)
    # A machine that is lost in mid-transaction must not keep its locks.
    connection.execute("SET idle_in_transaction_session_timeout = '30s'")
    connection.execute("SET timezone = 'UTC'")
    connection.commit()
