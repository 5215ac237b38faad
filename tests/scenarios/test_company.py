"""The recipe "A company assistant on Slack"."""

import re
from datetime import timedelta

import pytest

from core.knowledge.library import Library
from tests.scenarios.stage import Stage, quote_first_passage, recipe
from tests.servers.discord import DiscordServer
from tests.servers.llm import prompt_text
from tests.servers.slack import BOT, SlackServer

DOCUMENTS = {
    "handbook": "# Holidays\n\nEmployees get 28 days of paid holiday a year.",
    "product": "# Exports\n\nReports can be exported as CSV files.",
}
HOLIDAY = "How many days of paid holiday do employees get?"
EXPORT = "Can reports be exported as CSV?"
BONUS = "How large is the bonus pool?"
BONUS_FILE = b"# Bonus pool\n\nThe bonus pool is 90,000 euros."


class Company(Stage):
    def __init__(self, make_services, model, slack, discord):
        super().__init__(make_services, slack=slack, discord=discord)
        self.model, self.slack, self.discord = model, slack, discord
        staff = [slack.add_user(f"U{name.upper()}", name) for name in ("Ada", "Ben", "Ida")]
        slack.add_user("UGUS", "Gus", guest=True)
        slack.add_user("UOLA", "Ola", team="TCLIENT")
        slack.groups |= {"S0ITADMINS": {"UIDA"}, "S0PEOPLE": {"UBEN"}}
        slack.add_channel("CGENERAL", "general", [*staff, "UGUS"])
        slack.add_channel("CPROJECT", "project", staff)
        slack.add_channel("C0ASKHR", "ask-hr", staff)
        slack.add_channel("CFINANCE", "finance", ["UADA", "UIDA"], private=True)
        slack.add_channel("CVENDOR", "vendor", [*staff, "UOLA"], shared=True)
        slack.add_channel("C0CUSTOMERS", "customers", [*staff, "UOLA"], shared=True)

    async def say(self, user, channel, text, **options):
        """The first thing that Corvid then posts, if anything. With no channel, it is a DM."""
        text = text.replace("@Corvid", f"<@{BOT}>")
        channel = channel or self.slack.dm(user)
        return await self._reply_to(lambda: self.slack.say(user, channel, text, **options))

    async def command(self, user, channel, text):
        return await self._reply_to(lambda: self.slack.command(user, channel, text))

    async def press(self, user, post, label):
        return await self._reply_to(lambda: self.slack.press(user, post, label))

    async def upload(self, user, channel, data):
        files = [self.slack.file("notes.md", data)]
        return await self.say(user, channel, "@Corvid docs add", files=files)

    async def prompt(self, user, channel, question):
        """All that the model is given for a question, in a fresh conversation."""
        await self.command(user, channel or self.slack.dm(user), "new")
        self.model.requests.clear()
        await self.say(user, channel, f"@Corvid {question}")
        return "\n".join(map(prompt_text, self.model.requests))

    async def next_day(self, clock):
        """What Corvid posts by itself at 09:00."""
        before = len(self.slack.posts)
        clock.set(clock.now().replace(hour=9, minute=0, second=1) + timedelta(days=1))
        await self.settle()
        return [post.text for post in self.slack.posts[before:]]

    async def _reply_to(self, act):
        await self.settle()
        before = len(self.slack.posts)
        act()
        await self.settle()
        return next(iter(self.slack.posts[before:]), None)


@pytest.fixture
async def firm(make_services, model, clock, tmp_path):
    clock.set(clock.now().replace(hour=12))
    model.fallback = quote_first_passage
    with SlackServer() as slack, DiscordServer() as discord:
        firm = Company(make_services, model, slack, discord)
        await firm.start(recipe("Slack"))
        for name, text in DOCUMENTS.items():
            (tmp_path / name).mkdir()
            (tmp_path / name / f"{name}.md").write_text(text)
            await Library(firm.services).add([str(tmp_path / name)], collection=name)
        yield firm
        await firm.stop()


async def test_guests_and_shared_channels_get_no_handbook(firm, model):
    answer = await firm.say("UADA", "CGENERAL", f"@Corvid {HOLIDAY}")
    assert all(text in answer.text for text in ("28 days", "handbook.md"))
    model.requests.clear()
    assert "full members" in (await firm.say("UGUS", None, HOLIDAY)).text
    assert "full members" in (await firm.press("UGUS", answer, "Why?")).text
    assert "full members" in (await firm.command("UGUS", "CGENERAL", "docs search holiday")).text
    assert "own workspace" in (await firm.say("UOLA", "CVENDOR", f"@Corvid {HOLIDAY}")).text
    assert model.requests == []

    assert "28 days" not in await firm.prompt("UADA", "CVENDOR", HOLIDAY)
    assert "28 days" not in await firm.prompt("UADA", "C0CUSTOMERS", HOLIDAY)
    assert "as CSV files" in await firm.prompt("UADA", "C0CUSTOMERS", EXPORT)
    private = await firm.command("UADA", "CVENDOR", f"privately {HOLIDAY}")
    assert ("28 days" in private.text, private.only_for) == (True, "UADA")
    typed = await firm.say("UADA", "CVENDOR", "@Corvid !docs search paid holiday")
    assert ("28 days" in typed.text, typed.channel) == (True, firm.slack.dm("UADA"))


async def test_what_slack_cannot_confirm_counts_as_no(firm):
    firm.slack.broken |= dict.fromkeys(["users.info", "conversations.info"], "internal_error")
    assert "28 days" not in (await firm.say("UGUS", None, HOLIDAY)).text
    assert (await firm.command("UADA", "CVENDOR", HOLIDAY)).only_for == "UADA"
    firm.slack.broken.clear()
    assert "28 days" in (await firm.say("UADA", None, HOLIDAY)).text


async def test_documents_and_memories_follow_a_channels_members(firm):
    await firm.upload("UIDA", "CFINANCE", BONUS_FILE)
    askers = [("UADA", "CFINANCE"), ("UADA", None), ("UADA", "CGENERAL"), ("UBEN", None)]
    seen = ["90,000" in await firm.prompt(*asker, BONUS) for asker in askers]
    assert seen == [True, True, False, False]
    firm.slack.remove("UADA", "CFINANCE")
    assert "90,000" not in await firm.prompt("UADA", None, BONUS)

    await firm.say("UBEN", "CPROJECT", "@Corvid I am leading the merger with Acme.")
    assert "Acme" in await firm.prompt("UBEN", "CGENERAL", "Which merger am I leading?")
    assert "Acme" not in await firm.prompt("UBEN", "CVENDOR", "Which merger am I leading?")
    firm.slack.make_private("CPROJECT")
    assert "Acme" not in await firm.prompt("UBEN", "CGENERAL", "Which merger am I leading?")
    assert "Acme" in await firm.prompt("UBEN", None, "Which merger am I leading?")


async def test_schedules_obey_the_channel_and_their_owner_as_of_the_day(firm, clock):
    await firm.command("UADA", "CPROJECT", f"remind here every day at 9 run: {HOLIDAY}")
    assert ["28 days" in text for text in await firm.next_day(clock)] == [True]
    for stop, go in [("pause", "resume"), ("block Ada", "unblock Ada")]:
        await firm.command("UIDA", "CPROJECT", f"admin {stop}")
        assert await firm.next_day(clock) == []
        await firm.command("UIDA", "CPROJECT", f"admin {go}")
    firm.slack.channels["CPROJECT"]["is_ext_shared"] = True  # and the event is lost
    assert ["28 days" in text for text in await firm.next_day(clock)] == [False]
    assert firm.slack.pings == []


@pytest.mark.slow
async def test_an_admin_who_left_while_corvid_was_down_is_out_everywhere(firm, clock, corvid):
    discord = firm.discord
    ida = discord.add_user("Ida")

    async def on_discord(text):
        discord.say_in_dm(ida, text)
        await firm.settle()
        return discord.replies(discord.dm(ida))[-1].text

    await firm.upload("UIDA", "CFINANCE", BONUS_FILE)
    await firm.command("UIDA", "CGENERAL", "remind here every day at 9 stand-up")
    code = re.search("`(.*?)`", (await firm.command("UIDA", "CGENERAL", "link")).text)[1]
    await on_discord(f"!link {code}")
    await on_discord("!link confirm")
    await firm.command("UIDA", "CGENERAL", "link confirm")
    assert "90,000" in await on_discord(BONUS)

    await firm.stop()
    firm.slack.users["UIDA"]["deleted"] = True
    await firm.start(recipe("Slack"))
    assert "has left" in await on_discord(BONUS)
    assert await firm.next_day(clock) == []
    await firm.say("UADA", None, "hi")
    assert corvid("people", "transfer", "slack:UIDA", "slack:UADA").returncode == 0
    assert ["stand-up" in text for text in await firm.next_day(clock)] == [True]


async def test_the_people_team_runs_a_help_desk(firm):
    answer = await firm.say("UADA", "C0ASKHR", HOLIDAY)
    await firm.say(
        "UIDA", "C0ASKHR", "@Corvid Correct: It is 30 days since May.", thread=answer.thread
    )
    assert (answer.text.splitlines()[0], answer.note) == (
        "It is 30 days since May.",
        "Corrected by an admin",
    )
    assert "30 days" in (await firm.say("UBEN", None, HOLIDAY)).text

    unanswered = await firm.say("UADA", "C0ASKHR", "Can I bring my dog?")
    await firm.press("UADA", unanswered, "Ask a human")
    assert firm.slack.pings == ["!subteam^S0PEOPLE"]
    assert not await firm.say("UADA", "C0ASKHR", "A small dog?", thread=unanswered.thread)

    await firm.say("UADA", "CFINANCE", "@Corvid When is the merger?")
    await firm.say("UADA", "CPROJECT", "@Corvid Who is being let go?")
    await firm.stop()
    firm.slack.channels["CPROJECT"]["is_private"] = True
    await firm.start(recipe("Slack"))
    await firm.run_job("unanswered")
    weekly = firm.slack.replies(firm.slack.dm("UIDA"))[-1].text
    assert [word in weekly for word in ("dog", "merger", "let go")] == [True, False, False]
