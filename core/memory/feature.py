"""What memory adds to Corvid."""

from datetime import timedelta

from core.features import Command, Feature, JobKind
from core.memory import commands, linking, tools, turn_hooks
from core.memory.consolidation import consolidate
from core.memory.extraction import extract
from core.memory.listening import EXTRACT_JOB
from core.memory.pruning import prune
from core.store import memories

FEATURE = Feature(
    commands=[
        Command(
            "memory",
            "See what I know about you. Correct, pin, share, export, pause or erase it.",
            commands.memory,
            argument="[what]",
        ),
        Command("remember", "Have me keep something for good.", commands.remember, "fact"),
        Command("forget", "Erase one thing, in words or by its number.", commands.forget, "what"),
        Command("link", "Link your Discord and Slack accounts.", linking.link, "[code]"),
        Command("unlink", "Separate your linked accounts.", linking.unlink),
    ],
    actions={
        commands.ERASE_ACTION: commands.press_erase,
        commands.FORGET_ACTION: commands.forget,
        linking.ACTION: linking.link,
    },
    jobs=[
        # Each message queues its own extraction. The hourly run takes up whatever those missed.
        JobKind(EXTRACT_JOB, extract, every=timedelta(hours=1)),
        JobKind("consolidate", consolidate, every=timedelta(hours=6)),
        JobKind("prune", prune, every=timedelta(days=1)),
        JobKind(turn_hooks.INTRODUCE_JOB, turn_hooks.introduce, background=False),
    ],
    tools=lambda _: [tools.remember, tools.recall, tools.forget],
    erasers={"memory": memories.erase, "beacon": memories.erase_beacons},
    before_reply=turn_hooks.before_reply,
    after_turn=turn_hooks.after_turn,
)
