"""Reading what a `summarize` command or a digest asks for."""

import asyncio
import re
from collections.abc import Awaitable
from dataclasses import dataclass
from typing import TypeVar
from zoneinfo import ZoneInfo

from core.base.errors import CorvidError
from core.history import places
from core.history.reading import Reading, read
from core.history.rights import Rights
from core.store.database import DatabaseUnavailable
from core.text import catch_up
from core.text.times.periods import Period, take_period
from core.types.messages import Place
from core.web.urls import urls_in

Found = TypeVar("Found", Place, Reading)

MAX_MESSAGES = 10_000
_WITHOUT_A_PERIOD = 200
_COUNT = re.compile(r"(?i)\b(?:the )?(?:last|latest|past) (\d[\d,]{0,8}) messages?\b")


@dataclass(frozen=True)
class CatchUp:
    readings: list[Reading]
    period: Period
    focus: str  # what else was asked
    refusals: list[str]  # one for each channel that could not be read


async def read_for(rights: Rights, text: str) -> CatchUp:
    """The channels and the linked threads that the text names, or else this place."""
    now, zone = rights.deps.clock.now(), ZoneInfo(rights.caller.timezone)
    linked = []
    for link in urls_in(text)[:3]:
        if located := await places.linked(rights, link):
            linked.append(located[0])
            text = text.replace(link, " ")
    names, text = catch_up.take_channels(text)
    count = _COUNT.search(text)
    period, focus = await asyncio.to_thread(take_period, _COUNT.sub("", text), now, zone)
    if rights.message.covers_from:
        period = Period(rights.message.covers_from)
    wanted = [places.named(rights, name) for name in names]
    if not (wanted or linked):
        wanted = [places.here(rights)]
    refusals: list[str] = []
    found = await asyncio.gather(*(_unless_refused(one, refusals) for one in wanted))
    distinct = {(one.channel, one.thread): one for one in (*linked, *filter(None, found))}
    readings: list[Reading] = []
    for place in distinct.values():
        limit = MAX_MESSAGES if period.since or place.thread else _WITHOUT_A_PERIOD
        limit = max(1, min(int(count[1].replace(",", "")), MAX_MESSAGES)) if count else limit
        reading = read(rights.deps, place, period, limit, without=rights.message.id)
        readings += filter(None, [await _unless_refused(reading, refusals)])
    if not readings:
        raise CorvidError("\n".join(refusals))
    return CatchUp(readings, period, focus.strip() if catch_up.has_subject(focus) else "", refusals)


async def _unless_refused(step: Awaitable[Found], refusals: list[str]) -> Found | None:
    try:
        return await step
    except DatabaseUnavailable:
        raise
    except CorvidError as error:
        refusals.append(str(error))
        return None
