"""What happens when a reminder is due.

It is sent first and moved on after. A crash in between runs the job again, and the occurrence's
key keeps that from posting twice.
"""

import logging
from datetime import datetime, timedelta
from zoneinfo import ZoneInfo

from core.reminders.commands import cancel_button
from core.reminders.deps import ReminderDeps
from core.reminders.flooding import MIN_GAP, is_too_often
from core.reminders.managing import due_in_words, may_use, schedule_of
from core.store import derivations, reminders
from core.store.reminders import Reminder
from core.types.messages import CHAT_PLATFORMS, Address, Message, Place, Sender
from core.types.outlet import Reply, Undeliverable
from core.work.job import Job, Later
from core.work.rechecking import Recheck

log = logging.getLogger(__name__)

LATE_AFTER = timedelta(minutes=2)
_WHILE_PAUSED = timedelta(hours=1)
_SHORTEST_RETRY = timedelta(seconds=5)
_LONGEST_RETRY = timedelta(minutes=15)


class _Paused(Exception):
    """Its creator has left, or has lost the right to it."""


async def fire(deps: ReminderDeps, job: Job) -> dict[str, str]:
    now = deps.clock.now()
    reminder = await deps.db.call(reminders.get, job.payload["reminder"])
    recheck = Recheck(deps)
    if reminder and await recheck.must_read_again([reminder.ref]):
        reminder = await deps.db.call(reminders.get, reminder.id)
    if reminder is None or reminder.occurrence != job.payload["occurrence"]:
        return {"outcome": "gone"}
    if recheck.unchecked:
        raise _retry(reminder, now)
    platform = reminder.sender["platform"]
    if platform in CHAT_PLATFORMS and platform not in deps.outlets:
        raise Later(now + _SHORTEST_RETRY)  # This process lacks its tokens, and another may not.
    outcome = "sent"
    try:
        await _deliver_somewhere(deps, reminder)
    except _Paused:
        if not reminder.schedule:
            raise Later(now + _WHILE_PAUSED) from None
        outcome = "paused"
    except Undeliverable as refusal:
        outcome = "undeliverable"
        if not reminder.schedule:
            await deps.db.call(reminders.mark_failed, reminder.id, str(refusal))
            return {"outcome": outcome}
    except Exception as error:
        log.warning("Reminder %s waits after %s.", reminder.id, type(error).__name__)
        raise _retry(reminder, now) from error
    await _move_on(deps, reminder, has_run=outcome == "sent")
    return {"outcome": outcome}


def _retry(reminder: Reminder, now: datetime) -> Later:
    """However long the platform is away, the reminder waits for it."""
    return Later(now + min(max(now - reminder.due_at, _SHORTEST_RETRY), _LONGEST_RETRY))


async def give_up(deps: ReminderDeps, job: Job) -> None:
    """An occurrence that keeps crashing is lost, but not those after it, nor the list's entry."""
    db = deps.db
    if reminder := await db.call(reminders.get, job.payload["reminder"]):
        if reminder.schedule:
            await _move_on(deps, reminder, has_run=False)
        else:
            await db.call(reminders.mark_failed, reminder.id, "Corvid kept failing on it")


async def _move_on(deps: ReminderDeps, reminder: Reminder, has_run: bool) -> None:
    """The next time counts from now, so that a week of downtime sends one reminder, not seven."""
    now, schedule = deps.clock.now(), schedule_of(reminder)
    zone = ZoneInfo(reminder.timezone)
    after = max(now, reminder.due_at)
    if schedule and is_too_often(schedule) and await _is_a_members_post(deps, reminder):
        after += MIN_GAP - timedelta(minutes=1)
    due = schedule.next_after(after, zone) if schedule else None
    await deps.db.call(reminders.advance, reminder, due, now, has_run)


async def _is_a_members_post(deps: ReminderDeps, reminder: Reminder) -> bool:
    """Its creator may have been an admin when they set it."""
    message = _as_message(reminder)
    return message.place.kind != "dm" and not (await deps.directory.screen(message)).is_admin


def _as_message(reminder: Reminder) -> Message:
    return Message(
        id=reminder.occurrence,
        sender=Sender.model_validate(reminder.sender),
        address=Address.model_validate(reminder.address),
        text=reminder.text,
        scheduled=True,
        covers_from=reminder.ran_at or _one_repeat_before(reminder),
    )


def _one_repeat_before(reminder: Reminder) -> datetime | None:
    """Where a first digest begins."""
    if not (schedule := schedule_of(reminder)):
        return None
    endless = schedule.model_copy(update={"last_day": None})
    following = endless.next_after(reminder.due_at, ZoneInfo(reminder.timezone))
    return following and reminder.due_at - (following - reminder.due_at)


async def _deliver_somewhere(deps: ReminderDeps, reminder: Reminder) -> None:
    message = _as_message(reminder)
    try:
        await _deliver(deps, reminder, message)
    except Undeliverable as refusal:
        if message.place.kind == "dm":
            raise
        text = (
            f"I couldn't post reminder #{reminder.id} in its channel. {refusal}\n\n{reminder.text}"
        )
        place = Place(platform=message.place.platform, space=message.place.space)
        dm = Address(place=place, user_id=message.sender.user_id, private=True)
        await _send(deps, reminder, dm, text, "-dm")


async def _deliver(deps: ReminderDeps, reminder: Reminder, message: Message) -> None:
    if await deps.directory.has_left(reminder.owner):
        raise _Paused
    if reminder.is_prompt and message.place.platform in CHAT_PLATFORMS:
        message = await _as_of_now(deps, message)
    if not may_use(deps, await deps.directory.caller_of(message), message.place):
        raise _Paused
    is_late = deps.clock.now() - reminder.due_at > LATE_AFTER
    lateness = f"This is late: it was due on {due_in_words(reminder)}."
    if not reminder.is_prompt:
        text = f"⏰ Reminder: {reminder.text}" + (f"\n\n{lateness}" if is_late else "")
        await _send(deps, reminder, message.address, text)
    elif await deps.db.call(derivations.link, message.ref, [reminder.ref]):
        if is_late:
            text = f"⏰ Running your scheduled task: {reminder.text}\n\n{lateness}"
            await _send(deps, reminder, message.address, text)
        await deps.queue_turn(message)


async def _as_of_now(deps: ReminderDeps, message: Message) -> Message:
    """A prompt runs with its creator's rights as they are today."""
    sender, place = message.sender, message.place
    outlet = deps.outlets[place.platform]
    current = await outlet.lookup(sender.user_id, sender.space)
    if current is None:
        raise _Paused
    if place.kind != "dm" and not await outlet.can_read(sender.user_id, place):
        raise Undeliverable("The channel is gone, or one of us can no longer read it.")
    return message.model_copy(update={"sender": current})


async def _send(
    deps: ReminderDeps, reminder: Reminder, address: Address, text: str, suffix: str = ""
) -> None:
    schedule = schedule_of(reminder)
    reply = Reply(
        text,
        note=f"#{reminder.id}, {schedule.in_words()}"[:200] if schedule else "",
        buttons=(cancel_button(reminder),) if schedule else (),
        notify_user="" if address.place.kind == "dm" else address.user_id,
    )
    await deps.delivery.send(address, reply, reminder.occurrence + suffix, sources=[reminder.ref])
