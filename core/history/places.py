"""From the names and links that people write to the places that they may have read to them."""

import re
from collections.abc import Iterable

from core.base.errors import CorvidError
from core.history.rights import Rights, is_reading_off
from core.history.transcript import channel_name
from core.store import people
from core.types.messages import Place


def is_called(place: Place, name: str) -> bool:
    """By its id or its name, which people type without the emoji in it."""
    name = name.strip().strip("<#>").partition("|")[0]
    plain = _plain(name)
    return name in (place.channel, place.name) or bool(plain and plain == _plain(place.name))


async def here(rights: Rights) -> Place:
    place = rights.message.place
    if place.platform not in rights.deps.outlets or not place.channel:
        raise CorvidError("Name a channel of Discord or Slack, such as #general.")
    if not await rights.readable(place):
        raise CorvidError("You can't read this channel's history, so I can't read it for you.")
    is_for_the_reply = place.thread == rights.message.id or (
        rights.message.scheduled and place.thread != place.channel
    )
    return await _unless_off(rights, whole_channel(place) if is_for_the_reply else place)


async def named(rights: Rights, name: str) -> Place:
    """The refusal is the same whether the channel is closed to them or does not exist."""
    known = await rights.deps.db.call(people.all_channels)
    found = await _readable_among(rights, name, known)
    for outlet in () if found else rights.deps.outlets.values():
        found += await _readable_among(rights, name, await outlet.reader.channels(""))
    nearby = [place for place in found if place.space == rights.message.place.space] or found
    if len({place.channel for place in nearby}) > 1:
        raise CorvidError(f"Several channels are called {name}. Give a link to the one you mean.")
    if not nearby:
        raise _refusal(rights, f"#{name.lstrip('#')[:80]}")
    return await _unless_off(rights, nearby[0])


async def linked(rights: Rights, link: str) -> tuple[Place, str] | None:
    """The place and the message that a link leads to. None if it is no link into chat."""
    for outlet in rights.deps.outlets.values():
        if located := await outlet.reader.locate(link.strip().strip("<>")):
            place, message_id = located
            if not (now := await _readable(rights, place)):
                raise _refusal(rights, "what that link leads to")
            return await _unless_off(
                rights, place.model_copy(update={"name": now.name})
            ), message_id
    return None


def whole_channel(place: Place) -> Place:
    return (
        place if place.kind == "dm" else place.model_copy(update={"kind": "channel", "thread": ""})
    )


async def _readable_among(rights: Rights, name: str, places: Iterable[Place]) -> list[Place]:
    """A name is checked again, since the channel may have been renamed."""
    checked = [await _readable(rights, place) for place in places if is_called(place, name)]
    return [whole_channel(now) for now in checked if now and is_called(now, name)]


async def _readable(rights: Rights, place: Place) -> Place | None:
    return await rights.readable(place) if rights.is_among_sources(place) else None


async def _unless_off(rights: Rights, place: Place) -> Place:
    if await rights.deps.db.call(is_reading_off, rights.deps.settings, place):
        raise CorvidError(f"An admin has told me not to read {channel_name(place)}.")
    return place


def _refusal(rights: Rights, what: str) -> CorvidError:
    if rights.caller.scope.private:
        return CorvidError(
            f"I can't read {what} for you: it isn't there, or one of us lacks access."
        )
    return CorvidError(
        f"I can't read {what} here: it isn't there, or not everyone here has access. "
        "Try asking in a DM."
    )


def _plain(name: str) -> str:
    return " ".join(re.findall(r"[^\W_]+", name.casefold()))
