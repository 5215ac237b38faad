import random
from datetime import UTC, date, datetime, timedelta

import pytest

from core.llm.tokens import estimate
from core.memory.recall import lessons, recall, search
from core.memory.recall.periods import period_in
from core.search.embeddings import to_bytes
from core.store import memories
from core.store.memories import Beacon
from core.types.audience import scope_for
from tests.remembering import ADA, ADA_DM, ADA_GENERAL, BEN, BEN_DM, DM, recalled, tell

LIFE = (
    "hi",
    "Remember that I keep bees.",
    "I'm allergic to peanuts.",
    "My name is Ines.",
    "What is 15% of 2850?",
    "My daughter Mia turns six in March.",
    "thanks!",
    "Explain how TCP handshakes work",
    "The staging server is called zephyr.",
    "Je travaille à Besançon.",
    "我的猫叫小白",
)


def supersede(services, old, new):
    values = {"superseded_at": services.clock.now(), "superseded_by": new.id}
    services.db.run(memories.change, [old.id], values)


async def best(services, query, scope=ADA_DM):
    return (await search(services, scope, query, 1))[0].memory


@pytest.mark.parametrize(
    ("query", "word"),
    [
        ("What are my hobbies?", "bees"),
        ("Suggest a recipe for dinner", "peanuts"),
        ("what's my name", "Ines"),
        ("How old is my kid?", "Mia"),
        ("What is the staging server called?", "zephyr"),
        ("What did I ask about TCP?", "handshakes"),
        ("zephyr", "zephyr"),
        ("besancon", "Besançon"),
        ("我的猫叫什么", "小白"),
    ],
)
async def test_recalls_what_bears_on_the_message(services, query, word):
    tell(services, *LIFE)
    assert word in (await recalled(services, query))[0]


async def test_recalls_nothing_when_nothing_bears_on_the_message(services):
    tell(services, *LIFE)
    for query in (
        "hi",
        "thanks!",
        "",
        "👍",
        "What is 12% of 300?",
        "Explain TCP ports",
        "Who painted Guernica?",
    ):
        assert await recalled(services, query) == [], query


async def test_a_question_about_oneself_gets_facts_first_and_no_chatter(services):
    tell(services, "Is a nurse.", kind="fact", category="identity")
    tell(services, *LIFE)
    for query in ("What do you know about me?", "who am I"):
        found = await recalled(services, query)
        assert found[0] == "Is a nurse."
        assert set(found[1:]) == {
            text for text in LIFE if text.startswith(("Remember", "I'm", "My"))
        }


async def test_an_earlier_asking_of_the_question_is_not_its_answer(services):
    tell(services, "I live in Porto.", "Where do I live?")
    assert await recalled(services, "Where do I live?") == ["I live in Porto."]
    assert (await best(services, "Where do I live?")).text == "I live in Porto."


@pytest.mark.parametrize(
    "told", ["Can you remember that my locker is number 41?", "Write this down: I use locker 41"]
)
async def test_a_fact_told_inside_a_request_is_recalled(services, told):
    tell(services, told, "Draft a note to my team about lockers", "Tell me which locker is free")
    assert await recalled(services, "Which locker is mine?") == [told]


@pytest.mark.parametrize(
    ("older", "newer", "query"),
    [
        ("I live in Porto.", "I have moved to Ghent.", "Where do I live?"),
        ("I work as a nurse.", "I just started a new job as a teacher.", "What's my job?"),
        ("I work at Acme.", "I work at Globex.", "Where do I work?"),
        ("My favourite colour is blue.", "My favourite colour is green.", "My favourite colour?"),
        ("Our standup is at 9:30.", "The standup moved to 10.", "When is our standup?"),
        ("I drive a red Toyota.", "I sold the Toyota and bought a Fiat.", "What do I drive?"),
    ],
)
async def test_the_newer_statement_leads_before_any_extraction(services, older, newer, query):
    tell(services, older, *LIFE, ago=timedelta(days=3))
    tell(services, newer)
    assert (await recalled(services, query))[0] == newer
    assert (await best(services, query)).text == newer


async def test_a_portrait_says_which_statement_came_earlier(services):
    tell(services, "I live in Porto.", "I have moved to Ghent.")
    found = await recalled(services, "What do you know about me?")
    assert found == ["I have moved to Ghent.", "(said earlier) I live in Porto."]


@pytest.mark.parametrize(
    ("older", "newer", "query"),
    [
        ("I'm allergic to peanuts.", "I'm vegetarian.", "Can I eat satay?"),
        ("I have a bad knee.", "I started playing tennis.", "Is running bad for me?"),
        ("I use Neovim and zsh.", "The job queue now uses Redis.", "Which editor do I use?"),
        ("My dog is called Biscuit.", "I got a kitten now.", "What pets do I have?"),
        ("I play the cello.", "I started playing tennis.", "What do you know about me?"),
        ("I live in Porto.", "My brother moved to Oslo.", "Where do I live?"),
    ],
)
async def test_a_later_statement_casts_no_doubt_on_one_that_holds(services, older, newer, query):
    tell(services, older, newer)
    assert older in await recalled(services, query)


async def test_a_weak_match_counts_for_a_personal_request_unless_a_strong_one_is_there(services):
    tell(services, "I speak Portuguese and Dutch.", "I drive a red Toyota.", "I play tennis.")
    assert "Dutch" in (await recalled(services, "Which language should I write my letter in?"))[0]
    assert await recalled(services, "What do I drive?") == ["I drive a red Toyota."]


async def test_a_change_of_job_leads_and_news_of_other_jobs_does_not(services):
    quit_for = "I quit and joined Globex as a data analyst."
    tell(services, "I work as a nurse at St Olav's.", quit_for, "The job queue now uses Redis.")
    assert (await recalled(services, "Where do I work?"))[0] == quit_for


async def test_a_superseded_fact_answers_only_questions_about_the_past(services):
    porto = tell(services, "Lives in Porto.", kind="fact", ago=timedelta(days=9))
    supersede(services, porto, tell(services, "Lives in Ghent.", kind="fact"))
    assert await recalled(services, "Where do I live?") == ["Lives in Ghent."]
    assert await recalled(services, "What do you know about me?") == ["Lives in Ghent."]
    before = await recalled(services, "Where did I live before?")
    assert before[0] == "(no longer true) Lives in Porto."


async def test_a_private_change_does_not_show_in_a_channel(services):
    porto = tell(services, "Lives in Porto.", kind="fact", scope=ADA_GENERAL)
    ghent = tell(services, "Lives in Ghent.", kind="fact")
    supersede(services, porto, ghent)
    assert await recalled(services, "Where do I live?", ADA_GENERAL) == ["Lives in Porto."]
    supersede(services, ghent, tell(services, "Lives in Oslo.", kind="fact", scope=ADA_GENERAL))
    assert await recalled(services, "Where do I live?", ADA_GENERAL) == ["Lives in Oslo."]


async def test_memories_stay_with_their_owner_and_audience(services):
    picnic = tell(services, "I am planning a surprise picnic.")
    query = "What am I planning?"
    assert await recalled(services, query, BEN_DM) == []
    assert await recalled(services, query, ADA_GENERAL) == []
    linked = scope_for(BEN, DM, linked=[ADA.identity])
    assert await recalled(services, query, linked) == [picnic.text]
    services.db.run(memories.change, [picnic.id], {"shared": True})
    assert await recalled(services, query, ADA_GENERAL) == [picnic.text]


@pytest.mark.parametrize("hidden", [20, 300])
async def test_hidden_memories_change_neither_results_nor_scores(services, hidden):
    chance = random.Random(hidden)
    vocabulary = ["picnic", "bees", "I", "moved", "Ghent", "budget", "my", "cello", "now", "when?"]

    def chatter(count):
        return [" ".join(chance.choices(vocabulary, k=4)) for _ in range(count)]

    async def outcomes():
        return [
            [(item.memory.id, item.score, item.is_relevant) for item in found]
            for found in [await search(services, ADA_GENERAL, query, 8) for query in queries]
        ]

    queries = chatter(6)
    tell(services, *chatter(15), scope=ADA_GENERAL)
    before = await outcomes()
    tell(services, *chatter(hidden), *queries)
    for one, other in zip(before, await outcomes(), strict=True):
        assert [pytest.approx(item, abs=1e-3) for item in one] == other


async def test_a_reply_is_found_by_the_question_before_it(services):
    tell(services, *LIFE, ago=timedelta(days=2), speaker="Ben")
    tell(services, "Which instrument did you take up?", speaker="Ben")
    tell(services, "The theremin, would you believe", speaker="Ada")
    found = await recalled(services, "Which instrument did Ada take up?")
    assert found[0] == "Ada: The theremin, would you believe"


@pytest.mark.parametrize("name", ["Melanie", "melanie", "Mel"])
async def test_a_named_speaker_comes_first(services, name):
    hers = tell(services, "I went hiking.", speaker="Melanie Roos", ago=timedelta(days=5))
    tell(services, "I went hiking too, Melanie.", speaker="Ben")
    assert (await best(services, f"When did {name} go hiking?")).id == hers.id


async def test_a_named_date_picks_the_memory_of_that_day(services):
    for month, dish in [(3, "paella"), (5, "ramen"), (8, "goulash")]:
        tell(services, f"I cooked {dish}.", at=datetime(2024, month, 9, tzinfo=UTC))
    found = await recall(services, ADA_DM, "What did I cook in May 2024?")
    assert (found[0].text, found[0].date) == ("I cooked ramen.", "2024-05-09")


async def test_yesterday_is_the_askers_yesterday(services, clock):
    clock.set(datetime(2027, 3, 10, 3, tzinfo=UTC))
    tell(services, "The boiler broke.", at=datetime(2027, 3, 8, 20, tzinfo=UTC))
    query = "What did I tell you yesterday?"
    assert await recalled(services, query) == []
    assert await recalled(services, query, timezone="Asia/Tokyo") == ["The boiler broke."]


@pytest.mark.parametrize(
    ("text", "first", "last"),
    [
        ("on 8 May, 2023", "2023-05-08", "2023-05-08"),
        ("by Oct 3rd 2022", "2022-10-03", "2022-10-03"),
        ("in February 2024", "2024-02-01", "2024-02-29"),
        ("on 2024-01-31", "2024-01-31", "2024-01-31"),
        ("on 03.04.2024", "2024-04-03", "2024-04-03"),
        ("on 12/25/2023", "2023-12-25", "2023-12-25"),
        ("in march", "2027-03-01", "2027-03-31"),
        ("last week", "2027-03-01", "2027-03-07"),
        ("last Friday", "2027-03-05", "2027-03-05"),
        ("two days ago", "2027-03-08", "2027-03-08"),
        ("in 2021", "2021-01-01", "2021-12-31"),
    ],
)
def test_reads_the_days_that_a_question_names(text, first, last):
    span = period_in(text, date(2027, 3, 10)).spans[-1]
    assert span == (date.fromisoformat(first), date.fromisoformat(last))


@pytest.mark.parametrize("text", ["May I ask?", "Is April in?", "port 2049", "on 45.45.2024"])
def test_other_words_are_no_dates(text):
    assert period_in(text, date(2027, 3, 10)) is None


async def test_short_lived_memories_fade_and_lasting_ones_do_not(services, clock):
    tell(services, "Needs to renew the parking permit.", kind="fact", category="task")
    tell(services, "Is allergic to peanuts.", kind="fact", category="identity")

    async def scores():
        queries = ("parking permit", "peanuts")
        return [(await search(services, ADA_DM, query, 1))[0].score for query in queries]

    task, allergy = await scores()
    clock.advance(hours=48)
    assert await scores() == pytest.approx([task - 0.693, allergy], abs=0.05)


@pytest.mark.parametrize(
    "lift", [{"importance": 0.9}, {"pinned": True}, {"use_count": 5}, {"tags": ["drinks"]}]
)
async def test_standing_decides_between_equal_matches(services, lift):
    old = {"kind": "fact", "at": services.clock.now()}
    lifted = tell(services, "Likes green tea.", **old, **lift)
    tell(services, "Likes green tea!!", **old)
    assert (await best(services, "Which drinks did she like?")).id == lifted.id


async def test_cards_of_the_nearest_beacons_are_lifted(services):
    def anchor(session, name):
        vector = to_bytes(services.embedder.embed_sync([name])[0])
        beacon = Beacon(
            owner=ADA.identity, audience=ADA_DM.audience, name=name, created_at=services.clock.now()
        )
        beacon.embedding, beacon.embedding_model = vector, services.embedder.name
        session.add(beacon)
        session.flush()
        return beacon.id

    music, _, taxes = beacons = [
        services.db.run(anchor, name) for name in ("music", "songs", "tax")
    ]
    for beacon in beacons:
        tell(services, f"Has a plan, number {beacon}.", kind="card", beacon_id=beacon)
    found = await search(services, ADA_DM, "Which concert was the plan?", 3)
    scores = {item.memory.beacon_id: item.score for item in found}
    assert scores[music] > scores[taxes] + 0.4


async def test_copies_and_restated_messages_are_recalled_once(services):
    message = tell(services, "I keep bees.", "i keep bees")
    assert len(await recalled(services, "bees")) == 1
    tell(services, "Keeps bees on the roof.", kind="fact", at=message.at)
    assert await recalled(services, "bees") == ["Keeps bees on the roof."]


async def test_recall_fits_its_budget_and_keeps_the_part_that_matches(services):
    tell(services, "The weather was dull. " * 60 + "My locker code is 4471. " + "And so on. " * 60)
    [excerpt] = await recalled(services, "locker code")
    assert excerpt.startswith("… My locker code is 4471.")
    tell(services, *(f"My locker code for gym {n} is {n}{n}." for n in range(30)))
    for budget in (30, 100, 400):
        found = await recalled(services, "What is my locker code?", token_budget=budget, limit=40)
        assert 0 < sum(map(estimate, found)) <= budget
    assert "4471" in (await best(services, "4471")).text


async def test_a_long_memory_is_whole_when_there_is_room(services):
    steps = " ".join(f"Step {n}: check gauge {n} and write its reading down." for n in range(30))
    tell(services, text := f"My boiler routine. {steps} Last, shut the red valve.")
    assert await recalled(services, "my boiler routine", token_budget=600) == [text]


async def test_news_of_one_thing_does_not_overtake_another(services):
    tell(services, "Ada's extension is 101.", "Ben's extension is 102.")
    tell(services, "Cy's extension has changed to 103.")
    assert (await recalled(services, "What is Ada's extension?"))[0] == "Ada's extension is 101."


async def test_search_fills_its_limit_but_never_with_pruned_memories(services):
    tell(services, *LIFE)
    tell(services, "Guernica is a painting.", pruned_at=services.clock.now())
    found = await search(services, ADA_DM, "Who painted Guernica?", 10)
    assert len(found) == 10
    assert not any(item.is_relevant for item in found)


async def test_episodes_are_lessons_and_not_memories(services):
    episode = "Goal: make the Rust tests pass. Lesson: run cargo check first."
    tell(services, episode, "Goal: plan a trip to Japan. Lesson: book early.", kind="episode")
    assert await recalled(services, "make the Rust tests pass") == []
    found = await lessons(services, ADA_DM, "fix the failing Rust tests", 600)
    assert [evidence.text for evidence in found] == [episode]
