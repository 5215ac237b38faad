"""The `remind` and `reminders` commands, which need no model."""

import asyncio
import re
from zoneinfo import ZoneInfo

from core.base.errors import CorvidError
from core.plugin.feature import Call
from core.reminders.deps import ReminderDeps
from core.reminders.managing import OwnReminders, may_use
from core.reminders.sentence import split_sentence
from core.store.reminders import Reminder
from core.types.outlet import Button, Reply

CANCEL_ACTION = "cancel_reminder"


def cancel_button(reminder: Reminder) -> Button:
    return Button("Cancel reminder", CANCEL_ACTION, str(reminder.id))


async def remind(deps: ReminderDeps, call: Call) -> Reply:
    """It comes by DM, since only the asker sees the command, unless they say "here"."""
    caller, message = call.caller, call.message
    sentence = re.sub(r"(?i)^me\s+", "", call.argument.strip())
    request = re.sub(r"(?i)^(?:here|us|everyone)\s+", "", sentence)
    place = caller.place if request == sentence else message.place
    if not may_use(deps, caller, place):
        where = "by DM" if place.kind == "dm" else "in this channel"
        raise CorvidError(f"An admin has turned off reminders {where}, or limited who has them.")
    now, zone = deps.clock.now(), ZoneInfo(caller.timezone)
    timing, words = await asyncio.to_thread(split_sentence, request, now, zone)
    text = re.sub(r"(?i)^run:\s*", "", words)
    own = OwnReminders(deps, caller, message)
    reminder = await own.add(timing, text, is_prompt=text != words, place=place, key=message.ref)
    return Reply(
        own.confirmation(reminder),
        note="Wrong time zone? Cancel this, and set yours with the timezone command.",
        buttons=(cancel_button(reminder),),
    )


async def list_or_cancel(deps: ReminderDeps, call: Call) -> Reply:
    own = OwnReminders(deps, call.caller, call.message)
    verb, _, which = call.argument.strip().partition(" ")
    if verb.lower() in ("cancel", "delete", "remove"):
        return Reply(await own.cancel(which))
    if verb.lower() not in ("", "list"):
        raise CorvidError("Use `reminders` to list them, or `reminders cancel 3` to cancel one.")
    note = "To cancel one: reminders cancel NUMBER" if await own.visible() else ""
    return Reply(await own.listing(), note=note)


async def press_cancel(deps: ReminderDeps, call: Call) -> Reply:
    return Reply(await OwnReminders(deps, call.caller, call.message).cancel(f"#{call.argument}"))
