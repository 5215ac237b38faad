"""Which stored things came from a message that may have been deleted or edited unheard."""

from collections.abc import Collection

from sqlmodel import Session, col, select

from core.base.batching import sql_batches
from core.store import derivations, seen_messages
from core.store.seen_messages import SeenMessage
from core.store.turns import TurnRecord


def messages_behind(session: Session, refs: Collection[str]) -> list[SeenMessage]:
    """Only those that are in doubt."""
    if not seen_messages.any_in_doubt(session):
        return []
    reached, found = set(refs), set(refs)
    while found:
        sources = derivations.sources_of(session, found) - reached
        reached |= sources
        # A turn's sources are all that it read, and would lead back through the whole history.
        of_turns = {ref for ref in sources if ref.startswith("turn:")}
        reached |= _messages_of(session, of_turns)
        found = sources - of_turns
    return seen_messages.in_doubt_among(session, reached)


def among(session: Session, refs: Collection[str]) -> set[str]:
    """By halving, since few of a long list are in doubt."""
    if not messages_behind(session, refs):
        return set()
    if len(refs) == 1:
        return set(refs)
    listed = list(refs)
    return among(session, listed[::2]) | among(session, listed[1::2])


def _messages_of(session: Session, turn_refs: set[str]) -> set[str]:
    ids = sql_batches(ref.removeprefix("turn:") for ref in turn_refs)
    asked = select(TurnRecord.message_ref)
    return {ref for some in ids for ref in session.exec(asked.where(col(TurnRecord.id).in_(some)))}
