"""`corvid eval agent`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from bots.cli.common import Json, console, emit, errors, run_with_services
from core.app.services import Services
from core.base.errors import CorvidError

if TYPE_CHECKING:
    from core.admin.cases.case import Case
    from core.evals.agent.suite import Report
    from core.evals.agent.summary import Figures
    from core.store.evaluations import EvalResult


def agent(
    file: Annotated[
        Path | None, typer.Argument(help="Cases, one a line. Default: the shipped ones.")
    ] = None,
    model: Annotated[
        list[str] | None, typer.Option(help="A model of the configured server; may be repeated.")
    ] = None,
    category: Annotated[str | None, typer.Option(help="Run only this category.")] = None,
    saved: Annotated[
        bool, typer.Option("--saved", help="Run the cases saved from traces.")
    ] = False,
    router: Annotated[bool, typer.Option(help="Without it, every tool is offered.")] = True,
    judge: Annotated[str | None, typer.Option(help="A model that must agree with a pass.")] = None,
    as_json: Json = False,
) -> None:
    """Run behavioural cases against live models, and compare with the last run."""
    from core.evals.agent.suite import Suite, run_suite

    if file and saved:
        raise CorvidError("Give a file or --saved, not both.")

    async def main(services: Services) -> None:
        cases = _of_category(await _cases(services, file, saved), category)
        name = file.name if file else "saved" if saved else "shipped"
        name += f" ({category})" if category else ""
        suite = Suite(name, cases, router, judge, keeps_text=not saved)
        for one in dict.fromkeys(model or [services.models.profile().name]):
            report = await run_suite(services, suite, one, _show_progress)
            emit(report) if as_json else _show(report)

    run_with_services(main)


async def _cases(services: Services, file: Path | None, saved: bool) -> list["Case"]:
    from core.admin.cases.case import load_cases
    from core.admin.cases.saving import saved_cases
    from core.evals.agent import SHIPPED

    cases = await saved_cases(services) if saved else load_cases([file] if file else SHIPPED)
    if not cases:
        raise CorvidError(f"{file} holds no cases." if file else "No case has been saved yet.")
    return cases


def _of_category(cases: list["Case"], category: str | None) -> list["Case"]:
    if chosen := [case for case in cases if category in (None, case.category)]:
        return chosen
    known = ", ".join(dict.fromkeys(case.category for case in cases))
    raise CorvidError(f"No case has the category {category!r}. There are: {known}.")


def _show_progress(result: "EvalResult") -> None:
    line = f"{'pass' if result.passed else 'FAIL'}  {result.case_id}  {result.problem}"
    errors.print(line.rstrip(), style="dim" if result.passed else "red", soft_wrap=True)


def _show(report: "Report") -> None:
    helped = "with" if report.router_help else "without"
    console.print(f"\n{report.model}, {helped} the router's help", style="bold")
    console.print(f"{'':<18}{'passed':>12}{'tool calls':>12}{'tokens':>10}{'seconds':>10}")
    for figures in report.categories:
        console.print(_row(figures.name, figures))
    console.print(_row("all", report), style="bold")
    if report.changes:
        console.print(f"The last run passed {report.previous_pass_rate:.0%}.")
        for change, cases in report.changes:
            if cases:
                console.print(f"{change.capitalize()}: {', '.join(cases)}")


def _row(name: str, figures: "Figures") -> str:
    passed = f"{figures.passed}/{figures.cases} {figures.pass_rate:>4.0%}"
    calls = "" if figures.tool_call_rate is None else f"{figures.tool_call_rate:.0%}"
    return f"{name:<18}{passed:>12}{calls:>12}{figures.tokens:>10,}{figures.seconds:>10.1f}"
