"""`corvid critic`."""

from collections.abc import Iterable
from pathlib import Path
from typing import Annotated

import typer

from bots.cli.common import Json, emit, inputs, run_with_services, say
from core.agent.critic.cases import Case, Judgement, judge
from core.app.services import Services
from core.text.jsonl import parse_jsonl, read_jsonl


def critic(
    source: Annotated[
        str,
        typer.Argument(
            help="A file, or - for standard input: {question, answer, evidence} a line."
        ),
    ],
    no_model: Annotated[bool, typer.Option("--no-model", help="Check grounding only.")] = False,
    as_json: Json = False,
) -> None:
    """Check answers against their evidence, and have the reflection model score them."""
    cases: Iterable[Case] = (
        parse_jsonl(inputs("-"), Case, "standard input")
        if source == "-"
        else read_jsonl(Path(source), Case)
    )

    async def run(services: Services) -> None:
        for case in cases:
            judgement = await judge(services, case, use_model=not no_model)
            if as_json:
                emit(judgement)
            else:
                say(_describe(judgement))

    run_with_services(run)


def _describe(judgement: Judgement) -> str:
    lines = ["unchecked"]
    if judgement.grounding is not None:
        word = "grounded" if judgement.grounded else "not grounded"
        lines = [f"{word} ({judgement.grounding:.2f})"]
    lines[0] += ", warn" if judgement.warn else ""
    lines += [f"unsupported: {sentence}" for sentence in judgement.unsupported]
    if critique := judgement.critique:
        lines += [f"{a} {score:.2f}: {critique.reasons[a]}" for a, score in critique.scores.items()]
        lines += [f"{issue.severity} issue: {issue.text}" for issue in critique.issues]
        lines.append(f"confidence: {judgement.confidence}")
    elif judgement.not_scored:
        lines.append(f"not scored: {judgement.not_scored}")
    return "\n  ".join(lines)
