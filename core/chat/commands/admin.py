"""What admins change from chat, with no restart."""

import re

from sqlmodel import Session, func, or_, select

from core.access import rules
from core.base.errors import CorvidError
from core.chat.commands import spending
from core.chat.deps import ChatDeps
from core.chat.turns.buttons import take_thread_back
from core.history import commands as history
from core.plugin.feature import Call
from core.store import audit, controls
from core.store.audit import AuditEvent
from core.store.controls import Control
from core.store.people import Identity
from core.text.arguments import first_word
from core.text.escaping import as_literal
from core.types.messages import Place
from core.types.outlet import Reply
from core.types.platforms import REGISTERED

USAGE = """\
- `admin pause` and `admin resume`: stop and start answering here
- `admin block PERSON` and `admin unblock PERSON`
- `admin instructions TEXT`: how to answer here; `off` removes them
- `admin memory off` and `admin memory on`
- `admin history on`: index this channel, past and future; `admin history off` erases the index
- `admin reading off` and `admin reading on`: whether I may read what people say here
- `admin allow ID` and `admin deny ID`: serve a Discord server that added me, or stop
- `admin usage` and `admin budget`: the tokens spent, and the limits on them

Put `server` first to cover the whole server or workspace: `admin server memory off`."""

MAX_INSTRUCTIONS_CHARACTERS = 2000

_BLOCKING = ("block", "unblock")
_IN_FORCE = {
    "paused": "I am paused",
    "memory_off": "Memory is off",
    "reading_off": "Reading is off",
    "quiet": "This thread is left to staff",
}
_USER_ID = re.compile(r"<@!?(\w+)(?:\|[^>]*)?>|(\d{5,}|[UW][A-Z0-9]{2,})")


def names_a_person(command: str, argument: str) -> bool:
    """Whether a mention in the argument should keep its id, since names can be shared."""
    return command == "admin" and first_word(argument)[0] in _BLOCKING


async def administer(deps: ChatDeps, call: Call) -> Reply:
    verb, rest = first_word(call.argument)
    if whole_server := verb in ("server", "workspace"):
        verb, rest = first_word(rest)
    if verb in _BLOCKING:
        return await _block(deps, call, rest, verb == "block")
    if verb == "history":
        return await history.administer(deps, call, rest.lower(), whole_server)
    if verb == "usage":
        return await spending.usage(deps, call)
    if verb == "budget":
        return await spending.budget(deps, call, rest)
    if verb in ("allow", "deny"):
        return await _decide_on_server(deps, call, rest, verb == "allow")
    return await _change_place(deps, call, verb, rest, whole_server)


async def _change_place(
    deps: ChatDeps, call: Call, verb: str, rest: str, whole_server: bool
) -> Reply:
    if not (change := _place_change(verb, rest)):
        return Reply(await deps.db.call(_overview, call))
    name, value, outcome = change
    place = call.message.place
    subject = _subject(place, whole_server)
    await deps.db.call(_switch, deps, call, subject, name, value)
    if verb == "resume" and place.kind == "thread":
        await deps.db.call(take_thread_back, place)
    if value is None and (reason := await deps.db.call(_still_in_force, deps, call, name)):
        return Reply(reason)
    wide = REGISTERED[place.platform].space if place.platform in REGISTERED else "server"
    return Reply(f"{outcome} in this {wide if whole_server else 'channel'}.")


def _still_in_force(
    session: Session, deps: ChatDeps, call: Call, name: controls.Name
) -> str | None:
    """Why lifting a control changes nothing here, if it does not."""
    place = call.message.place
    if name == "memory_off" and rules.settings_for(deps.settings, place).memory is False:
        return "Memory stays off here, because the settings turn it off."
    if name == "reading_off" and rules.settings_for(deps.settings, place).read_chat is False:
        return "Reading stays off here, because the settings turn it off."
    if name != "instructions" and name in controls.read(session, rules.control_subjects(place)):
        verb = "resume" if name == "paused" else name.replace("_off", " on")
        return (
            f"{_IN_FORCE[name]} here still: the channel and the server each have a switch. "
            f"Use both `admin {verb}` and `admin server {verb}`."
        )
    return None


def _overview(session: Session, call: Call) -> str:
    """The usage, and what is in force here."""
    place = call.message.place
    switches = controls.read(session, rules.control_subjects(place))
    lines = [text for name, text in _IN_FORCE.items() if name in switches]
    if instructions := call.caller.instructions:
        lines.append(f"Instructions: {as_literal(instructions)}")
    blocked = session.exec(select(Control.subject).where(Control.name == "blocked"))
    if own := [one for one in blocked if one.startswith(f"{place.platform}:")]:
        lines.append(f"Blocked: {', '.join(_name_of(session, one) for one in own)}")
    here = "\n".join(["\n\n**Here now**", *(f"- {line}" for line in lines)])
    return USAGE + (here if lines else "")


def _place_change(verb: str, rest: str) -> tuple[controls.Name, str | None, str] | None:
    """The control, its value (None removes it), and how to say so."""
    match verb, rest.lower():
        case "pause", "":
            return "paused", "", "I now answer only admins"
        case "resume", "":
            return "paused", None, "I answer again"
        case "memory", "off":
            return "memory_off", "", "Memory is off"
        case "memory", "on":
            return "memory_off", None, "Memory is on"
        case "reading", "off":
            return "reading_off", "", "I now read only what is said to me, and its thread,"
        case "reading", "on":
            return "reading_off", None, "I read the chat again, for those who can read it,"
        case "instructions", "off":
            return "instructions", None, "I removed the instructions set from chat"
        case "instructions", _ if len(rest) > MAX_INSTRUCTIONS_CHARACTERS:
            raise CorvidError(
                f"Instructions can have up to {MAX_INSTRUCTIONS_CHARACTERS:,} characters."
            )
        case "instructions", _ if rest:
            return "instructions", rest, "I will follow those instructions"
    return None


def _subject(place: Place, whole_server: bool) -> str:
    if place.kind == "dm" or (whole_server and not place.space):
        raise CorvidError("Use this in the channel or server that it should apply to.")
    return f"{place.platform}:{place.space if whole_server else place.parent or place.channel}"


async def _decide_on_server(deps: ChatDeps, call: Call, id: str, served: bool) -> Reply:
    """With no id, it is the server that the command was typed in."""
    servers, place = deps.directory.servers, call.message.place
    id = id.removeprefix("server").strip()
    if not id and (place.platform != "discord" or place.kind == "dm"):
        lines = [
            f"- {_labelled(one.name, one.id)}: {'served' if one.served else 'not served'}"
            for one in await servers.known() or ()
        ]
        return Reply("\n".join(["Add the server's id.", *lines]))
    server = await servers.decide(id or place.space, served, call.caller.identity)
    name = _labelled(server.name, server.id)
    if served:
        return Reply(f"I now answer in {name}. All its members can read the team's documents.")
    return Reply(f"I no longer answer in {name}.")


async def _block(deps: ChatDeps, call: Call, who: str, blocked: bool) -> Reply:
    identity = await deps.db.call(_find_person, call.message.place.platform, who)
    platform, _, user_id = identity.partition(":")
    member = await deps.directory.live.lookup(platform, user_id, call.caller.sender.space)
    if blocked and member and rules.is_admin(deps.settings.access, member):
        raise CorvidError("That person is an admin, and admins can't be blocked.")
    await deps.db.call(_switch, deps, call, identity, "blocked", "" if blocked else None)
    name = _labelled(member.name if member else "", user_id)
    return Reply(f"{name} is {'blocked' if blocked else 'no longer blocked'}.")


def _name_of(session: Session, identity: str) -> str:
    known = session.get(Identity, identity)
    return _labelled(known.name if known else "", identity.partition(":")[2])


def _labelled(name: str, user_id: str) -> str:
    return f"{as_literal(name)} (`{user_id}`)" if name else f"`{user_id}`"


def _find_person(session: Session, platform: str, who: str) -> str:
    name = who.removeprefix("@")
    matching = or_(func.lower(Identity.name) == name.lower(), Identity.id == who)
    found = [i.id for i in session.exec(select(Identity).where(matching)) if i.platform == platform]
    if name and len(found) == 1:
        return found[0]
    if not found and (mention := _USER_ID.fullmatch(who)):
        return f"{platform}:{mention[1] or mention[2]}"
    problem = "Several people have that name" if name and found else "I don't know that person"
    raise CorvidError(f"{problem}. Give their user id.")


def _switch(
    session: Session,
    deps: ChatDeps,
    call: Call,
    subject: str,
    name: controls.Name,
    value: str | None,
) -> None:
    if value is None:
        controls.clear(session, subject, name)
    else:
        controls.put(session, subject, name, value)
    action = f"{name}_{'cleared' if value is None else 'set'}"
    now, actor = deps.clock.now(), call.caller.identity
    audit.record(session, AuditEvent(at=now, action=action, actor=actor, subject=subject))
