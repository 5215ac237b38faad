from html import escape

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bots.slack.content import content
from bots.slack.text import decoded, without_mention


@pytest.mark.parametrize(
    ("mrkdwn", "text"),
    [
        ("<@U1> and <@U2|ben> and <@U3>", "@Ada and @ben and @U3"),
        ("<#C1|general> <!here> <!subteam^S1|@ops>", "#general @here @ops"),
        ("<!date^1700000000^{date}|14 Nov>", "14 Nov"),
        ("<https://a.org?b=1&amp;c=2>", "https://a.org?b=1&c=2"),
        ("<https://a.org|the docs>", "[the docs](https://a.org)"),
        ("<http://setup.py|setup.py> <mailto:a@b.org|a@b.org>", "setup.py a@b.org"),
    ],
)
def test_entities_are_written_out(mrkdwn, text):
    assert decoded(mrkdwn, {"U1": "Ada"}) == text


@settings(derandomize=True, deadline=None)
@given(st.lists(st.sampled_from([*"<>&@|!# a", "&lt;", "&amp;", "<@U1>"])).map("".join))
def test_whatever_is_typed_comes_back_as_typed(typed):
    assert decoded(escape(typed, quote=False), {"U1": "Ada"}) == typed


@pytest.mark.parametrize("said", ["<@U1> hi there", "<@U1|corvid>: hi there", "hi <@U1> there"])
def test_the_calling_mention_is_dropped(said):
    assert without_mention(said, "U1") == "hi there"


def test_an_apps_blocks_and_attachments_are_text_and_nothing_is_said_twice():
    def text(words):
        return {"type": "mrkdwn", "text": words}

    words = [{"type": "text", "text": "a <b> "}, {"type": "user", "user_id": "U1"}]
    message = {
        "text": "Backup failed",
        "blocks": [
            {"type": "header", "text": text("Backup failed")},
            {"type": "section", "fields": [text("Code 17")]},
            {"type": "actions", "elements": [{"type": "button", "text": text("Retry")}]},
        ],
        "attachments": [
            {"title": "db-1", "fields": [{"title": "Disk", "value": "full"}], "fallback": "x"},
            {"blocks": [{"elements": [{"type": "rich_text_section", "elements": words}]}]},
            {"fallback": "Only a fallback"},
            {"from_url": "https://a.org", "text": "A page's preview"},
        ],
        "files": [{"name": "log.txt"}],
    }
    assert decoded(content(message), {"U1": "Ada"}).split("\n") == [
        "Backup failed",
        "Code 17",
        "[button: Retry]",
        "db-1",
        "Disk: full",
        "a <b> @Ada",
        "Only a fallback",
        "[link preview, not read]",
        "[file: log.txt]",
    ]
