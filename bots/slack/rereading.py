"""Looks at known messages again."""

from collections.abc import Mapping
from datetime import UTC, datetime, timedelta

from bots.slack import history
from bots.slack.errors import Refused
from bots.slack.translate import Translator, edited_at
from bots.slack.web import Json, WebApi
from core.types.messages import Message, Place

_PAGE = 999
_ALWAYS_SHOWN = timedelta(days=89)  # the free plan hides what is older than 90 days


async def reread(
    web: WebApi, translator: Translator, place: Place, versions: Mapping[str, datetime]
) -> dict[str, Message | None]:
    found = await (_of_thread if place.thread else _of_channel)(web, place, list(versions))
    changed: dict[str, Message | None] = {}
    for ts, known in versions.items():
        message = found.get(ts)
        if message is None or message.get("subtype") == "tombstone":
            if message or await _would_show(web, place, ts):
                changed[ts] = None
        elif (edited := edited_at(message)) and edited > known:
            changed[ts] = await translator.message(message | {"channel": place.channel}, {})
    return changed


async def _of_thread(web: WebApi, place: Place, _: list[str]) -> dict[str, Json]:
    try:
        return {one["ts"]: one async for one in history.messages(web, place.channel, place.thread)}
    except Refused as refusal:
        if refusal.code == "thread_not_found":
            return {}
        raise


async def _of_channel(web: WebApi, place: Place, wanted: list[str]) -> dict[str, Json]:
    """Each page starts at the newest that is still wanted, which skips what lies between."""
    found: dict[str, Json] = {}
    left = sorted(wanted, key=float)
    while left:
        page = await web.conversations_history(
            channel=place.channel, latest=left[-1], inclusive=True, limit=_PAGE
        )
        if not (messages := page.get("messages")):
            break
        found |= {message["ts"]: message for message in messages}
        left = [ts for ts in left[:-1] if float(ts) < float(messages[-1]["ts"])]
    return found


async def _would_show(web: WebApi, place: Place, ts: str) -> bool:
    """An old message that is missing was deleted only if one older still can be seen."""
    if datetime.now(UTC) - history.spoken_at({"ts": ts}) < _ALWAYS_SHOWN:
        return True
    page = await web.conversations_history(channel=place.channel, latest=ts, limit=1)
    return bool(page.get("messages"))
