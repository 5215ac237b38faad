from datetime import timedelta

import pytest

from core.agent.router.training import lessons
from core.store import evaluations
from core.store.evaluations import EvalResult, EvalRun
from tests.insight import add_turn, troubled_turn
from tests.servers.llm import Failure, prompt_text
from tests.waiting import until


@pytest.mark.parametrize(
    ("page", "query", "advice"),
    [
        ("chat", {}, "Ask Corvid something"),
        ("overview", {}, "Corvid is not running"),
        ("traces", {}, "No turns yet"),
        ("traces", {"turn": "nonsense"}, "deleted after 30 days"),
        ("quality", {}, "No scored answers"),
        ("quality", {"tab": "Review queue"}, "Nothing to review"),
        ("quality", {"tab": "Unanswered"}, "No unanswered questions"),
        ("quality", {"tab": "Evaluations"}, "No evaluation runs"),
        ("memory", {}, "Nothing is remembered"),
        ("memory", {"tab": "Upkeep"}, "these jobs wait"),
        ("memory", {"tab": "Audit log"}, "No entries"),
        ("documents", {}, "No documents yet"),
    ],
)
async def test_an_empty_page_says_what_to_do(tab, page, query, advice):
    assert advice in await tab.open(page, **query)


async def test_a_newcomer_starts_on_the_checklist_and_a_team_on_the_overview(new_tab, services):
    assert "Connect Slack or Discord" in await new_tab().run()
    add_turn(services)
    assert "Today's tokens" in (await new_tab().run())


async def test_a_new_search_starts_on_the_first_page(tab, services, clock):
    for number in range(80):
        clock.advance(seconds=1)
        add_turn(services, question=f"Number {number}. {'even' * (number % 2 == 0)}")
    await tab.open("traces")
    tab.app.pagination[0].set_value(4)
    assert "Number 0." in await tab.run()
    tab.app.text_input[0].set_value("even")
    assert "Number 78." in await tab.run()


async def test_the_overview_sums_what_the_address_asks_for(new_tab, services):
    add_turn(services, model="large", latency_ms=1200, prompt_tokens=4000, cost_usd=0.25)
    add_turn(services, model="small", latency_ms=300, prompt_tokens=321, platform="discord")
    everything = await new_tab().open("overview", split="By model")
    assert all(part in everything for part in ("4,321", "$0.25", "p95 1.2 s", "<td>small</td>"))
    assert "p95 300 ms" in await new_tab().open("overview", on="discord", period="24 hours")


async def test_traces_are_filtered_by_the_address(new_tab, services):
    add_turn(services, question="About apples", feedback=-1, score=0.4, tools=",weather,")
    pears = add_turn(services, question="About pears", score=0.9)
    for query in (
        {"q": "APPLES"},
        {"feedback": "Disliked"},
        {"tool": "weather"},
        {"score": ["0", "50"]},
    ):
        shown = await new_tab().open("traces", **query)
        assert "About apples" in shown and "About pears" not in shown, query
    assert "About pears" in await new_tab().open("traces", q=f"(reference {pears})", errors="true")
    assert "No turn matches" in await new_tab().open("traces", q="plums", score="x", day="never")


async def test_a_trace_shows_every_step_and_marks_what_is_unsupported(tab, chat):
    shown = await tab.open("traces", turn=await troubled_turn(chat, "kite", chat.channel("help")))
    for part in ("Route: needs search", "Prompt, system", "Think of kite.", "2850*0.15"):
        assert part in shown
    for part in ("Faithfulness", "Wrong about kite.", "Revision kept", "472.5"):
        assert part in shown
    assert "<mark>The kite festival opened in Lisbon in 1987" in tab.html


async def test_a_private_trace_is_sent_no_text_until_it_is_revealed(tab, chat):
    shown = await tab.open("traces", turn=await troubled_turn(chat, "kite"))
    assert "kite" not in shown and "Tool: calculator" in shown and "60%" in shown
    assert "kite" in await tab.press("Reveal")
    assert [event.actor for event in chat.audited("revealed")] == ["dashboard:admin"]
    assert "kite" not in await tab.press("Hide private text")
    assert "revealed" in await tab.open("memory", tab="Audit log", access="true")


async def test_a_forgotten_turn_keeps_its_scores(tab, chat):
    turn_id = await troubled_turn(chat, "kite", chat.channel("help"))
    await chat.services.erasure.erase([chat.said[-1].ref])
    shown = await tab.open("traces", turn=turn_id)
    assert "Forgotten turn" in shown and "Faithfulness" in shown and "kite" not in shown


async def test_a_correction_edits_the_reply_and_clears_the_queue(tab, chat):
    turn_id = await troubled_turn(chat, "kite", chat.channel("help"))
    reply = next(post for post in chat.posts if "427.5" in post.text)
    assert "kite" in await tab.open("quality", tab="Review queue")
    await tab.open("traces", turn=turn_id)
    assert "needs from 1 to" in await tab.act("correct_answer", "Post correction", The=" ")
    await tab.act("correct_answer", "Post correction", The="It is 427.5, and no more.")
    await until(lambda: reply.text == "It is 427.5, and no more.")
    assert "It is 427.5, and no more." in await tab.run()
    assert tab.html.count("and no more.") == 1  # the Answer card keeps what was wrong
    assert "Nothing to review" in await tab.open("quality", tab="Review queue")


async def test_the_router_learns_from_a_corrected_route(tab, chat):
    await chat.say("ana", "Brolly today?", chat.channel("help"))
    await tab.open("traces", turn=chat.last_turn.id)
    route = {"Decision": "needs_search", "Tools": ["weather"]}
    assert "Corrected route" in await tab.act("correct_route", "Save route", **route)
    (lesson,) = await lessons(chat.services, reveal=False)
    assert (lesson.corrected, lesson.verdict.tools) == (True, ["weather"])


async def test_a_replay_stands_beside_the_answer(tab, chat, model):
    await tab.open(
        "traces", turn=(turn_id := await troubled_turn(chat, "kite", chat.channel("help")))
    )
    model.queue("Just 427.5, replayed.")
    await tab.act("replay", "Start replay", Model="test-model", Instructions="Be terse.")
    await until(lambda: chat.services.db.run(evaluations.replays, turn_id)[0].status != "queued")
    assert "Just 427.5, replayed." in await tab.run()
    assert model.chat_requests[-1]["model"] == "test-model"
    assert "Be terse." in prompt_text(model.chat_requests[-1])


async def test_a_case_is_saved_listed_and_removed(tab, chat):
    await tab.open("traces", turn=await troubled_turn(chat, "kite", chat.channel("help")))
    await tab.act("save_as_case", "Save case", A="427.5")
    assert "expects calculator, 427.5" in await tab.open("quality", tab="Evaluations")
    await tab.press("Remove")
    assert chat.services.db.run(evaluations.saved_cases) == []


async def test_quality_shows_scores_and_each_models_latest_run(new_tab, chat):
    await troubled_turn(chat, "kite")
    await chat.press("ana", next(post for post in chat.posts if post.buttons), "👎")
    assert "of 1 rated answer" in await new_tab().open("quality")
    cost, now = {"tokens": 1, "seconds": 1}, chat.services.clock.now()
    for passed in (False, True):
        run = EvalRun(
            created_at=now,
            suite="s",
            model="m",
            router_help=True,
            cases=1,
            passed=int(passed),
            **cost,
        )
        result = EvalResult(case_id="a", category="maths", passed=passed, **cost)
        chat.services.db.run(evaluations.add_run, run, [result])
    shown = await new_tab().open("quality", tab="Evaluations")
    assert '<td>maths</td><td><span class="tag good">100%' in shown
    assert "1 fixed, 0 broken" in shown


async def test_evaluations_name_the_cases_that_failed_and_follow_the_filters(new_tab, services):
    cost, now = {"tokens": 1, "seconds": 1}, services.clock.now()
    for model, days in (("large", 0), ("small", 9)):
        named = {"created_at": now - timedelta(days=days), "suite": "s", "model": model}
        run = EvalRun(**named, router_help=True, cases=1, passed=0, **cost)
        failed = {"case_id": f"{model}-sum", "problem": "did not say “4”", "passed": False}
        services.db.run(evaluations.add_run, run, [EvalResult(category="maths", **failed, **cost)])
    shown = await new_tab().open("quality", tab="Evaluations")
    assert "large-sum" in shown and "did not say “4”" in shown and "small-sum" not in shown
    shown = await new_tab().open("quality", tab="Evaluations", period="30 days", model="small")
    assert "small-sum" in shown and "large-sum" not in shown


async def test_deleting_a_fact_lists_what_mentions_it_and_leaves_the_rest(tab, chat):
    general = chat.channel("general")
    chat.teach("job", "nurse", "I am a nurse.")
    chat.teach("dog", "Biscuit", "My dog is called Biscuit.")
    await chat.say("ana", "I am a nurse. My dog is called Biscuit.", general)
    await chat.job("extract")
    await chat.command("ana", "remind", "tomorrow at 9 walk Biscuit")
    await tab.open("memory")
    name = f"delete_{chat.number_of('ana', 'Biscuit')}"
    tab.app.session_state[f"{name}_0"] = True
    shown = await tab.run()
    assert ("A private reminder" in shown, "walk Biscuit" in shown) == (True, False)
    await tab.act(name, "Delete for good", Delete=True)
    assert chat.texts("ana") == ["I am a nurse.", "I am a nurse."]
    assert not chat.on_disk("Biscuit")


async def test_a_memory_is_revealed_edited_and_deleted(tab, chat):
    await chat.tell("ana", "I live in Porto.", "city", "Porto")
    await chat.job("extract")
    assert "Porto" not in await tab.open("memory")
    assert "Porto" in await tab.press("Reveal")
    await tab.act(f"edit_{chat.number_of('ana', 'Porto')}", "Save", What="I live in Ghent.")
    assert chat.texts("ana", "fact", "message") == ["I live in Ghent."]
    tab.widget("segmented_control", "Kind").set_value("Messages")
    await tab.run()
    await tab.act(f"delete_{chat.number_of('ana', 'Ghent')}", "Delete for good")
    assert chat.on_disk("Ghent") == []
    assert [event.actor for event in chat.audited("forgotten")] == ["dashboard:admin"]


async def test_upkeep_runs_on_demand_and_says_what_it_changed(tab, chat):
    place = chat.channel("pets")
    await chat.tell("ana", "My dog is called Rex.", "dog", "Rex", place, topic="pets")
    await chat.job("extract")
    chat.taught.clear()
    await chat.tell("ana", "My dog Rex is a beagle.", "breed", "beagle", place, topic="pets")
    await chat.job("extract")
    await tab.open("memory", tab="Upkeep")
    await tab.press("Run now")

    async def has_run():
        return "1 merged" in await tab.open("memory", tab="Upkeep")

    await until(has_run)
    tab.app.session_state[f"run_{chat.audited('merged')[0].work_id}"] = True
    assert "My dog is called Rex. My dog Rex is a beagle." in await tab.open("memory", tab="Upkeep")


async def test_what_was_pruned_is_revealed_and_restored(tab, chat, clock):
    await chat.say("ana", "Is the kite shop open on Sundays?")
    await chat.say("ana", "Where do they sell yoyos?")
    clock.advance(days=100)
    await chat.job("prune")
    tab.app.session_state[run := f"run_{chat.audited('pruned')[0].work_id}"] = True
    assert "kite" not in await tab.open("memory", tab="Upkeep")
    tab.app.session_state[run] = True
    shown = await tab.press("Reveal")
    assert "kite shop" in shown and "yoyos" in shown
    tab.app.session_state[run] = True
    await tab.press("Restore")
    assert len(chat.texts("ana", "message")) == 1
    assert [event.actor for event in chat.audited("restored")] == ["dashboard:admin"]


async def test_a_search_of_memories_covers_every_kind(tab, chat):
    await chat.say("ana", "My kite is red.", chat.channel("help"))
    assert "My kite is red." in await tab.open("memory", about="kite", kind="Cards")


async def test_a_link_keeps_its_person_after_they_change_their_name(new_tab, chat):
    for name in ("abe", "ana"):
        await chat.say(name, f"I am {name} and I fly kites.", chat.channel("help"))
    chat.person("ana", name="Anna (away)")
    await chat.say("ana", "hello", chat.channel("help"))
    for page, query in (("traces", "person"), ("memory", "who")):
        shown = await new_tab().open(page, kind="Messages", **{query: "ana (slack:ana)"})
        assert "I am ana" in shown and "I am abe" not in shown
        assert "I am a" not in await new_tab().open(page, kind="Messages", **{query: "x (slack:x)"})
    assert "I am a" not in await new_tab().open("traces", tool="gone")


async def test_time_and_day_both_apply(new_tab, services, clock):
    then = clock.now() - timedelta(days=3)
    add_turn(services, question="About apples", created_at=then)
    assert "apples" in await new_tab().open("traces", day=f"{then:%F}", time="Last 7 days")
    assert "within both" in await new_tab().open("traces", day=f"{then:%F}", time="Last hour")


async def test_a_page_of_a_list_is_in_the_address(tab, services, clock):
    for number in range(60):
        clock.advance(seconds=1)
        add_turn(services, question=f"Number {number}.")
    assert "Number 0." in await tab.open("traces", turns_page="3")


async def test_a_model_that_refuses_is_counted_as_failing(tab, chat, model):
    model.refuse = lambda _: Failure(400, "No.")
    for _ in range(2):
        await chat.say("ana", "Tell me about kites")
    shown = await tab.open("overview", split="By model")
    assert f"<td>{chat.services.models.profile().name}</td><td>2</td><td>2</td>" in shown
    assert "no model" not in shown
