import json
from pathlib import Path

import pytest

from core.knowledge.library import Library
from core.types.messages import Attachment
from tests.sample_files import picture
from tests.sample_sheets import workbook
from tests.servers.llm import call, prompt_text, prompt_tokens


def attach(chat, name, data, media_type=""):
    chat.files[name] = data
    return (Attachment(name=name, url=name, media_type=media_type, size_bytes=len(data)),)


async def test_long_file_is_searched_for_its_conversation_alone(chat, model):
    filler = "".join(f"Line {number} is about nothing much.\n\n" for number in range(3000))
    file = attach(chat, "notes.txt", f"{filler}The gate code is 4417.\n\n{filler}".encode("utf-16"))
    await chat.say("ana", "Here are my notes", attachments=file)
    await chat.say("ana", "What is the gate code?")
    assert "4417" in prompt_text(model.chat_requests[-1])
    assert prompt_tokens(model.chat_requests[-1]) < 4000
    for user, place in [("bo", None), ("ana", chat.channel("general"))]:
        await chat.say(user, "What is the gate code?", place)
        assert "4417" not in prompt_text(model.chat_requests[-1])


async def test_unreadable_files_are_named_and_the_rest_is_answered(chat, model):
    huge = Attachment(name="film.txt", url="never fetched", size_bytes=10**9)
    files = (
        *attach(chat, "bad.pdf", b"%PDF-1.4 nonsense"),
        huge,
        *attach(chat, "a.py", b"x = 4417"),
    )
    reply = await chat.say("ana", "Read these", attachments=files)
    assert all(text in reply.text for text in ("bad.pdf", "film.txt is too large", "Hello."))
    assert "x = 4417" in prompt_text(model.chat_requests[-1])


async def test_voice_message_becomes_the_question(chat, model):
    await chat.say("ana", "", attachments=attach(chat, "voice.ogg", b"OggS", "audio/ogg"))
    assert model.chat_requests[-1]["messages"][-1]["content"] == model.transcript
    assert chat.last_turn.question == model.transcript


async def test_image_without_a_vision_model_costs_no_call(chat, model):
    reply = await chat.say("ana", "", attachments=attach(chat, "a.png", b"\x89PNG", "image/png"))
    assert "no vision model" in reply.text
    assert not model.requests


async def test_image_goes_to_the_vision_model(start, model):
    chat = await start(llm={"vision": {"model": "test-model"}})
    await chat.say("ana", "What bird?", attachments=attach(chat, "a.png", b"\x89PNG", "image/png"))
    request = model.chat_requests[-1]
    assert request["model"] == "test-model"
    assert "data:image/png;base64,iVBORw==" in str(request["messages"][-1])


async def test_a_password_in_a_voice_message_is_masked(chat, model):
    model.transcript = "My password is hunter2."
    await chat.say("ana", "", attachments=attach(chat, "voice.ogg", b"OggS", "audio/ogg"))
    assert model.chat_requests[-1]["messages"][-1]["content"] == "My password is [secret]."
    assert chat.last_turn.question == "My password is [secret]."


async def test_a_file_that_is_also_a_team_document_can_be_searched(chat, model):
    text = b"Our refund policy gives customers 45 days."
    await Library(chat.services).add_bytes("rules.txt", text)
    model.queue(call("search_docs", query="refund policy"), "45 days.")
    file = attach(chat, "rules.txt", text)
    reply = await chat.say("ana", "Search our docs for the refund policy", attachments=file)
    assert reply.text.startswith("45 days.")


@pytest.mark.slow
async def test_a_screenshot_is_read_by_ocr_without_a_vision_model(chat, model):
    screenshot = picture("Error 4417: connection refused by the billing server")
    file = attach(chat, "image.png", screenshot, "image/png")
    await chat.say("ana", "What does this mean?", attachments=file)
    assert "4417: connection refused" in prompt_text(model.chat_requests[-1])


@pytest.mark.parametrize("window", [4096, 131_072])
async def test_a_long_files_section_comes_with_its_heading(start_with_window, model, window):
    folder, chat = Path(__file__).parents[2] / "fixtures/files", await start_with_window(window)
    expected = json.loads((folder / "expected.json").read_text())["offices.md"]
    file = attach(chat, "offices.md", (folder / "offices.md").read_bytes())
    await chat.say("ana", expected["query"], attachments=file)
    prompt = prompt_text(model.chat_requests[-1])
    assert all(text in prompt for text in expected["must_contain"])
    assert "Kaunas" in prompt[: prompt.index("31 days")][-1200:]


async def test_the_model_is_told_what_was_not_read_of_a_document(chat, model):
    book = workbook(
        lambda _, sheet: sheet.set_column("B:B", None, None, {"hidden": True}),
        Pay=[["who", "pay", "day"], ["Bo", 4417, 1]],
    )
    await Library(chat.services).add_bytes("pay.xlsx", book)
    for asking in (call("list_documents"), call("read_document", name="pay.xlsx")):
        model.queue(asking, "Done.")
        await chat.say("ana", "What do we have?")
        told = model.chat_requests[-1]["messages"][-1]["content"]
        assert "Not read in pay.xlsx: hidden columns." in told and "query_tables" in told
