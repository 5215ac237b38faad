"""Running a suite of cases on one model, and storing the run."""

from collections.abc import Callable, Sequence
from contextlib import AsyncExitStack, aclosing
from dataclasses import dataclass
from typing import Any

from core.admin.cases.case import Case
from core.app.case_runner import models_named, run_case
from core.app.services import Services
from core.base.errors import CorvidError
from core.evals.agent import marking, summary
from core.llm.models import Models
from core.store import evaluations
from core.store.evaluations import EvalResult, EvalRun

_ERRORS_IN_A_ROW = 3


@dataclass(frozen=True)
class Suite:
    name: str
    cases: Sequence[Case]
    router_help: bool = True
    judge: str | None = None
    keeps_text: bool = True  # false for saved cases, whose text must stay erasable


class Report(summary.Figures):
    run_id: int
    suite: str
    model: str
    router_help: bool
    categories: list[summary.Figures]
    failures: dict[str, str]
    previous_pass_rate: float | None = None
    changes: summary.Changes | None = None


async def run_suite(
    services: Services, suite: Suite, model: str, progress: Callable[[EvalResult], None]
) -> Report:
    results: list[EvalResult] = []
    async with AsyncExitStack() as stack:
        opened = {
            name: await stack.enter_async_context(aclosing(models_named(services, name)))
            for name in {model, suite.judge or model}
        }
        judge = opened[suite.judge] if suite.judge else None
        errors = 0
        for case in suite.cases:
            result, error = await _marked(services, suite, case, opened[model], judge)
            errors = errors + 1 if error else 0
            if errors == min(_ERRORS_IN_A_ROW, len(suite.cases)):
                raise CorvidError(f"{model} is not answering, so no run was stored. {error}")
            results.append(result)
            progress(result)
    return await _stored(services, suite, model, results)


async def _marked(
    services: Services, suite: Suite, case: Case, models: Models, judge: Models | None
) -> tuple[EvalResult, str | None]:
    """The result, and the turn's error if it ended in one."""
    done = await run_case(services, models, case, suite.router_help)
    problems = marking.problems(case, done)
    if judge and not problems:
        problems += filter(None, [await marking.judge_objection(judge, case, done)])
    result = EvalResult(
        case_id=case.id,
        category=case.category,
        passed=not problems,
        tool_called=marking.tool_called(case, done),
        tokens=done.tokens,
        seconds=done.seconds,
        problem="; ".join(problems),
        answer=done.answer.response,
    )
    return result, done.answer.error and problems[0]


async def _stored(
    services: Services, suite: Suite, model: str, results: list[EvalResult]
) -> Report:
    total = summary.figures(model, results)
    failures = {result.case_id: result.problem for result in results if not result.passed}
    if not suite.keeps_text:
        for result in results:
            result.answer = result.problem = ""
    named: dict[str, Any] = {"suite": suite.name, "model": model, "router_help": suite.router_help}
    counts = total.model_dump(exclude={"name", "pass_rate"})
    run = EvalRun(created_at=services.clock.now(), **named, **counts)
    await services.db.call(evaluations.add_run, run, results)
    details = {"run_id": run.id, "categories": summary.by_category(results), "failures": failures}
    report = Report.model_validate(total.model_dump() | named | details)
    if previous := await services.db.call(evaluations.previous, run):
        before = await services.db.call(evaluations.results, previous.id)
        report.previous_pass_rate = round(previous.pass_rate, 3)
        report.changes = summary.changes(before, results)
    return report
