"""Documents and corrections in chat, through the real slack-bolt and the whole core."""

import pytest
from sqlmodel import select

from core.knowledge.library import Library
from core.store import documents, work
from core.store.turns import TurnRecord
from tests.bots.slack.helpers import answer, last_prompt
from tests.sample_files import pdf
from tests.waiting import until

HANDBOOK = pdf("Welcome to Acme.", "Refund policy: customers get their money back within 30 days.")
QUESTION = "what's our refund policy?"
ADMIN = {"admins": ["slack:UADA"]}


async def replied(slack, act):
    before = len(slack.posts)
    act()
    return (await until(lambda: slack.posts[before:]))[0].text


async def command(slack, user, channel, text):
    return await replied(slack, lambda: slack.command(user, channel, text))


async def upload(slack, user, channel, **files):
    attached = [slack.file(f"{name}.pdf", data) for name, data in files.items()]
    return await replied(slack, lambda: slack.mention(user, channel, "docs add", files=attached))


async def ask(slack, user, channel):
    return await answer(slack, channel, slack.mention(user, channel, QUESTION))


@pytest.fixture
async def corvid_with_handbook(start):
    services = await start(access=ADMIN)
    await Library(services).add_bytes("handbook.pdf", HANDBOOK)
    return services


async def test_a_plain_question_finds_and_cites_the_handbook(slack, model, corvid_with_handbook):
    model.fallback = "Customers get their money back within 30 days【1†L1】[8]."
    post = await ask(slack, "UBEN", "CGENERAL")
    assert "within 30 days" in last_prompt(model)
    assert post.text.startswith(
        "Customers get their money back within 30 days [1].\n\nSource: [1] handbook.pdf, page 2"
    )


async def test_a_private_channels_document_reaches_its_members_alone(slack, start):
    await start()
    said = await upload(slack, "UADA", "CSECRET", deal=HANDBOOK, scan=pdf(None))
    assert "Added deal.pdf." in said and "scan.pdf: it has no text" in said
    for verb in ("docs list", "docs search refunds", "docs remove deal.pdf"):
        said = await command(slack, "UBEN", "CGENERAL", verb)
        assert said.startswith(("There are no documents", "Nothing relevant", "No document is"))
    search = "docs search refunds"
    assert "deal.pdf, page 2" in await command(slack, "UADA", slack.dm("UADA"), search)
    slack.remove("UADA", "CSECRET")
    await until(slack.all_acked)
    assert "deal.pdf" not in await command(slack, "UADA", slack.dm("UADA"), search)


async def test_a_private_channels_document_stays_out_of_an_open_channel(slack, model, start):
    await start()
    await upload(slack, "UADA", "CSECRET", deal=HANDBOOK)
    await ask(slack, "UADA", "CGENERAL")
    assert "30 days" not in str(model.requests)
    await ask(slack, "UADA", "CSECRET")
    assert "30 days" in last_prompt(model)


async def test_only_its_adder_or_an_admin_removes_or_replaces_a_document(slack, start):
    slack.add_user("UCAT", "Cat")
    slack.join("UCAT", "CGENERAL")
    await start(access=ADMIN)
    await upload(slack, "UBEN", "CGENERAL", one=HANDBOOK, two=HANDBOOK)
    assert "Someone else added" in await upload(slack, "UCAT", "CGENERAL", one=pdf("No refunds."))
    assert "Only the person" in await command(slack, "UCAT", "CGENERAL", "docs remove one.pdf")
    assert "Replaced one.pdf." in await upload(slack, "UBEN", "CGENERAL", one=pdf("New."))
    assert await command(slack, "UBEN", "CGENERAL", "docs remove #1") == "Removed one.pdf."
    assert await command(slack, "UADA", "CGENERAL", "docs remove TWO.pdf") == "Removed two.pdf."


async def test_only_an_admin_adds_to_the_sets_of_a_tied_channel(slack, start):
    services = await start(access=ADMIN, places={"CGENERAL": {"documents": ["help"]}})
    assert "Only an admin" in await upload(slack, "UBEN", "CGENERAL", faq=HANDBOOK)
    await upload(slack, "UADA", "CGENERAL", faq=HANDBOOK)
    assert [one.collection for one in await Library(services).documents()] == ["help"]


async def test_the_daily_job_syncs_a_folder(make_bot, tmp_path):
    _, assistant = make_bot()
    library = Library(assistant.services)
    (tmp_path / "wiki").mkdir()
    (tmp_path / "wiki/old.md").write_text("Old.")
    await library.add([tmp_path / "wiki"])
    (tmp_path / "wiki/old.md").rename(tmp_path / "wiki/new.md")

    async def is_synced():
        return [one.source for one in await library.documents()] == ["new.md"]

    async with assistant.running():
        await assistant.services.work.enqueue("sync_documents", {})
        await until(is_synced)


async def mistaken_answer(slack, model, services, channel="CGENERAL", user="UBEN"):
    model.fallback = "Customers get their money back within 30 days [1]."
    post = await ask(slack, user, channel)
    ended = select(TurnRecord).where(TurnRecord.status == "done")
    return post, await until(lambda: services.db.run(lambda session: session.exec(ended).first()))


@pytest.mark.parametrize("way", ["reference", "link", "dashboard"])
async def test_a_correction_edits_the_reply_and_leads_the_next_answer(
    slack, model, corvid_with_handbook, way
):
    services, text = corvid_with_handbook, "Refunds take 14 days since March."
    post, turn = await mistaken_answer(slack, model, services)
    link = f"<https://acme.slack.com/archives/CGENERAL/p{post.ts.replace('.', '')}?thread_ts=1.5>"
    if way == "dashboard":
        job = {"turn_id": turn.id, "text": text, "admin": "dashboard:admin"}
        await services.work.enqueue("correct", job)
    else:
        typed = f"correct {link if way == 'link' else turn.id} {text}"
        assert "I edited the answer" in await command(slack, "UADA", "CGENERAL", typed)
    await until(lambda: post.text.startswith(text))

    model.fallback = "Refunds take 14 days since March [1]."
    assert "Source: [1] Admin's correction" in (await ask(slack, "UADA", "CGENERAL")).text


@pytest.mark.parametrize(
    ("broken", "outcome"),
    [
        ({"chat.update": "edit_window_closed"}, "posted as a new message"),
        ({"chat.update": "is_inactive", "chat.postMessage": "is_archived"}, "nothing could be"),
    ],
)
async def test_a_refused_edit_is_told_and_can_be_made_later(
    slack, model, corvid_with_handbook, broken, outcome
):
    services = corvid_with_handbook
    post, turn = await mistaken_answer(slack, model, services)

    async def correct(text):
        job = {"turn_id": turn.id, "text": text, "admin": "dashboard:admin"}
        work_id = await services.work.enqueue("correct", job)
        return await until(lambda: services.db.run(work.get, work_id).result)

    slack.broken = broken
    result = await correct("Refunds take 14 days.")
    assert not result["edited"] and "30 days" in post.text
    assert outcome in result["outcome"] and broken["chat.update"] in result["outcome"]
    slack.broken = {}
    assert (await correct("Refunds take 15 days."))["edited"] and "15 days" in post.text


async def test_a_correction_needs_an_admin_and_a_known_answer(slack, model, corvid_with_handbook):
    post, turn = await mistaken_answer(slack, model, corvid_with_handbook)
    assert "Only admins" in await command(slack, "UBEN", "CGENERAL", f"correct {turn.id} No.")
    assert "can't find" in await command(slack, "UADA", "CGENERAL", "correct abc123 No.")
    assert "Use `correct" in await command(slack, "UADA", "CGENERAL", f"correct {turn.id}")
    assert "30 days" in post.text


async def test_a_correction_keeps_to_its_audience(slack, model, corvid_with_handbook):
    _, turn = await mistaken_answer(slack, model, corvid_with_handbook, "CSECRET", "UADA")
    await command(slack, "UADA", "CSECRET", f"correct {turn.id} Refunds take 14 days.")
    await ask(slack, "UADA", "CGENERAL")
    assert "14 days" not in last_prompt(model)


async def test_a_correction_outlives_its_document_and_question(slack, model, corvid_with_handbook):
    services = corvid_with_handbook
    _, turn = await mistaken_answer(slack, model, services)
    await command(slack, "UADA", "CGENERAL", f"correct {turn.id} Refunds take 14 days.")
    await Library(services).remove_named("handbook.pdf")
    [correction] = await Library(services).documents()

    def stored():
        return [(c.heading, c.text) for c in services.db.run(documents.chunks_of, correction.id)]

    assert stored() == [(QUESTION, "Refunds take 14 days.")]
    await services.erasure.erase([turn.message_ref])
    assert stored() == [(None, "Refunds take 14 days.")]
    assert "14 days" in await command(slack, "UBEN", "CGENERAL", "docs search refunds")
