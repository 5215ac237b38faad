import pytest

from tests.sample_files import pdf

ALLOWED = {"allowed_hosts": ["127.0.0.1"]}
STORY = "Ravens remember the faces of people who have cheated them, for years afterwards."


def html(body, charset="utf-8"):
    menu = "<nav><a href='/'>Home</a> <a href='/shop'>Shop</a></nav><script>track()</script>"
    page = f"<html><head><meta charset={charset}><title>Ravens</title></head><body>{menu}{body}"
    return {"body": page.encode(charset), "content_type": "text/html"}


@pytest.fixture
def read(use, web):
    async def read(page, **arguments):
        web.pages["/page"] = page
        url = f"{web.url}/page"
        return await use("web_reader", url=url, said=f"See {url}.", tools=ALLOWED, **arguments)

    return read


async def test_reads_the_main_text_alone(read, web):
    result = await read(html(f"<article><p>{STORY}</p><p>Café.</p></article>", "windows-1252"))
    [source] = result.sources
    assert (source.kind, source.title, source.source) == ("web", "Ravens", f"{web.url}/page")
    assert source.text.split() == [*STORY.split(), "Café."]
    assert not result.truncated


async def test_a_pdf_is_cited_by_page(read):
    result = await read({"body": pdf("Rooks", "Jays"), "content_type": "application/octet-stream"})
    assert [(source.page, source.text) for source in result.sources] == [(1, "Rooks"), (2, "Jays")]


async def test_a_long_page_comes_in_parts_or_by_keyword(read):
    lines = [f"Line {number}. {STORY}" for number in range(150)] + ["The magpie's fee is 7 euros."]
    page = {"text": "\n\n".join(lines)}
    parts = [await read(page, part=part) for part in (1, 2, 3)]
    assert parts[0].truncated
    assert parts[0].output.endswith("[This is part 1 of 3 of the page.]")
    assert all(line in "".join(part.output for part in parts) for line in lines)
    assert "the last is 3" in (await read(page, part=4)).error
    assert "7 euros" in (await read(page, find="magpie fees")).output


@pytest.mark.parametrize(
    ("page", "cause"),
    [
        ({"status": 404}, "404 Not Found"),
        ({"status": 429}, "429 Too Many Requests"),
        ({"text": "<html><script>app()</script></html>", "content_type": "text/html"}, "no text"),
        ({"body": b"\x89PNG\r\n", "content_type": "image/png"}, "damaged"),
    ],
)
async def test_an_unreadable_page_is_explained(read, page, cause):
    assert cause in (await read(page)).error


async def test_only_supplied_urls_are_read(use, web):
    web.pages["/page"] = {"text": STORY}
    known = [f"{web.url}/page"]
    refused = await use("web_reader", url=f"{known[0]}?q=bees", known_urls=known, tools=ALLOWED)
    assert "neither the user nor a tool result" in refused.error
    assert web.requests == []
    assert (await use("web_reader", url=f"{known[0]}/#bees", known_urls=known, tools=ALLOWED)).ok
    assert [request.raw_path for request in web.requests] == ["/page"]


async def test_a_private_address_needs_an_admins_leave(use, web):
    assert "not a public address" in (await use("web_reader", url=web.url, said=web.url)).error
    assert web.requests == []
