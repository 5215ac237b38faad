import random

import pytest

from core.files import Passage
from core.files.chunking import joined, split
from core.knowledge.attachment_search import search_attachment
from core.knowledge.passages import passages_for
from core.llm.tokens import estimate
from tests.remembering import ADA_DM

DETAIL = "Use the form on the intranet, and keep a copy of it for your own records. " * 11
HANDBOOK = f"""# Handbook

## Refunds

Customers get their money back within 30 days of a purchase. {DETAIL}

None of this applies to gift cards. {DETAIL}

### Exceptions

Perishable goods are final.

## Laptops

IT replaces a laptop every three years. The old one goes to a school.

## Bicycles

The company lends bicycles. Each is replaced after a decade.
""".encode()
LAPTOPS = ["Tell me about our laptops.", "IT gives everyone a laptop."]
BICYCLES = ["Can I borrow a bicycle?", "Yes, the company lends bicycles."]


@pytest.fixture
async def ask(services, library):
    await library.add_bytes("handbook.md", HANDBOOK)

    async def ask(question, earlier=(), **options):
        found = await passages_for(services, ADA_DM, question, earlier, **options)
        return {one.title.removeprefix("Handbook › "): one.text for one in found}

    return ask


async def test_a_rule_brings_its_section_and_no_other(ask):
    found = await ask("How long do customers have to get their money back?")
    assert list(found) == ["Refunds", "Refunds › Exceptions"]
    assert "30 days" in found["Refunds"]
    assert "gift cards" in found["Refunds"]


@pytest.mark.parametrize("tokens", [20, 100, 300, 600])
async def test_the_best_chunk_comes_first_when_room_is_short(ask, tokens):
    found = await ask("When do customers get their money back?", tokens=tokens)
    assert sum(map(estimate, found.values())) <= tokens
    assert found["Refunds"].startswith("Customers get")


@pytest.mark.parametrize(
    ("earlier", "heading"),
    [(LAPTOPS, "Laptops"), (BICYCLES, "Bicycles"), ([*BICYCLES, "thanks", "Great!"], "Bicycles")],
)
async def test_a_follow_up_is_read_with_its_conversation(ask, earlier, heading):
    assert next(iter(await ask("How often is it replaced?", earlier))) == heading


async def test_a_new_subject_leaves_the_old_one_behind(ask):
    assert next(iter(await ask("Do customers get their money back?", LAPTOPS))) == "Refunds"
    for message in ("Who painted Guernica?", "thanks!"):
        assert await ask(message, LAPTOPS) == {}


async def test_a_question_with_many_answers_gets_them_all(services, library):
    subjects = (
        "Travel Overtime Software Training Gifts Leave Hiring Phones Events Books Taxis Desks"
    )
    endings = ["needs your manager's approval", "must be approved by a manager first"]
    rules = [
        f"## {subject}\n\n{subject} come from the budget. Anything over ${n}00 {endings[n % 2]}."
        for n, subject in enumerate(subjects.split(), 1)
    ]
    await library.add_bytes(
        "rules.md", "\n\n".join([*rules, "## Lunch\n\nIt is at noon."]).encode()
    )
    found = await passages_for(services, ADA_DM, "List everything that needs manager approval")
    assert sorted(one.title for one in found) == sorted(subjects.split())


async def test_a_long_attachment_is_searched_by_meaning(services):
    pages = [Passage(f"Clause {n}. Crates of type {n} are sealed.", page=n) for n in range(1, 31)]
    pages[26] = Passage("A customer who ends the agreement early owes a fee of $900.", page=27)
    question = "Is there a cancellation penalty?"
    found = await search_attachment(services, "contract.pdf", pages, question, tokens=100)
    assert 27 in [one.page for one in found]
    assert [one.page for one in found] == sorted(one.page for one in found)
    assert sum(estimate(one.text) for one in found) <= 100
    assert {(one.kind, one.source) for one in found} == {("attachment", "contract.pdf")}


async def test_an_attachment_is_searched_with_the_embedding_server_away(make_services):
    away = make_services(embeddings={"model": "remote", "base_url": "http://127.0.0.1:9/v1"})
    parts = [
        Passage("Parking is free.", heading="Cars"),
        Passage("Lunch is at one.", heading="Food"),
    ]
    [found] = await search_attachment(away, "a.md", parts, "When is lunch?", tokens=20)
    assert found.title == "Food"


@pytest.mark.parametrize("seed", range(20))
def test_joining_chunks_gives_back_the_words_that_were_cut(seed):
    chance = random.Random(seed)

    def sentence():
        return " ".join(f"W{chance.randrange(9999)}" for _ in range(chance.randint(1, 40))) + "."

    def table():
        rows = [f"| {sentence()} | {number} |" for number in range(chance.randint(1, 40))]
        return "\n".join([f"| {sentence()} | Number |", *rows])

    def paragraph():
        return " ".join(sentence() for _ in range(chance.randint(1, 25)))

    text = "\n\n".join(chance.choice([table, paragraph])() for _ in range(6))
    assert joined([one.text for one in split([Passage(text)])]).split() == text.split()
