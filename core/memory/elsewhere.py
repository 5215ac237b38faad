"""What a person gave Corvid beside their questions: files, indexed messages and team notes."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass

from sqlmodel import Session

from core.memory.subject import Phrase, mentions, names_one_of
from core.store import chat_index, conversations, dashboard, documents, tables, turns
from core.store.conversations import AttachedText
from core.text.erased_words import replace_parts
from core.text.sentences import rough_sentences


@dataclass(frozen=True)
class Mention:
    ref: str
    text: str  # a file's sentence, or a whole message or note


def mentions_of(session: Session, owners: Collection[str], phrases: set[Phrase]) -> list[Mention]:
    if not phrases:
        return []
    found = [one for one in _texts(session, owners, phrases) if names_one_of(one.text, phrases)]
    # A message that Corvid answered is a memory or a turn too, and leaves the index with that.
    asked = turns.answered_among(session, [one.ref for one in found])
    return [one for one in dict.fromkeys(found) if one.ref not in asked]


def text_of(file: AttachedText) -> list[str]:
    return [passage["text"] for passage in file.passages]


def cut_from_file(session: Session, file: AttachedText, sentences: Collection[str]) -> None:
    """Its notes, tables and bytes can't be cut, so they go."""

    def cut(text: str) -> str:
        return replace_parts(text, rough_sentences(text), sentences.__contains__)

    file.passages = [passage | {"text": cut(passage["text"])} for passage in file.passages]
    file.notes = file.preview = ""
    tables.erase(session, [file.ref])
    dashboard.drop_upload(session, file.turn_id, file.position)


def _texts(session: Session, owners: Collection[str], phrases: set[Phrase]) -> Iterator[Mention]:
    for file in conversations.sent_by(session, owners):
        for text in text_of(file):
            if mentions(text, phrases):
                yield from (Mention(file.ref, sentence) for sentence in rough_sentences(text))
    for message in chat_index.written_by(session, owners):
        yield Mention(message.ref, message.text)
    for note in chat_index.notes_by(session, owners):
        yield from (Mention(note.ref, one.text) for one in documents.chunks_of(session, note.id))
