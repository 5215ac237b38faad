"""Numbered messages on both platforms, the model's answer to each, and what people then see."""

import os
import re
import signal
from collections import defaultdict
from dataclasses import dataclass
from itertools import takewhile

from core.plugin.tool import tool
from tests.servers.llm import Reply

PEOPLE = int(os.environ.get("FAULT_PEOPLE", 4))  # on each platform
WORDS = {"short": 3, "slow": 12, "long": 700, "slow-long": 700, "reminder": 3, "payment": 3}
REQUESTS = {"reminder": "Remind me in 2 hours about", "payment": "Pay the invoice for"}
POISON = "poison"  # a kind of message that kills the process
_CASE = re.compile(r"case (\d+)")


@tool(side_effects=True)
def pay(ledger: str, invoice: int) -> str:
    """Pay an invoice."""
    with open(ledger, "a") as book:  # noqa: PTH123
        print(invoice, file=book)
    return "Paid."


@tool
def crash() -> str:
    """Read the fatal file."""
    os.kill(os.getpid(), signal.SIGKILL)


@dataclass
class Case:
    number: int
    kind: str
    platform: str
    ts: str = ""  # on Slack
    post: object = None  # on Discord

    @property
    def id(self):
        return self.ts or self.post.id

    @property
    def text(self):
        if self.kind == "command":
            return f"!remind in 3 hours case {self.number}"
        return f"{REQUESTS.get(self.kind, 'I am working on')} case {self.number}"

    @property
    def words(self):
        """Its answer. No word is in any other, so a part that is doubled or lost shows."""
        return [f"n{self.number}w{word}" for word in range(WORDS[self.kind])]


class Traffic:
    def __init__(self, chance, discord, slack, ledger):
        self.cases = []
        self.on_model_call = lambda: None
        self._chance, self._discord, self._slack, self._ledger = chance, discord, slack, ledger
        self._on_discord = [discord.add_user(f"Person{n}") for n in range(PEOPLE)]
        self._on_slack = [f"UP{n}" for n in range(PEOPLE)]
        for user in self._on_slack:
            slack.add_user(user, user.title())
        slack.add_channel("CBUSY", "busy", self._on_slack)

    def send(self, platform=None, kind=None):
        pick = self._chance.choice
        kind = kind or pick([*WORDS, "command"])
        case = Case(len(self.cases), kind, platform or pick(["discord", "slack"]))
        self.cases.append(case)
        if case.platform == "slack":
            case.ts = self._slack.mention(pick(self._on_slack), "CBUSY", case.text)
        elif self._chance.random() < 0.3 or kind == "command":
            case.post = self._discord.say_in_dm(pick(self._on_discord), case.text)
        else:
            case.post = self._discord.mention(
                pick(self._on_discord), self._discord.general, case.text
            )
        return case

    def answer(self, body):
        """The model."""
        asked = [m["content"] for m in body["messages"] if m["role"] == "user"][-1]
        by_text = {case.text: case for case in list(self.cases)}
        lines = (line.rpartition(": ")[2] for line in reversed(asked.splitlines()))
        merged = [by_text[line] for line in takewhile(by_text.__contains__, lines)][::-1]
        cases = merged or [self.cases[int(_CASE.findall(asked)[-1])]]
        self.on_model_call()
        last, calls = body["messages"][-1], [*filter(None, map(self._call, cases))]
        offered = {one["function"]["name"] for one in body.get("tools", ())}
        lacking = {name for name, _ in calls} - offered - {"crash"}
        if last["role"] != "tool" and lacking:
            return Reply(calls=[("more_tools", {"need": " ".join(lacking)})])
        if calls and (last["role"] != "tool" or "You now have" in last["content"]):
            return Reply(calls=calls)
        words = [word for case in cases for word in case.words]
        step = max(len(words) // 6, 1)
        chunks = [" ".join(words[at : at + step]) + " " for at in range(0, len(words), step)]
        return Reply("".join(chunks), chunks=chunks, chunk_delay=0.3 * ("slow" in cases[-1].kind))

    def _call(self, case):
        # Far apart, as a member may have only five reminders due in a channel within an hour.
        when = f"in {2 + 2 * case.number} hours"
        return {
            "reminder": ("reminders", {"when": when, "text": f"case {case.number}"}),
            "payment": ("pay", {"ledger": str(self._ledger), "invoice": case.number}),
            POISON: ("crash", {}),
        }.get(case.kind)

    def words_seen(self):
        """Each case's words, in the order that its readers see them.

        Long answers to messages that waited together go as a file, under a summary.
        """
        files = [file.data.decode() for post in self._discord_posts() for file in post.files]
        return _words_by_case(self.texts()) | _words_by_case(files)

    def posts(self):
        return [*self._slack.posts, *self._discord_posts()]

    def _discord_posts(self):
        channels = list(self._discord.channels.values())
        return [post for one in channels for post in self._discord.replies(one)]

    def texts(self):
        return [_text_of(post) for post in self.posts()]


def _words_by_case(texts):
    seen = defaultdict(list)
    for word in re.finditer(r"n(\d+)w\d+", " ".join(texts)):
        seen[int(word[1])].append(word[0])
    return seen


def _text_of(post):
    sections = [b["text"]["text"] for b in getattr(post, "blocks", []) if b["type"] == "section"]
    return " ".join(sections) or post.text
