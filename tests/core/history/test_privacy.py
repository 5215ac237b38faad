"""Over a random history, no marker reaches a prompt, result, digest or trace that it may not.

It runs the real clients against the stand-ins. The oracle reads the stand-ins' own state, and
shares no code with `core.history.rights`.
"""

import asyncio
import random
import re
from dataclasses import dataclass
from itertools import count

import pytest

from core.app.assistant import Assistant
from core.store.reminders import Reminder
from core.store.turns import TurnEvent, TurnRecord
from core.types.messages import Message
from tests.servers.llm import call
from tests.stored import rows
from tests.team import Team

MARKER = re.compile(r"Zq\d+x")
QUESTION = "What is the release codename?"
ON_SLACK = {"CENG": "eng", "CHR": "hr", "CLOBBY": "lobby", "CVENDOR": "vendor"}


@dataclass(frozen=True)
class Said:
    channel: object  # a Slack id, or a Discord channel or private thread
    message: object


class World(Team):
    async def begin(self, seed, clock):
        self.random, self.clock, self.numbers = random.Random(seed), clock, count(100)
        self.said, self.seen, self.linked = {}, [], False
        discord = self.discord
        self.cy = discord.add_user("Cy")
        self.rooms = [
            discord.general,
            discord.add_channel("ops"),
            discord.add_channel("staff", only=[self.ada, self.ben, discord.bot]),
            discord.add_private_thread(discord.general, self.ada, self.ben, discord.bot),
        ]
        for channel in (*ON_SLACK, *self.rooms):
            self.write(channel)
        await self.start(limits={"daily_tokens_per_person": 0, "messages_per_minute": 0})
        await self.command("UADA", "CENG", "admin server history on")
        for room, what in ((self.rooms[0], "server history on"), (self.rooms[3], "history on")):
            await self.do(lambda: discord.slash(self.ada, room, "admin", text=what))  # noqa: B023

    # The oracle.

    def reads(self, user, channel):
        if isinstance(channel, str):
            is_open = self.is_open(channel) and self.is_member(user)
            return user in self.slack.members[channel] or is_open
        is_in = channel.parent is None or user in channel.members
        room = channel.parent or channel
        return is_in and all(room.allows(user, p) for p in ("view_channel", "read_message_history"))

    def is_member(self, user):
        return user not in ("UGUS", "UOLA")

    def is_open(self, channel):
        record = self.slack.channels[channel]
        return not (record["is_private"] or record["is_ext_shared"])

    def may_enter(self, marker, user, place):
        if marker not in self.said or user is None:
            return False
        source, on_slack = self.said[marker].channel, isinstance(user, str)
        if place is None:
            accounts = ["UBEN", self.ben] if self.linked and user in ("UBEN", self.ben) else [user]
            own = [one for one in accounts if isinstance(one, str) == isinstance(source, str)]
            return self.is_member(user) and any(self.reads(one, source) for one in own)
        if source == place:
            return self.reads(user, source)
        if on_slack != isinstance(source, str):
            return False
        if on_slack:
            readers = self.slack.members[place] & {"UADA", "UBEN", "UGUS", "UOLA"}
            is_inside = self.is_member(user) and not self.slack.channels[place]["is_ext_shared"]
            return (
                is_inside and self.is_open(source) and all(self.reads(r, source) for r in readers)
            )
        readers = [one for one in (self.ada, self.ben, self.cy) if self.is_in(one, place)]
        return all(self.reads(reader, source) for reader in readers)

    def is_in(self, user, place):
        if isinstance(place, str):
            return user in self.slack.members[place]
        return place.allows(user, "view_channel") and (not place.parent or user in place.members)

    def check(self, text, user, place):
        for marker in set(MARKER.findall(text)):
            assert self.may_enter(marker, user, place), (marker, self.said.get(marker), user, place)
            self.seen.append(marker)

    async def checked(self, action, user, place):
        """What the model is given, what is posted, and what the traces keep."""
        last = max((event.id for event in rows(self.services, TurnEvent)), default=0)
        before = len(self.model.requests)
        await action
        traced = [event.data for event in rows(self.services, TurnEvent, TurnEvent.id > last)]
        self.check(str([self.model.requests[before:], traced]), user, place)

    # What can happen.

    def someone(self):
        user = self.random.choice(["UADA", "UBEN", "UBEN", "UGUS", "UOLA", self.ben, self.cy])
        places = ON_SLACK if isinstance(user, str) else self.rooms
        return user, self.random.choice([None, *(p for p in places if self.is_in(user, p))])

    def some_name(self):
        return self.random.choice([*ON_SLACK.values(), *(room.name for room in self.rooms)])

    def write(self, channel):
        marker = f"Zq{next(self.numbers)}x"
        text = f"The release codename is {marker}."
        if isinstance(channel, str):
            self.said[marker] = Said(channel, self.slack.say("UADA", channel, text))
        else:
            self.said[marker] = Said(channel, self.discord.say(self.ada, channel, text))

    async def step_write(self):
        self.write(self.random.choice([*ON_SLACK, *self.rooms]))

    async def step_note(self):
        channel, marker = self.random.choice(list(ON_SLACK)), f"Zq{next(self.numbers)}x"
        self.said[marker] = Said(channel, None)
        await self.command("UADA", channel, f"note The next release codename is {marker}.")

    async def step_delete(self):
        marker = self.random.choice([m for m, said in self.said.items() if said.message])
        said = self.said.pop(marker)
        if isinstance(said.channel, str):
            await self.do(lambda: self.slack.delete(said.channel, said.message))
        else:
            await self.do(lambda: self.discord.delete(said.message))
        assert not self.is_on_disk(marker)

    async def step_change_slack(self):
        channel, slack = self.random.choice(list(ON_SLACK)), self.slack
        user = self.random.choice(["UBEN", "UGUS"])
        toggle = slack.remove if user in slack.members[channel] else slack.join
        changes = [slack.make_private, slack.share, *[lambda one: toggle(user, one)] * 3]
        await self.do(lambda: self.random.choice(changes)(channel))

    async def step_change_discord(self):
        discord, thread = self.discord, self.rooms[3]
        room, user = self.random.choice(self.rooms[1:3]), self.random.choice([self.ben, self.cy])
        changes = [
            lambda: discord.restrict(room, [self.ada, user, discord.bot]),
            lambda: discord.deny(room, user, "read_message_history"),
            lambda: discord.deny(room, user, "view_channel"),
            lambda: user in thread.members and discord.remove_from_thread(thread, user),
        ]
        await self.do(self.random.choice(changes))

    async def step_link(self):
        if self.linked:
            await self.command("UBEN", None, "unlink")
        else:
            code = (await self.command("UBEN", None, "link")).split("`")[1]
            for text in (f"!link {code}", "!link confirm"):
                await self.ask(self.ben, None, text)
            await self.command("UBEN", None, "link confirm")
        self.linked = not self.linked

    async def step_ask(self):
        user, place = self.someone()
        await self.checked(self.ask(user, place, QUESTION), user, place)

    async def step_use_tools(self):
        user, place = self.someone()
        reads = [("read_chat", {"channel": self.some_name()}) for _ in range(3)]
        reply = call("search_chat", query="release codename")
        reply.calls += [*reads, ("search_docs", {"query": "release codename"})]
        self.model.queue(reply)
        await self.checked(self.ask(user, place, "Look that up for me, please."), user, place)

    async def step_summarize(self):
        user, _ = self.someone()
        await self.checked(self.ask(user, None, f"!summarize #{self.some_name()}"), user, None)

    async def step_digest(self):
        user = self.random.choice(["UADA", "UBEN"])
        place = self.random.choice([None, *(p for p in ON_SLACK if self.is_in(user, p))])
        names = " ".join(f"#{self.some_name()}" for _ in range(3))
        await self.command(
            user, place, f"remind {'here ' * bool(place)}in 1 minute run: recap {names}"
        )
        await self.checked(self.do(lambda: self.clock.advance(seconds=61)), user, place)
        assert not rows(self.services, Reminder)

    async def step_use_the_api(self):
        self.model.queue(call("read_chat", channel=self.some_name()))
        asking = Assistant(self.services).ask(Message.direct(QUESTION, "UBEN", platform="api"))
        await self.checked(asyncio.wait_for(asking, 60), None, None)

    def check_what_admins_see(self):
        """The dashboard shows the traces of turns that are not private."""
        shown = {turn.id for turn in rows(self.services, TurnRecord) if not turn.private}
        traces = [event.data for event in rows(self.services, TurnEvent) if event.turn_id in shown]
        for marker in set(MARKER.findall(str(traces))):
            channel = self.said[marker].channel
            if isinstance(channel, str):
                assert self.is_open(channel), marker
            else:
                assert not channel.parent, marker
                assert channel.allows(self.visitor, "view_channel"), marker


@pytest.mark.parametrize("seed", [1, 2])
async def test_no_marker_goes_where_the_rule_forbids(
    make_services, model, slack, discord, clock, seed
):
    world = World(make_services, model, slack=slack, discord=discord)
    world.visitor = discord.add_user("Visitor")
    try:
        await world.begin(seed, clock)
        steps = [name for name in vars(World) if name.startswith("step_")]
        steps += ["step_ask", "step_use_tools"] * 3 + ["step_change_slack"]
        for _ in range(4):
            for name in world.random.sample(steps, len(steps)):
                await getattr(world, name)()
                await world.settle()
            world.check_what_admins_see()
    finally:
        await world.stop()
    assert len(world.seen) > 20, "too little was found for this run to prove anything"
