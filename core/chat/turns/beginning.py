"""From a row of work to a turn: who asks, with what rights now, and with which earlier words."""

from core.agent.turn import Turn
from core.chat.deps import ChatDeps
from core.chat.intake import merging
from core.chat.intake.limits import budget_spent
from core.settings import logs
from core.types.events import Answer
from core.types.messages import Message
from core.types.turn import TurnRequest
from core.work.job import Job


async def begin(deps: ChatDeps, job: Job) -> Turn:
    request = TurnRequest.model_validate(job.payload)
    logs.trace_id.set(request.turn_id)
    if request.message.scheduled:
        request.message = await _with_current_place(deps, job, request.message)
    caller = await deps.directory.caller_of(request.message)
    turn = Turn(deps, job, request, caller, await deps.budget.level())
    if request.earlier and not job.state:
        turn.state.earlier_words = await deps.db.call(merging.earlier_words, request.earlier)
        turn.state.question = turn.state.earlier_words + turn.question
        turn.state.sources |= {f"turn:{turn_id}" for turn_id in request.earlier}
    return turn


async def _with_current_place(deps: ChatDeps, job: Job, message: Message) -> Message:
    """A channel that cannot be checked is treated as if outsiders read it."""
    if message.place.kind == "dm":
        return message
    now = await deps.directory.live.describe(message.place)
    place = message.place.model_copy(update={"visibility": now.visibility if now else "shared"})
    return message.model_copy(
        update={"address": message.address.model_copy(update={"place": place})}
    )


async def refusal(deps: ChatDeps, turn: Turn) -> Answer | None:
    """Rights and budgets can change while a turn waits, so they are checked as it starts."""
    reason = turn.caller.refusal or await budget_spent(deps, turn.caller)
    return Answer(response=reason, source="refused", trace_id=turn.id) if reason else None


async def passed_on(turn: Turn) -> Answer | None:
    """If its sender's next message is waiting too, that one's turn answers both."""
    request = TurnRequest.model_validate(turn.job.payload)
    if turn.job.state or turn.job.stopping.is_set() or not merging.can_merge(request):
        return None
    if await turn.deps.db.call(merging.pass_on, turn.job.id, request):
        return Answer(response="", source="merged")
    return None


def keep_own_words(turn: Turn) -> None:
    """Each of the merged messages is stored and remembered by its own turn."""
    if turn.state.earlier_words:
        turn.state.question = turn.question.removeprefix(turn.state.earlier_words)
        turn.vector = None
