"""A turn, from top to bottom: accept, gather, answer, check, deliver, learn."""

from functools import partial

from sqlmodel import Session

from core.agent import endings, offer
from core.agent.checking import checked
from core.agent.context import gather_context
from core.agent.loop import run_loop
from core.agent.part_by_part import summarise_awaited
from core.agent.planning.runner import run_plan
from core.agent.running_summary import request_summary
from core.agent.summary import summarize
from core.agent.turn import Stopped, Turn
from core.base.errors import CorvidError
from core.chat.deps import ChatDeps
from core.chat.intake import merging, recheck
from core.chat.intake.limits import budget_spent
from core.chat.turns.recording import finish, score_afterwards
from core.chat.turns.showing import deliver, poster_for, progress_shown, work_shown
from core.plugin.feature import Learned
from core.settings import logs
from core.store import conversations
from core.store.database import DatabaseUnavailable
from core.types.events import Answer
from core.types.llm import PromptTooLong
from core.types.messages import Message
from core.types.turn import TurnRequest
from core.work.job import Job


async def run_turn(deps: ChatDeps, job: Job) -> None:
    """The handler of a queued turn. After a crash it goes on from the state last saved."""
    await recheck.before_answering(deps, job)
    turn = await _begin(deps, job)
    poster = poster_for(deps, turn)
    async with work_shown(deps, turn.message.address):
        if turn.state.answer is None:
            async with progress_shown(deps, turn, poster):
                turn.state.answer = await _refusal(deps, turn) or await answer(turn)
            await _add_from_features(deps, turn, turn.state.answer)
            if poster:
                await turn.save()
        if turn.state.answer.source != "merged":
            await deliver(deps, turn, turn.state.answer, poster)
    _keep_own_words(turn)
    await finish(deps, turn, turn.state.answer, await _learn(deps, turn, turn.state.answer))
    await request_summary(turn)
    await score_afterwards(turn, turn.state.answer)


async def answer(turn: Turn) -> Answer:
    """Gather, answer and check. An expected failure ends in an answer too; faults are raised."""
    try:
        result = (
            await _from_a_feature(turn) or await _passed_on(turn) or await _within_the_window(turn)
        )
    except DatabaseUnavailable:
        raise
    except (Stopped, CorvidError) as error:
        result = endings.after_failure(turn, error)
    return endings.completed(turn, result)


async def _within_the_window(turn: Turn) -> Answer:
    """Some servers tell their limit only by refusing a prompt, which is then gathered again."""
    if turn.options.mode != "summarize" and turn.state.route is None:
        await gather_context(turn)
    try:
        return await _answer_and_check(turn)
    except PromptTooLong as refusal:
        turn.state.may_trim = True
        await gather_context(turn, refusal.prompt_limit)
        return await _answer_and_check(turn)


async def _answer_and_check(turn: Turn) -> Answer:
    if fixed := endings.in_place_of_the_model(turn):
        return fixed
    if turn.options.mode == "summarize":
        return Answer(response=await turn.unless_stopped(summarize(turn)))
    if turn.state.to_summarise:
        await turn.unless_stopped(summarise_awaited(turn))
    if planned := await run_plan(turn):
        return planned
    draft = await turn.unless_stopped(run_loop(turn))
    endings.note_limits(turn, draft)
    return (await turn.unless_stopped(checked(turn, draft.message.content))).answer


async def _learn(deps: ChatDeps, turn: Turn, result: Answer) -> list[Learned]:
    """What the turn's last transaction writes: for its conversation, and for each feature."""
    if turn.options.mode == "summarize" or result.source == "refused":
        return []
    hooks = [feature.after_turn for feature in deps.features if feature.after_turn]
    learned = [kept for hook in hooks if (kept := await hook(turn.view(result)))]
    if learned and not any(kept.has_facts for kept in learned):
        result.memory_extraction = {"facts": 0}
    return [*learned, Learned(partial(_keep_for_later_turns, turn))]


def _keep_for_later_turns(turn: Turn, session: Session) -> None:
    kept = turn.state.kept
    kept.offered = offer.lasting_tools(turn)
    if kept.quotes or kept.calls or kept.offered:
        stored = turn.deps.redact.tree(kept.model_dump(mode="json"))
        conversations.keep_context(session, turn.id, stored)
    if turn.state.stored_texts:
        conversations.drop_passing(session, turn.id)


async def apologise(deps: ChatDeps, job: Job) -> None:
    """End a turn that keeps crashing. This touches as little of it as it can."""
    job.state = {}
    turn = await _begin(deps, job)
    text = f"Sorry, something went wrong each time I tried to answer that (reference {turn.id})."
    apology = Answer(response=text, source="error", error="It crashed.", trace_id=turn.id)
    async with work_shown(deps, turn.message.address):
        await deliver(deps, turn, apology, poster_for(deps, turn))
    _keep_own_words(turn)
    await finish(deps, turn, apology)


async def _begin(deps: ChatDeps, job: Job) -> Turn:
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


async def _passed_on(turn: Turn) -> Answer | None:
    """If its sender's next message is waiting too, that one's turn answers both."""
    request = TurnRequest.model_validate(turn.job.payload)
    if turn.job.state or turn.job.stopping.is_set() or not merging.can_merge(request):
        return None
    if await turn.deps.db.call(merging.pass_on, turn.job.id, request):
        return Answer(response="", source="merged")
    return None


def _keep_own_words(turn: Turn) -> None:
    """Each of the merged messages is stored and remembered by its own turn."""
    if turn.state.earlier_words:
        turn.state.question = turn.question.removeprefix(turn.state.earlier_words)
        turn.vector = None


async def _with_current_place(deps: ChatDeps, job: Job, message: Message) -> Message:
    """A channel that cannot be checked is treated as if outsiders read it."""
    if message.place.kind == "dm":
        return message
    now = await deps.directory.live.describe(message.place)
    place = message.place.model_copy(update={"visibility": now.visibility if now else "shared"})
    return message.model_copy(
        update={"address": message.address.model_copy(update={"place": place})}
    )


async def _refusal(deps: ChatDeps, turn: Turn) -> Answer | None:
    """Rights and budgets can change while a turn waits, so they are checked as it starts."""
    reason = turn.caller.refusal or await budget_spent(deps, turn.caller)
    return Answer(response=reason, source="refused", trace_id=turn.id) if reason else None


async def _from_a_feature(turn: Turn) -> Answer | None:
    is_new = turn.options.mode == "chat" and turn.state.route is None and not turn.earlier
    for feature in turn.deps.features if is_new else ():
        if feature.answer_for and (text := await feature.answer_for(turn.message, turn.caller)):
            return Answer(response=text, source="command")
    return None


async def _add_from_features(deps: ChatDeps, turn: Turn, result: Answer) -> None:
    state = turn.state
    for feature in deps.features if result.source != "merged" else ():
        if feature.postscript_for and (more := await feature.postscript_for(turn.view(result))):
            result.response = f"{result.response}\n\n{more.text}".strip()
            state.buttons += more.buttons
        if feature.note_for and not state.note:
            state.note = feature.note_for(turn.view(result))
