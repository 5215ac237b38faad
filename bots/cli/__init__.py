"""The `corvid` command. A subcommand's module loads only when it runs, so `--help` is quick."""

import io
import os
import sys

# name: ("module:attribute", summary). The attribute is a function or a typer app.
COMMANDS = {
    "run": ("run:run", "Run the bots, the API, the jobs and the dashboard."),
    "dashboard": ("dashboard:dashboard", "Serve the dashboard alone."),
    "worker": ("worker:worker", "Answer messages beside `corvid run`, on PostgreSQL."),
    "setup": ("setup:setup", "Connect Groq, Discord and Slack, step by step."),
    "doctor": ("doctor:doctor", "Check models, tokens, database and index."),
    "ask": ("chat:ask", "Ask one question."),
    "chat": ("chat:chat", "Talk to Corvid in the terminal."),
    "research": ("research:research", "Research a topic, and write a report with sources."),
    "goal": ("goal:goal", "Work towards a goal in a folder."),
    "memory": ("memory:app", "Import, search and manage a person's memories."),
    "people": ("people:app", "Export, erase or transfer a person's data."),
    "servers": ("servers:app", "List, allow and deny Discord servers."),
    "jobs": ("jobs:app", "List the periodic jobs, or run one now."),
    "reindex": ("reindex:reindex", "Embed everything again, as after a change of model."),
    "migrate": ("migrate:migrate", "Move an SQLite install to PostgreSQL."),
    "backup": ("backup:backup", "Copy everything to one file, even while Corvid runs."),
    "restore": ("backup:restore", "Put a backup in the database's place."),
    "encrypt": ("backup:encrypt", "Encrypt an existing database, or change its key."),
    "docs": ("docs:app", "Add, list, search and remove the team's documents."),
    "route": ("router:route", "Show what the router decides for a message."),
    "router": ("router:app", "Export the router's training data, or refit it."),
    "critic": ("critic:critic", "Check answers against their evidence."),
    "eval": ("evals:app", "Measure routing, grounding, search and the agent."),
    "tools": ("tools:app", "List the tools, or call one by hand."),
}


def main() -> None:
    from bots.cli.root import build_app
    from core.base.errors import CorvidError

    # Our matrices are tiny, and OpenBLAS's idle threads spin after each product.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # for terminals that lack a character
    try:
        build_app(COMMANDS)(prog_name="corvid")
    except CorvidError as error:
        print(f"corvid: {error}", file=sys.stderr)
        sys.exit(1)
