from tests.servers.llm import Reply, prompt_text
from tests.waiting import until


def stored_bytes(chat):
    files = chat.services.settings.home.rglob("*")
    return b"".join(file.read_bytes() for file in files if file.is_file())


async def test_deleting_a_message_erases_every_trace_that_held_it(chat, model):
    model.fallback = "Quillfeather is a fine name."
    await chat.say("ana", "My parrot is called Quillfeather")
    await chat.say("ana", "Do you like that name?")
    assert b"Quillfeather" in stored_bytes(chat)
    await chat.assistant.message_deleted(chat.said[0].place, chat.said[0].id)
    assert b"Quillfeather" not in stored_bytes(chat)


async def test_turn_in_flight_cannot_store_what_was_deleted(chat, model):
    await chat.say("ana", "My parrot is called Quillfeather")
    model.queue(Reply("It is Quillfeather.", delay=2))
    await chat.send("ana", "What is my parrot called?")
    await until(lambda: len(model.chat_requests) == 2)
    await chat.assistant.message_deleted(chat.said[0].place, chat.said[0].id)
    await until(lambda: chat.last_turn.status == "done")
    assert await until(lambda: b"Quillfeather" not in stored_bytes(chat), 10)


async def test_waiting_turn_answers_the_edited_text(chat, model):
    model.queue(Reply("First.", delay=2))
    await chat.send("ana", "hi")
    waiting = await chat.send("ana", "Define Quillfeather")
    await chat.assistant.message_edited(waiting.model_copy(update={"text": "Define rook"}))
    await chat.settle()
    assert "Define rook" in prompt_text(model.chat_requests[-1])
    assert chat.last_turn.question == "Define rook"
    assert b"Quillfeather" not in stored_bytes(chat)


async def test_channel_made_private_hides_its_past_turns(chat):
    await chat.say("ana", "hi", chat.channel("general"))
    assert not chat.last_turn.private
    await chat.assistant.place_changed(chat.channel("general", "private"))
    assert chat.last_turn.private


async def test_deleting_a_thread_leaves_the_rest_of_its_channel(chat):
    general = chat.channel("general")
    await chat.say("ana", "Define Quillfeather", chat.thread(general, "a"))
    await chat.say("bo", "Define Inkwing", chat.thread(general, "b"))
    await chat.assistant.place_deleted(chat.thread(general, "a"))
    assert b"Quillfeather" not in stored_bytes(chat)
    assert chat.last_turn.question == "Define Inkwing"


async def test_a_failed_look_up_does_not_hide_a_channels_past(chat):
    general = chat.channel("general")
    await chat.say("ana", "hi", general)
    await chat.say("ana", "hi", general.model_copy(update={"name": "", "visibility": "private"}))
    assert [chat.turn_of(message).private for message in chat.said] == [False, True]
