"""Whatever a person can see in a message is read, or named as unread."""

import pytest

from core.types.messages import Address, Place
from core.types.outlet import File, Reply
from tests.bots.slack.helpers import answer, last_prompt
from tests.servers import llm


def cell(text):
    words = [{"type": "text", "text": text}]
    return {"type": "rich_text", "elements": [{"type": "rich_text_section", "elements": words}]}


TABLE = {
    "type": "table",
    "rows": [
        [cell("Supplier"), cell("Note"), cell("Price")],
        [{"type": "raw_text", "text": "Rook <& Co>"}, None, {"type": "raw_number", "value": 0}],
    ],
}
CELLS = "| Supplier | Note | Price |\n| Rook <& Co> |  | 0 |"


def forward(text, **fields):
    source = {"from_url": "https://rookery.slack.com/archives/C1/p1", "ts": "1.000001"}
    return {"is_share": True, "author_name": "Ben", "text": text, **source, **fields}


@pytest.mark.parametrize(
    ("fields", "seen"),
    [
        ({"attachments": [{"blocks": [TABLE], "fallback": "[no preview]"}]}, CELLS),
        ({"blocks": [cell("Which is cheaper?"), TABLE]}, CELLS),
        ({"attachments": [forward("", message_blocks=[{"message": {"blocks": [TABLE]}}])]}, CELLS),
        ({"attachments": [forward("One"), forward("Ask <@UBEN>")]}, "from Ben:\nAsk @Ben"),
        ({"blocks": [{"type": "image", "alt_text": "a chart"}]}, "[image, not read: a chart]"),
        ({"blocks": [{"type": "call", "call_id": "R1"}]}, "[call, not read]"),
    ],
)
async def test_it_reaches_the_model(slack, start, model, fields, seen):
    await start()
    slack.say_in_dm("UADA", "Which is cheaper?", **fields)
    await answer(slack, slack.dm("UADA"))
    assert seen in last_prompt(model)


async def test_a_forwards_text_and_file_are_there_for_a_follow_up(slack, start, model):
    await start()
    file = slack.file("delivery.txt", b"Gate code 5150.")
    slack.say_in_dm("UADA", "When?", attachments=[forward("It comes on Friday.", files=[file])])
    await answer(slack, slack.dm("UADA"))
    slack.say_in_dm("UADA", "And how do they get in?")
    await answer(slack, slack.dm("UADA"), nth=2)
    assert "It comes on Friday." in last_prompt(model)
    assert "Gate code 5150." in last_prompt(model)


@pytest.mark.parametrize("has_scope", [True, False])
async def test_a_canvas_is_read_and_only_a_missing_scope_is_blamed(slack, start, model, has_scope):
    await start()
    slack.scopes -= set() if has_scope else {"files:read"}
    html = b'<div class="quip-canvas-content"><h1>Launch</h1><p>We ship on 9 May.</p></div>'
    canvas = slack.file("Plan_v1.2", html, "application/vnd.slack-docs", title="Plan v1.2")
    slack.say_in_dm("UADA", "When do we ship?", files=[canvas])
    reply = await answer(slack, slack.dm("UADA"))
    assert ("9 May" in last_prompt(model), "files:read" in reply.text) == (has_scope, not has_scope)
    assert "Sign in" not in last_prompt(model)


async def test_a_reply_under_a_reminder_in_a_dm_has_the_reminder(slack, start, model):
    services = await start()
    address = Address(place=Place(platform="slack"), user_id="UADA")
    await services.delivery.send(address, Reply("Reminder: renew the passport"), "reminder")
    root = slack.posts[0].ts
    slack.say_in_dm("UADA", "how do I go about this?", thread=root)
    await answer(slack, slack.dm("UADA"), root)
    assert last_prompt(model).count("renew the passport") == 1


@pytest.mark.parametrize("words", ["Ворон {} кричит. ", "烏{}が鳴く。"])
async def test_a_long_streamed_answer_in_any_script_shows_each_part_once(
    slack, start, model, words
):
    await start()
    pieces = [words.format(f"<{n}>") for n in range(300)]
    chunks = ["".join(pieces[at : at + 30]) for at in range(0, 300, 30)]
    model.queue(llm.Reply("".join(pieces), chunks=chunks, chunk_delay=0.08))
    slack.say_in_dm("UADA", "Tell me about ravens")
    await answer(slack, slack.dm("UADA"))
    shown = "".join(post.text for post in slack.posts)
    assert [shown.count(f"&lt;{n}&gt;") for n in range(300)] == [1] * 300
    assert slack.refusals == []


async def test_a_files_caption_waits_until_slack_has_shared_it(slack, outlet):
    slack.sharing_seconds = 0.5
    address = Address(place=Place(platform="slack"), user_id="UADA")
    await outlet.post(address, Reply("Here it is", file=File("a.csv", b"a,b")), "key")
    assert [(post.text, len(post.files)) for post in slack.posts] == [("", 1), ("Here it is", 0)]


@pytest.mark.parametrize("in_dm", [False, True])
async def test_a_thread_roots_file_is_read_once(slack, start, model, in_dm):
    await start()
    channel = slack.dm("UADA") if in_dm else "CGENERAL"
    root = slack.say("UADA", channel, "Rota", files=[slack.file("rota.txt", b"Nights: Imke.")])
    slack.mention("UADA", channel, "who leads the night shift, going by that file?", thread=root)
    await answer(slack, channel, root)
    assert last_prompt(model).count("Nights: Imke.") == 1
