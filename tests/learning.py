"""A chat whose memory jobs a test runs by hand, and a model that extracts what it is taught."""

import re
import subprocess

from sqlmodel import select

from core.store import memories, work
from core.store.audit import AuditEvent
from core.store.schema import METADATA
from tests.chat import Chat
from tests.servers.llm import prompt_text
from tests.waiting import until


class LearningChat(Chat):
    def __init__(self, assistant, model, platform="slack", taught=None):
        super().__init__(assistant, platform)
        self.model = model
        self.taught = {} if taught is None else taught
        model.on_schema("Facts", self.extract)

    def teach(self, key, value, sentence, **fields):
        """Have the model propose this fact for every message that holds `value`."""
        fact = {"key": key, "value": value, "sentence": sentence, "kind": "identity"}
        self.taught[key, value] = fact | {"confidence": 0.9, "topic": key} | fields

    def extract(self, body):
        lines = re.findall(r"^\[(\d+)\] (.*)", prompt_text(body), re.MULTILINE)
        return {
            "facts": [
                fact | {"message": int(number)}
                for number, text in lines
                for fact in self.taught.values()
                if fact["value"] in text
            ]
        }

    async def tell(self, user_id, text, key, value, place=None, **fields):
        """Say something that the model will extract as it stands."""
        self.teach(key, value, fields.pop("sentence", text), **fields)
        await self.say(user_id, text, place)

    async def job(self, name):
        work_id = await self.services.work.enqueue(name, {})

        async def ended():
            row = await self.services.db.call(work.get, work_id)
            assert not row.error, row.error
            return row if row.status == "done" else None

        return (await until(ended)).result

    async def prompt_for(self, user_id, text, place=None):
        """All that the model is sent for a message, asked with no history."""
        await self.command(user_id, "new", place=place)
        before = len(self.model.chat_requests)
        await self.say(user_id, text, place)
        return "\n".join(map(prompt_text, self.model.chat_requests[before:]))

    def stored(self, user_id, *kinds):
        return self.services.db.run(memories.of_owners, [f"{self.platform}:{user_id}"], kinds)

    def texts(self, user_id, *kinds):
        return [memory.text for memory in self.stored(user_id, *kinds) if memory.is_current]

    def number_of(self, user_id, word):
        """As a person would read it from the list: a fact's, or failing that a message's."""
        holding = [m for m in self.stored(user_id, "fact", "message") if word in m.text]
        return max(holding, key=lambda memory: (memory.kind == "fact", memory.id)).id

    def audited(self, action):
        rows = select(AuditEvent).where(AuditEvent.action == action)
        return self.services.db.run(lambda session: session.exec(rows).all())

    def on_disk(self, word):
        """The files of the data folder whose bytes hold a word, and the tables whose rows do."""
        files = (path for path in self.services.settings.home.rglob("*") if path.is_file())
        contents = {path.name: _bytes(path) for path in files} | self.services.db.run(_tables)
        return [name for name, data in contents.items() if word.lower().encode() in data.lower()]


def _tables(session):
    rows = {name: session.execute(table.select()) for name, table in METADATA.tables.items()}
    return {name: repr([tuple(row) for row in found]).encode() for name, found in rows.items()}


def _bytes(path):
    # Closing any handle on an SQLite file drops this process's locks on it, so another reads.
    return subprocess.run(["cat", path], capture_output=True).stdout
