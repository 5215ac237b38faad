"""How often the router puts the right tool first, or rightly offers none."""

import time
from collections import defaultdict
from pathlib import Path
from statistics import fmean, median
from typing import TYPE_CHECKING

from pydantic import BaseModel

from core.base.errors import CorvidError
from core.text.jsonl import read_jsonl

if TYPE_CHECKING:
    from core.app.services import Services


class RouteCase(BaseModel):
    text: str
    tool: str | None


class Miss(BaseModel):
    text: str
    expected: str | None
    chosen: str | None


class RoutesReport(BaseModel):
    rows: int
    accuracy: float
    by_tool: dict[str, float]
    p50_ms: float  # a decision, with the message's embedding
    misses: list[Miss]


async def evaluate_routes(services: "Services", path: Path) -> RoutesReport:
    cases = read_jsonl(path, RouteCase)
    if not cases:
        raise CorvidError(f"{path} has no rows.")
    tools = services.tools.all()
    await services.router.warm()
    hits: defaultdict[str, list[bool]] = defaultdict(list)
    misses, seconds = [], []
    for case in cases:
        started = time.perf_counter()
        (vector,) = await services.embedder.embed([case.text])
        route = await services.router.route(case.text, vector, tools)
        seconds.append(time.perf_counter() - started)
        chosen = next(iter(route.tools), None)
        hits[case.tool or "none"].append(chosen == case.tool)
        if chosen != case.tool:
            misses.append(Miss(text=case.text, expected=case.tool, chosen=chosen))
    return RoutesReport(
        rows=len(cases),
        accuracy=1 - len(misses) / len(cases),
        by_tool={tool: fmean(hits[tool]) for tool in sorted(hits)},
        p50_ms=median(seconds) * 1000,
        misses=misses,
    )
