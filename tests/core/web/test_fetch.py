"""Names are resolved by a fake, and the only socket opened is to the test's own server."""

import gzip

import httpx
import pytest

from core.web.fetch import Fetcher, FetchError, is_public
from tests.servers.web import WebServer


@pytest.fixture
def web():
    with WebServer() as server:
        yield server


def fetcher(*allowed_hosts, looked_up=None):
    async def to_loopback(host):
        if looked_up is not None:
            looked_up.append(host)
        return ["127.0.0.1"]

    return Fetcher(allowed_hosts, resolver=to_loopback)


def redirect(to):
    return {"status": 302, "headers": {"Location": to}}


def test_only_internet_addresses_are_public():
    private = (
        "127.0.0.1 0.0.0.0 10.1.2.3 172.16.0.9 192.168.1.9 169.254.7.7 100.64.0.9 224.0.0.9 "
        "192.0.0.9 :: ::1 fe80::9 fc00::9 ::ffff:10.1.2.3 64:ff9b::a01:203 2002:a01:203::"
    )
    assert [address for address in private.split() if is_public(address)] == []
    assert all(map(is_public, ["93.184.216.34", "::ffff:93.184.216.34", "2606:2800::1"]))


async def test_a_name_that_resolves_to_a_private_address_is_refused(web):
    with pytest.raises(FetchError, match="not a public address"):
        await fetcher().get(f"http://wiki.test:{web.port}/")
    assert web.requests == []


async def test_one_private_address_among_public_ones_is_enough_to_refuse():
    addresses = ["93.184.216.34"]

    async def resolver(_):
        return addresses

    nowhere = httpx.MockTransport(lambda _: httpx.Response(200, stream=httpx.ByteStream(b"Hi")))
    guarded = Fetcher(resolver=resolver, transport=nowhere)
    assert (await guarded.get("https://wiki.test/")).body == b"Hi"
    addresses.append("127.0.0.1")
    with pytest.raises(FetchError, match="not a public address"):
        await guarded.get("https://wiki.test/")


@pytest.mark.parametrize("rule", ["wiki.test", "*.TEST", "wiki.test:{port}"])
async def test_an_allowed_host_is_resolved_once_and_reached_at_that_address(web, rule):
    web.pages["/"], looked_up = {"text": "Hi"}, []
    guarded = fetcher(rule.format(port=web.port), looked_up=looked_up)
    assert (await guarded.get(f"http://wiki.test:{web.port}/")).body == b"Hi"
    assert looked_up == ["wiki.test"]
    assert web.requests[0].host == f"wiki.test:{web.port}"


async def test_each_redirect_is_checked(web):
    web.pages = {"/": redirect("/next"), "/next": redirect(f"http://other.test:{web.port}/inside")}
    with pytest.raises(FetchError, match=r"other\.test is not a public address"):
        await fetcher("wiki.test").get(f"http://wiki.test:{web.port}/")
    assert [request.path for request in web.requests] == ["/", "/next"]


@pytest.mark.parametrize(
    ("page", "cause"),
    [
        (redirect("/"), "redirects more than 5 times"),
        (redirect("ftp://wiki.test/"), "Only valid http"),
        (redirect("http://ana:pw@wiki.test/"), "user name or password"),
        ({"body": b"x" * 2000}, "larger than"),
        (
            {"body": gzip.compress(b"x" * 200_000), "headers": {"Content-Encoding": "gzip"}},
            "larger",
        ),
        ({"body": b"not gzip", "headers": {"Content-Encoding": "gzip"}}, "broken reply"),
    ],
)
async def test_a_bad_reply_is_refused(web, page, cause):
    web.pages["/"] = page
    with pytest.raises(FetchError, match=cause):
        await fetcher("wiki.test").get(f"http://wiki.test:{web.port}/", max_bytes=1000)
