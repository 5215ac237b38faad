"""`corvid eval`: measurements against data files."""

from pathlib import Path
from typing import Annotated

import typer

from bots.cli import eval_agent, eval_search
from bots.cli.common import Json, console, emit, run_with_services

app = typer.Typer(help="Measure routing, grounding, search and the agent.")
app.command()(eval_search.memory)
app.command()(eval_search.docs)
app.command()(eval_search.chat)
app.command()(eval_agent.agent)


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


@app.command()
def grounding(
    file: Annotated[Path, typer.Argument(help="Lines of {question, evidence, answer, grounded}.")],
    as_json: Json = False,
) -> None:
    """The balanced accuracy of the model-free grounding check."""
    from core.evals.grounding import evaluate_grounding

    report = evaluate_grounding(file)
    if as_json:
        emit(report)
        return
    console.print(f"{'kind':<12}{'rows':>6}{'unchecked':>11}{'cross-validated':>17}{'shipped':>9}")
    for kind, row in report.kinds.items():
        held, shipped = (
            "-" if n is None else f"{n:.1%}" for n in (row.cross_validated, row.shipped)
        )
        console.print(f"{kind:<12}{row.rows:>6}{row.unchecked:>11}{held:>17}{shipped:>9}")
    console.print(f"{report.p50_ms:.1f} ms an answer (p50), {report.max_ms:.1f} ms at most")


@app.command()
def warnings(
    file: Annotated[Path, typer.Argument(help="Lines of {said, answer, passages}.")],
    as_json: Json = False,
) -> None:
    """How often right answers get a warning with no model, and how often wrong ones do."""
    from core.evals.warnings import Answered, evaluate_warnings
    from core.text.jsonl import read_jsonl

    report = evaluate_warnings(read_jsonl(file, Answered))
    if as_json:
        emit(report)
        return
    for kind, share in report:
        console.print(f"{kind.replace('_', ' '):<20}{'-' if share is None else f'{share:.1%}':>7}")


@app.command()
def conversations(
    file: Annotated[Path, typer.Argument(help="Lines of {said, passages}.")],
    window: Annotated[int, typer.Option(min=2048, help="The model's context window.")] = 128_000,
    as_json: Json = False,
) -> None:
    """Whether follow-ups get their evidence and their conversation, and at what size."""
    from core.evals.conversations import Conversation, evaluate_conversations
    from core.text.jsonl import read_jsonl

    rows = read_jsonl(file, Conversation)
    report = run_with_services(lambda parts: evaluate_conversations(parts.settings, rows, window))
    if as_json:
        emit(report)
        return
    for measure, value in report:
        shown = "-" if value is None else f"{value:,}" if isinstance(value, int) else f"{value:.1%}"
        console.print(f"{measure.replace('_', ' '):<20}{shown:>8}")
