import pytest

from core.agent.critic.excerpts import excerpts
from core.app.assistant import Assistant
from core.llm.tokens import estimate
from core.store import turns
from core.types.events import AXES, Critiqued, Evidence, Revised
from core.types.messages import Message
from tests.servers.llm import Failure, Reply, call, prompt_text, prompt_tokens
from tests.waiting import until

RIGHT = "15% of 2850 is 427.50."
WRONG = "15% of 2850 is 472.50."


def scores(value, severity=None):
    issues = [{"severity": severity, "text": "The figure is off."}] if severity else []
    return {axis: {"reason": f"on {axis}", "score": value} for axis in AXES} | {"issues": issues}


@pytest.fixture
def calculate(assistant, model):
    """Run a calculator turn in which the model writes these drafts. Gives the answer and events."""

    async def run(*drafts):
        model.queue(call("calculator", expression="2850*0.15"), *drafts)
        message = Message.direct("What is 15% of 2850?", "ana")
        events = [event async for event in assistant.respond(message)]
        return events[-1].answer, events

    return run


def of(kind, events):
    return [event for event in events if isinstance(event, kind)]


@pytest.mark.parametrize(("value", "confidence"), [(0.9, "high"), (0.6, "medium"), (0.3, "low")])
async def test_confidence_follows_the_scores(calculate, model, value, confidence):
    model.on_schema("Scores", scores(value, "medium"))
    answer, events = await calculate(RIGHT)
    (critiqued,) = of(Critiqued, events)
    assert (answer.response, answer.confidence, answer.refinements) == (RIGHT, confidence, 0)
    assert critiqued.grounding.grounded
    assert critiqued.critique.scores == dict.fromkeys(AXES, value)
    assert critiqued.critique.reasons["redundancy"] == "on redundancy"
    assert prompt_tokens(model.schema_requests("Scores")[0]) < 450


async def test_a_follow_up_may_use_the_last_answers_figure(calculate, assistant, model):
    await calculate(RIGHT)
    model.queue(call("calculator", expression="427.5*3"), "427.5 times 3 is 1,282.5.")
    assert (await assistant.ask(Message.direct("Multiply that by 3", "ana"))).grounded


async def test_a_failed_grounding_check_caps_confidence(calculate, model):
    model.on_schema("Scores", scores(1))
    answer, _ = await calculate(WRONG)
    assert (answer.grounded, answer.confidence) == (False, "medium")


async def test_a_high_issue_sends_the_answer_back(calculate, model):
    model.on_schema("Scores", scores(0.3, "high"), scores(0.9))
    answer, events = await calculate(WRONG, RIGHT)
    assert (answer.response, answer.refinements, answer.confidence) == (RIGHT, 1, "high")
    assert [(one.before, one.after, one.kept) for one in of(Revised, events)] == [
        (WRONG, RIGHT, True)
    ]
    sent_back = prompt_text(model.chat_requests[2])
    assert "The figure is off." in sent_back
    assert "427.5" in sent_back


async def test_an_answer_goes_back_at_most_twice(calculate, model):
    model.on_schema("Scores", scores(0.5, "high"))
    answer, _ = await calculate(RIGHT, f"So {RIGHT}", f"Well, {RIGHT}", "Never asked for.")
    assert (answer.response, answer.refinements, answer.confidence) == (f"Well, {RIGHT}", 2, "low")


@pytest.mark.parametrize(
    ("revision", "second_review", "reason"),
    [
        (f"So {RIGHT}", scores(0.4), "it scored 0.40 against 0.50"),
        ("427.5", scores(1), "it cut more than the unsupported part"),
        (WRONG, scores(1), "it added claims that the evidence lacks"),
        (RIGHT, scores(1), "it changed nothing"),
        (Reply(f"So {RIGHT}", finish_reason="length"), scores(1), "it was cut short"),
        (f"So {RIGHT}", "nonsense", ""),
        (Failure(400, "No."), scores(1), ""),
    ],
)
async def test_the_draft_stays_unless_the_revision_proves_itself(
    calculate, model, revision, second_review, reason
):
    model.on_schema("Scores", scores(0.5, "high"), second_review)
    answer, events = await calculate(RIGHT, revision)
    (revised,) = of(Revised, events)
    assert (answer.response, answer.refinements, revised.kept) == (RIGHT, 0, False)
    assert reason in revised.reason
    assert of(Critiqued, events)[-1].draft == RIGHT


async def test_a_short_revision_is_kept_if_it_cut_the_unsupported_part(calculate, model):
    model.on_schema("Scores", scores(0.4, "high"), scores(0.9))
    padded = f"{RIGHT} The Belgian tax office has charged exactly this rate on bicycles since 1987."
    answer, _ = await calculate(padded, RIGHT)
    assert (answer.response, answer.refinements) == (RIGHT, 1)


@pytest.mark.parametrize("reply", ["I think it is fine", {}, scores(7), Failure(400, "No.")])
async def test_a_failing_critic_never_blocks_and_invents_no_score(calculate, model, reply):
    model.on_schema("Scores", reply)
    answer, events = await calculate(RIGHT)
    (critiqued,) = of(Critiqued, events)
    assert (answer.response, answer.confidence, critiqued.critique) == (RIGHT, None, None)
    assert critiqued.not_scored
    assert critiqued.grounding.grounded


async def test_a_slow_critic_is_abandoned(calculate, model, monkeypatch):
    monkeypatch.setattr("core.agent.critic.reviewing._WAIT_SECONDS", 0.05)
    model.on_schema("Scores", Reply("{}", delay=1))
    answer, events = await calculate(RIGHT)
    assert answer.response == RIGHT
    assert of(Critiqued, events)[0].not_scored == "the model took too long"


async def test_with_the_model_critic_off_grounding_alone_gives_confidence(make_services, model):
    model.queue(call("calculator", expression="2850*0.15"), WRONG)
    async with Assistant(make_services(critic={"review": "never"})).running() as assistant:
        answer = await assistant.ask(Message.direct("What is 15% of 2850?", "ana"))
    assert (answer.grounded, answer.confidence) == (False, "low")
    assert not model.schema_requests("Scores")


@pytest.mark.parametrize("context", [(), ("plan: premium",)])
async def test_a_direct_answer_is_scored_after_the_reply(make_services, model, context):
    services = make_services(critic={"sample_rate": 1})
    model.on_schema("Scores", scores(0.2, "high"))
    async with Assistant(services).running() as assistant:
        answer = await assistant.ask(Message.direct("Tell me a joke", "ana", context=context))
        assert (answer.llm_calls, answer.confidence, answer.refinements) == (1, None, 0)
        await until(lambda: services.db.run(turns.get, answer.trace_id).score)
    assert services.db.run(turns.get, answer.trace_id).score == pytest.approx(0.2)


def test_long_evidence_is_cut_to_what_bears_on_the_answer():
    filler = "The canteen serves soup on some days. " * 300
    evidence = [
        Evidence(kind="memory", text="I work in Lyon.", date="2026-03-01"),
        Evidence(kind="document", text=filler),
        Evidence(kind="web", text=f"{filler}Parental leave lasts 16 weeks."),
    ]
    lines = excerpts(evidence, "Parental leave in Lyon is 16 weeks", 100)
    assert estimate(" ".join(lines)) < 130
    assert lines[0] == "[memory] 2026-03-01: I work in Lyon."
    assert lines[-1].startswith("[2] (excerpt)")
    assert lines[-1].endswith("Parental leave lasts 16 weeks.")


@pytest.mark.parametrize(("value", "warn"), [(0.9, False), (0.2, True)])
async def test_a_mere_doubt_warns_only_if_the_critic_confirms_it(calculate, model, value, warn):
    model.on_schema("Scores", scores(value))
    answer, _ = await calculate("I rounded it upward for the accountants.")
    assert (answer.grounded, answer.warn) == (False, warn)


@pytest.mark.parametrize(("window", "reads_all"), [(131_072, True), (4096, False)])
async def test_the_critic_reads_a_whole_file_or_cannot_confirm_a_doubt(
    start, model, attach, window, reads_all
):
    model.context_limit = 131_072
    llm = {"groq_api_key": None, "base_url": model.openai_url, "model": "test-model"}
    reflection = {"model": "openai/gpt-oss-20b", "context_limit": window}
    chat = await start(llm=llm | {"reflection": reflection})
    rules = "\n".join(
        f"Rule {number} says to lock door {number} at night." for number in range(900)
    )
    model.on_schema("Scores", scores(0.2))
    model.queue("The rules say not to lock a door at night.")
    reply = await chat.say("ana", "What is this?", attachments=attach(chat, "rules.txt", rules))
    (request,) = map(prompt_text, model.schema_requests("Scores"))
    assert (rules in request, "only excerpts" not in request) == (reads_all, reads_all)
    assert ("not backed" in reply.note + reply.text) == reads_all
