import asyncio
from functools import partial

import pytest

from core.knowledge.library import Library
from core.store import documents
from core.store.audit import AuditEvent
from tests.servers.site import Redirect, page
from tests.stored import rows
from tests.waiting import until

ADMINS = {"admins": ["slack:boss"]}


@pytest.mark.parametrize("written", ["{}", "<{}> help", "[the docs]({})"])
async def test_an_admin_adds_a_site_in_chat_and_is_told(start, site, stored, written):
    site.pages = {"/docs/": page("Home", "We bill monthly.")}
    chat = await start(access=ADMINS, tools={"allowed_hosts": ["127.0.0.1"]})
    typed = written.format(f"{site.url}/docs/")
    assert "Only an admin" in (await chat.say("ana", f"!docs add {typed}")).text
    assert "Reading" in (await chat.say("boss", f"!docs add {typed}")).text
    await until(lambda: any("1 added" in post.text for post in chat.posts))
    assert stored() == {f"{site.url}/docs/": "We bill monthly."}


async def test_who_added_a_site_is_recorded_once_though_its_first_read_is_cut_off(
    make_services, site
):
    def added():
        events = rows(services, AuditEvent)
        return [(one.actor, one.subject) for one in events if one.action == "site_added"]

    def stop_once_followed(*_):
        if services.db.run(documents.origins):
            raise asyncio.CancelledError

    site.pages = {"/old/": Redirect("/docs/"), "/docs/": page("Home", "We bill monthly.")}
    services = make_services(tools={"allowed_hosts": ["127.0.0.1"]})
    add = partial(Library(services).add, [f"{site.url}/old/"], requested_by="slack:boss")
    with pytest.raises(asyncio.CancelledError):
        await add(progress=stop_once_followed)
    assert added() == [("slack:boss", f"{site.url}/docs/")]
    assert len((await add()).added) == len(added()) == 1


async def test_a_private_address_or_a_path_is_refused_unvisited(start, site, tmp_path):
    chat = await start(access=ADMINS)
    assert "not a public address" in (await chat.say("boss", f"!docs add {site.url}")).text
    assert "Attach a file" in (await chat.say("boss", f"!docs add {tmp_path}")).text
    assert not site.requested


async def test_its_address_must_still_be_public_at_each_sync(make_services, site, library):
    site.pages = {"/": page("Home", "Welcome.")}
    allowed = make_services(tools={"allowed_hosts": ["127.0.0.1"]})
    await Library(allowed).add([site.url], requested_by="slack:boss")
    site.requested.clear()
    assert "not a public address" in (await library.sync()).failed[0]
    assert not site.requested
