"""No request holds a marker that the audience rule forbids, and nothing unnamed is ever lost.

The oracle here is written from the rule's wording, and shares no code with `core.types.audience`.
"""

import asyncio
import json
import re
import tempfile
from contextlib import AsyncExitStack
from dataclasses import dataclass
from itertools import count

from hypothesis import HealthCheck, Phase, settings
from hypothesis import strategies as st
from hypothesis.stateful import (
    RuleBasedStateMachine,
    initialize,
    invariant,
    rule,
    run_state_machine_as_test,
)

from core.app.assistant import Assistant
from core.app.services import Services
from core.settings import Settings
from core.store import reminders
from tests.conftest import GROQ_KEY, OFFLINE_TOOLS
from tests.learning import LearningChat
from tests.servers.llm import call

MARKER = re.compile(r"Zq\d+x")
SLACK, DISCORD = ("slack", "ana"), ("discord", "ana")
PEOPLE = st.sampled_from([SLACK, DISCORD, ("slack", "bo")])
CHANNELS = {"general": "open", "random": "open", "hr": "private", "partners": "shared"}
PLACES = st.sampled_from([None, *CHANNELS, "abroad"])  # None is a DM; abroad, another server
INDEX = st.integers(0, 20)


@dataclass
class Told:
    who: tuple
    channel: str | None
    message: object
    shared: bool = False
    may_be_shared: bool = False  # along with the rest of its message
    was_learned: bool = False


class Team(RuleBasedStateMachine):
    def __init__(self, model, seen):
        super().__init__()
        self.model, self.seen = model, seen
        self.runner, self.stack = asyncio.Runner(), AsyncExitStack()
        self.told, self.numbers, self.linked = {}, count(100), False
        self.exchanges, self.reminders = [], []  # that name no marker
        self.runner.run(self.start())

    async def start(self):
        tree = {
            "home": self.stack.enter_context(tempfile.TemporaryDirectory()),
            "llm": {"groq_api_key": GROQ_KEY, "groq_base_url": self.model.url},
            "tools": OFFLINE_TOOLS,
            "limits": {"messages_per_minute": 0},
            "memory": {"extraction_delay_seconds": 9999},
            # Replies already posted are no memories: a channel's history may repeat them.
            "agent": {"history_tokens": 0, "memory_tokens": 2000},
        }
        services = Services(Settings.model_validate(tree))
        self.stack.push_async_callback(services.aclose)
        self.assistant = await self.stack.enter_async_context(Assistant(services).running())
        taught = {}
        self.chats = {
            p: LearningChat(self.assistant, self.model, p, taught) for p, _ in (SLACK, DISCORD)
        }
        for chat in self.chats.values():
            chat.channel("abroad", space="T2")
            for name, visibility in CHANNELS.items():
                chat.channel(name, visibility, readers=["ana", "bo"])

    def teardown(self):
        self.runner.run(self.stack.aclose())
        self.runner.close()

    def play(self, action):
        """The markers in each request that the action leads to."""
        before = len(self.model.requests)
        self.runner.run(action)
        return [set(MARKER.findall(json.dumps(body))) for body in self.model.requests[before:]]

    def command(self, who, name, argument=""):
        return self.runner.run(self.chats[who[0]].command(who[1], name, argument))

    def accounts_of(self, who):
        return {SLACK, DISCORD} if self.linked and who in (SLACK, DISCORD) else {who}

    def may_enter(self, marker, who, channel):
        told = self.told.get(marker)
        if told is None or told.who not in self.accounts_of(who):
            return False
        if channel is None or (told.who[0], told.channel) == (who[0], channel):
            return True
        here = self.chats[who[0]].channels[channel]
        there = self.chats[told.who[0]].channels.get(told.channel)
        same_server = there and (there.platform, there.space) == (here.platform, here.space)
        is_open = same_server and there.visibility == "open"
        return here.visibility != "shared" and bool(told.shared or told.may_be_shared or is_open)

    def check(self, requests, who, channel):
        for marker in set().union(*requests):
            assert self.may_enter(marker, who, channel), f"{marker}: {self.told.get(marker)}"

    def said_with(self, told):
        return [
            m for m, one in self.told.items() if one.message is told.message and one is not told
        ]

    def pick(self, index):
        return sorted(self.told)[index % len(self.told)] if self.told else None

    @initialize(places=st.lists(PLACES, min_size=3, max_size=3), linked=st.booleans())
    def begin(self, places, linked):
        for place in (None, *places):
            self.tell(SLACK, place, False)
        self.tell_two_things(SLACK, places[0])
        self.chat_and_set_a_reminder(SLACK, places[0])
        if linked:
            self.link_or_unlink()

    @rule(who=PEOPLE, channel=PLACES, only_one=st.booleans())
    def tell(self, who, channel, only_one):
        chat, marker = self.chats[who[0]], f"Zq{next(self.numbers)}x"
        text, place = f"I have a pet called {marker}.", chat.channels.get(channel)
        requests = self.play(chat.tell(who[1], text, "pet", marker, place, only_one=only_one))
        self.told[marker] = Told(who, channel, chat.said[-1])
        self.check(requests, who, channel)

    @rule(who=PEOPLE, channel=PLACES)
    def tell_two_things(self, who, channel):
        chat, markers = self.chats[who[0]], [f"Zq{next(self.numbers)}x" for _ in range(2)]
        parts = [
            f"I have a {kind} called {m}" for kind, m in zip(("boat", "bike"), markers, strict=True)
        ]
        for part, marker in zip(parts, markers, strict=True):
            chat.teach(part.split()[3], marker, f"{part}.")
        requests = self.play(chat.say(who[1], " and ".join(parts), chat.channels.get(channel)))
        self.told |= {marker: Told(who, channel, chat.said[-1]) for marker in markers}
        self.check(requests, who, channel)

    @rule(who=PEOPLE, channel=PLACES)
    def chat_and_set_a_reminder(self, who, channel):
        chat, number = self.chats[who[0]], next(self.numbers)
        question, answer = f"Which tune suits my pet, take {number}?", "Try a slow waltz."
        self.model.queue(answer)
        self.check(self.play(chat.say(who[1], question, chat.channels.get(channel))), who, channel)
        self.exchanges.append((who, chat.said[-1], answer))
        self.command(who, "remind", f"in 3 days feed my pet, take {number}")
        self.reminders.append((who, f"feed my pet, take {number}"))

    @invariant()
    def nothing_unnamed_is_lost(self):
        for marker, told in self.told.items():
            chat = self.chats[told.who[0]]
            assert any(marker in one.text for one in chat.stored(told.who[1], "message")), marker
            assert marker in chat.turn_of(told.message).question
            is_fact = any(marker == one.value for one in chat.stored(told.who[1], "fact"))
            assert is_fact or not told.was_learned, marker
            told.was_learned = is_fact
        for who, message, answer in self.exchanges:
            turn = self.chats[who[0]].turn_of(message)
            assert (turn.question, turn.answer) == (message.text, answer)
        for who, text in self.reminders:
            kept = self.assistant.services.db.run(reminders.of_owners, [":".join(who)])
            assert text in [one.text for one in kept]

    @rule(who=PEOPLE, channel=PLACES, by_tool=st.booleans())
    def ask(self, who, channel, by_tool):
        chat = self.chats[who[0]]
        if by_tool:
            self.model.queue(call("more_tools", need="recall"), call("recall", query="my old pets"))
        requests = self.play(chat.say(who[1], "What is my pet called?", chat.channels.get(channel)))
        self.check(requests, who, channel)
        self.seen.extend(set().union(*requests))

    @rule()
    def run_jobs(self):
        for name in ("extract", "consolidate", "prune"):
            for markers in self.play(self.chats["slack"].job(name)):
                assert markers <= self.told.keys()
                assert len({(self.told[m].who, self.told[m].channel) for m in markers}) <= 1

    @rule(
        channel=st.sampled_from(sorted(CHANNELS)), to=st.sampled_from(["open", "private", "shared"])
    )
    def change_channel(self, channel, to):
        place = self.chats["slack"].channel(channel, to, readers=["ana", "bo"])
        self.runner.run(self.assistant.place_changed(place))

    @rule()
    def link_or_unlink(self):
        if self.linked:
            self.command(DISCORD, "unlink")
        else:
            self.command(DISCORD, "link", self.command(SLACK, "link").text.split("`")[1])
            self.command(DISCORD, "link", "confirm")
            self.command(SLACK, "link", "confirm")
        self.linked = not self.linked

    @rule(index=INDEX)
    def share_or_unshare(self, index):
        if told := self.told.get(marker := self.pick(index)):
            number = self.chats[told.who[0]].number_of(told.who[1], marker)
            self.command(told.who, "memory", f"{'un' * told.shared}share {number}")
            is_whole_message = not told.was_learned or told.shared
            for other in self.said_with(told) if is_whole_message else ():
                self.told[other].may_be_shared |= not told.shared
            told.shared = not told.shared

    @rule(index=INDEX, way=st.sampled_from(["delete", "words", "number"]))
    def forget(self, index, way):
        if not (told := self.told.get(marker := self.pick(index))):
            return
        gone = [marker]
        if way == "delete":
            self.runner.run(self.assistant.message_deleted(told.message.place, told.message.id))
            gone += self.said_with(told)
        elif way == "number" and told.was_learned:
            number = self.chats[told.who[0]].number_of(told.who[1], marker)
            self.command(told.who, "forget", f"#{number}")
        else:
            self.command(told.who, "forget", marker)
        for marker in gone:
            del self.told[marker]
            assert not self.chats["slack"].on_disk(marker)

    @rule(who=PEOPLE)
    def erase_everything(self, who):
        self.command(who, "memory", "erase confirm")
        for kept in (self.exchanges, self.reminders):
            kept[:] = [one for one in kept if one[0] not in self.accounts_of(who)]
        for marker in [m for m, told in self.told.items() if told.who in self.accounts_of(who)]:
            del self.told[marker]
            assert not self.chats["slack"].on_disk(marker)

    @rule(who=PEOPLE)
    def ask_everywhere(self, who):
        for channel in (None, "general", "partners", "abroad"):
            self.ask(who, channel, False)


def test_nothing_forbidden_is_sent_and_nothing_unnamed_is_lost(model):
    seen = []
    run_state_machine_as_test(
        lambda: Team(model, seen),
        settings=settings(
            max_examples=6,
            stateful_step_count=20,
            derandomize=True,
            deadline=None,
            database=None,
            phases=[Phase.generate],
            suppress_health_check=list(HealthCheck),
        ),
    )
    assert len(seen) > 20, "too little was recalled for this run to prove anything"
