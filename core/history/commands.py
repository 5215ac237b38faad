"""The `note`, `notes` and `history` commands."""

import re
from zoneinfo import ZoneInfo

from sqlmodel import Session, col

from core.base.errors import CorvidError
from core.history import backfill, notes, status, storing, switching
from core.history.deps import HistoryDeps
from core.history.places import whole_channel
from core.history.rights import Rights
from core.history.status import DISCORD_TERMS
from core.history.transcript import channel_name
from core.plugin.feature import Call
from core.store import audit, chat_index, controls
from core.store.audit import AuditEvent
from core.store.chat_index import FOR_GOOD, IndexedMessage
from core.text.arguments import first_word
from core.text.escaping import as_literal
from core.types.outlet import Reply
from core.work.rechecking import Recheck

_NUMBERED = re.compile(r"#?(\d{1,9})(?:[\s:]+(.*))?", re.DOTALL)
_NOTES_A_PAGE = 15
_NOTES_HELP = "`note TEXT` adds one. `notes correct N TEXT` and `notes remove N` change yours."


async def note(deps: HistoryDeps, call: Call) -> Reply:
    told = await notes.add(Rights(deps, call.caller, call.message), call.argument)
    return Reply(told, note="The notes command lists, corrects and removes notes.")


async def manage_notes(deps: HistoryDeps, call: Call) -> Reply:
    rights, (verb, rest) = Rights(deps, call.caller, call.message), first_word(call.argument)
    numbered = _NUMBERED.fullmatch(rest)
    if verb == "add":
        return Reply(await notes.add(rights, rest))
    if verb in ("correct", "edit") and numbered:
        return Reply(await notes.correct(rights, int(numbered[1]), numbered[2] or ""))
    if verb in ("remove", "delete") and numbered:
        return Reply(await notes.remove(rights, int(numbered[1])))
    if verb not in ("", "list", "page"):
        raise CorvidError(f"`notes` lists the team notes. {_NOTES_HELP}")
    return Reply(await _list_notes(rights, int(numbered[1]) if numbered else 1))


async def history(deps: HistoryDeps, call: Call) -> Reply:
    owners = call.caller.scope.owners
    match call.argument.strip().lower():
        case "out":
            await deps.db.call(_choose, deps, call, True)
            erased = await storing.withdraw_all(deps, col(IndexedMessage.author).in_(owners))
            await deps.erasure.scrub()
            return Reply(
                f"I took {erased:,} of your messages out of my index, with their files, and will "
                "add no more. `history in` undoes this. Those who can read a channel can still "
                "have me read it to them."
            )
        case "in":
            await deps.db.call(_choose, deps, call, False)
            deps.work.wake()
            return Reply("Your messages in indexed channels are indexed again.")
        case "" | "status":
            return Reply(await overview(deps, call))
    raise CorvidError(
        "`history` shows what is indexed, and `history out` and `history in` are for your own "
        "messages. An admin switches a channel with `admin history on` or `off`."
    )


async def administer(deps: HistoryDeps, call: Call, choice: str, whole_server: bool) -> Reply:
    """`admin history`, for a caller who is known to be an admin."""
    if choice not in ("on", "off"):
        return Reply(await overview(deps, call))
    place, on = call.message.place, choice == "on"
    await deps.db.call(switching.switch, deps, place, on, whole_server, call.caller.identity)
    deps.work.wake()
    where = "every channel here that I can read" if whole_server else "this channel"
    if not on:
        await switching.erase_unwanted(deps)
        return Reply(f"I no longer index {where}, and have erased what I held of it.")
    terms = f"\n\n{DISCORD_TERMS}" if place.platform == "discord" else ""
    return Reply(
        f"I am indexing {where}, the newest messages first, once I have said so there. "
        f"`admin history` shows how far I have got.{terms}"
    )


async def overview(deps: HistoryDeps, call: Call) -> str:
    """The indexed channels that the asker can read."""
    rights, lines = Rights(deps, call.caller, call.message), []
    for channel in await deps.db.call(status.channel_states):
        place = channel.place
        # Slack's open channels need no call each, but Discord's can shut a member out.
        is_open_to_all = (place.platform, place.visibility) == ("slack", "open")
        is_known_open = is_open_to_all and rights.could_read(place)
        is_the_teams = (
            channel.exported_open and place.visibility == "open" and rights.takes_the_teams
        )
        if is_known_open or is_the_teams or await rights.readable(place):
            name = as_literal(channel_name(whole_channel(place)))
            lines.append(f"- {name}: {channel.messages:,} messages, {channel.state}")
    chosen = await deps.db.call(controls.read, [call.caller.identity])
    own = (
        "Your own messages stay out: `history in` changes that."
        if chosen.get("unindexed_until") == FOR_GOOD
        else "To keep your own messages out, use `history out`."
    )
    opening = "Indexed channels:" if lines else "No channel that you can read is indexed."
    return "\n".join([opening, *lines, "", own])


async def _list_notes(rights: Rights, page: int) -> str:
    recheck, zone = Recheck(rights.deps), ZoneInfo(rights.caller.timezone)
    found = await recheck.current(lambda: notes.visible(rights))
    pages = max(1, -(-len(found) // _NOTES_A_PAGE))
    page = min(max(page, 1), pages)
    lines = []
    for one, place in found[(page - 1) * _NOTES_A_PAGE : page * _NOTES_A_PAGE]:
        where = channel_name(whole_channel(place)) if place else "for everyone"
        about = f"{one.author}, {one.at.astimezone(zone):%Y-%m-%d}, {where}"
        lines.append(f"- `{one.number}` {as_literal(one.text)} ({as_literal(about)})")
    more = f" Page {page} of {pages}: `notes page {page % pages + 1}`." if pages > 1 else ""
    listed = recheck.listing("\n".join(lines), "There are no team notes to show.")
    return f"{listed}\n\n{_NOTES_HELP}{more}"


def _choose(session: Session, deps: HistoryDeps, call: Call, stays_out: bool) -> None:
    owners, identity = call.caller.scope.owners, call.caller.identity
    if stays_out:
        chat_index.leave_out(session, owners, FOR_GOOD)
    elif controls.read(session, list(owners)).get("unindexed_until") == FOR_GOOD:
        for owner in owners:
            controls.clear(session, owner, "unindexed_until")
        backfill.read_again(session, deps, chat_index.channels(session, "followed"))
    action = f"history_{'out' if stays_out else 'in'}"
    event = AuditEvent(at=deps.clock.now(), action=action, actor=identity, subject=identity)
    audit.record(session, event)
