"""Setting, listing and cancelling a person's reminders, for the tool and the commands alike."""

import re
from collections.abc import Collection
from dataclasses import dataclass, replace
from datetime import timedelta
from zoneinfo import ZoneInfo

from sqlmodel import Session

from core.base.errors import CorvidError
from core.reminders.deps import ReminderDeps
from core.reminders.flooding import check_flooding
from core.reminders.schedule import Schedule
from core.reminders.timing import Timing, check_ahead
from core.store import reminders
from core.store.reminders import Reminder
from core.store.sharing import advisory_lock
from core.text.catch_up import asks_what_happened, is_digest, names_a_channel
from core.text.times.wording import moment_in_words, span_in_words
from core.text.words import terms
from core.types.audience import Caller, audience_of, dm_audience
from core.types.events import Evidence
from core.types.messages import CHAT_PLATFORMS, Address, Message, Place
from core.work.rechecking import Recheck

TOOL_NAME = "reminders"
MAX_CHARACTERS = 1000
MIN_PROMPT_STEP = timedelta(minutes=10)
_SHOWN_CHARACTERS = 120


def may_use(deps: ReminderDeps, caller: Caller, place: Place) -> bool:
    """The tool's rules hold for the commands too, and again each time that a reminder is due."""
    tools = deps.tools.available(replace(caller, place=place))
    return not caller.refusal and any(tool.name == TOOL_NAME for tool in tools)


@dataclass(frozen=True)
class OwnReminders:
    """The reminders that a caller may see, given who reads the reply."""

    deps: ReminderDeps
    caller: Caller
    message: Message

    async def add(
        self,
        timing: Timing,
        text: str,
        *,
        is_prompt: bool,
        place: Place,
        key: str,
        worded_by: Collection[str] = (),
    ) -> Reminder:
        now, schedule = self.deps.clock.now(), timing.schedule
        check_ahead(timing, now)
        if not 0 < len(text) <= MAX_CHARACTERS:
            raise CorvidError(
                f"Say what to be reminded of, in at most {MAX_CHARACTERS:,} characters."
            )
        # "What happened in #eng" is a question to answer then, and no words to repeat.
        is_prompt = is_prompt or (asks_what_happened(text) and names_a_channel(text))
        if is_prompt and is_digest(text) and place.kind == "dm" and not names_a_channel(text):
            raise CorvidError("Name the channels for the digest, such as #eng and #support.")
        if is_prompt and schedule and schedule.step and schedule.step < MIN_PROMPT_STEP:
            raise CorvidError(f"A prompt can run every {span_in_words(MIN_PROMPT_STEP)} at most.")
        reminder = Reminder(
            key=key,
            owner=self.caller.identity,
            audience=audience_of(self.caller.sender, place),
            sender=self.caller.sender.model_dump(),
            address=self._address(place, repeats=bool(schedule)).model_dump(),
            text=text,
            is_prompt=is_prompt,
            schedule=schedule.model_dump(mode="json") if schedule else None,
            timezone=timing.zone.key,
            due_at=timing.due,
        )
        return await self.deps.db.call(self._store, reminder, worded_by)

    def _store(self, session: Session, new: Reminder, worded_by: Collection[str]) -> Reminder:
        """Counted after the write and under a lock, so requests sent at once can't all pass."""
        advisory_lock(session, f"reminders:{self.caller.person}")
        stored = reminders.add(session, new, self.message.ref, worded_by, self.deps.clock.now())
        if stored.audience != dm_audience(stored.owner) and not self.caller.is_admin:
            check_flooding(stored, reminders.of_owners(session, self.caller.scope.owners))
        return stored

    def _address(self, place: Place, repeats: bool) -> Address:
        """With no interaction token, which would have lapsed by then."""
        if place.kind == "dm" and place.thread == self.message.id:
            place = place.model_copy(update={"thread": ""})
        elif repeats and place.thread == self.message.id and not self.message.opens_post:
            # The thread exists only to answer this request, so "here" is the channel.
            place = place.model_copy(update={"kind": "channel", "thread": "", "name": ""})
        return Address(place=place, user_id=self.caller.sender.user_id, private=not place.channel)

    async def visible(self) -> list[Reminder]:
        scope = self.caller.scope
        own = await self.deps.db.call(reminders.of_owners, scope.owners)
        return [reminder for reminder in own if scope.admits(reminder.owner, reminder.audience)]

    async def as_sources(self) -> list[Evidence]:
        """For a turn that may repeat their texts, so that it is erased when they are."""
        return [
            Evidence(kind="tool", source=TOOL_NAME, text=summary(one), ref=one.ref)
            for one in await self.visible()
        ]

    async def listing(self) -> str:
        recheck = Recheck(self.deps)
        lines = "\n".join(f"- {summary(one)}" for one in await recheck.current(self.visible))
        if self.caller.scope.private:
            return recheck.listing(lines, "There are no reminders.")
        # Said whether or not there are any, so that it gives nothing away.
        elsewhere = "Private reminders are listed only in a DM, or by the `reminders` command."
        return f"{recheck.listing(lines, 'There are no reminders to show here.')}\n{elsewhere}"

    async def cancel(self, which: str) -> str:
        """By number, by words of its text, or "all"."""
        if len(which) > MAX_CHARACTERS:
            raise CorvidError(f"Name the reminder in at most {MAX_CHARACTERS:,} characters.")
        which = which.strip().lower()
        is_all = re.fullmatch(r"all(?: (?:of )?(?:my |the )?reminders| of them)?|everything", which)
        number = re.fullmatch(r"(?:reminder )?#?(\d{1,9})", which)
        visible = await self.visible()
        if number:
            chosen = [reminder for reminder in visible if reminder.id == int(number[1])]
            if not chosen and await self._cancel_as_admin(int(number[1])):
                return f"Cancelled reminder #{number[1]}."
        else:
            wanted = set() if is_all else set(terms(which)) - {"remind"}
            chosen = [reminder for reminder in visible if wanted <= set(terms(reminder.text))]
        if not chosen:
            raise CorvidError(f"No such reminder was found.\n{await self.listing()}")
        if len(chosen) > 1 and not is_all:
            choices = "\n".join(f"- {summary(reminder)}" for reminder in chosen)
            raise CorvidError(f"Several reminders fit. Cancel one by its number:\n{choices}")
        await self.deps.db.call(reminders.erase, [str(reminder.id) for reminder in chosen])
        return "\n".join(f"Cancelled {summary(reminder)}" for reminder in chosen)

    async def _cancel_as_admin(self, reminder_id: int) -> bool:
        """An admin can stop what someone posts to a channel, without being shown it."""
        reminder = await self.deps.db.call(reminders.get, reminder_id)
        if (
            not self.caller.is_admin
            or not reminder
            or reminder.audience == dm_audience(reminder.owner)
        ):
            return False
        await self.deps.db.call(reminders.erase, [str(reminder_id)])
        return True

    def confirmation(self, reminder: Reminder) -> str:
        wait = span_in_words(reminder.due_at - self.deps.clock.now())
        what = "I will run this" if reminder.is_prompt else "It will say"
        lines = [
            f"Reminder #{reminder.id} is set for {_when(reminder, 'first')}, in {wait}.",
            f"{what}{_where(reminder)}: {reminder.text}",
        ]
        if self.caller.sender.platform not in CHAT_PLATFORMS:
            lines.append("Once it is due, it comes with your next answer.")
        return "\n".join(lines)


def schedule_of(reminder: Reminder) -> Schedule | None:
    return Schedule.model_validate(reminder.schedule) if reminder.schedule else None


def due_in_words(reminder: Reminder) -> str:
    return moment_in_words(reminder.due_at.astimezone(ZoneInfo(reminder.timezone)))


def summary(reminder: Reminder) -> str:
    text = " ".join(reminder.text.split())
    text = text if len(text) <= _SHOWN_CHARACTERS else text[:_SHOWN_CHARACTERS] + "…"
    failure = f" (not delivered: {reminder.failure})" if reminder.failure else ""
    kind = "run " if reminder.is_prompt else ""
    return f'#{reminder.id}: {kind}"{text}", {_when(reminder, "next")}{_where(reminder)}{failure}'


def _when(reminder: Reminder, which: str) -> str:
    schedule = schedule_of(reminder)
    due = due_in_words(reminder)
    return f"{schedule.in_words()}, {which} on {due}" if schedule else due


def _where(reminder: Reminder) -> str:
    place = Address.model_validate(reminder.address).place
    if place.platform not in CHAT_PLATFORMS:
        return ""
    if place.kind == "dm":
        return " by DM"
    return (
        f" in #{place.name}" if place.name and place.kind == "channel" else f" in the {place.kind}"
    )
