"""What memory adds to Corvid."""

from datetime import timedelta
from functools import partial

from core.memory import commands, consent, linking, preferences, tools, turn_hooks
from core.memory.consolidation import consolidate
from core.memory.deps import MemoryDeps
from core.memory.extraction import extract
from core.memory.pruning import prune
from core.memory.recording import EXTRACT_JOB
from core.plugin.feature import Command, ContextSource, Feature
from core.store import memories
from core.work.job import JobKind


def feature(deps: MemoryDeps) -> Feature:
    return Feature(
        commands=[
            Command(
                "memory",
                "See what I know about you. Correct, pin, share, export, pause or erase it.",
                partial(commands.memory, deps),
                argument="[what]",
            ),
            Command(
                "remember",
                "Have me keep something for good.",
                partial(commands.remember, deps),
                "fact",
            ),
            Command(
                "forget",
                "Erase one thing, in words or by its number.",
                partial(commands.forget, deps),
                "what",
            ),
            Command(
                "link",
                "Link your Discord and Slack accounts.",
                partial(linking.link, deps),
                "[code]",
            ),
            Command("unlink", "Separate your linked accounts.", partial(linking.unlink, deps)),
        ],
        actions={
            commands.ERASE_ACTION: partial(commands.press_erase, deps),
            commands.FORGET_ACTION: partial(commands.forget, deps),
            consent.ACTION: partial(consent.press, deps),
            linking.ACTION: partial(linking.link, deps),
        },
        jobs=[
            # Each message queues its own extraction. The hourly run takes up whatever those missed.
            JobKind(EXTRACT_JOB, partial(extract, deps), every=timedelta(hours=1)),
            JobKind("consolidate", partial(consolidate, deps), every=timedelta(hours=6)),
            JobKind(consent.JOB, consent.lapse),
            JobKind("prune", partial(prune, deps), every=timedelta(days=1)),
            JobKind(
                turn_hooks.INTRODUCE_JOB, partial(turn_hooks.introduce, deps), background=False
            ),
        ],
        tools=[tools.remember(deps), tools.recall(deps), tools.forget(deps)],
        erasers={"memory": memories.erase, "beacon": memories.erase_beacons},
        context=[ContextSource("preferences", partial(preferences.gather, deps))],
        answer_for=partial(consent.answer_for, deps),
        postscript_for=partial(turn_hooks.postscript_for, deps),
        note_for=turn_hooks.note_for,
        after_turn=partial(turn_hooks.after_turn, deps),
    )
