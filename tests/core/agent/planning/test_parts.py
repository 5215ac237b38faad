import asyncio
from dataclasses import replace

import pytest

from core.types.messages import Message
from tests.planning import last_plan, plan, step
from tests.servers.llm import Failure, call, prompt_text

QUESTION = "What is 15% of 2850? And convert 5 miles to km."
PERCENT = step("Take 15% of 2850", "calculator", {"expression": "15% of 2850"})
MILES = step("Convert 5 miles", "unit_converter", {"value": 5, "from_unit": "mi", "to_unit": "km"})


def ask(chat, text=QUESTION):
    return chat.assistant.ask(Message.direct(text, "ana"))


async def test_two_parts_cost_one_plan_and_one_answer(chat, model):
    model.on_schema("Plan", plan(PERCENT, MILES))
    model.queue("427.5, and 8.04672 km.")
    answer = await ask(chat)
    assert answer.plan == ["Take 15% of 2850", "Convert 5 miles"]
    assert (answer.response, answer.steps_taken) == ("427.5, and 8.04672 km.", 2)
    (request,) = model.chat_requests
    assert "427.5" in prompt_text(request)
    assert "8.04" in prompt_text(request)
    assert not model.schema_requests("Arguments")
    assert set(last_plan(chat.services, answer.trace_id).values()) == {"done"}


async def test_a_simple_question_is_not_planned(chat, model):
    assert (await ask(chat, "What is 15% of 2850?")).plan == []
    assert not model.schema_requests("Plan")


async def test_independent_steps_run_together(chat, model):
    both_running = asyncio.Barrier(2)

    async def meet(ctx, arguments):
        await both_running.wait()
        return "Met."

    for name in ("calculator", "unit_converter"):
        chat.services.tools.add(replace(chat.services.tools.get(name), run=meet))
    model.on_schema("Plan", plan(PERCENT, MILES))
    await ask(chat)
    assert prompt_text(model.chat_requests[-1]).count("Met.") == 2


async def test_a_step_gets_the_results_that_it_waits_for(chat, model):
    think = {"title": "Round the percentage", "kind": "reasoning", "after": [1]}
    model.on_schema("Plan", plan(PERCENT, think, MILES | {"after": [2]}))
    model.on_schema("Arguments", {"value": 428, "from_unit": "mi", "to_unit": "km"})
    model.queue("It rounds to 428.", "688.8 km.")
    await ask(chat)
    assert "427.5" in prompt_text(model.chat_requests[0])
    assert "It rounds to 428." in prompt_text(model.schema_requests("Arguments")[0])
    assert "688.79" in prompt_text(model.chat_requests[1])


async def test_a_failed_step_is_retried_and_then_left_to_reasoning(chat, model):
    wrong = step("Convert 5 miles", "unit_converter", {"value": 5})
    model.on_schema("Plan", plan(PERCENT, wrong))
    model.on_schema("Arguments", {"value": 5, "from_unit": "mi", "to_unit": "kg"})
    answer = await ask(chat)
    (retry,) = model.schema_requests("Arguments")
    assert "Invalid arguments" in prompt_text(retry)
    assert "FAILED" in prompt_text(model.chat_requests[-1])
    assert "work that part out yourself" in prompt_text(model.chat_requests[-1])
    assert last_plan(chat.services, answer.trace_id)["Convert 5 miles"] == "failed"


async def test_strong_results_make_optional_steps_needless(chat, model):
    model.on_schema("Plan", plan(PERCENT, MILES | {"required": False}))
    answer = await ask(chat)
    assert (answer.early_stopped, answer.tools_used) == (True, ["calculator"])
    assert last_plan(chat.services, answer.trace_id)["Convert 5 miles"] == "dropped"


async def test_a_vague_step_is_rejected_and_the_loop_may_fill_its_gap(chat, model):
    model.on_schema("Plan", plan(PERCENT, step("Gather more information", "calculator")))
    model.queue(call("unit_converter", value=5, from_unit="mi", to_unit="km"), "Both.")
    answer = await ask(chat)
    assert answer.plan == ["Take 15% of 2850"]
    assert (answer.response, answer.tools_used) == ("Both.", ["calculator", "unit_converter"])


async def test_a_plan_has_at_most_ten_steps(chat, model):
    sums = [step(f"Add 1 to {n}", "calculator", f"{n}+1") for n in range(14)]
    model.on_schema("Plan", plan(*sums))
    assert (await ask(chat)).steps_taken == 10


@pytest.mark.parametrize(
    "nonsense",
    [
        "I would rather not.",
        Failure(400, "No."),
        plan(),
        plan(step("Launch the rocket", "launcher")),
        plan({"title": "Ponder both numbers", "kind": "reasoning"}),
    ],
)
async def test_a_useless_plan_leaves_the_question_to_the_loop(chat, model, nonsense):
    model.on_schema("Plan", nonsense)
    model.queue(call("calculator", expression="15% of 2850"), "427.5.")
    answer = await ask(chat)
    assert (answer.response, answer.plan, answer.error) == ("427.5.", [], None)


async def test_a_step_that_needs_approval_waits_and_runs_once(chat, model):
    runs = []

    async def act(ctx, arguments):
        runs.append(arguments)
        return "Converted."

    converter = chat.services.tools.get("unit_converter")
    chat.services.tools.add(replace(converter, run=act, side_effects=True, needs_approval=True))
    model.on_schema("Plan", plan(MILES, PERCENT))
    model.queue("All done.")
    await chat.say("ana", QUESTION)
    assert not runs
    await chat.press("ana", next(p for p in chat.posts if "Approve" in p.buttons), "Approve")
    assert len(runs) == len(model.schema_requests("Plan")) == 1
    assert "All done." in [post.text for post in chat.posts]


async def test_the_router_plans_for_a_small_model(start, model):
    chat = await start(llm={"groq_api_key": None, "base_url": model.openai_url, "model": "tiny:1b"})
    model.on_schema(
        "Arguments",
        lambda body: (
            {"value": 5, "from_unit": "mi", "to_unit": "km"}
            if "unit_converter" in prompt_text(body)
            else {"expression": "15% of 2850"}
        ),
    )
    answer = await ask(chat)
    assert sorted(answer.tools_used) == ["calculator", "unit_converter"]
    assert not model.schema_requests("Plan")
