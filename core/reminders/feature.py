"""What reminders add to Corvid."""

from core.features import Command, Feature, JobKind
from core.reminders import commands, firing
from core.reminders.tool import reminders
from core.store import reminders as store

FEATURE = Feature(
    commands=[
        Command(
            "remind",
            "Set a reminder: tomorrow at 9 call Ana. Start with 'here' to post it in this channel.",
            commands.remind,
            argument="when and what",
        ),
        Command(
            "reminders",
            "List your reminders, or cancel one.",
            commands.list_or_cancel,
            argument="[cancel NUMBER]",
        ),
    ],
    actions={commands.CANCEL_ACTION: commands.press_cancel},
    jobs=[JobKind(store.JOB, firing.fire, background=False, give_up=firing.give_up)],
    tools=lambda _: [reminders],
    outlive_edits=["reminder"],  # mending a typo must not cancel what the message set
    erasers={"reminder": store.erase},
)
