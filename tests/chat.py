"""A chat platform in memory, for tests of the core. The real clients have tests of their own."""

import asyncio
from dataclasses import dataclass
from itertools import count

from sqlmodel import select

from core.store.turns import TurnRecord
from core.store.work import Work
from core.types.messages import Address, Message, Place, Remark, Sender, message_ref
from core.types.outlet import Reply, Undeliverable
from tests.chat_reader import Reader
from tests.waiting import until

_ids = count(1000)


@dataclass
class Posted:
    id: str
    address: Address
    key: str
    versions: list[Reply]

    @property
    def text(self):
        return self.versions[-1].text

    @property
    def note(self):
        return self.versions[-1].note

    @property
    def buttons(self):
        return {button.label: button for button in self.versions[-1].buttons}


class Chat:
    """An Outlet, and the people who write to it."""

    edit_interval_seconds = 0.01

    def __init__(self, assistant, platform="slack"):
        self.platform = platform
        self.posts = []
        self.channels = {}  # by id, as they are now
        self.readers = {}  # of each private channel
        self.people = {}
        self.gone = set()
        self.said = []
        self.files = {}
        self.faults = []  # exceptions for the next posts, as (error, was the message stored)
        self.reader = Reader(self)
        self.attach(assistant)

    def attach(self, assistant):
        self.assistant = assistant
        self.services = assistant.services
        self.services.outlets[self.platform] = self

    def person(self, user_id, **fields):
        known = {"platform": self.platform, "user_id": user_id, "name": user_id, "space": "T1"}
        self.people[user_id] = Sender(**known | fields)
        return self.people[user_id]

    def channel(self, name, visibility="open", readers=(), space="T1"):
        where = {"platform": self.platform, "space": space, "channel": name, "name": name}
        self.channels[name] = Place(kind="channel", visibility=visibility, **where)
        self.readers[name] = set(readers)
        return self.channels[name]

    def thread(self, channel, thread="root"):
        return channel.model_copy(update={"kind": "thread", "thread": thread})

    def message(self, user_id, text="", place=None, private=False, **fields):
        place = place or Place(platform=self.platform, space="T1", channel=f"D{user_id}")
        sender = self.people.get(user_id) or self.person(user_id)
        address = Address(place=place, user_id=user_id, private=private)
        fields.setdefault("id", str(next(_ids)))
        return Message(sender=sender, address=address, text=text, **fields)

    async def send(self, user_id, text, place=None, **fields):
        """Hand a message to Corvid, without waiting for a reply."""
        self.said.append(message := self.message(user_id, text, place, **fields))
        await self.assistant.accept(message)
        return message

    async def say(self, user_id, text, place=None, **fields):
        """The first message that Corvid posts in return, once it is done; None if it is silent."""
        return await self._reply_to(self.send(user_id, text, place, **fields))

    async def command(self, user_id, name, argument="", place=None, private=True, **fields):
        message = self.message(user_id, "", place, private, **fields)
        return await self._reply_to(self.assistant.command(name, argument, message))

    async def press(self, user_id, post, label):
        button, message = post.buttons[label], self.message(user_id, "", post.address.place, True)
        return await self._reply_to(self.assistant.press(button.action, button.value, message))

    async def settle(self):
        """Wait until nothing that someone waits for is running or due."""

        def busy(session):
            awaited = Work.kind.in_(("turn", "command", "introduce"))
            due = (Work.status == "queued") & (Work.due_at <= self.services.clock.now())
            return session.exec(
                select(Work.id).where(awaited, due | (Work.status == "running"))
            ).all()

        async def idle():
            return not await self.services.db.call(busy)

        await until(idle)

    def turn_of(self, message):
        ref = message_ref(message.place, message.id)
        row = select(TurnRecord).where(TurnRecord.message_ref == ref)
        return self.services.db.run(lambda session: session.exec(row).one_or_none())

    @property
    def last_turn(self):
        return self.turn_of(self.said[-1])

    async def _reply_to(self, action):
        before = {post.id for post in self.posts}
        await action
        await self.settle()
        return next((post for post in self.posts if post.id not in before), None)

    def split(self, markdown, *, draft=False):
        return [markdown[start : start + 2000] for start in range(0, len(markdown), 2000)]

    def can_stream(self, address):
        return not address.private

    async def show_working(self, address, is_working):
        pass

    async def post(self, address, part, key):
        await asyncio.sleep(0)
        error, stored = self.faults.pop(0) if self.faults else (None, True)
        if stored:
            self.posts.append(Posted(str(next(_ids)), address, key, [part]))
        if error:
            raise error
        return self.posts[-1].id

    async def edit(self, address, message_id, part):
        if not (post := next((post for post in self.posts if post.id == message_id), None)):
            raise Undeliverable("Unknown message.")
        post.versions.append(part)

    async def delete(self, address, message_id):
        self.posts = [post for post in self.posts if post.id != message_id]

    async def find(self, address, part, key, since):
        return next((post.id for post in self.posts if post.key == key), None)

    async def history(self, place, limit):
        remarks = [
            Remark(
                id=m.id,
                user_id=m.sender.user_id,
                name=m.sender.name,
                text=m.text,
                link=f"https://chat.test/{m.id}",
                attachments=m.attachments,
            )
            for m in self.said
            if (m.place.channel, m.place.thread) == (place.channel, place.thread)
        ]
        return remarks[:1] + remarks[1:][-limit:]

    async def download(self, attachment, max_bytes):
        return self.files[attachment.url]

    async def describe(self, place):
        return self.channels.get(place.channel)

    async def lookup(self, user_id, space):
        return None if user_id in self.gone else self.people.get(user_id) or self.person(user_id)

    async def can_read(self, user_id, place):
        now = self.channels.get(place.channel)
        return bool(now) and (now.visibility == "open" or user_id in self.readers[place.channel])

    async def aclose(self):
        pass
