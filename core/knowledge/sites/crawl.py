"""One pass over a site. It tells pages that are gone from pages that merely failed today."""

import asyncio
from collections import Counter, deque
from collections.abc import AsyncIterator, Mapping
from dataclasses import dataclass

from core.base.errors import CorvidError
from core.files import UnreadableFile
from core.knowledge.report import Progress
from core.knowledge.sites.addresses import host_of, is_asset, is_under, page_key, resolve
from core.knowledge.sites.pages import Content, read_page
from core.knowledge.sites.sitemap import Sitemap, read_sitemap
from core.knowledge.sites.visitor import Disallowed, Visitor
from core.web.fetch import FetchError, Page

_MAX_SITEMAPS = 50
_MAX_FAILURES_IN_A_ROW = 10


@dataclass(frozen=True)
class Found:
    url: str
    content: Content


async def locate(visitor: Visitor, url: str) -> str:
    """Where a site really starts, given the URL that a person typed."""
    page = await visitor.get(url)
    if await asyncio.to_thread(read_sitemap, page):
        return url
    await asyncio.to_thread(read_page, page, page_key(page.url) != page_key(url))
    # `/docs` often forwards to `/docs/intro`, and still means all of `/docs`.
    return url if is_under(page.url, url) else page.url


class Crawl:
    """Iterate over `pages()`, then ask what is `gone()`. `known` maps stored URLs to digests."""

    def __init__(
        self, visitor: Visitor, start: str, known: Mapping[str, str], max_pages: int
    ) -> None:
        self.failed: dict[str, str] = {}
        self.cut_short: str | None = None  # why some pages were not visited
        self._visited = 0
        self._visitor, self._start, self._max_pages = visitor, start, max_pages
        self._known = {page_key(url): url for url in known}
        self._digests = known
        self._queue: deque[str] = deque()
        self._seen: set[str] = set()
        self._start_page: Page | None = None
        self._from_sitemap = False
        self._sitemaps_whole = True
        self._found: set[str] = set()
        self._missing: set[str] = set()
        self._moved: dict[str, str] = {}
        self._failures_in_a_row = 0

    @property
    def found_nothing(self) -> bool:
        return not self._found

    async def pages(self, progress: Progress) -> AsyncIterator[Found]:
        """Short pages come last, once it is known that they aren't one notice shown everywhere."""
        await self._plan()
        short = []
        while self._queue and not self._must_stop():
            expected = min(self._max_pages, self._visited + len(self._queue))
            progress(self._queue[0], self._visited, expected)
            self._visited += 1
            if found := await self._try(self._queue.popleft()):
                if found.content.is_short:
                    short.append(found)
                else:
                    yield found
        changed = [one for one in short if self._digests.get(one.url) != one.content.digest]
        copies = Counter(one.content.digest for one in changed if one.url in self._digests)
        for found in short:
            if copies[found.content.digest] > 1 or self._is_notice(page_key(found.url)):
                self.failed[found.url] = "It shows the same notice as other pages."
            else:
                yield found

    def gone(self) -> list[str]:
        if not self._found and (len(self._known) > 1 or self._from_sitemap):
            return []  # A site with nothing left is far more likely broken than emptied.
        gone = self._missing | {
            old
            for old, new in self._moved.items()
            if new in self._found and not self._is_notice(new)
        }
        if self._from_sitemap and self._sitemaps_whole:
            gone |= self._known.keys() - self._seen
        gone -= self._found
        return [url for key, url in self._known.items() if key in gone]

    def _is_notice(self, key: str) -> bool:
        """Several stored pages that now lead to one new page have not all moved there."""
        arrivals = sum(new == key and old in self._known for old, new in self._moved.items())
        return arrivals > 1 and key not in self._known

    async def _plan(self) -> None:
        if sitemap := await self._open_start():
            self._from_sitemap = True
        else:
            await self._follow([self._start, *self._known.values()])
            sitemap = Sitemap([], await self._visitor.sitemaps(self._start))
        await self._follow(await self._listed(sitemap))

    async def _open_start(self) -> Sitemap | None:
        """The pages under a prefix can be checked without its first page. A sitemap's can't."""
        is_prefix = await asyncio.to_thread(
            any, (is_under(url, self._start) for url in self._known.values())
        )
        try:
            page = await self._visitor.get(self._start)
        except FetchError as error:
            if is_prefix and error.status:
                return None
            raise
        sitemap = await asyncio.to_thread(read_sitemap, page)
        if self._known and not (sitemap or is_prefix):
            raise CorvidError("It is no longer a sitemap.")
        self._start_page = page
        return sitemap

    async def _listed(self, first: Sitemap) -> list[str]:
        pages, sitemaps = list(first.pages), list(dict.fromkeys(first.sitemaps))
        for number, link in enumerate(sitemaps):  # It grows as indexes name more sitemaps.
            if number == _MAX_SITEMAPS:
                self._sitemaps_whole = False
                break
            sitemap = await self._try_sitemap(resolve(self._start, link) or self._start)
            pages += sitemap.pages
            sitemaps[:] = list(dict.fromkeys(sitemaps + sitemap.sitemaps))[: _MAX_SITEMAPS + 1]
        return pages

    async def _try_sitemap(self, url: str) -> Sitemap:
        try:
            if sitemap := await asyncio.to_thread(read_sitemap, await self._visitor.get(url)):
                return sitemap
            raise CorvidError("It is not a sitemap.")
        except CorvidError as error:
            self._sitemaps_whole = False
            if self._from_sitemap:
                self.failed[url] = str(error)
            return Sitemap([], [])

    def _covers(self, url: str) -> bool:
        if self._from_sitemap:
            return host_of(url) == host_of(self._start)
        return is_under(url, self._start)

    async def _follow(self, links: list[str]) -> None:
        """Queue the site's own pages. A sitemap may list 50,000, so they are sifted in a thread."""
        pages = await asyncio.to_thread(self._own_pages, links)
        # Known pages go first, so that the cap never leaves one of them stale.
        for key in sorted(pages, key=lambda key: key not in self._known):
            if key not in self._seen:
                self._seen.add(key)
                self._queue.append(pages[key])

    def _own_pages(self, links: list[str]) -> dict[str, str]:
        pages: dict[str, str] = {}
        for link in dict.fromkeys(links):
            url = resolve(self._start, link)
            if url and self._covers(url) and (url == self._start or not is_asset(url)):
                pages.setdefault(page_key(url), url)
        return pages

    def _must_stop(self) -> bool:
        if self._visited >= self._max_pages:
            self.cut_short = f"Stopped at {self._max_pages} pages (documents.max_pages)."
        elif self._failures_in_a_row >= _MAX_FAILURES_IN_A_ROW:
            self.cut_short = f"Stopped after {_MAX_FAILURES_IN_A_ROW} failures in a row."
        return self.cut_short is not None

    async def _try(self, url: str) -> Found | None:
        try:
            page = (url == self._start and self._start_page) or await self._visitor.get(url)
            self._failures_in_a_row = 0
            return await self._read(url, page)
        except Disallowed:
            self._missing.add(page_key(url))
            self._visited -= 1
        except CorvidError as error:
            if _is_missing(error):
                self._missing.add(page_key(url))
            else:
                self.failed[url] = _cause(error)
                self._failures_in_a_row += _is_outage(error)
        return None

    async def _read(self, url: str, page: Page) -> Found | None:
        asked, key = page_key(url), page_key(page.url)
        content = await asyncio.to_thread(read_page, page, key != asked)
        if not self._covers(page.url):
            raise CorvidError("It redirects away from the site.")
        if not await self._visitor.allows(page.url):
            raise CorvidError("It redirects to a page that robots.txt does not allow.")
        if key != asked:
            self._moved[asked] = key
        if not self._from_sitemap:
            await self._follow(content.links)
        if content.is_empty and (key in self._known or not content.links):
            raise CorvidError("It has no text. Pages that scripts draw can't be read.")
        if key in self._found or content.is_empty:
            return None
        self._found.add(key)
        self._seen.add(key)
        return Found(self._known.get(key, page.url), content)


def _cause(error: CorvidError) -> str:
    """Without the file's name, since the report gives its URL."""
    return f"{error.cause}." if isinstance(error, UnreadableFile) else str(error)


def _is_missing(error: CorvidError) -> bool:
    return isinstance(error, FetchError) and error.status in (404, 410)


def _is_outage(error: CorvidError) -> bool:
    return isinstance(error, FetchError) and error.status not in (401, 403)
