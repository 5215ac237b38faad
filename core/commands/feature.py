"""The core's own commands."""

from core.commands import everyday, running
from core.commands.admin import administer
from core.features import Command, Feature, JobKind

FEATURE = Feature(
    commands=[
        Command("ask", "Ask a question.", None, "question", public=True, takes_attachment=True),
        Command(
            "summarize", "Catch up on this channel or thread.", None, "[focus]", mode="summarize"
        ),
        Command("timezone", "Show or set your time zone.", everyday.set_timezone, "[zone]"),
        Command("usage", "See how many tokens you have used today.", everyday.show_usage),
        Command("new", "Start a fresh conversation.", everyday.start_afresh),
        Command("stop", "Stop what I am doing for you.", everyday.stop),
        Command("help", "List the commands.", everyday.show_help),
        Command(
            "admin",
            "Pause a channel, block a person, give instructions or turn memory off.",
            administer,
            "[what]",
            admin=True,
        ),
    ],
    jobs=[JobKind("command", running.handle, background=False, give_up=running.apologise)],
)
