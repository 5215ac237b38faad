"""What a run leaves for later ones, and what it takes from earlier ones."""

from collections import Counter
from functools import partial

from sqlmodel import Session

from core.agent.turn import Turn
from core.history.rights import Rights
from core.llm.tokens import clip
from core.memory.episodes import store_episode
from core.memory.recall import lessons
from core.store import derivations, people
from core.types.events import Recalled
from core.types.messages import Place
from core.types.plan import Run

_LIST_TOKENS = 70


async def lessons_for(turn: Turn, run: Run) -> list[str]:
    if run.kind == "parts" or not turn.caller.remembers:
        return []
    look = partial(lessons, turn.deps, turn.caller.scope, run.goal, turn.budget.result)
    found = await turn.recheck.current(look)
    if similar := [episode for episode in found if await _may_repeat(turn, episode.ref)]:
        turn.state.sources |= {episode.ref for episode in similar}
        turn.trace.emit(Recalled(evidence=similar))
    return [episode.text for episode in similar]


async def _may_repeat(turn: Turn, episode_ref: str) -> bool:
    """Its queries and lessons may quote the chat that its run read."""
    rights = Rights(turn.deps, turn.caller, turn.message)
    read = await turn.deps.db.call(_channels_read, episode_ref)
    return all([await rights.readable(channel) for channel in read])


def _channels_read(session: Session, ref: str) -> list[Place]:
    sources = derivations.sources_of(session, [ref])
    return people.channels(session, [one for one in sources if one.startswith("channel:")])


async def record(turn: Turn, run: Run) -> None:
    if run.kind != "parts":
        await store_episode(turn.deps, turn.caller, _story(run), turn.state.sources)


def _story(run: Run) -> str:
    if run.kind == "goal":
        counts = Counter(action.name for action in run.actions)
        lines = {
            "Outcome": [f"{'met' if run.met else 'not met'}. {run.verdict}"],
            "Steps": [step.title for step in run.steps],
            "Tools": [f"{name} ×{count}" for name, count in counts.items()],
        }
    else:
        planned = run.steps[: run.first_planned]
        covered = sum(step.status != "failed" and bool(step.findings) for step in planned)
        searched = [step for step in run.steps if step.tried]
        lines = {
            "Outcome": [f"{covered} of {len(planned)} aspects covered"],
            "Queries that worked": [step.tried[-1] for step in searched if step.status == "done"],
            "Queries that did not": [q for s in searched if s.status == "failed" for q in s.tried],
        }
    # The lessons come early, since a long episode is cut when it is recalled.
    lines = {"Goal": [run.goal], "Lessons": list(dict.fromkeys(run.reflections[-2:])), **lines}
    return "\n".join(
        f"{name}: {clip('; '.join(items), _LIST_TOKENS)}" for name, items in lines.items() if items
    )
