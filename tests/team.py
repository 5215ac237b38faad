"""A small team on the stand-ins for Slack and Discord, with all of Corvid running."""

import json
import time
import zipfile

from sqlmodel import select

from core.search.reindex import embed_missing
from core.store.work import UNFINISHED, Work
from tests.scenarios.stage import Stage
from tests.servers.llm import call, prompt_text
from tests.servers.slack import BOT
from tests.stored import all_bytes


class Team(Stage):
    """On Slack: Ada (an admin), Ben, the guest Gus, and Ola of another company."""

    def __init__(self, make_services, model, slack=None, discord=None):
        super().__init__(make_services, slack=slack, discord=discord)
        self.model, self.slack, self.discord = model, slack, discord
        self.settings = {
            "access": {"admins": ["UADA"], "allow_guests": True, "allow_outsiders": True},
            "critic": {"review": "never", "sample_rate": 0},
            "memory": {"extraction_delay_seconds": 9999},
        }
        if slack:
            staff = ["UADA", slack.add_user("UBEN", "Ben")]
            slack.add_user("UGUS", "Gus", guest=True)
            slack.add_user("UOLA", "Ola", team="TCLIENT")
            slack.add_channel("CGENERAL", "general", staff)
            slack.add_channel("CENG", "eng", staff)
            slack.add_channel("CHR", "hr", ["UADA"], private=True)
            slack.add_channel("CLOBBY", "lobby", [*staff, "UGUS"])
            slack.add_channel("CVENDOR", "vendor", [*staff, "UOLA"], shared=True)
        if discord:
            self.ada, self.ben = discord.add_user("Ada"), discord.add_user("Ben")
            self.settings["access"]["admins"].append(self.ada.id)

    async def start(self, **settings):
        await super().start(self.settings | settings)
        await self.settle()
        return self

    def said_earlier(self, user, channel, text, days_ago=0, thread=""):
        """A message on Slack from before Corvid listened."""
        ts = f"{float(self.slack.new_ts()) - days_ago * 86400:.6f}"
        message = {"type": "message", "user": user, "text": text, "ts": ts}
        self.slack.said[channel, ts] = message | ({"thread_ts": thread} if thread else {})
        return ts

    async def do(self, act):
        """All that the model is given because of an action."""
        await self.settle()
        before = len(self.model.requests)
        act()
        await self.settle()
        return "\n".join(map(prompt_text, self.model.requests[before:]))

    async def ask(self, user, channel, text, **options):
        """With no channel, by DM. A user's id means Slack, and a user Discord."""
        if not isinstance(user, str):
            if channel is None:
                return await self.do(lambda: self.discord.say_in_dm(user, text, **options))
            return await self.do(lambda: self.discord.mention(user, channel, text, **options))
        text = f"<@{BOT}> {text}" if channel else text
        channel = channel or self.slack.dm(user)
        return await self.do(lambda: self.slack.say(user, channel, text, **options))

    async def use_tool(self, user, channel, name, /, **arguments):
        """The tool's result, as the model reads it."""
        self.model.queue(call(name, **arguments))
        await self.ask(user, channel, "Look that up for me, please.")
        return self.model.chat_requests[-1]["messages"][-1]["content"]

    async def command(self, user, channel, text):
        """On Slack. The text of the last thing that Corvid posts in return."""
        await self.do(lambda: self.slack.command(user, channel or self.slack.dm(user), text))
        return self.slack.posts[-1].text

    async def index(self, *channels):
        for channel in channels:
            await self.command("UADA", channel, "admin history on")
        await self.embed()

    async def embed(self):
        await self.settle()
        await embed_missing(self.services, 10_000)

    def _due(self, session):
        """Not what waits behind a reading that has used up its minute."""
        now = self.services.clock.now()
        unfinished = session.exec(select(Work).where(Work.status.in_(UNFINISHED))).all()
        waiting = {row.order_key for row in unfinished if row.due_at > now} - {None}
        return [row for row in unfinished if row.due_at <= now and row.order_key not in waiting]

    def is_on_disk(self, word):
        return word.lower().encode() in all_bytes(self.services.settings.home).lower()


def export_zip(path, channels, private=(), dms=(), folder=""):
    """A Slack export. `channels` maps (id, name) to messages."""
    people = [("UADA", "Ada"), ("UBEN", "Ben")]
    files = {
        "users.json": [{"id": id, "team_id": "T0HOME", "real_name": name} for id, name in people],
        "channels.json": [{"id": id, "name": n} for id, n in channels if id not in private],
        "groups.json": [{"id": id, "name": n} for id, n in channels if id in private],
        "dms.json": [{"id": "D1", "members": ["UADA", "UBEN"]}],
    }
    for (_, name), messages in (channels | {("D1", "D1"): dms}).items():
        for message in messages:
            day = time.strftime("%Y-%m-%d", time.gmtime(float(message["ts"])))
            files.setdefault(f"{name}/{day}.json", []).append(message)
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, records in files.items():
            archive.writestr(folder + name, json.dumps(records))
    return path
