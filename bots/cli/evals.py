"""`corvid eval`: measurements against data files."""

from pathlib import Path
from typing import Annotated

import typer

from bots.cli import eval_search
from bots.cli.common import Json, console, emit, run_with_services

app = typer.Typer(help="Measure routing, grounding, search and the agent.")
app.command()(eval_search.memory)
app.command()(eval_search.docs)


@app.command()
def routes(
    file: Annotated[Path, typer.Argument(help="Lines of {text, tool}; null for no tool.")],
    as_json: Json = False,
) -> None:
    """How often the router puts the right tool first, or rightly offers none."""
    from core.evals.routes import evaluate_routes

    report = run_with_services(lambda services: evaluate_routes(services, file))
    if as_json:
        emit(report)
        return
    console.print(f"{report.accuracy:.1%} right of {report.rows}, {report.p50_ms:.1f} ms (p50)")
    for tool, accuracy in report.by_tool.items():
        console.print(f"  {tool:<18}{accuracy:>7.1%}")
