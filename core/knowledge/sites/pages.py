"""What a fetched page holds: its text and links, unless it is a login page."""

import re
from dataclasses import dataclass
from hashlib import sha256
from typing import Any

import httpx

from core.base.errors import CorvidError
from core.files import EmptyFile, Reading, as_text, read_file
from core.files.formats.html import parse_html
from core.knowledge.sites.addresses import resolve
from core.text.decoding import decode_text, tidy_text
from core.web.fetch import Page

# A page with more text than this has something to say, whatever forms are on it.
_SHORT_PAGE_CHARACTERS = 1_000
_ONE_LINE_CHARACTERS = 200
_GATE_TITLE = re.compile(
    r"\b(?:sign[ -]?(?:in|on)|log[ -]?(?:in|on)|sso|authenticat\w+|access denied|just a moment"
    r"|anmeld\w+|connexion|iniciar sesión)\b|ログイン|登录",
    re.IGNORECASE,
)
_GATE_TEXT = re.compile(
    r"(?:sign|log) ?in (?:to continue|to view|with|required)|please (?:sign|log) ?in"
    r"|must be (?:signed|logged) in|session has expired|authentication required"
    r"|enable javascript and cookies",
    re.IGNORECASE,
)
_GATE_PATH = re.compile(r"/(?:log-?in|sign[-_]?in|sso|saml2?|oauth2?|authorize)\b", re.IGNORECASE)
_CHROME = "ancestor::nav or ancestor::header or ancestor::aside or ancestor::footer"


class LoginPage(CorvidError):
    def __init__(self) -> None:
        super().__init__("It shows a login page.")


@dataclass(frozen=True)
class Content:
    title: str
    reading: Reading  # with no passage on a page that is only a menu
    links: list[str]
    digest: str  # of the text alone, since the markup often changes with every request
    scan: bytes = b""  # the file, if it needs OCR: that is only done when it has changed

    @property
    def is_empty(self) -> bool:
        return not (self.reading.passages or self.scan)

    @property
    def is_short(self) -> bool:
        length = sum(len(passage.text) for passage in self.reading.passages)
        return length < _SHORT_PAGE_CHARACTERS and not self.scan


def read_page(page: Page, redirected: bool) -> Content:
    """Blocks. Raises `CorvidError` for a login page or a file that can't be read."""
    name = tidy_text(httpx.URL(page.url).path).rstrip("/").rpartition("/")[2]
    if "html" not in page.media_type or page.body.startswith((b"%PDF-", b"PK\x03\x04")):
        reading = _read(page, name)
        if reading.scans_left:
            return Content(name, reading, [], sha256(page.body).hexdigest(), page.body)
        return _content(name, reading, [])
    try:
        reading = _read(page, name)
    except EmptyFile:
        reading = Reading()
    # Only a page that the reader got through, under its caps, is parsed here.
    root = parse_html(decode_text(page.body, page.charset))
    title = " ".join((root.findtext(".//title") or name).split())
    content = _content(title, reading, _links(root, page.url))
    sent_to_login = redirected and bool(_GATE_PATH.search(page.url))
    if _is_gate(root, content, sent_to_login):
        raise LoginPage
    return content


def _read(page: Page, name: str) -> Reading:
    return read_file(
        name or page.url, page.body, page.content_type, url=page.url, ocr_pages=0, tables=True
    )


def _content(title: str, reading: Reading, links: list[str]) -> Content:
    text = f"{title}\n{as_text(reading.passages)}".encode()
    digest = sha256(b"".join([text, *(table.data for table in reading.tables)])).hexdigest()
    return Content(title, reading, links, digest)


def _links(root: Any, url: str) -> list[str]:
    base = resolve(url, root.xpath("string(//base/@href)")) or url
    links = root.xpath("//a[not(contains(@rel, 'nofollow'))]/@href")
    # Static sites redirect with a tag, since they have no server to do it.
    refresh = root.xpath("string(//meta[@http-equiv='refresh' or @http-equiv='Refresh']/@content)")
    links += re.findall(r"(?i)url=['\"]?([^'\"]+)", refresh)
    return [target for link in links if (target := resolve(base, str(link)))]


def _is_gate(root: Any, content: Content, sent_to_login: bool) -> bool:
    """A help page about signing in is not one, and nor is a page with a login box in its menu."""
    password = "input[translate(@type, 'PASWORD', 'pasword')='password']"
    asks_password = bool(root.xpath(f"//{password}[not({_CHROME})]"))
    named_so = bool(_GATE_TITLE.search(f"{content.title} {root.xpath('string(//h1)')}"))
    if not content.is_short:
        return asks_password and (named_so or sent_to_login)
    return asks_password or sent_to_login or (named_so and _only_asks(root, content))


def _only_asks(root: Any, content: Content) -> bool:
    """Single sign-on has no password box: just a form, or a line of text and a button."""
    if root.xpath(f"//form[translate(@method, 'POST', 'post')='post'][not({_CHROME})]"):
        return True
    text = " ".join(passage.text for passage in content.reading.passages)
    has_button = bool(root.xpath(f"(//button|//input[@type='submit'])[not({_CHROME})]"))
    return len(text) < _ONE_LINE_CHARACTERS and (has_button or bool(_GATE_TEXT.search(text)))
