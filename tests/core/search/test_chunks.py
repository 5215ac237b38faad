"""The index of chunks: keywords in the database, and vectors in Qdrant."""

import random
from dataclasses import replace
from datetime import timedelta, timezone

import numpy as np
import pytest

from core.admin.index_job import feature
from core.files import Passage
from core.knowledge import intake
from core.knowledge.search import search
from core.search import shard, vectors
from core.search.embedded import SCAN_LIMIT
from core.search.embeddings import from_bytes, to_bytes
from core.search.filters import EVERYTHING, Filter
from core.store import documents, work
from core.store.documents import Chunk, Document
from core.store.indexing import DOCUMENTS
from core.store.work import Work
from core.work.job import Job
from tests.remembering import ADA_DM
from tests.servers.qdrant import QdrantServer
from tests.stored import all_bytes, rows


def draft(services, location, *chunks, audience="team", **fields):
    fields = {"source": location, "title": "", "updated_at": services.clock.now()} | fields
    chunks = [Chunk(text=one) if isinstance(one, str) else one for one in chunks]
    return Document(audience=audience, location=location, **fields), chunks


def put(services, *arguments, **fields):
    return services.db.run(documents.write, *draft(services, *arguments, **fields))


def random_chunks(services, generator, count):
    drawn = generator.normal(size=(count, 384))
    drawn /= np.linalg.norm(drawn, axis=1, keepdims=True)
    model = services.embedder.name
    return [Chunk(text="x", embedding=to_bytes(one), embedding_model=model) for one in drawn]


def nearest(services, audiences, vector):
    seen = services.index.catalog.searchable(audiences, (), EVERYTHING)
    return services.index.nearest(DOCUMENTS, seen.audiences, seen.chunks.ids, vector, 10)


async def sources(services, query, scope=ADA_DM, **options):
    return [one.source for one in await search(services, scope, query, strict=False, **options)]


@pytest.fixture
def shared_memory(tmp_path, monkeypatch):
    (folder := tmp_path / "shm").mkdir()
    monkeypatch.setattr(shard, "SHARED_MEMORY", folder)
    return folder


@pytest.mark.parametrize("engine", ["embedded", "no shared memory", "server"])
def test_the_nearest_are_those_of_a_plain_scan_through_any_history(
    make_services, engine, shared_memory, monkeypatch
):
    monkeypatch.setattr(vectors, "_MOST_NAMED", 400)
    monkeypatch.setattr("core.search.server._TIMEOUT_SECONDS", 60)  # a busy machine needs longer
    if engine == "no shared memory":
        shared_memory.rmdir()
    chance, generator = random.Random(1), np.random.default_rng(1)
    with QdrantServer() as server:
        reader = make_services(qdrant_url=server.url if engine == "server" else None)
        writer, names = make_services(), ["a", "b", "c"]
        for name in names:
            put(writer, "first", *random_chunks(writer, generator, 120), audience=name)
        for _ in range(12):
            chunks = random_chunks(writer, generator, 90)
            stored = put(writer, chance.choice("xy"), *chunks, audience=chance.choice(names))
            if chance.random() < 0.3:
                writer.db.run(documents.erase, [str(stored.id)])
            if chance.random() < 0.5:
                reader.index.embedded.catch_up()
            audiences = chance.sample(names, chance.randint(1, 3))
            seen = rows(writer, Chunk, Chunk.audience.in_(audiences))
            query = from_bytes([chunks[0].embedding])[0]
            exact = {one.id: from_bytes([one.embedding])[0] @ query for one in seen}
            found = nearest(reader, audiences, query)
            assert list(found.values()) == pytest.approx([exact[key] for key in found], abs=0.005)
            assert list(found.values()) == pytest.approx(sorted(exact.values())[:-11:-1], abs=0.005)
    assert bool(list(shared_memory.glob("*"))) == (engine == "embedded")


async def test_vectors_leave_shared_memory_when_erased_and_at_the_end(services, shared_memory):
    def copied(*chunks):
        stored = put(services, f"{len(chunks)}", *chunks)
        nearest(services, ["team"], np.ones(384, np.float32))
        services.index.embedded.catch_up()
        [file] = shared_memory.rglob("chunk_0.mmap")
        return stored, file

    generator = np.random.default_rng(0)
    _, file = copied(*random_chunks(services, generator, SCAN_LIMIT + 1))
    used = len(file.read_bytes().rstrip(b"\0"))
    secret, _ = copied(*random_chunks(services, generator, 1))
    its_bytes = file.read_bytes()[used + 100 : used + 200]
    assert len(set(its_bytes)) > 20
    await services.erasure.erase([secret.ref])
    services.index.embedded.catch_up()
    assert its_bytes not in file.read_bytes()
    await services.aclose()
    assert list(shared_memory.iterdir()) == []


def test_a_copy_that_is_mostly_erased_is_made_afresh(services, shared_memory):
    generator, query, folders = np.random.default_rng(0), np.ones(384, np.float32), set()
    for _ in range(4):
        put(services, "rewritten", *random_chunks(services, generator, SCAN_LIMIT + 1))
        assert len(nearest(services, ["team"], query)) == 10
        services.index.embedded.catch_up()
        assert nearest(services, ["team"], query).keys() <= {
            one.id for one in rows(services, Chunk)
        }
        services.index.embedded.catch_up()
        folders |= set(shared_memory.iterdir())
    assert len(folders) > 1
    assert len(list(shared_memory.iterdir())) <= 1


def test_only_a_dead_process_loses_its_folder(shared_memory):
    (abandoned := shared_memory / "corvid-vectors-dead").mkdir()
    shards = [shard.Shard(4), shard.Shard(4)]
    assert not abandoned.exists()
    assert [folder.stat().st_mode & 0o777 for folder in shared_memory.iterdir()] == [0o700] * 2
    for one in shards:
        one.close()


@pytest.mark.parametrize("is_rewritten", [False, True])
async def test_erased_words_leave_the_full_text_index(services, is_rewritten):
    put(services, "other", "Lunch is at noon.")
    secret = put(services, "secret", "The password is zqxjkvw.")
    assert await sources(services, "zqxjkvw") == ["secret"]
    if is_rewritten:
        put(services, "secret", "The password is gone.")
        await services.erasure.scrub()
    else:
        await services.erasure.erase([secret.ref])
    assert b"qxjkvw" not in all_bytes(services.settings.home)
    assert await sources(services, "lunch") == ["other"]


async def test_a_search_is_narrowed_by_kind_audience_document_and_period(services):
    now, day = services.clock.now(), timedelta(days=1)
    old = Chunk(text="Deploys were weekly.", at=now - 9 * day, last_at=now - 7 * day)
    new = Chunk(text="Deploys are daily.", at=now, author="Ada", link="https://chat.example/1")
    put(services, "old", old, kind="chat", audience="eng")
    put(services, "new", new, kind="chat", audience="ops")
    put(services, "hidden", "Deploys are secret.", kind="chat", audience="board")
    manual = put(services, "manual", "Deploys need a review.")
    scope = replace(ADA_DM, documents=frozenset({"team", "eng", "ops"}))
    for only, expected in [
        (Filter(), {"old", "new", "manual"}),
        (Filter(kinds=["chat"]), {"old", "new"}),
        (Filter(kinds=["note"]), set()),
        (Filter(audiences=["eng", "board"]), {"old"}),
        (Filter(documents=[manual.id]), {"manual"}),
        (Filter(since=now - day), {"new"}),
        (Filter(since=now.astimezone(timezone(timedelta(hours=9)))), {"new"}),
        (Filter(since=now - 8 * day, until=now - day), {"old"}),
    ]:
        assert set(await sources(services, "deploys", scope, only=only)) == expected, only
    [found] = await search(services, scope, "daily", strict=False)
    assert (found.author, found.link, found.date) == ("Ada", new.link, f"{now:%Y-%m-%d}")


async def test_what_a_scope_hides_changes_no_score(services):
    put(services, "a", "Salaries rise in May.", "Bonuses rise too.")
    before = await search(services, ADA_DM, "salaries rise", strict=False)
    put(services, "b", *["Salaries are frozen."] * 30, audience="board", title="salaries")
    await sources(services, "salaries", replace(ADA_DM, documents=frozenset({"board"})))
    assert await search(services, ADA_DM, "salaries rise", strict=False) == before


@pytest.mark.parametrize(
    ("text", "query"),
    [
        ("返金は三十日以内です。", "返金"),
        ("Возврат денег по квитанции.", "квитанция"),
        ("Set MAX_RETRIES to 5.", "max_retries\" OR * NEAR(' & !"),
        (f"The key is {'k' * 3000}.", "k" * 3000),
    ],
    ids=["japanese", "inflected", "operators", "huge"],
)
async def test_keywords_work_in_any_script_and_stay_text(services, text, query):
    put(services, "wanted", text)
    put(services, "other", "Lunch is at noon.")
    assert await sources(services, query) == ["wanted"]


async def test_a_long_document_is_found_by_keywords_and_embedded_later(services, monkeypatch):
    monkeypatch.setattr(intake, "EMBEDDED_AT_ONCE", 1)
    pages = [Passage("I drive a red Toyota.", page=1), Passage("Lunch is at noon.", page=2)]
    await intake.take_in(services, draft(services, "book")[0], lambda: pages)
    assert await sources(services, "Toyota") == ["book"]
    assert await sources(services, "automobile") == []
    assert all(ok for _, ok, _ in await services.index.check())
    [queued] = services.db.run(work.unfinished, "embed")
    [job] = [kind for kind in feature(services).jobs if kind.name == queued.kind]
    assert await job.run(Job(services.work, Work(kind=job.name))) == {"embedded": 2}
    assert (await search(services, ADA_DM, "automobile", strict=False))[0].page == 1


def test_rewriting_keeps_the_embeddings_of_unchanged_chunks(services):
    kept = Chunk(text="One.", embedding=b"11", embedding_model="m")
    first = put(services, "thread", kept, Chunk(text="Two.", embedding=b"22", embedding_model="m"))
    drafts = [draft(services, "thread", "One.", "Two, edited."), draft(services, "empty")]
    again, _ = services.db.run(documents.write_many, drafts)
    assert again.id == first.id
    assert [one.embedding for one in rows(services, Chunk)] == [b"11", None]


async def test_a_question_that_names_a_document_and_a_title_gets_that_page(services):
    for name in ("Acme_2021_report.pdf", "Acme_2022_report.pdf", "Zenith_2022_report.pdf"):
        pages = [
            Passage(f"Note {n}: see the statement for the cash that flows in 2022.", page=n)
            for n in range(1, 20)
        ]
        pages.append(Passage(f"Statement of Cash Flows\n| Interest | {name[:9]} |", page=20))
        await intake.take_in(services, draft(services, name, title=name)[0], pages.copy)
    question = "What does the cash flow statement of Acme show for FY22?"
    [best] = await search(services, ADA_DM, question, limit=1)
    assert (best.source, best.page) == ("Acme_2022_report.pdf", 20)


async def test_a_command_at_the_terminal_embeds_its_own_candidates(services):
    put(services, "cars", "The company car is a red Toyota.")
    put(services, "food", "Lunch is at noon.")
    services.index.embeds_on_demand = True
    assert await sources(services, "Toyota") == ["cars"]
    assert [one.text for one in rows(services, Chunk) if not one.embedding] == ["Lunch is at noon."]
