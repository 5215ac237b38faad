import pytest

from tests.planning import SearchEngine


@pytest.fixture
def engine():
    with SearchEngine() as server:
        server.index = {
            "licence": "The PostgreSQL licence is permissive. MongoDB uses the SSPL licence.",
            "scaling": "For scaling, MongoDB shards by itself and PostgreSQL needs Citus.",
        }
        yield server


@pytest.fixture
async def chat(start, engine):
    return await start(tools=engine.settings)
