"""Files that people send to Corvid."""

from urllib.parse import urlsplit

import aiohttp

from bots.downloads import read_within
from bots.slack.errors import SCOPE_FIX
from bots.slack.web import Json, WebApi, unreachable
from core.base.errors import CorvidError
from core.types.messages import Attachment


def attachment_of(file: Json) -> Attachment:
    media_type = file.get("mimetype") or ""
    if file.get("subtype") == "slack_audio":  # a voice clip may be labelled as its container
        media_type = media_type.replace("video/", "audio/")
    return Attachment(
        name=file.get("name") or file.get("title") or "file",
        url=file.get("url_private_download") or file.get("url_private") or "",
        media_type=media_type,
        size_bytes=file.get("size") or 0,
    )


async def download(web: WebApi, attachment: Attachment, max_bytes: int) -> bytes:
    name = attachment.name
    if not _is_at_slack(attachment.url, web.base_url):
        raise CorvidError(f"{name} is not stored in Slack, so I can't open it. Upload a copy.")
    headers = {"Authorization": f"Bearer {web.token}"}  # aiohttp drops it on a redirect elsewhere
    try:
        async with web.connections().get(attachment.url, headers=headers) as response:
            _check(response, attachment)
            return await read_within(response, name, max_bytes)
    except (aiohttp.ClientError, TimeoutError) as error:
        raise unreachable(error) from None


def _is_at_slack(url: str, api_url: str) -> bool:
    """The token goes nowhere else: a linked file's address is whatever its sender chose."""
    address = urlsplit(url)
    host = address.hostname or ""
    is_slack = address.scheme == "https" and host.endswith(".slack.com")
    return is_slack or address[:2] == urlsplit(api_url)[:2]


def _check(response: aiohttp.ClientResponse, attachment: Attachment) -> None:
    # Without the scope, Slack redirects to its sign-in page, which answers 200.
    is_sign_in = response.content_type == "text/html" and (
        response.history or "html" not in attachment.media_type
    )
    if response.status in (401, 403) or (response.ok and is_sign_in):
        raise CorvidError(f"I need the scope files:read to open {attachment.name}. {SCOPE_FIX}")
    if not response.ok:
        raise CorvidError(f"Slack would not give me {attachment.name} (HTTP {response.status}).")
