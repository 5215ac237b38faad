from core.knowledge.library import Library
from tests.waiting import until

HANDBOOK = b"# Holidays\n\nEveryone has 28 days of paid holiday a year."


async def add(tab, *files, button="Add"):
    await tab.open("documents")
    for file in files:
        tab.app.file_uploader[0].upload(*file)
    await tab.run()
    return await tab.press(button)


async def when_read(tab):
    async def has_ended():
        return "Dismiss" in await tab.run()

    await until(has_ended)
    return tab.text


async def names(services):
    return sorted(one.source for one in await Library(services).documents())


async def test_a_document_is_uploaded_found_and_removed(new_tab, chat):
    await add(tab := new_tab(), ("handbook.md", HANDBOOK), ("broken.pdf", b"%PDF-1.4 no"))
    shown = await when_read(tab)
    assert "added" in shown and "read broken.pdf" in shown
    found = await new_tab().open("documents", tab="Try a search", ask="How many days of holiday?")
    assert "Close enough to be used" in found and "28 days" in found
    assert "No documents yet" in await tab.act("remove_1", "Remove for good")
    assert chat.on_disk("paid holiday") == []


async def test_uploads_wait_for_corvid_and_need_no_open_page(new_tab, services, start):
    files = [(f"{name}.md", f"All about {name}.".encode()) for name in ("ants", "bees", "cats")]
    assert "Read 0 of 3" in await add(new_tab(), *files)
    await start()
    await (later := new_tab()).open("documents")
    await when_read(later)
    assert await names(services) == ["ants.md", "bees.md", "cats.md"]


async def test_a_file_replaces_another_only_when_asked_to(tab, chat):
    api, app = ("README.md", b"The API listens."), ("README.md", b"The app draws.")
    await add(tab, api, app, api)
    await when_read(tab)
    assert await names(chat.services) == ["README (2).md", "README.md"]
    await add(tab, ("README.md", b"The CLI prints."), button="Keep both")
    await when_read(tab)
    await add(tab, ("README.md", b"The API has moved."), button="Replace")
    assert "replaced" in await when_read(tab)
    assert await names(chat.services) == ["README (2).md", "README (3).md", "README.md"]


async def test_a_refused_upload_keeps_what_was_chosen(tab):
    await tab.open("documents")
    tab.app.text_input(key="set").set_value("two words")
    assert "one word" in await add(tab, ("handbook.md", HANDBOOK))
    tab.app.text_input(key="set").set_value("staff")
    assert "handbook.md" in await tab.press("Add") and "Read 0 of 1" in tab.text
