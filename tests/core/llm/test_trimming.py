from hypothesis import given, settings
from hypothesis import strategies as st

from core.llm.tokens import CUT_MARK, clip, clip_middle, estimate, prompt_tokens
from core.llm.trimming import trim
from core.types.llm import ToolCall
from tests.core.llm.chat import long_chat, said
from tests.servers.llm_rules import refuse_broken_history

quick = settings(derandomize=True, deadline=None, max_examples=150)


def tool_round(name, *sizes):
    calls = [ToolCall(id=f"{name}{n}", name="look", arguments="{}") for n in range(len(sizes))]
    results = [
        said("tool", "data " * size, tool_call_id=call.id)
        for call, size in zip(calls, sizes, strict=True)
    ]
    return [said("assistant", "", tool_calls=calls), *results]


rounds = st.lists(st.lists(st.integers(0, 900), min_size=1, max_size=3), max_size=3)


@quick
@given(
    st.lists(st.tuples(st.integers(0, 900), rounds), min_size=1, max_size=5), st.integers(0, 4000)
)
def test_calls_keep_their_results_and_the_newest_question_stays(turns, budget):
    messages = [said("system", "Be brief.")]
    for turn, (words, sizes) in enumerate(turns):
        messages += [said("assistant", "Done.")] if turn else []
        messages.append(said("user", f"Q{turn} " + "word " * words))
        for number, results in enumerate(sizes):
            messages += tool_round(f"{turn}-{number}-", *results)
    kept = trim(messages, budget)
    assert refuse_broken_history({"messages": [message.model_dump() for message in kept]}) is None
    assert kept[0] == messages[0] and kept[1].role == "user"
    assert any(message.content.startswith(f"Q{len(turns) - 1} ") for message in kept)
    assert prompt_tokens(kept) <= max(budget, 700)


def test_oldest_turns_go_first():
    messages = long_chat(5)
    assert trim(messages, 600) == [messages[0], *messages[-5:]]


def test_question_outlives_an_instruction_after_its_results():
    messages = [said("user", "Why?"), *tool_round("a", 3000, 5), said("user", "Answer now.")]
    question, _, long, short, _ = trim(messages, 500)
    assert question.content == "Why?" and CUT_MARK in long.content and short == messages[3]


def test_huge_question_keeps_both_ends():
    [kept] = trim([said("user", "Read this: " + "log " * 9000 + "What failed?")], 300)
    assert kept.content.startswith("Read this:") and kept.content.endswith("What failed?")


@quick
@given(st.text(), st.integers(1, 30), st.integers(0, 80))
def test_clipped_text_fits(text, times, tokens):
    assert estimate(clip(text * times, tokens)) <= tokens
    assert estimate(clip_middle(text * times, tokens + 20)) <= tokens + 20
