from core.history import switching
from tests.waiting import until


async def test_the_page_shows_indexed_channels_and_notes_but_no_private_ones(new_tab, tab, chat):
    services, general = chat.services, chat.channel("general")
    secret = chat.channel("merger", "private", readers=["ana"])
    await chat.send("ana", "The queue runs on Postgres.", general, called=False)
    await chat.command("ana", "note", "Deploys are <b>on</b> Tuesdays", general)
    await chat.command("ana", "note", "We buy Zebracorn", secret)
    for place in (general, secret):
        await services.db.call(switching.switch, services, place, True)

    async def is_read():
        return "up to date" in await tab.open("documents", tab="Team chat")

    await until(is_read)
    assert all(word in tab.text for word in ("#general", "<b>on</b> Tuesdays", "Not shown: 2"))
    assert not any(word in tab.text for word in ("merger", "Zebracorn"))
    assert "<b>" not in tab.html
    assert "Tuesdays" not in await tab.act("note_1", "Remove for good")
    assert "No documents yet" in await new_tab().open("documents")
