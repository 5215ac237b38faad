"""One spelling for each URL, and which URLs belong to a site."""

import re
from pathlib import PurePosixPath

import httpx

_INDEX_PAGE = re.compile(r"/(?:index\.(?:html?|php))?$")
_TRACKING = ("utm_", "fbclid", "gclid")
_ASSETS = {
    ".png", ".jpg", ".jpeg", ".gif", ".svg", ".webp", ".avif", ".ico", ".css", ".json", ".xml",
    ".zip", ".gz", ".tgz", ".whl", ".exe", ".dmg", ".mp3", ".mp4", ".webm", ".woff", ".woff2",
}  # fmt: skip


def is_url(text: str) -> bool:
    return text.lower().startswith(("http://", "https://"))


def resolve(base: str, link: str) -> str | None:
    """Where a link leads, without its fragment and tracking. None if it isn't to a web page."""
    try:
        url = httpx.URL(base).join(link.strip())
        kept = [part for part in url.query.decode().split("&") if not part.startswith(_TRACKING)]
        url = url.copy_with(fragment=None, query="&".join(kept).encode() or None)
        is_web = url.scheme in ("http", "https") and url.host and not url.userinfo
    except (httpx.InvalidURL, ValueError):
        return None
    return str(url) if is_web else None


def page_key(url: str) -> str:
    """The same for `/guide`, `/guide/` and `/guide/index.html`, by HTTP or HTTPS."""
    parsed = httpx.URL(url)
    query = f"?{parsed.query.decode()}" if parsed.query else ""
    return f"{host_of(url)}{_INDEX_PAGE.sub('', parsed.path)}{query}"


def host_of(url: str) -> str:
    return httpx.URL(url).netloc.decode().removeprefix("www.")


def is_under(url: str, prefix: str) -> bool:
    """`/docs` covers `/docs/setup`, and not `/docs-old`."""
    key, start = page_key(url), page_key(prefix)
    return key == start or key.startswith((f"{start}/", f"{start}?"))


def is_asset(url: str) -> bool:
    return PurePosixPath(httpx.URL(url).path).suffix.lower() in _ASSETS
