"""The evaluations of search, for `corvid eval`. Each works in a temporary store."""

from pathlib import Path
from typing import Annotated

import typer

from bots.cli.common import Json, console, emit, run_with_services
from core.text.jsonl import read_jsonl


def memory(
    file: Annotated[Path, typer.Argument(help="LoCoMo: locomo10.json or locomo10.zip.")],
    as_json: Json = False,
) -> None:
    """How much of the evidence for a question is among the first 10 memories found."""
    from core.evals.locomo import read_locomo
    from core.evals.memory import evaluate_memory

    chats = read_locomo(file)
    report = run_with_services(lambda services: evaluate_memory(services.settings, chats))
    if as_json:
        emit(report)
        return
    console.print(
        f"{report.recall_at_10:.1%} in the first 10, {report.recall_in_200_words:.1%} within 200 "
        f"words, over {report.questions} questions, {report.p50_ms:.1f} ms (p50)"
    )
    categories = {f"category {name}": recall for name, recall in report.by_category.items()}
    for name, recall in (categories | report.by_conversation).items():
        console.print(f"  {name:<18}{recall:>7.1%}")


def docs(
    file: Annotated[
        Path, typer.Argument(help="Lines of {title, text, questions: [{question, answer}]}.")
    ],
    pdfs: Annotated[
        Path | None,
        typer.Option(
            help="A folder of PDFs. The file then holds FinanceBench's questions on them."
        ),
    ] = None,
    as_json: Json = False,
) -> None:
    """How often the first passage found, or one of the first three, holds the answer."""
    from core.evals.docs import Article, evaluate_docs

    if pdfs:
        _pages(file, pdfs, as_json)
        return
    articles = read_jsonl(file, Article)
    report = run_with_services(lambda services: evaluate_docs(services.settings, articles))
    if as_json:
        emit(report)
        return
    console.print(
        f"{report.top_1:.1%} first, {report.top_3:.1%} in the first three, "
        f"over {report.questions} questions, {report.p50_ms:.1f} ms (p50)"
    )


def _pages(file: Path, pdfs: Path, as_json: bool) -> None:
    from core.evals.docs import PageQuestion, evaluate_pages

    questions = read_jsonl(file, PageQuestion)
    report = run_with_services(lambda services: evaluate_pages(services.settings, questions, pdfs))
    if as_json:
        emit(report)
        return
    console.print(
        f"A right page is first for {report.top_1:.1%} and in the first eight for "
        f"{report.top_8:.1%}, over {report.questions} questions on {report.documents} PDFs, "
        f"{report.p50_ms:.1f} ms (p50)"
    )


def chat(
    file: Annotated[Path, typer.Argument(help="A channel's XML, from Chatterjee et al. 2020.")],
    as_json: Json = False,
) -> None:
    """How often a question, taken out of its thread, finds another person's reply."""
    from core.evals.chat import evaluate_chat, read_chat_log

    log = read_chat_log(file)
    report = run_with_services(lambda services: evaluate_chat(services.settings, log))
    if as_json:
        emit(report)
        return
    console.print(
        f"{report.top_1:.1%} first, {report.top_5:.1%} in the first five "
        f"({report.keywords_only_top_5:.1%} by keywords alone), over {report.questions} questions "
        f"and {report.messages:,} messages, {report.p50_ms:.1f} ms (p50)"
    )
