import pytest

from core.knowledge.library import Library
from core.store import documents
from tests.servers.site import SiteServer


@pytest.fixture
def library(services):
    return Library(services)


@pytest.fixture
def stored(services):
    """The text that is stored for each source."""

    def read():
        return {
            one.source: " ".join(c.text for c in services.db.run(documents.chunks_of, one.id))
            for one in services.db.run(documents.listing)
        }

    return read


@pytest.fixture
def site():
    with SiteServer() as server:
        yield server
