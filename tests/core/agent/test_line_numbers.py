import pytest

from tests.servers.llm import prompt_text


def code(name, lines):
    return "\n".join(f"{name}_{n} = load()" if n % 10 else "" for n in range(1, lines + 1))


async def test_a_pasted_line_is_shown_by_its_number(start_with_window, model):
    chat = await start_with_window()
    await chat.say("ana", f"Here is my script:\n```python\n{code('value', 141)}\n```")
    await chat.say("ana", 'Traceback:\n  File "run.py", line 93, in main\nKeyError')
    assert "\n93: value_93 = load()" in prompt_text(model.chat_requests[-1])
    await chat.say("ana", "what does line 71 of my file do?")
    assert "\n71: value_71 = load()" in prompt_text(model.chat_requests[-1])


@pytest.mark.parametrize("window", [4096, 131_072])
async def test_so_are_those_of_the_file_that_is_named(start_with_window, model, attach, window):
    chat = await start_with_window(window)
    await chat.say("ana", "one", attachments=attach(chat, "old.py", code("old", 900)))
    await chat.say("ana", "two", attachments=attach(chat, "new.py", code("new", 900)))
    await chat.say("ana", "Explain lines 611-625 of old.py")
    prompt = prompt_text(model.chat_requests[-1])
    assert all(f"\n{n}: old_{n} = load()" in prompt for n in (611, 625))
    assert not model.refusals
