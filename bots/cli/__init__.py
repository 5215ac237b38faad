"""The `corvid` command. A subcommand's module loads only when it runs, so `--help` is quick."""

import sys

# name: ("module:attribute", summary). The attribute is a function or a typer app.
COMMANDS = {
    "run": ("run:run", "Run the bots, the API, the jobs and the dashboard."),
    "doctor": ("doctor:doctor", "Check models, tokens, database and index."),
    "ask": ("chat:ask", "Ask one question."),
    "chat": ("chat:chat", "Talk to Corvid in the terminal."),
}


def main() -> None:
    from bots.cli.root import build_app
    from core.errors import CorvidError

    try:
        build_app(COMMANDS)(prog_name="corvid")
    except CorvidError as error:
        print(f"corvid: {error}", file=sys.stderr)
        sys.exit(1)
