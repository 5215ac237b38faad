"""What the team's chat adds to Corvid."""

from datetime import timedelta
from functools import partial

from core.history import answers, backfill, commands, indexing, live, switching, tools
from core.history.deps import HistoryDeps
from core.plugin.feature import Command, ContextSource, Feature
from core.work.job import JobKind

_HOUR = timedelta(hours=1)


def feature(deps: HistoryDeps) -> Feature:
    return Feature(
        commands=[
            Command(
                "note",
                "Keep a note for everyone who can read this channel.",
                partial(commands.note, deps),
                argument="text",
                public=True,
            ),
            Command(
                "notes",
                "List the team notes, or correct or remove one.",
                partial(commands.manage_notes, deps),
                argument="[correct NUMBER TEXT | remove NUMBER]",
            ),
            Command(
                "history",
                "See which channels I index, or keep your own messages out.",
                partial(commands.history, deps),
                argument="[out | in]",
            ),
        ],
        jobs=[
            JobKind(switching.ALIGN_JOB, partial(switching.align, deps), every=_HOUR),
            JobKind(backfill.READ_JOB, partial(backfill.read_pending, deps)),
            JobKind(indexing.ACCESS_JOB, partial(indexing.check_access, deps), every=_HOUR),
        ],
        tools=[tools.read_chat(deps), tools.search_chat(deps), tools.team_note(deps)],
        outlive_edits=["note"],  # mending a typo must not remove what the team relies on
        context=[
            ContextSource("thread", partial(live.pointed_at, deps)),
            ContextSource("thread", partial(live.recent_talk, deps)),
            ContextSource("chat", partial(answers.from_index, deps)),
        ],
    )
