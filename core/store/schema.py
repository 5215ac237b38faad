"""Every table, for the code that works on the database as a whole."""

from importlib import import_module

from sqlmodel import SQLModel

_MODULES = (
    "audit",
    "chat_index",
    "controls",
    "counters",
    "dashboard",
    "derivations",
    "documents",
    "evaluations",
    "health",
    "indexing",
    "journal",
    "links",
    "memories",
    "people",
    "posts",
    "reminders",
    "revisions",
    "scans",
    "seen_messages",
    "stored_settings",
    "turns",
    "usage",
    "work",
)

for _module in _MODULES:
    import_module(f"core.store.{_module}")

METADATA = SQLModel.metadata
