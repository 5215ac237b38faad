"""The buttons under an answer. Each carries its turn's id, so it works after a restart."""

from datetime import timedelta

from sqlmodel import Session, col, select

from core.access import rules
from core.agent.turn import Turn
from core.base.errors import CorvidError
from core.chat.deps import ChatDeps
from core.chat.turns.why import explain
from core.delivery.sending import as_answer_to
from core.plugin.feature import Call
from core.settings import Settings
from core.store import audit, controls, posts, turns
from core.store.audit import AuditEvent
from core.store.turns import TurnRecord
from core.types.events import Answer
from core.types.messages import Address, Place
from core.types.outlet import Button, File, Reply

CALLS_AN_HOUR = 3  # for each person, so that nobody can keep the team's phones ringing

_CALLED = "asked_a_human"


def reply_for(turn: Turn, answer: Answer) -> Reply:
    if answer.source == "refused":
        return Reply(answer.response)
    buttons = [
        *turn.state.buttons,
        Button("👍", "good", turn.id),
        Button("👎", "bad", turn.id),
        Button("Why?", "why", turn.id),
    ]
    failed = turn.state.unanswered or answer.error
    if failed and _staff_role(turn.deps.settings, turn.message.address):
        buttons.append(_ask_a_human(turn.id))
    file = File("report.md", answer.report.encode()) if answer.report else None
    return as_answer_to(turn.message, Reply(answer.response, turn.state.note, tuple(buttons), file))


async def rate(deps: ChatDeps, call: Call, feedback: int) -> Reply:
    turn = await _own_turn(deps, call, "rate this answer")
    await deps.db.call(turns.rate, turn.id, feedback)
    if feedback < 0 and _staff_role(deps.settings, Address.model_validate(turn.address)):
        return Reply("Noted. Shall I call a person?", buttons=(_ask_a_human(turn.id),))
    return Reply("Thanks, noted.")


async def why(deps: ChatDeps, call: Call) -> Reply:
    turn = await _own_turn(deps, call, "see what is behind this answer")
    return Reply(explain(turn, await deps.db.call(turns.events, turn.id)))


async def call_a_human(deps: ChatDeps, call: Call) -> Reply:
    turn = await _own_turn(deps, call, "ask for a person here")
    address = Address.model_validate(turn.address)
    if not (role := _staff_role(deps.settings, address)):
        raise CorvidError("Nobody is set up to be called here.")
    in_thread = address.place.kind == "thread"
    subject = address.place.key if in_thread else turn.id
    is_first = await deps.db.call(_note_call, deps, call, subject, in_thread)
    text = "Could someone help with this question?" + " I'll stay out of this thread." * in_thread
    await deps.delivery.send(address, Reply(text, notify_role=role), _call_key(subject))
    return Reply("I've asked the team." if is_first else "I've already asked the team.")


def take_thread_back(session: Session, place: Place) -> None:
    """Undo "Ask a human", so that Corvid answers there and can call the team again."""
    subject = place.key
    controls.clear(session, subject, "quiet")
    for post in posts.of_reply(session, _call_key(subject)):
        posts.remove(session, post.id)


def _note_call(session: Session, deps: ChatDeps, call: Call, subject: str, in_thread: bool) -> bool:
    """False if the team has been called there before."""
    if posts.of_reply(session, _call_key(subject)):
        return False
    now = deps.clock.now()
    lately = select(AuditEvent.subject).where(
        AuditEvent.at > now - timedelta(hours=1),
        AuditEvent.action == _CALLED,
        col(AuditEvent.actor).in_(call.caller.scope.owners),
    )
    if len(set(session.exec(lately)) - {subject}) >= CALLS_AN_HOUR:
        raise CorvidError(
            f"You have called the team {CALLS_AN_HOUR} times in the last hour. "
            "Please give them time, and try again in an hour."
        )
    event = AuditEvent(at=now, action=_CALLED, actor=call.caller.identity, subject=subject)
    audit.record(session, event)
    if in_thread:
        controls.put(session, subject, "quiet")
    return True


def _call_key(subject: str) -> str:
    return f"human:{subject}"


def _ask_a_human(turn_id: str) -> Button:
    return Button("Ask a human", "human", turn_id)


def _staff_role(settings: Settings, address: Address) -> str | None:
    if address.private or address.place.kind == "dm":  # staff could not see the question
        return None
    return rules.settings_for(settings, address.place).staff_role


async def _own_turn(deps: ChatDeps, call: Call, action: str) -> TurnRecord:
    turn = await deps.db.call(turns.get, call.argument)
    if turn is None:
        raise CorvidError("That answer is too old: I no longer have its record.")
    if turn.identity != call.caller.identity:
        raise CorvidError(f"Only the person who asked can {action}.")
    return turn
