"""What reminders add to Corvid."""

from functools import partial

from core.plugin.feature import Command, Feature
from core.reminders import commands, firing
from core.reminders.deps import ReminderDeps
from core.reminders.tool import reminders
from core.store import reminders as store
from core.work.job import JobKind


def feature(deps: ReminderDeps) -> Feature:
    return Feature(
        commands=[
            Command(
                "remind",
                "Set a reminder: tomorrow at 9 call Ana. Start with 'here' for this channel.",
                partial(commands.remind, deps),
                argument="when and what",
            ),
            Command(
                "reminders",
                "List your reminders, or cancel one.",
                partial(commands.list_or_cancel, deps),
                argument="[cancel NUMBER]",
            ),
        ],
        actions={commands.CANCEL_ACTION: partial(commands.press_cancel, deps)},
        jobs=[
            JobKind(
                store.JOB,
                partial(firing.fire, deps),
                background=False,
                give_up=partial(firing.give_up, deps),
            )
        ],
        tools=[reminders(deps)],
        outlive_edits=["reminder"],  # mending a typo must not cancel what the message set
        erasers={"reminder": store.erase},
    )
