import pytest

from core.files import Passage
from core.knowledge.intake import take_in
from core.knowledge.library import Library
from core.knowledge.search import search
from core.search.reindex import reindex
from core.store.documents import Document
from core.types.audience import scope_for
from tests.remembering import ADA, ADA_DM, ADA_GENERAL, BEN_DM, DM

HANDBOOK = b"""# Refunds

Customers get their money back within 30 days of a purchase, if they keep the receipt.

# Holidays

Everyone has 26 days of paid leave a year. Ask your manager two weeks ahead.

# Laptops

IT replaces laptops every three years. Error E4012 means that the disk is locked.
"""


@pytest.fixture
async def library(services):
    library = Library(services)
    await library.add_bytes("handbook.md", HANDBOOK)
    return library


async def headings(services, query, scope=ADA_DM, **options):
    return [
        found.title or found.source for found in await search(services, scope, query, **options)
    ]


async def correct(services, question, answer):
    document = Document(
        audience="team",
        location=f"correction:{question}",
        source="correction",
        title="Correction",
        is_correction=True,
        digest=answer,
        updated_at=services.clock.now(),
    )
    await take_in(services, document, lambda: [Passage(answer, heading=question)])


@pytest.mark.parametrize(
    ("query", "heading"),
    [
        ("what's our refund policy?", "Refunds"),
        ("How much vacation do I get?", "Holidays"),
        ("E4012", "Laptops"),
    ],
)
async def test_finds_the_passage_by_meaning_or_by_keyword(services, library, query, heading):
    assert await headings(services, query) == [heading]


async def test_finds_nothing_for_other_messages_unless_told_to_fill(services, library):
    for query in ("hi", "", "Who keeps you?", "Who painted Guernica?", "What is 15% of 2850?"):
        assert await headings(services, query) == [], query
    assert len(await headings(services, "Who painted Guernica?", limit=3, strict=False)) == 3


async def test_documents_follow_their_audience(services, library):
    await library.add_bytes("pay.txt", b"Salaries rise in May.", audience=ADA_DM.audience)
    query = "When do salaries rise?"
    assert await headings(services, query) == ["pay.txt"]
    for scope in (BEN_DM, ADA_GENERAL):
        assert "pay.txt" not in await headings(services, query, scope, strict=False)
    guest = scope_for(ADA.model_copy(update={"standing": "guest"}), DM)
    assert await headings(services, "refund policy", guest, strict=False) == ["pay.txt"]


async def test_changed_and_removed_documents_leave_the_results(services, library):
    assert await headings(services, "refund policy") == ["Refunds"]
    await library.add_bytes("handbook.md", b"# Returns\n\nOur refund policy is 60 days.")
    assert await headings(services, "refund policy", strict=False) == ["Returns"]
    await library.remove(await library.documents())
    assert await headings(services, "refund policy", strict=False) == []


async def test_a_correction_outranks_documents_on_its_own_question_only(services, library):
    question = "How many days do customers have to get their money back?"
    await correct(services, question, "It is 14 now.")
    for query in (question, "How long do customers have to ask for their money back?"):
        assert await headings(services, query) == [question, "Refunds"]
    assert (await headings(services, "How many days of paid leave do we have?"))[0] == "Holidays"


async def test_document_sets_narrow_the_search_and_let_corrections_through(services, library):
    await library.add_bytes("shop.txt", b"The shop gives no refunds.", collection="shop")
    assert await headings(services, "refunds", collections=["shop"], strict=False) == ["shop.txt"]
    await correct(services, "Are there refunds?", "Yes, for a week.")
    found = await headings(services, "Are there refunds?", collections=["shop"])
    assert found == ["Are there refunds?", "shop.txt"]


async def test_a_set_with_no_documents_finds_nothing(services, library):
    for strict in (True, False):
        assert await headings(services, "refunds", collections=["none"], strict=strict) == []


async def test_reindexing_changes_no_result(services, library):
    before = await search(services, ADA_DM, "vacation", strict=False)
    assert await reindex(services, lambda _done, _total: None) == 3
    after = await search(services, ADA_DM, "vacation", strict=False)
    assert [found.text for found in after] == [found.text for found in before]
    assert after[0].score == pytest.approx(before[0].score, abs=0.01)
