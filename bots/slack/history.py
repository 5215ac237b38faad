"""Reading a channel or thread back."""

from collections import deque
from collections.abc import AsyncIterator
from datetime import UTC, datetime

from bots.slack import blocks, text
from bots.slack.content import content, files_of
from bots.slack.files import attachment_of
from bots.slack.web import Json, WebApi, paged
from bots.slack.workspace import Installation, Workspace
from core.types.messages import Place, Remark

# Every other subtype is Slack's own notice, such as "Ada joined the channel".
SPOKEN_SUBTYPES = {None, "bot_message", "file_share", "me_message", "thread_broadcast"}


def messages(web: WebApi, channel: str, thread: str) -> AsyncIterator[Json]:
    """A thread's messages come oldest first, and a channel's newest first."""
    arguments = {"channel": channel, "include_all_metadata": True}
    if thread:
        return paged(web.conversations_replies, "messages", ts=thread, **arguments)
    return paged(web.conversations_history, "messages", **arguments)


async def remarks(web: WebApi, workspace: Workspace, place: Place, limit: int) -> list[Remark]:
    found = await (_of_thread if place.thread else _of_channel)(web, place, limit)
    return await as_remarks(workspace, place, found)


async def as_remarks(workspace: Workspace, place: Place, found: list[Json]) -> list[Remark]:
    me = await workspace.me()
    contents = [
        blocks.said(one) if me.wrote(one) and not one.get("files") else content(one)
        for one in found
    ]
    authors = {one["user"] for one in found if one.get("user") and not app_name(one)}
    names = await workspace.names(authors) | await workspace.names_in("\n".join(contents))
    return [
        _remark(message, text.decoded(said, names), names, place, me)
        for message, said in zip(found, contents, strict=True)
        if said
    ]


async def _of_channel(web: WebApi, place: Place, limit: int) -> list[Json]:
    newest: list[Json] = []
    async for message in messages(web, place.channel, ""):
        if message.get("subtype") in SPOKEN_SUBTYPES:
            newest.append(message)
        if len(newest) >= limit:
            break
    return newest[::-1]


async def _of_thread(web: WebApi, place: Place, limit: int) -> list[Json]:
    root: list[Json] = []
    replies: deque[Json] = deque(maxlen=max(limit - 1, 0))
    async for message in messages(web, place.channel, place.thread):
        if message.get("subtype") not in SPOKEN_SUBTYPES:
            continue
        if message.get("ts") == place.thread:
            root = [message]  # Slack repeats it on every page
        else:
            replies.append(message)
    return [*root, *replies]


def spoken_at(message: Json) -> datetime:
    return datetime.fromtimestamp(float(message["ts"]), UTC)


def link_to(workspace_url: str, channel: str, ts: str, thread: str) -> str:
    link = f"{workspace_url}/archives/{channel}/p{ts.replace('.', '')}"
    return f"{link}?thread_ts={thread}&cid={channel}" if thread and thread != ts else link


def app_name(message: Json) -> str:
    return str(message.get("username") or (message.get("bot_profile") or {}).get("name") or "")


def _remark(
    message: Json, said: str, names: dict[str, str], place: Place, me: Installation
) -> Remark:
    ts, author = message["ts"], message.get("user") or message.get("bot_id") or ""
    return Remark(
        id=ts,
        user_id=author,
        name=app_name(message) or names.get(author, author),
        text=said,
        is_own=me.wrote(message),
        link=link_to(me.url, place.channel, ts, place.thread or message.get("thread_ts") or ""),
        sent_at=spoken_at(message),
        attachments=tuple(map(attachment_of, files_of(message))),
    )
