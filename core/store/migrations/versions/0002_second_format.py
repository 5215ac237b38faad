"""The second format."""

from importlib import import_module
from pkgutil import iter_modules

from core.store.migrations import second_format

revision = "0002"
down_revision = "0001"


def upgrade() -> None:
    for area in iter_modules(second_format.__path__):
        import_module(f"{second_format.__name__}.{area.name}").upgrade()
