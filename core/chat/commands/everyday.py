"""The commands that every person has, whatever features are on."""

from zoneinfo import ZoneInfo

from sqlmodel import Session

from core.base.errors import CorvidError
from core.chat.commands.running import all_commands
from core.chat.deps import ChatDeps
from core.chat.intake.attention import stop_following
from core.chat.intake.stopping import ask_to_stop
from core.plugin.feature import Call
from core.store import controls, people, usage, work
from core.text.timezones import find_zone
from core.types.messages import conversation_of
from core.types.outlet import Reply
from core.types.platforms import command_prefix


async def show_help(deps: ChatDeps, call: Call) -> Reply:
    prefix = command_prefix(call.message.place.platform)
    lines = [
        f"- `{f'{prefix}{command.name} {command.argument}'.strip()}`: {command.description}"
        for command in sorted(all_commands(deps).values(), key=lambda one: one.admin)
        if call.caller.is_admin or not command.admin
    ]
    opening = "Just ask me, in a DM or with a mention. I also know these commands:"
    return Reply("\n".join([opening, *lines]))


async def set_timezone(deps: ChatDeps, call: Call) -> Reply:
    zone = call.caller.timezone
    if call.argument:
        if not (found := find_zone(call.argument)):
            raise CorvidError("I don't know that time zone. Try a big city, or `Europe/Madrid`.")
        zone = found
        await deps.db.call(people.change, call.caller.scope.owners, {"timezone": zone})
    local = deps.clock.now().astimezone(ZoneInfo(zone))
    verb = "is now" if call.argument else "is"
    return Reply(f"Your time zone {verb} `{zone}`, where it is {local:%H:%M}.")


async def show_usage(deps: ChatDeps, call: Call) -> Reply:
    budget, caller = deps.budget, call.caller
    own = await budget.spent(list(caller.scope.owners))
    lines = [f"You have used {_tokens(own, budget.allowance(caller))} today."]
    if caller.is_admin:
        cap = deps.settings.limits.daily_tokens
        lines.append(
            f"Everyone together has used {_tokens(await budget.spent([usage.EVERYONE]), cap)}."
        )
    return Reply(" ".join([*lines, f"The count starts again at {deps.budget.renewal(caller)}."]))


async def start_afresh(deps: ChatDeps, call: Call) -> Reply:
    """Of the place where it was typed, though only the asker sees this reply."""
    address = call.message.address.model_copy(update={"private": False})
    conversation = conversation_of(call.message.model_copy(update={"address": address}))
    now = deps.clock.now().isoformat()
    await deps.db.call(controls.put, conversation, "history_from", now)
    return Reply("Starting afresh. What I remember about you stays.")


async def stop(deps: ChatDeps, call: Call) -> Reply:
    stopped = await deps.db.call(_ask_to_stop, deps, call)
    deps.work.wake()
    if stopped:
        return Reply("Stopping.")
    if call.message.place.kind == "thread":
        return Reply("I'll stay out of this thread until someone mentions me.")
    return Reply("I'm not working on anything for you.")


def _ask_to_stop(session: Session, deps: ChatDeps, call: Call) -> int:
    if call.message.place.kind == "thread":
        stop_following(session, call.message.place)
    rows = work.unfinished(session, "turn", call.caller.scope.owners)
    ask_to_stop(session, rows, deps.clock.now())
    return len(rows)


def _tokens(spent: int, allowance: int) -> str:
    return f"{spent:,} of {allowance:,} tokens" if allowance else f"{spent:,} tokens"
