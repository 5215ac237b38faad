from datetime import timedelta

import httpx
from prometheus_client.parser import text_string_to_metric_families

from bots.api import create_app
from core.app.assistant import Assistant
from core.store import turns, work
from tests.servers.llm import call
from tests.servers.llm_rules import Failure

TOKEN = "a-token-for-scraping"


async def scrape(services, token=TOKEN):
    transport = httpx.ASGITransport(create_app(Assistant(services)))
    async with httpx.AsyncClient(transport=transport, base_url="http://127.0.0.1") as client:
        return await client.get("/metrics", headers={"Authorization": f"Bearer {token}"})


def total(page, name, **labels):
    samples = [s for family in text_string_to_metric_families(page.text) for s in family.samples]
    return sum(s.value for s in samples if s.name == name and labels.items() <= s.labels.items())


async def test_metrics_need_the_token(make_services):
    services = make_services(api_token=TOKEN)
    assert (await scrape(services, "wrong")).status_code == 401
    page = await scrape(services)
    assert "# TYPE corvid_turns_total counter" in page.text
    assert 'corvid_queue_jobs{kind="turn",status="queued"} 0' in page.text


async def test_any_process_reports_all_turns_and_none_of_their_words(chat, make_services, model):
    model.queue(call("calculator", expression="2850*0.15"), "That is 427.5.")
    answered = await chat.say("zebedee", "What is 15% of 2850?")
    await chat.press("zebedee", answered, "👎")
    model.queue(*[Failure(400, "quokka")] * 4)
    await chat.say("zebedee", "Tell me about the quokka")

    page = await scrape(make_services())
    assert total(page, "corvid_turns_total", status="answered") == 1
    assert total(page, "corvid_turns_total", status="failed") == 1
    assert total(page, "corvid_turn_duration_seconds_bucket", le="+Inf") == 2
    assert total(page, "corvid_turn_duration_seconds_sum") > 0
    assert total(page, "corvid_tool_calls_total", tool="calculator", outcome="ok") == 1
    assert total(page, "corvid_model_failures_total", model="openai/gpt-oss-120b") == 1
    assert total(page, "corvid_feedback_total", rating="bad") == 1
    assert total(page, "corvid_tokens_total", type="input") > 0
    assert total(page, "corvid_cost_usd_total") > 0
    assert "zebedee" not in page.text and "quokka" not in page.text


async def test_counters_do_not_fall_when_turns_are_deleted(chat, clock):
    await chat.say("ana", "hi")
    services = chat.assistant.services
    services.db.run(lambda session: session.exec(turns.delete(turns.TurnRecord)))
    assert total(await scrape(services), "corvid_turns_total") == 1


async def test_the_queue_counts_what_is_due(services, clock):
    now = clock.now()
    services.db.run(work.add, "turn", {}, now - timedelta(seconds=90))
    services.db.run(work.add, "reminder", {}, now, due=now + timedelta(days=1))
    page = await scrape(services)
    assert total(page, "corvid_queue_jobs") == 1
    assert total(page, "corvid_queue_wait_seconds", kind="turn") >= 90
