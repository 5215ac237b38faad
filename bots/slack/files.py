"""Files that people send to Corvid."""

from urllib.parse import urlsplit

import aiohttp

from bots.downloads import read_within
from bots.slack.content import file_name
from bots.slack.errors import SCOPE_FIX
from bots.slack.web import Json, WebApi, unreachable
from bots.slack.workspace import granted_scopes
from core.base.errors import CorvidError
from core.types.messages import Attachment

_CANVAS = "application/vnd.slack-docs"


def attachment_of(file: Json) -> Attachment:
    media_type = file.get("mimetype") or ""
    if file.get("subtype") == "slack_audio":  # a voice clip may be labelled as its container
        media_type = media_type.replace("video/", "audio/")
    name, url = file_name(file), file.get("url_private_download") or file.get("url_private")
    if media_type == _CANVAS:
        name, media_type = f"{file.get('title') or name}.html", "text/html"
    elif as_csv := file.get("list_csv_download_url"):
        name, media_type, url = f"{file.get('title') or name}.csv", "text/csv", as_csv
    return Attachment(
        name=name,
        url=url or "",
        media_type=media_type,
        size_bytes=file.get("size") or 0,
    )


async def download(web: WebApi, attachment: Attachment, max_bytes: int) -> bytes:
    name = attachment.name
    if not attachment.url:
        raise CorvidError(f"Slack does not let me open {name}. Upload a copy.")
    if not _is_at_slack(attachment.url, web.base_url):
        raise CorvidError(f"{name} is not stored in Slack, so I can't open it. Upload a copy.")
    headers = {"Authorization": f"Bearer {web.token}"}  # aiohttp drops it on a redirect elsewhere
    try:
        async with web.connections().get(attachment.url, headers=headers) as response:
            await _check(web, response, attachment)
            return await read_within(response, name, max_bytes)
    except (aiohttp.ClientError, TimeoutError) as error:
        raise unreachable(error) from None


def _is_at_slack(url: str, api_url: str) -> bool:
    """The token goes nowhere else: a linked file's address is whatever its sender chose."""
    address = urlsplit(url)
    host = address.hostname or ""
    is_slack = address.scheme == "https" and host.endswith(".slack.com")
    return is_slack or address[:2] == urlsplit(api_url)[:2]


async def _check(web: WebApi, response: aiohttp.ClientResponse, attachment: Attachment) -> None:
    """For a file that Corvid may not read, Slack sends its sign-in page, with a 200."""
    name, is_html = attachment.name, response.content_type == "text/html"
    if is_html or response.status in (401, 403):
        scopes = granted_scopes(await web.auth_test())
        if scopes is not None and "files:read" not in scopes:
            raise CorvidError(f"I need the scope files:read to open {name}. {SCOPE_FIX}")
    if not response.ok:
        raise CorvidError(f"Slack would not give me {name} (HTTP {response.status}).")
    expects_html = "html" in attachment.media_type or name.lower().endswith((".html", ".htm"))
    if is_html and ("redir" in response.url.query or not expects_html):
        raise CorvidError(f"Slack would not give me {name}. Share it where I am, or upload a copy.")
