"""How much a member may have Corvid post in a channel. Admins are not held to this."""

from collections.abc import Sequence
from datetime import timedelta
from itertools import pairwise

from core.base.errors import CorvidError
from core.reminders.schedule import Schedule
from core.store.reminders import Reminder

MIN_GAP = timedelta(hours=1)
MAX_SCHEDULES = 3
MAX_ONE_OFFS = 5  # due within `MIN_GAP` of each other

_DAY_MINUTES = 24 * 60
_WAY_OUT = "Have it come by DM, or ask an admin."


def is_too_often(schedule: Schedule) -> bool:
    if schedule.step:
        return schedule.step < MIN_GAP
    minutes = sorted(clock.hour * 60 + clock.minute for clock in schedule.clocks)
    gaps = pairwise([*minutes, minutes[0] + _DAY_MINUTES])
    return any(timedelta(minutes=later - earlier) < MIN_GAP for earlier, later in gaps)


def check_flooding(new: Reminder, own: Sequence[Reminder]) -> None:
    """`own` are all of the member's reminders, the new one included."""
    here = [one for one in own if one.audience == new.audience and not one.failure]
    if not new.schedule:
        near = [one for one in here if not one.schedule and abs(one.due_at - new.due_at) < MIN_GAP]
        if len(near) > MAX_ONE_OFFS:
            raise CorvidError(
                f"You have {MAX_ONE_OFFS} reminders due here within an hour of that. {_WAY_OUT}"
            )
    elif is_too_often(Schedule.model_validate(new.schedule)):
        raise CorvidError(f"In a channel, a reminder can repeat once an hour at most. {_WAY_OUT}")
    elif sum(bool(one.schedule) for one in here) > MAX_SCHEDULES:
        raise CorvidError(
            f"You have {MAX_SCHEDULES} repeating reminders in this channel, which is the limit. "
            "Cancel one, have it come by DM, or ask an admin."
        )
