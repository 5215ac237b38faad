import gzip

import pytest

from core.knowledge.library import Library
from tests.sample_files import pdf
from tests.servers.site import Redirect, SiteServer, page, sitemap

LOGIN = '<html><title>Acme</title><form><input name="u"><input type="Password"></form>Hi</html>'
SINGLE_SIGN_ON = page("Sign in", "Please sign in to continue.")


@pytest.fixture
async def docs(site, library):
    """A site that has been added once."""
    site.pages = {
        "/docs/": page("Home", "Welcome.", "install", "/docs/billing#top", "/blog", "/docs-old/"),
        "/docs/install": page("Install", "Run the installer.", "./", "index.html", "logo.png"),
        "/docs/billing": page("Billing", "We bill monthly.", "install?utm_source=x", "mailto:a"),
        "/blog": page("Blog", "News."),
        "/docs-old/": page("Old", "Stale."),
    }
    await library.add([f"{site.url}/docs/"], collection="help")
    return f"{site.url}/docs"


async def test_a_prefix_takes_each_page_under_it_once(docs, site, stored, library):
    assert stored() == {
        f"{docs}/": "Welcome.",
        f"{docs}/install": "Run the installer.",
        f"{docs}/billing": "We bill monthly.",
    }
    assert set(site.requested) == {"/robots.txt", "/docs/", "/docs/install", "/docs/billing"}
    assert {one.collection for one in await library.documents()} == {"help"}


async def test_sync_adds_replaces_and_removes(docs, site, stored, library):
    site.pages["/docs/install"] = page("Install", "Use the app store.", "faq")
    site.pages["/docs/faq"] = page("FAQ", "Ask us.")
    del site.pages["/docs/billing"]
    report = await library.sync()
    assert report.summary() == "1 added, 1 replaced, 1 unchanged, 1 removed."
    assert sorted(stored().values()) == ["Ask us.", "Use the app store.", "Welcome."]


async def test_new_markup_around_the_same_text_is_no_change(docs, site, library):
    site.pages["/docs/install"] += "<script>nonce = 7</script>"
    assert (await library.sync()).summary() == "3 unchanged."


@pytest.mark.parametrize(
    ("answer", "cause"),
    [
        (500, "500"),
        (403, "403"),
        (429, "429"),
        (LOGIN, "login page"),
        (SINGLE_SIGN_ON, "login page"),
        (page("Log in to Acme", "<button>Continue with Okta</button>"), "login page"),
        (Redirect("/docs/login?next=billing"), "login page"),
        (Redirect("/blog"), "redirects away"),
        ("<html><div id='app'></div></html>", "no text"),
    ],
)
async def test_a_failed_page_keeps_its_last_good_copy(docs, site, stored, library, answer, cause):
    before = stored()
    site.pages |= {"/docs/billing": answer, "/docs/login": page("Acme", "Continue with Okta")}
    [failure] = (await library.sync()).failed
    assert f"{docs}/billing" in failure and cause in failure
    assert stored() == before
    assert (await library.origins())[0].problem == failure


@pytest.mark.parametrize(
    "answer", [404, 503, LOGIN, page("Back soon", "We are upgrading."), Redirect("/docs/soon")]
)
async def test_a_site_that_is_broken_everywhere_loses_nothing(docs, site, stored, library, answer):
    before = stored()
    site.pages = dict.fromkeys(site.pages, answer) | {"/docs/soon": page("Soon", "Wait.")}
    assert (await library.sync()).failed
    assert stored() == before


async def test_a_page_stays_when_only_the_page_that_links_to_it_fails(docs, site, stored, library):
    site.pages |= {"/docs/": 500, "/docs/billing": page("Billing", "We bill yearly.")}
    await library.sync()
    assert sorted(stored().values()) == ["Run the installer.", "We bill yearly.", "Welcome."]


async def test_a_moved_page_is_stored_at_its_new_address_only(docs, site, stored, library):
    site.pages["/docs/pay"] = site.pages["/docs/billing"]
    site.pages["/docs/billing"] = Redirect("/docs/pay")
    await library.sync()
    assert set(stored()) == {f"{docs}/", f"{docs}/install", f"{docs}/pay"}


async def test_a_removed_page_stays_removed_until_its_site_is_added_again(docs, stored, library):
    await library.remove_named(f"{docs}/billing")
    await library.sync()
    assert f"{docs}/billing" not in stored()
    await library.add([docs + "/"])
    assert f"{docs}/billing" in stored()


async def test_removing_a_site_ends_its_sync(docs, stored, library):
    assert len(await library.remove_named(docs)) == 3
    await library.sync()
    assert stored() == {}


async def test_a_help_page_about_signing_in_is_no_login_page(site, library):
    menu = '<header><form method="post"><input type="password"></form></header></html>'
    text = page("How to sign in", "Open the app, and choose your account.")
    site.pages["/help/login"] = text.replace("</html>", menu)
    assert (await library.add([f"{site.url}/help/login"])).summary() == "1 added."


async def test_robots_txt_is_obeyed_and_its_sitemap_finds_unlinked_pages(site, stored, library):
    rules = f"User-agent: *\nDisallow: /docs/*draft\nSitemap: {site.url}/map.xml"
    site.pages = {
        "/robots.txt": rules,
        "/map.xml": sitemap(f"{site.url}/docs/hidden", f"{site.url}/blog"),
        "/docs": Redirect("/docs/intro"),
        "/docs/intro": page("Intro", "Hello.", "new-draft"),
        "/docs/hidden": page("Hidden", "Unlinked."),
        "/docs/new-draft": page("Draft", "Secret."),
    }
    await library.add([f"{site.url}/docs"])
    assert sorted(stored().values()) == ["Hello.", "Unlinked."]
    assert not {"/docs/new-draft", "/blog"} & set(site.requested)


@pytest.mark.parametrize("robots", ["User-agent: corvid\nDisallow: /", 503])
async def test_a_closed_or_unreachable_robots_txt_allows_nothing(site, library, robots):
    site.pages = {"/robots.txt": robots, "/": page("Home", "Hello.")}
    assert (await library.add([site.url])).summary() == "1 failed."
    assert site.requested == ["/robots.txt"]
    assert await library.origins() == []


async def test_a_sitemap_index_is_followed_and_unlisted_pages_go(site, stored, library):
    first, second = f"{site.url}/a?x=1&y=2", f"{site.url}/terms.pdf"
    site.pages = {
        "/sitemap.xml": sitemap(f"{site.url}/1.xml.gz", f"{site.url}/2.xml", index=True),
        "/1.xml.gz": gzip.compress(sitemap(first).encode()),
        "/2.xml": sitemap(second),
        "/a": page("A", "First.", "/unlisted"),
        "/terms.pdf": pdf("Second."),
    }
    await library.add([f"{site.url}/sitemap.xml"])
    assert stored() == {first: "First.", second: "Second."}
    for broken in (500, sitemap(second)[:-30], LOGIN):
        site.pages["/2.xml"] = broken
        await library.sync()
        assert second in stored()
    site.pages["/2.xml"] = sitemap()
    await library.sync()
    assert stored() == {first: "First."}


@pytest.mark.parametrize("answer", [404, LOGIN, sitemap()])
async def test_a_lost_sitemap_loses_no_page(site, library, answer):
    site.pages = {"/sitemap.xml": sitemap(f"{site.url}/a"), "/a": page("A", "First.")}
    await library.add([f"{site.url}/sitemap.xml"])
    site.pages["/sitemap.xml"] = answer
    assert (await library.sync()).summary() == "1 failed."


async def test_a_site_cannot_lead_the_crawl_to_another_private_host(site, stored, library):
    with SiteServer() as other:
        site.pages = {
            "/sitemap.xml": sitemap(f"{site.url}/a", f"{site.url}/b", f"{other.url}/c"),
            "/a": page("A", "First."),
            "/b": Redirect(f"{other.url}/b"),
        }
        report = await library.add([f"{site.url}/sitemap.xml"])
    assert other.requested == []
    assert "not a public address" in report.failed[0]
    assert list(stored().values()) == ["First."]


async def test_the_page_cap_holds_across_syncs(site, make_services):
    library = Library(make_services(documents={"max_pages": 3}))
    site.pages = {f"/{n}": page(f"Page {n}", f"Text {n}.", f"/{n + 1}") for n in range(9)}
    site.pages["/"] = page("Home", "Start.", "/0")
    assert "Stopped at 3 pages" in (await library.add([site.url])).notes[0]
    assert (await library.sync()).summary() == "3 unchanged."
