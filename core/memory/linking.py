"""Linking a Discord account and a Slack account, so that they share one memory."""

import logging
import re
import secrets
from datetime import datetime, timedelta
from hashlib import sha256

from sqlmodel import Session

from core.base.errors import CorvidError
from core.memory.changes import Trail
from core.memory.deps import MemoryDeps
from core.plugin.feature import Call
from core.store import controls, links, memories, people
from core.store.links import LinkGuess, LinkRequest
from core.store.people import Identity
from core.text.escaping import as_literal
from core.types.audience import dm_audience
from core.types.messages import CHAT_PLATFORMS, Address, Place
from core.types.outlet import Button, Reply, Undeliverable

log = logging.getLogger(__name__)

ACTION = "link"
_LASTS = timedelta(minutes=10)
_GUESSES_AN_HOUR = 5
_ALPHABET = "ABCDEFGHJKMNPQRSTUVWXYZ23456789"  # no letter that looks like a digit
_BUTTONS = (Button("Link them", ACTION, "confirm"), Button("Cancel", ACTION, "cancel"))
_ALREADY = "One of the accounts is linked already. Use `unlink` on it first."


async def link(deps: MemoryDeps, call: Call) -> Reply:
    if call.caller.sender.platform not in CHAT_PLATFORMS:
        raise CorvidError("Only Discord and Slack accounts can be linked.")
    match call.argument.strip().lower():
        case "":
            return await _issue(deps, call)
        case "confirm" | "yes":
            return await _confirm(deps, call)
        case "cancel" | "no":
            await deps.db.call(links.cancel, [call.caller.identity])
            return Reply("Cancelled. Nothing was linked.")
        case code:
            return await _enter(deps, call, code)


async def unlink(deps: MemoryDeps, call: Call) -> Reply:
    trail = Trail(call.caller.identity, deps.clock.now())
    if not await deps.db.call(_separate, call.caller.identity, trail):
        return Reply("This account is not linked to another.")
    return Reply("Unlinked. Each account keeps what it told me, and no longer knows the rest.")


async def _issue(deps: MemoryDeps, call: Call) -> Reply:
    if len(call.caller.scope.owners) > 1:
        raise CorvidError("This account is linked already. Use `unlink` first.")
    code = "-".join("".join(secrets.choice(_ALPHABET) for _ in range(4)) for _ in range(2))
    identity, expires_at = call.caller.identity, deps.clock.now() + _LASTS

    def write(session: Session) -> None:
        links.cancel(session, [identity])
        session.add(LinkRequest(issuer=identity, digest=_digest(code), expires_at=expires_at))

    await deps.db.call(write)
    where = "Discord, enter `/" if identity.startswith("slack:") else "Slack, enter `/corvid "
    return Reply(
        f"Your code is `{code}`. It works once, for 10 minutes. On {where}link {code}`. "
        "Give it to nobody: a linked account knows all that you have told me."
    )


async def _enter(deps: MemoryDeps, call: Call, code: str) -> Reply:
    pair = await deps.db.call(_claim, call.caller.identity, code, deps.clock.now())
    if pair is None:
        raise CorvidError("That code is wrong, used or expired. `link` gives a new one.")
    issuer, claimant = pair
    await _tell(deps, call, issuer, _question(f"{_named(claimant)} entered your link code."))
    return _question(f"That code is from {_named(issuer)}.")


def _claim(
    session: Session, identity: str, code: str, now: datetime
) -> tuple[Identity, Identity] | None:
    if links.guesses_since(session, identity, now - timedelta(hours=1)) >= _GUESSES_AN_HOUR:
        raise CorvidError("Too many wrong codes. Try again in an hour.")
    if (request := links.by_digest(session, _digest(code), now)) is None:
        session.add(LinkGuess(identity=identity, at=now))
        return None
    issuer, claimant = _unlinked_pair(session, request.issuer, identity)
    if issuer.platform == claimant.platform:
        raise CorvidError("Enter the code on the other platform.")
    links.cancel(session, [identity])
    return (issuer, claimant) if links.claim(session, issuer.id, identity) else None


async def _confirm(deps: MemoryDeps, call: Call) -> Reply:
    trail = Trail(call.caller.identity, deps.clock.now())
    own, other, is_linked = await deps.db.call(_agree, call.caller.identity, trail)
    if not is_linked:
        return Reply(f"Thanks. Now use `link confirm` as {_named(other)}.")
    done = "Linked with {}. What you tell me on one, I know on the other. `unlink` undoes it."
    await _tell(deps, call, other, Reply(done.format(_named(own))))
    return Reply(done.format(_named(other)))


def _agree(session: Session, identity: str, trail: Trail) -> tuple[Identity, Identity, bool]:
    if (request := links.agree(session, identity, trail.now)) is None:
        raise CorvidError("No link is waiting for you to confirm. `link` starts one.")
    issuer, claimant = _unlinked_pair(session, request.issuer, str(request.claimant))
    if is_linked := request.issuer_agrees and request.claimant_agrees:
        people.change(session, [claimant.id], {"person": issuer.person})
        links.cancel(session, [issuer.id, claimant.id])
        trail.note_about(session, "linked", issuer.id, claimant.id)
    return (issuer, claimant, is_linked) if identity == issuer.id else (claimant, issuer, is_linked)


def _unlinked_pair(session: Session, one: str, other: str) -> tuple[Identity, Identity]:
    first, second = (people.linked_identities(session, identity) for identity in (one, other))
    if len(first) > 1 or len(second) > 1:
        raise CorvidError(_ALREADY)
    return first[0], second[0]


def _separate(session: Session, identity: str, trail: Trail) -> bool:
    linked = [one.id for one in people.linked_identities(session, identity)]
    if len(linked) < 2:
        return False
    rows = memories.of_owners(session, linked)
    owner_of = {memory.id: memory.owner for memory in rows}
    by_other = [m.id for m in rows if owner_of.get(m.superseded_by or 0, m.owner) != m.owner]
    memories.change(session, by_other, {"superseded_at": None, "superseded_by": None})
    for one in linked:
        people.change(session, [one], {"person": one})
        # Recent replies may repeat what the other account said. A DM is named like its audience.
        controls.put(session, dm_audience(one), "history_from", trail.now.isoformat())
    trail.note_about(session, "unlinked", identity)
    return True


def _question(news: str) -> Reply:
    text = f"{news} If that is you, use `link confirm`, on both accounts. If not, `link cancel`."
    return Reply(text, buttons=_BUTTONS)


def _named(identity: Identity) -> str:
    name = as_literal(identity.name or identity.user_id)
    return f"**{name}** on {identity.platform.title()} ({as_literal(identity.user_id)})"


async def _tell(deps: MemoryDeps, call: Call, identity: Identity, reply: Reply) -> None:
    """If their DMs are closed, `link confirm` still works, and names the other account."""
    place = Place.model_validate({"platform": identity.platform, "space": identity.space})
    address = Address(place=place, user_id=identity.user_id, private=True)
    try:
        await deps.delivery.send(address, reply, f"link:{call.message.ref}")
    except Undeliverable as error:
        log.warning("The other account was not told of a link. %s", error)


def _digest(code: str) -> str:
    return sha256(re.sub(r"[\W_]", "", code.upper()).encode()).hexdigest()
