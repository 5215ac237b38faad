import json
import random

import pytest

from core.agent.planning.findings import compress
from core.agent.planning.prose import as_prose
from core.app.assistant import Assistant
from core.knowledge.library import Library
from core.llm.tokens import estimate
from core.store import memories
from core.types.messages import Message
from tests.chat import Chat
from tests.planning import last_plan, plan, search
from tests.servers.llm import Failure, Reply, prompt_text
from tests.waiting import until

TOPIC = "PostgreSQL vs MongoDB"
TASK = "Research PostgreSQL vs MongoDB and write me a report"
LICENCE = search("Licences", "PostgreSQL MongoDB licence")
SCALING = search("Scaling", "PostgreSQL MongoDB scaling")
PRICES = search("Hosting prices", "managed hosting prices")
REPORT = (
    "The PostgreSQL licence is permissive [1].\n\n## Scaling\n\nMongoDB shards by itself [2][9]."
)


def research(chat, topic=TOPIC):
    return chat.command("ana", "research", topic, private=False)


def report_in(chat):
    (file,) = filter(None, (post.versions[-1].file for post in chat.posts))
    return file.data.decode()


def ask(chat, text):
    return chat.assistant.ask(Message.direct(text, "ana"))


async def test_report_is_a_summary_with_a_file_of_checked_citations(chat, model, engine):
    model.on_schema("Plan", plan(LICENCE, SCALING, PRICES))
    model.queue(REPORT)
    post = await research(chat)
    assert post.text.startswith("The PostgreSQL licence is permissive [1].")
    assert "**Not found**\n- Hosting prices" in post.text
    assert report_in(chat) == (
        f"# {TOPIC}\n\n{REPORT.replace('[9]', '')}\n\n## Not found\n\n- Hosting prices\n\n"
        f"## Sources\n\n1. {engine.url}/licence\n2. {engine.url}/scaling\n"
    )
    assert model.schema_requests("Scores")


async def test_documents_and_whole_pages_are_findings_too(chat, model, engine):
    notes = b"# Our database\n\nOur own PostgreSQL and MongoDB licence review took three weeks."
    await Library(chat.services).add_bytes("review.md", notes)
    engine.pages["licence"] = "The MongoDB licence changed in 2018, unlike that of PostgreSQL."
    model.on_schema("Plan", plan(LICENCE))
    await research(chat)
    assert "three weeks" in prompt_text(model.chat_requests[0])
    assert "changed in 2018" in prompt_text(model.chat_requests[0])


async def test_a_weak_aspect_is_retried_twice_with_other_queries(chat, model, engine):
    model.on_schema("Plan", plan(PRICES))
    model.on_schema("Query", {"query": "cloud database cost"})
    await research(chat)
    assert engine.queries[:2] == ["managed hosting prices", "cloud database cost"]
    assert len(set(engine.queries)) == len(engine.queries) == 3


async def test_with_no_sources_the_model_answers_from_what_it_knows(start, model):
    chat = await start()
    model.on_schema("Plan", plan(LICENCE))
    model.queue("PostgreSQL has the freer licence [1].", "")
    post = await research(chat)
    assert "from the model's own knowledge" in post.text
    assert "could not be reached" in post.text
    assert post.text.endswith("PostgreSQL has the freer licence.")
    post = await research(chat)
    assert post.text.startswith("I could not find any sources")
    assert "- Licences" in post.text


async def test_replanning_repeats_no_search_and_ends_when_none_is_new(chat, model, engine):
    again = {"title": "Licences again", "query": "licence of MongoDB and PostgreSQL"}
    new = {"title": "Sharding", "query": "MongoDB scaling shards"}
    model.on_schema("Plan", plan(LICENCE))
    model.on_schema("Coverage", {"uncovered": [1], "searches": [again, new]})
    await research(chat)
    assert engine.queries == [LICENCE["input"], new["query"]]
    assert len(model.schema_requests("Coverage")) == 2
    assert "- Licences (only in part)" in report_in(chat)


async def test_replanning_happens_at_most_three_times(chat, model, engine):
    engine.index |= {f"idea{n}": f"All about idea{n} here." for n in range(9)}
    ideas = [{"title": f"Try {n}", "query": f"about idea{n}"} for n in range(9)]
    model.on_schema("Plan", plan(LICENCE))
    model.on_schema("Coverage", *({"uncovered": [1], "searches": [idea]} for idea in ideas))
    await research(chat)
    assert len(engine.queries) == 4


async def test_a_task_in_chat_keeps_to_its_limits(chat, model, engine):
    aspects = [
        search(f"Aspect {word}", f"{word} costs") for word in ["abc", "def", "ghi", "jkl"] * 2
    ]
    more = [search(f"Side {n}", f"side{n} effects") for n in range(6)]
    model.on_schema("Plan", plan(*aspects, *more))
    answer = await ask(chat, TASK)
    assert (answer.decision, len(answer.plan)) == ("autonomous_task", 7)
    assert (len(engine.queries), answer.steps_taken) == (6, 12)


async def test_a_search_that_earlier_findings_answer_is_dropped(chat, model, engine):
    needless = search("The SSPL", "MongoDB SSPL permissive", required=False)
    model.on_schema("Plan", plan(LICENCE, needless))
    answer = await ask(chat, f"/research {TOPIC}")
    assert engine.queries == [LICENCE["input"]]
    assert last_plan(chat.services, answer.trace_id) == {"Licences": "done", "The SSPL": "dropped"}


async def test_without_a_plan_research_searches_for_the_topic(chat, model, engine):
    model.on_schema("Plan", "No.")
    await research(chat, "MongoDB licence")
    assert engine.queries == ["MongoDB licence"]
    assert report_in(chat).startswith("# MongoDB licence")


async def test_without_a_plan_a_task_is_answered_by_the_loop(chat, model):
    model.on_schema("Plan", "No.")
    model.queue("It depends.")
    assert (await chat.say("ana", TASK)).text == "It depends."


async def test_findings_survive_a_model_that_fails_to_write(chat, model):
    model.on_schema("Plan", plan(LICENCE))
    model.fallback = Failure(400, "No.")
    await research(chat)
    assert "MongoDB uses the SSPL licence. [1]" in report_in(chat)


async def test_progress_shows_others_are_answered_and_stop_keeps_findings(chat, model, engine):
    engine.held = {SCALING["input"]}
    model.on_schema("Plan", plan(LICENCE, SCALING))
    await chat.send("ana", f"!research {TOPIC}")
    await until(lambda: chat.posts and chat.posts[0].text == "● Licences\n◐ Scaling")
    await chat.send("ana", "hi")
    await until(lambda: chat.posts[-1].text == "Hello.")
    await chat.command("ana", "stop")
    assert chat.posts[0].text.startswith("Stopped. This is what I had found.")
    assert "SSPL licence. [1]" in report_in(chat)
    assert "- Scaling (not searched for)" in report_in(chat)


async def test_a_restart_resumes_without_repeating_finished_steps(make_services, model, engine):
    engine.held = {SCALING["input"]}
    model.on_schema("Plan", plan(LICENCE, SCALING))
    model.queue(REPORT)
    async with Assistant(make_services(tools=engine.settings)).running() as first:
        chat = Chat(first)
        await chat.send("ana", f"!research {TOPIC}")
        await until(lambda: chat.posts and "● Licences" in chat.posts[0].text)
    engine.held = set()
    chat.attach(second := Assistant(make_services(tools=engine.settings)))
    async with second.running():
        await chat.settle()
    assert not any("◐" in post.text for post in chat.posts)
    assert "shards by itself [2]" in report_in(chat)
    assert engine.queries.count(LICENCE["input"]) == len(model.schema_requests("Plan")) == 1


async def test_a_full_run_fits_eight_thousand_tokens_a_minute(chat, model, engine):
    model.tokens_per_minute, model.minute_seconds = 8000, 2
    for n in range(7):
        engine.index[f"topic{n}"] = f"Facts on topic{n}. " * 30
        engine.pages[f"topic{n}"] = "\n\n".join(
            f"More facts {k} on topic{n}. " * 9 for k in range(90)
        )
    model.on_schema("Plan", plan(*(search(f"Part {n}", f"topic{n} facts") for n in range(7))))
    model.queue(Reply("Facts on topic0 [1]. " * 150))
    await research(chat)
    assert "## Sources" in report_in(chat)
    assert not [refusal for refusal in model.refusals if refusal.status == 413]
    assert all(f"topic{n}" in prompt_text(model.chat_requests[0]) for n in range(7))


async def test_the_planner_gets_the_askers_own_lessons(chat, model):
    model.on_schema("Plan", plan(LICENCE))
    model.on_schema("Coverage", {"uncovered": [], "lesson": "Name the SSPL outright."})
    await research(chat)
    await research(chat, "MongoDB vs PostgreSQL for us")
    await chat.command("bo", "research", TOPIC, private=False)
    taught = ["SSPL outright" in prompt_text(body) for body in model.schema_requests("Plan")]
    assert taught == [False, True, False]


async def test_an_episode_is_forgotten_with_the_conversation_that_it_drew_on(start, model, engine):
    chat = await start(tools=engine.settings, agent={"memory_tokens": 0})
    await chat.say("ana", "We are buying Falconware.")
    model.on_schema("Plan", plan(search("Licences", "Falconware licence")))
    await research(chat, "the licence of that product")

    def stored():
        return [m.text for m in chat.services.db.run(memories.of_owners, [chat.last_turn.identity])]

    assert any("Falconware licence" in text for text in stored())
    await chat.services.erasure.erase([chat.said[0].ref])
    assert not any("Falconware" in text for text in stored())


async def test_a_low_budget_declines_research_and_shortens_a_task(start, model):
    chat = await start(limits={"daily_tokens": 20_000})
    model.queue(Reply("Hi.", reasoning="word " * 14_000))
    await chat.say("ana", "hi")
    assert "long runs must wait" in (await research(chat)).text
    assert "not a researched one" in (await chat.say("ana", TASK)).note
    assert not model.schema_requests("Plan")


@pytest.mark.parametrize(("index", "code"), [(None, 0), ({}, 1)])
def test_command_line(corvid, model, engine, tmp_path, index, code):
    engine.index = engine.index if index is None else index
    model.on_schema("Plan", plan(LICENCE, SCALING))
    model.queue("" if code else REPORT)
    file, env = tmp_path / "out.md", {"CORVID_TOOLS__SEARXNG_URL": engine.url}
    done = corvid("research", TOPIC, "--json", "-o", file, env=env)
    assert done.returncode == code
    assert json.loads(done.stdout)["report"] == (None if code else file.read_text())


def test_compression_keeps_what_matters_within_its_budget():
    rng = random.Random(1)
    for _ in range(100):
        filler = [f"Filler {'word ' * rng.randint(1, 60)}ends." for _ in range(rng.randint(0, 30))]
        filler.insert(rng.randint(0, len(filler)), "Ravens live for 20 years.")
        short = compress(" ".join(filler), "how long ravens live", budget := rng.randint(20, 200))
        assert "Ravens live for 20 years." in short
        assert estimate(short) <= budget


async def test_headings_are_not_held_against_a_report(chat, model):
    model.on_schema("Plan", plan(LICENCE))
    model.queue("## Key Trade-offs\n\nMongoDB uses the SSPL licence [1].")
    assert (await ask(chat, f"/research {TOPIC}")).grounded is True


async def test_a_small_models_report_quotes_whole_sentences(start, model):
    llm = {"groq_api_key": None, "base_url": model.openai_url, "model": "tiny:1b"}
    chat = await start(llm=llm, tools={"off": ["web"]})
    long = f"The Ferrite queue has a throughput of 9,000 messages{', and more' * 40}."
    notes = f"The Ferrite queue is a message queue. {long} Its logo is red."
    await Library(chat.services).add_bytes("ferrite.md", notes.encode())
    report = (await ask(chat, "/research The Ferrite queue: throughput and price")).report
    assert f"## Throughput\n\n- {long} [1]" in report
    assert "- Price (not in these words)" in report
    assert not model.requests


def test_compression_keeps_the_sentence_after_a_match():
    text = f"{'Gulls nest here. ' * 30}The ferry leaves daily. It costs 18 euros. Seals swim by."
    assert compress(text, "ferry", 16) == "The ferry leaves daily. It costs 18 euros."


def test_tables_and_wrapped_lines_become_sentences_that_stand_alone():
    start = "A reminder that falls due while the [bot](bot.md) is away for a while is"
    markdown = f"{start}\nsent `late`.\n\n| Plan | Price |\n|---|---|\n| Pro | **$9** |\n"
    assert as_prose(markdown) == (
        "A reminder that falls due while the bot is away for a while is sent late.\n\n"
        "Plan: Pro; Price: $9."
    )
