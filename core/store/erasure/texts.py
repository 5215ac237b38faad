"""The words of rows that are about to be erased."""

from collections.abc import Collection

from sqlmodel import Session, col, or_, select

from core.base.batching import sql_batches
from core.store import memories
from core.store.turns import TurnRecord
from core.text.erased_words import ErasedWords, terms_of


def words_of(session: Session, refs: Collection[str]) -> dict[str, ErasedWords]:
    """Of people's own words. A document's are taken from each trace that quotes it."""
    found = {}
    for memory in memories.by_id(session, memories.ids_in(refs)).values():
        said = [memory.text] if memory.kind in ("message", "fact") else []
        found[memory.ref] = ErasedWords.of(said, [terms_of(memory.value)])
    asked = select(TurnRecord.id, TurnRecord.message_ref, TurnRecord.question)
    for some in sql_batches([ref for ref in refs if ref.startswith(("turn:", "message:"))]):
        ids = [ref.removeprefix("turn:") for ref in some]
        named = or_(col(TurnRecord.id).in_(ids), col(TurnRecord.message_ref).in_(some))
        for turn_id, message_ref, question in session.exec(asked.where(named)):
            found[f"turn:{turn_id}"] = found[message_ref] = ErasedWords.of([question])
    return found
