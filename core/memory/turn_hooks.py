"""Memory's part in a turn."""

from core.agent.turn import Turn
from core.memory import listening, wording


async def after_turn(turn: Turn) -> None:
    if turn.message.scheduled or not turn.caller.remembers or wording.is_junk(turn.question):
        return
    services = turn.services
    memory = listening.memory_of(services, turn.caller, turn.message, turn.question)
    memory.at = turn.job.created_at
    listening.set_vector(services, memory, turn.vector if memory.text == turn.question else None)
    await services.db.call(listening.store, services, memory, turn.ref)
