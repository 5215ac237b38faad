"""The buttons under an answer. Each carries its turn's id, so it works after a restart."""

from core.access import rules
from core.agent.turn import Turn
from core.delivery import send
from core.errors import CorvidError
from core.events import Answer
from core.features import Call
from core.messages import Address
from core.outlet import Button, File, Reply
from core.settings import Settings
from core.store import controls, turns
from core.store.turns import TurnRecord
from core.turns.why import explain


def reply_for(turn: Turn, answer: Answer) -> Reply:
    if answer.source == "refused":
        return Reply(answer.response)
    buttons = [
        Button("👍", "good", turn.id),
        Button("👎", "bad", turn.id),
        Button("Why?", "why", turn.id),
    ]
    failed = turn.state.unanswered or answer.error
    if failed and _staff_role(turn.services.settings, turn.message.address):
        buttons.append(_ask_a_human(turn.id))
    file = File("report.md", answer.report.encode()) if answer.report else None
    return Reply(answer.response, turn.state.note, tuple(buttons), file)


async def rate(call: Call, feedback: int) -> Reply:
    turn = await _own_turn(call, "rate this answer")
    await call.services.db.call(turns.change, turn.id, {"feedback": feedback})
    if feedback < 0 and _staff_role(call.services.settings, Address.model_validate(turn.address)):
        return Reply("Noted. Shall I call a person?", buttons=(_ask_a_human(turn.id),))
    return Reply("Thanks, noted.")


async def why(call: Call) -> Reply:
    turn = await _own_turn(call, "see what is behind this answer")
    return Reply(explain(turn, await call.services.db.call(turns.events, turn.id)))


async def call_a_human(call: Call) -> Reply:
    turn = await _own_turn(call, "ask for a person here")
    address = Address.model_validate(turn.address)
    if not (role := _staff_role(call.services.settings, address)):
        raise CorvidError("Nobody is set up to be called here.")
    in_thread = address.place.kind == "thread"
    subject = rules.thread_subject(address.place) if in_thread else turn.id
    if in_thread:
        await call.services.db.call(controls.put, subject, "quiet")
    text = "Could someone help with this question?" + " I'll stay out of this thread." * in_thread
    await send(call.services, address, Reply(text, notify_role=role), f"human:{subject}")
    return Reply("I've asked the team.")


def _ask_a_human(turn_id: str) -> Button:
    return Button("Ask a human", "human", turn_id)


def _staff_role(settings: Settings, address: Address) -> str | None:
    return None if address.private else rules.settings_for(settings, address.place).staff_role


async def _own_turn(call: Call, action: str) -> TurnRecord:
    turn = await call.services.db.call(turns.get, call.argument)
    if turn is None:
        raise CorvidError("That answer is too old: I no longer have its record.")
    if turn.identity != call.caller.identity:
        raise CorvidError(f"Only the person who asked can {action}.")
    return turn
