"""How often document search puts a passage that holds the answer first."""

from collections.abc import Sequence
from statistics import mean, median
from time import perf_counter

from pydantic import BaseModel

from core.app.scratch import scratch_services
from core.base.errors import CorvidError
from core.knowledge.library import Library
from core.knowledge.search import search
from core.settings import Settings


class Quiz(BaseModel):
    question: str
    answer: str


class Article(BaseModel):
    title: str
    text: str
    questions: list[Quiz] = []


class DocsReport(BaseModel):
    questions: int
    top_1: float
    top_3: float
    p50_ms: float


async def evaluate_docs(settings: Settings, articles: Sequence[Article]) -> DocsReport:
    """All articles go into one library. A hit is a passage with the answer's very words."""
    quizzes = [quiz for article in articles for quiz in article.questions]
    if not quizzes:
        raise CorvidError("The file holds no questions.")
    hits, seconds = [], []
    async with scratch_services(settings) as services:
        library, scope = Library(services), (await services.directory.local()).scope
        for article in articles:
            await library.add_bytes(f"{article.title}.txt", article.text.encode(errors="replace"))
        for quiz in quizzes:
            started = perf_counter()
            found = await search(services, scope, quiz.question, limit=3, strict=False)
            seconds.append(perf_counter() - started)
            hits.append([_plain(quiz.answer) in _plain(passage.text) for passage in found])
    return DocsReport(
        questions=len(quizzes),
        top_1=mean(any(hit[:1]) for hit in hits),
        top_3=mean(any(hit) for hit in hits),
        p50_ms=median(seconds) * 1000,
    )


def _plain(text: str) -> str:
    return " ".join(text.split())
