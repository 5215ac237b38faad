import os
import random
from dataclasses import replace

import pytest
from qdrant_client import QdrantClient

from core.admin.index_job import feature
from core.memory.recall import search
from core.memory.recall.entries import SOURCE
from core.search import partitions
from core.search.embedded import SCAN_LIMIT
from core.search.reindex import embed_missing, reindex
from core.store import memories
from core.store.work import Work
from core.work.job import Job
from tests.core.search.test_embeddings import EmbeddingServer
from tests.remembering import ADA, ADA_DM, ADA_GENERAL, BEN, BEN_DM, recalled, tell
from tests.servers.qdrant import QdrantServer

# Read before the fixtures clear the environment. These tests delete Corvid's collections there.
REAL_SERVER = os.environ.get("CORVID_QDRANT_URL")
BY_MEANING = "Which automobile do I own?"
CAR = "I drive a red Toyota."


@pytest.fixture
def qdrant(monkeypatch):
    monkeypatch.setattr("core.search.server._TIMEOUT_SECONDS", 60)  # a busy machine needs longer
    with QdrantServer() as server:
        yield server


@pytest.fixture(params=["embedded", "stand-in", "real"])
def qdrant_url(request, make_services):
    if request.param == "real":
        if not REAL_SERVER:
            pytest.skip("CORVID_QDRANT_URL is not set")
        make_services(qdrant_url=REAL_SERVER).index.server.discard()
        return REAL_SERVER
    return request.getfixturevalue("qdrant").url if request.param == "stand-in" else None


def points(server):
    client = QdrantClient(server.url, check_compatibility=False)
    return sum(client.count(one.name).count for one in client.get_collections().collections)


async def run_index_job(services):
    return await feature(services).jobs[0].run(Job(services.work, Work(kind="index")))


@pytest.mark.parametrize("others", [0, SCAN_LIMIT + 1])
async def test_processes_see_each_others_writes(make_services, qdrant_url, others):
    reader, writer = make_services(qdrant_url=qdrant_url), make_services(qdrant_url=qdrant_url)
    tell(writer, "hello", *(f"Invoice {number} is paid." for number in range(others)))
    tell(writer, "I drive a blue Fiat.", scope=BEN_DM)
    assert await recalled(reader, BY_MEANING) == []
    car = tell(writer, CAR)
    assert await recalled(reader, BY_MEANING) == [CAR]
    assert await recalled(reader, BY_MEANING, ADA_GENERAL) == []
    writer.db.run(memories.change, [car.id], {"shared": True})
    assert await recalled(reader, BY_MEANING, ADA_GENERAL) == [CAR]
    writer.db.run(memories.remove, [car.id])
    assert await recalled(reader, BY_MEANING) == []


async def test_a_followed_index_agrees_with_a_fresh_one(make_services, qdrant_url):
    chance, services, ids = random.Random(7), make_services(qdrant_url=qdrant_url), []

    async def found(where):
        return [item.memory.id for item in await search(where, ADA_DM, "cello lesson", 50)]

    for step in range(30):
        if chance.random() < 0.6 or not ids:
            ids.append(tell(services, f"{chance.choice(['cello', 'tax', 'lesson'])} {step}").id)
        elif chance.random() < 0.5:
            services.db.run(memories.remove, [ids.pop(chance.randrange(len(ids)))])
        else:
            services.db.run(memories.mark_used, [chance.choice(ids)], services.clock.now())
        if chance.random() < 0.5:
            assert sorted(await found(services)) == ids
    assert await found(services) == await found(make_services())


def test_one_more_message_does_not_reload_the_others(services):
    first = tell(services, CAR)
    before = services.index.open(SOURCE, [ADA.identity])[0].entries[first.id]
    tell(services, "I keep bees.")
    entries = services.index.open(SOURCE, [ADA.identity])[0].entries
    assert len(entries) == 2
    assert entries[first.id] is before


def test_the_cache_drops_the_owner_searched_longest_ago(services, monkeypatch):
    monkeypatch.setattr(partitions, "_MAX_ROWS", 10)
    tell(services, CAR)
    tell(services, CAR, scope=BEN_DM)
    [first] = services.index.open(SOURCE, [ADA.identity])
    [latest] = services.index.open(SOURCE, [BEN.identity])
    assert services.index.open(SOURCE, [BEN.identity])[0] is latest
    [again] = services.index.open(SOURCE, [ADA.identity])
    assert again is not first
    assert again.entries == first.entries


def test_a_crowd_of_small_partitions_is_bounded_and_spares_a_large_one(services, monkeypatch):
    monkeypatch.setattr(partitions, "_SMALL_PARTITION_ROWS", 1)
    monkeypatch.setattr(partitions, "_MAX_ROWS_IN_SMALL_PARTITIONS", 10)
    tell(services, CAR, "I keep bees.")
    crowd = [replace(BEN_DM, identity=f"slack:{number}") for number in range(3)]
    for scope in crowd:
        tell(services, CAR, scope=scope)
    owners = [ADA.identity, *(scope.identity for scope in crowd)]
    large, small, *_ = [services.index.open(SOURCE, [owner])[0] for owner in owners]
    assert services.index.open(SOURCE, [large.name])[0] is large
    assert services.index.open(SOURCE, [small.name])[0] is not small


async def test_with_qdrant_away_keywords_answer_and_it_catches_up(make_services, clock):
    server = QdrantServer()
    with server:
        services = make_services(qdrant_url=server.url)
        bees = tell(services, "I keep bees.")
        assert await recalled(services, "bees") == [bees.text]
    tell(services, CAR, "I play the cello.")
    services.db.run(memories.remove, [bees.id])
    assert await recalled(services, "Toyota") == [CAR]
    assert await recalled(services, BY_MEANING) == []
    assert ("index", False) in [check[:2] for check in await services.index.check()]
    assert "did not answer" in (await run_index_job(services))["waiting"]
    with server:
        clock.advance(minutes=1)
        assert (await recalled(services, BY_MEANING))[0] == CAR
        assert points(server) == 2


async def test_the_job_erases_from_the_server_which_never_gets_text(make_services, qdrant):
    services = make_services(qdrant_url=qdrant.url)
    car = tell(services, CAR)
    await run_index_job(services)
    assert points(qdrant) == 1
    services.db.run(memories.remove, [car.id])
    await run_index_job(services)
    assert points(qdrant) == 0
    assert "Toyota" not in str(qdrant.bodies)
    assert [index["field_schema"]["is_tenant"] for index in qdrant.indexes] == [True]


async def test_a_server_that_lost_its_data_is_filled_again(make_services, qdrant):
    services = make_services(qdrant_url=qdrant.url)
    tell(services, CAR)
    await run_index_job(services)
    qdrant.engine = QdrantClient(":memory:")
    await run_index_job(services)
    assert await recalled(services, BY_MEANING) == [CAR]


async def test_a_missing_tenant_index_is_made_again(make_services, qdrant):
    services = make_services(qdrant_url=qdrant.url)
    await run_index_job(services)
    await run_index_job(services)
    assert len(qdrant.indexes) == 1
    qdrant.indexes.clear()
    await run_index_job(services)
    assert [index["field_name"] for index in qdrant.indexes] == ["shelf"]


@pytest.mark.parametrize(
    ("url", "address"),
    [
        ("https://qdrant.example", "https://qdrant.example"),
        ("https://qdrant.example:6333", "https://qdrant.example:6333"),
        ("http://qdrant.example", "http://qdrant.example:6333"),
    ],
)
def test_only_plain_http_gets_qdrants_own_port(make_services, url, address):
    client = make_services(qdrant_url=url).index.server._client  # it connects at its first call
    assert client._client.rest_uri == address


async def test_a_change_of_model_is_detected_and_mended(make_services, qdrant_url):
    services = make_services(qdrant_url=qdrant_url)
    car = tell(services, CAR)
    assert await recalled(services, BY_MEANING) == [CAR]
    services.db.run(memories.change, [car.id], {"embedding_model": "other", "embedding": b"\0\0"})
    assert await recalled(services, BY_MEANING) == []
    assert await recalled(services, "Toyota") == [CAR]
    name, ok, detail = (await services.index.check())[0]
    assert (name, ok) == ("embeddings", False)
    assert "corvid reindex" in detail
    assert await reindex(services, lambda _done, _total: None) == 1
    assert await recalled(services, BY_MEANING) == [CAR]
    assert all(ok for _, ok, _ in await services.index.check())


async def test_rows_stored_without_an_embedding_get_one_later(services):
    tell(services, "I keep bees.")
    car = tell(services, CAR)
    services.db.run(memories.change, [car.id], {"embedding_model": "", "embedding": None})
    assert [await embed_missing(services, 10) for _ in range(2)] == [1, 0]
    assert (await recalled(services, BY_MEANING))[0] == CAR


async def test_with_the_embedding_server_away_keywords_answer(make_services, services):
    tell(services, CAR)
    away = make_services(embeddings={"model": "remote", "base_url": "http://127.0.0.1:9/v1"})
    assert await recalled(away, "Toyota") == [CAR]


async def test_one_askers_flood_is_not_embedded_ahead_of_its_turns(make_services):
    with EmbeddingServer() as server:
        remote = {"model": "m", "base_url": f"{server.url}/v1", "api_key": "right"}
        index = make_services(embeddings=remote).index
        await index.warm()
        server.batches.clear()
        for asker, text in [("ada", "one"), ("ada", "two"), ("ben", "three"), ("ada", "four")]:
            index.expect(asker, text)
        await index.vector_for("one")
        index.expect("ada", "five")
        for text in ("three", "five"):
            await index.vector_for(text)
    assert server.batches == [["one", "three"], ["five"]]
