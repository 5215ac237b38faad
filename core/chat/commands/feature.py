"""The core's own commands."""

from functools import partial

from core.chat.commands import everyday, running
from core.chat.commands.admin import administer
from core.chat.deps import ChatDeps
from core.plugin.feature import Command, Feature
from core.work.job import JobKind


def feature(deps: ChatDeps) -> Feature:
    return Feature(
        commands=[
            Command("ask", "Ask a question.", None, "question", public=True, takes_attachment=True),
            Command(
                "summarize",
                "Catch up on this channel or thread, or on others: #eng since Monday.",
                None,
                "[focus]",
                mode="summarize",
            ),
            Command(
                "timezone",
                "Show or set your time zone.",
                partial(everyday.set_timezone, deps),
                "[zone]",
            ),
            Command(
                "usage",
                "See how many tokens you have used today.",
                partial(everyday.show_usage, deps),
            ),
            Command("new", "Start a fresh conversation.", partial(everyday.start_afresh, deps)),
            Command("stop", "Stop what I am doing for you.", partial(everyday.stop, deps)),
            Command("help", "List the commands.", partial(everyday.show_help, deps)),
            Command(
                "admin",
                "Pause a channel, block someone, give instructions, or switch memory or history.",
                partial(administer, deps),
                "[what]",
                admin=True,
            ),
        ],
        jobs=[
            JobKind(
                "command",
                partial(running.handle, deps),
                background=False,
                give_up=partial(running.apologise, deps),
            )
        ],
    )
