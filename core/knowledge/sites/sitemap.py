"""Sitemaps: XML or a list of URLs, gzipped or not."""

import re
import zlib
from dataclasses import dataclass

from lxml import etree

from core.base.errors import CorvidError
from core.web.fetch import MAX_BYTES, Page

_ROOT = re.compile(rb"<(?:\w+:)?(?:urlset|sitemapindex)[\s>/]")


@dataclass(frozen=True)
class Sitemap:
    pages: list[str]
    sitemaps: list[str]  # an index lists other sitemaps


def read_sitemap(page: Page) -> Sitemap | None:
    """None if the page is not a sitemap. Blocks."""
    try:
        body = _unpacked(page.body).removeprefix(b"\xef\xbb\xbf").lstrip()
        if body.startswith(b"<") and _ROOT.search(body[:2048]):
            return _from_xml(body)
    except (zlib.error, etree.LxmlError) as error:
        # Half a sitemap would make the other half of the site look deleted.
        raise CorvidError("The sitemap is damaged.") from error
    lines = body.decode("utf-8", "replace").split()
    is_list = bool(lines) and all(line.startswith(("http://", "https://")) for line in lines)
    return Sitemap(lines, []) if is_list else None


def _unpacked(body: bytes) -> bytes:
    if not body.startswith(b"\x1f\x8b"):
        return body
    inflater = zlib.decompressobj(zlib.MAX_WBITS | 16)
    unpacked = inflater.decompress(body, MAX_BYTES)
    if not inflater.eof:
        raise CorvidError(f"It is cut short, or unpacks to over {MAX_BYTES // 1_000_000} MB.")
    return unpacked


def _from_xml(body: bytes) -> Sitemap:
    # Generators often leave the ampersands of a query unescaped.
    body = re.sub(rb"&(?!#?\w+;)", b"&amp;", body)
    root = etree.fromstring(body, etree.XMLParser(resolve_entities=False, no_network=True))

    def locations(entry: str) -> list[str]:
        return [loc.text.strip() for loc in root.iterfind(f"{{*}}{entry}/{{*}}loc") if loc.text]

    return Sitemap(locations("url"), locations("sitemap"))
