"""What memories, reminders, saved cases and replays lose when a source of theirs is erased."""

from sqlmodel import Session

from core.store.derivations import kind_of
from core.store.erasure.loss import Fate, Loss, Outcome
from core.store.erasure.traces import evidence_in, redacted
from core.store.evaluations import Replay, SavedCase
from core.store.memories import DIGESTS, Memory
from core.store.reminders import Reminder
from core.store.turns import TurnRecord
from core.text.erased_words import ErasedWords, terms_of

_ERASED, _UNCHANGED = Outcome(Fate.ERASED), Outcome(Fate.UNCHANGED)


def redact_memory(session: Session, memory_id: str, loss: Loss) -> Outcome:
    memory = session.get(Memory, int(memory_id))
    if memory is None or memory.kind in DIGESTS:
        return _ERASED
    if memory.kind != "episode":
        return _ERASED if loss.erased else _UNCHANGED
    may_hold_it = loss.unread or any(kind_of(ref) == "message" for ref in loss.erased)
    return _ERASED if may_hold_it or loss.words.found_in(memory.text) else _UNCHANGED


def redact_file(_: Session, __: str, loss: Loss) -> Outcome:
    """It goes with its message or its turn, and stays when only some of their words do."""
    return _ERASED if loss.erased else _UNCHANGED


def redact_reminder(session: Session, reminder_id: str, loss: Loss) -> Outcome:
    """It goes with the message that asked for it. Otherwise it still fires."""
    reminder = session.get(Reminder, int(reminder_id))
    if reminder is None or any(f"{reminder.key}:".startswith(f"{ref}:") for ref in loss.erased):
        return _ERASED
    is_personal = any(kind_of(ref) in ("message", "memory", "turn") for ref in loss.erased)
    if not is_personal or (text := loss.words.mask_names(reminder.text)) == reminder.text:
        return _UNCHANGED
    reminder.text = text
    return Outcome(Fate.REWRITTEN)


def redact_case(session: Session, case_id: str, loss: Loss) -> Outcome:
    """It goes if its question or what it expects is forgotten."""
    saved = session.get(SavedCase, int(case_id))
    if saved is None or f"turn:{saved.turn_id}" in loss.erased:
        return _ERASED
    case = dict(saved.case)
    read = (one.text for one in evidence_in(case, loss.refs) if one.kind != "memory")
    words = ErasedWords.union([loss.words, ErasedWords.of(read)])
    question, expected = case.pop("question"), case.pop("expect_text", [])
    # Once its trace has expired, the case derives from the messages themselves.
    has_lost_message = any(kind_of(ref) == "message" for ref in loss.refs)
    turn = session.get(TurnRecord, saved.turn_id)
    is_question_lost = has_lost_message and turn is None
    asked = terms_of(question)
    if is_question_lost or any(words.found_in(text, asked) for one in expected for text in one):
        return _ERASED
    if has_lost_message:
        case.pop("remarks", None)
    own = {"question": turn.question if turn else question, "expect_text": expected}
    saved.case = redacted(case, loss, words, asked) | own
    return _UNCHANGED


def redact_replay(session: Session, replay_id: str, loss: Loss) -> Outcome:
    replay = session.get(Replay, int(replay_id))
    if replay is None or replay.status == "queued" or f"turn:{replay.turn_id}" in loss.refs:
        return _ERASED
    replay.answer = loss.words.cut_from(replay.answer)
    return _UNCHANGED
