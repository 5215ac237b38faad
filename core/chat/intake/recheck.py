"""Finding the deletions and edits that Corvid missed, before their text is used again.

After a gap in a platform's events, every message that Corvid holds text from is in doubt. The
background checks them all in time. Whatever is about to use one has it checked at once.
"""

import asyncio
import logging
from collections import defaultdict
from collections.abc import Collection, Iterable
from datetime import timedelta

from sqlalchemy import String, cast
from sqlmodel import Session, col, literal, select

from core.chat.deps import ChatDeps
from core.chat.intake.changes import PlatformChanges
from core.store import doubts, people, seen_messages
from core.store.derivations import Derivation
from core.store.documents import Document
from core.store.seen_messages import SeenMessage, in_doubt
from core.types.messages import Message, Place, message_ref
from core.types.outlet import Undeliverable
from core.work.job import Job, Later

log = logging.getLogger(__name__)

_BATCH = 100
_LATEST_MESSAGES = 200
_LATEST_PLACES = 8
_AT_ONCE = 4
_PATIENCE_SECONDS = 30
_WAIT_OUT_FOR = timedelta(minutes=5)
_SHORTEST_WAIT, _LONGEST_WAIT = timedelta(seconds=2), timedelta(seconds=30)


class Unchecked(Exception):
    """The platform is failing, so it is not known whether a message is still there."""


async def before_answering(deps: ChatDeps, job: Job) -> None:
    """Check the conversation, the asker's latest messages, and those that added documents.

    While the platform fails, the job waits. After a while it waits only for its own conversation,
    since a turn can do without the rest.
    """
    if not await deps.db.call(seen_messages.any_in_doubt):
        return
    message = Message.model_validate(job.payload["message"])
    rows = await deps.db.call(_likely_needed, message)
    own = [row for row in rows if row.platform == message.place.platform]
    await _check_or_log(deps, [row for row in rows if row.platform != message.place.platform])
    if await _check_or_log(deps, own) is not None:
        return
    now = deps.clock.now()
    if now - job.created_at < _WAIT_OUT_FOR:
        raise Later(now + _SHORTEST_WAIT)
    if await deps.db.call(_in_conversation, message.place):
        raise Later(now + _LONGEST_WAIT)


async def of_sources(deps: ChatDeps, refs: Collection[str]) -> bool:
    """Check the messages that these came from. True if they may have changed: read them again."""
    rows = await deps.db.call(doubts.messages_behind, refs) if refs else []
    return bool(rows) and await _check_or_log(deps, rows) is not False


def batches(rows: Iterable[SeenMessage]) -> list[list[SeenMessage]]:
    """Each takes about one call to the platform."""
    by_location: dict[str, dict[str, SeenMessage]] = defaultdict(dict)
    for row in rows:
        by_location[row.location][row.ref] = row
    together = (list(found.values()) for found in by_location.values())
    return [some[at : at + _BATCH] for some in together for at in range(0, len(some), _BATCH)]


async def check(deps: ChatDeps, batch: list[SeenMessage]) -> bool:
    """True if any of them has changed."""
    place = Place.model_validate(batch[0].place)
    if (outlet := deps.outlets.get(place.platform)) is None:
        return False
    try:
        changed = await outlet.reread(place, {row.id: row.as_of for row in batch})
    except Undeliverable as refusal:
        log.info("Some messages can no longer be checked. %s", refusal)
        changed = {}
    except Exception as error:
        raise Unchecked(type(error).__name__) from error
    changes = PlatformChanges(deps)
    await changes.messages_deleted(place, [id for id, now in changed.items() if now is None])
    for edited in filter(None, changed.values()):
        await changes.message_edited(edited)
    await deps.db.call(seen_messages.settle, batch)
    return bool(changed)


async def _check_or_log(deps: ChatDeps, rows: list[SeenMessage]) -> bool | None:
    """Whether any has changed. None if some could not be checked."""
    room = asyncio.Semaphore(_AT_ONCE)

    async def attempt(batch: list[SeenMessage]) -> bool | None:
        try:
            async with room, asyncio.timeout(_PATIENCE_SECONDS):
                return await check(deps, batch)
        except (Unchecked, TimeoutError) as error:
            log.warning("Could not check for deleted messages (%r).", error)
            return None

    outcomes = await asyncio.gather(*map(attempt, batches(rows)))
    return None if None in outcomes else any(outcomes)


def _in_conversation(session: Session, place: Place) -> list[SeenMessage]:
    here = col(SeenMessage.location) == place.key
    root = col(SeenMessage.ref) == message_ref(place, place.thread)
    return in_doubt(session, here | root, limit=_LATEST_MESSAGES)


def _likely_needed(session: Session, message: Message) -> list[SeenMessage]:
    owners = [one.id for one in people.linked_identities(session, message.sender.identity)]
    platforms = {message.place.platform, *(owner.partition(":")[0] for owner in owners)}
    own = in_doubt(session, col(SeenMessage.author).in_(owners), limit=_LATEST_MESSAGES)
    return [
        *_in_conversation(session, message.place),
        *(row for batch in batches(own)[:_LATEST_PLACES] for row in batch),
        *(row for row in _behind_documents(session) if row.platform in platforms),
    ]


def _behind_documents(session: Session) -> list[SeenMessage]:
    """They feed other people's answers. Indexed chat is checked by its own index."""
    added = select(literal("document:") + cast(col(Document.id), String)).where(
        col(Document.kind).in_(("document", "note"))
    )
    sources = select(Derivation.source).where(col(Derivation.child).in_(added))
    return in_doubt(session, col(SeenMessage.ref).in_(sources))
