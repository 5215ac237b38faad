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
from core.chat.commands.running import typed_command
from core.chat.deps import ChatDeps
from core.chat.intake import recheck
from core.chat.intake.accepting import admit_turn, is_wanted, take_command
from core.chat.turns.beginning import begin, keep_own_words, passed_on, refusal
from core.chat.turns.recording import finish, score_afterwards
from core.chat.turns.showing import deliver, poster_for, progress_shown, work_shown
from core.plugin.feature import Learned
from core.store import conversations
from core.store.database import DatabaseUnavailable
from core.types.events import Answer
from core.types.llm import PromptTooLong
from core.types.messages import Message
from core.types.turn import TurnOptions
from core.work.job import Job


async def accept(deps: ChatDeps, message: Message) -> bool:
    """Take any message that a person wrote. True if it was committed, as a turn or a command."""
    if not await is_wanted(deps, message):
        return False
    if typed := typed_command(deps, message):
        command, argument = typed
        private = not command.public and message.place.kind != "dm"
        address = message.address.model_copy(update={"private": private})
        await take_command(
            deps, command.name, argument, message.model_copy(update={"address": address})
        )
        return True
    return await admit_turn(deps, message, TurnOptions(), always_reply=False)


async def run_turn(deps: ChatDeps, job: Job) -> None:
    """What the work table then runs. After a crash it goes on from the state last saved."""
    await recheck.before_answering(deps, job)
    turn = await begin(deps, job)
    poster = poster_for(deps, turn)
    async with work_shown(deps, turn.message.address):
        if (result := turn.state.answer) is None:
            async with progress_shown(deps, turn, poster):
                result = turn.state.answer = await refusal(deps, turn) or await answer(turn)
            await _add_from_features(deps, turn, result)
            if poster:
                await turn.save()
        if result.source != "merged":
            await deliver(deps, turn, result, poster)
    keep_own_words(turn)
    await finish(deps, turn, result, await _learn(deps, turn, result))
    await request_summary(turn)
    await score_afterwards(turn, result)


async def answer(turn: Turn) -> Answer:
    """Gather, answer and check. An expected failure ends in an answer too; faults are raised."""
    try:
        result = await _from_a_feature(turn) or await passed_on(turn) or await _from_the_model(turn)
    except DatabaseUnavailable:
        raise
    except (Stopped, CorvidError) as error:
        result = endings.after_failure(turn, error)
    return endings.completed(turn, result)


async def _from_the_model(turn: Turn) -> Answer:
    if turn.options.mode != "summarize" and turn.state.route is None:
        await gather_context(turn)
    try:
        return await _draft_and_check(turn)
    except PromptTooLong as refused:  # some servers tell their limit only this way
        turn.state.may_trim = True
        await gather_context(turn, refused.prompt_limit)
        return await _draft_and_check(turn)


async def _draft_and_check(turn: Turn) -> Answer:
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
    if kept.quotes or kept.passages or kept.calls or kept.offered:
        stored = turn.deps.redact.tree(kept.model_dump(mode="json"))
        conversations.keep_context(session, turn.id, stored)
    if turn.state.stored_texts:
        conversations.drop_passing(session, turn.id)


async def apologise(deps: ChatDeps, job: Job) -> None:
    """End a turn that keeps crashing. This touches as little of it as it can."""
    job.state = {}
    turn = await begin(deps, job)
    text = f"Sorry, something went wrong each time I tried to answer that (reference {turn.id})."
    apology = Answer(response=text, source="error", error="It crashed.", trace_id=turn.id)
    async with work_shown(deps, turn.message.address):
        await deliver(deps, turn, apology, poster_for(deps, turn))
    keep_own_words(turn)
    await finish(deps, turn, apology)
