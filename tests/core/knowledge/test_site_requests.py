import pytest

from core.knowledge.library import Library
from tests.servers.site import page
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


async def test_a_private_address_or_a_path_is_refused_unvisited(start, site, tmp_path):
    chat = await start(access=ADMINS)
    assert "not a public address" in (await chat.say("boss", f"!docs add {site.url}")).text
    assert "Attach a file" in (await chat.say("boss", f"!docs add {tmp_path}")).text
    assert not site.requested


async def test_its_address_must_still_be_public_at_each_sync(make_services, site, library):
    site.pages = {"/": page("Home", "Welcome.")}
    allowed = make_services(tools={"allowed_hosts": ["127.0.0.1"]})
    await Library(allowed).add([site.url], public_only=True)
    site.requested.clear()
    assert "not a public address" in (await library.sync()).failed[0]
    assert not site.requested
