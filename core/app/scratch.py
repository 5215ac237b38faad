"""An empty store for a measurement, so that it neither reads nor pollutes the real one."""

from collections.abc import AsyncIterator
from contextlib import aclosing, asynccontextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from core.app.services import Services
from core.settings import Settings


@asynccontextmanager
async def scratch_services(settings: Settings) -> AsyncIterator[Services]:
    with TemporaryDirectory(prefix="corvid-eval-") as folder:
        embedded = {"home": Path(folder), "database_url": None, "qdrant_url": None}
        async with aclosing(Services(settings.model_copy(update=embedded))) as services:
            yield services
