"""How often document search finds the passage, or the page, that holds the answer."""

from collections.abc import Sequence
from pathlib import Path
from statistics import mean, median
from time import perf_counter

from pydantic import BaseModel

from core.app.scratch import scratch_services
from core.app.services import Services
from core.base.errors import CorvidError
from core.knowledge.library import Library
from core.knowledge.search import search
from core.search.reindex import embed_missing
from core.settings import Settings
from core.types.events import Evidence

_PAGES_FOUND = 8
_EMBEDDED_A_STEP = 1000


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


class CitedPage(BaseModel):
    evidence_page_num: int  # counted from 0


class PageQuestion(BaseModel):
    """A line of FinanceBench."""

    doc_name: str  # of a PDF, without the extension
    question: str
    evidence: list[CitedPage]


class PagesReport(BaseModel):
    documents: int
    questions: int
    top_1: float
    top_8: float
    p50_ms: float


async def evaluate_docs(settings: Settings, articles: Sequence[Article]) -> DocsReport:
    """All articles go into one library. A hit is a passage with the answer's very words."""
    quizzes = [quiz for article in articles for quiz in article.questions]
    if not quizzes:
        raise CorvidError("The file holds no questions.")
    async with scratch_services(settings) as services:
        library = Library(services)
        for article in articles:
            await library.add_bytes(f"{article.title}.txt", article.text.encode(errors="replace"))
        results, p50_ms = await _ask(services, [quiz.question for quiz in quizzes], 3)
    hits = [
        [_plain(quiz.answer) in _plain(passage.text) for passage in found]
        for quiz, found in zip(quizzes, results, strict=True)
    ]
    return DocsReport(
        questions=len(quizzes),
        top_1=mean(any(hit[:1]) for hit in hits),
        top_3=mean(any(hit) for hit in hits),
        p50_ms=p50_ms,
    )


async def evaluate_pages(
    settings: Settings, questions: Sequence[PageQuestion], folder: Path
) -> PagesReport:
    """The folder's PDFs that a question names go into one library. A hit is a cited page."""
    files = {path.stem: path for path in folder.glob("*.pdf")}
    if not (questions := [one for one in questions if one.doc_name in files]):
        raise CorvidError(f"No question's doc_name is the name of a PDF in {folder}.")
    paths = sorted({files[one.doc_name] for one in questions})
    async with scratch_services(settings) as services:
        if failed := (await Library(services).add(paths)).failed:
            raise CorvidError(failed[0])
        results, p50_ms = await _ask(services, [one.question for one in questions], _PAGES_FOUND)
    hits = []
    for one, found in zip(questions, results, strict=True):
        cited = {(files[one.doc_name].name, page.evidence_page_num + 1) for page in one.evidence}
        hits.append([(passage.source, passage.page) in cited for passage in found])
    return PagesReport(
        documents=len(paths),
        questions=len(questions),
        top_1=mean(any(hit[:1]) for hit in hits),
        top_8=mean(any(hit) for hit in hits),
        p50_ms=p50_ms,
    )


async def _ask(
    services: Services, questions: Sequence[str], limit: int
) -> tuple[list[list[Evidence]], float]:
    """What each question finds once all is embedded, and the median time in milliseconds."""
    while await embed_missing(services, _EMBEDDED_A_STEP):
        pass
    scope = (await services.directory.local()).scope
    results, seconds = [], []
    for question in questions:
        started = perf_counter()
        results.append(await search(services, scope, question, limit=limit, strict=False))
        seconds.append(perf_counter() - started)
    return results, median(seconds) * 1000


def _plain(text: str) -> str:
    return " ".join(text.split())
