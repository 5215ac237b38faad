"""What the tests of the dashboard and of its queries share."""

from itertools import count

from core.store import turns
from core.types.events import AXES
from tests.servers.llm import Reply, call

_numbers = count()


def scores(value, reason="fine", issue=None):
    """A reply of the critic's."""
    issues = [{"severity": "high", "text": issue}] if issue else []
    return {axis: {"reason": reason, "score": value} for axis in AXES} | {"issues": issues}


def add_turn(services, **fields):
    """Store a turn of an open channel, and return its id."""
    usual = {
        "id": f"{next(_numbers):012x}",
        "created_at": services.clock.now(),
        "platform": "slack",
        "identity": "slack:ana",
        "private": False,
        "status": "done",
    }
    services.db.run(turns.add, row := usual | fields)
    return row["id"]


async def troubled_turn(chat, word, place=None):
    """A turn with `word` in every kind of text that a trace holds. Its draft is revised."""
    chat.model.queue(
        call(f"{word}_tool", about=word),
        Reply(calls=[("calculator", {"expression": "2850*0.15"})], reasoning=f"Think of {word}."),
        f"15% of 2850 is 472.5, said {word}.",
        f"15% of 2850 is 427.5. The {word} festival opened in Lisbon in 1987.",
    )
    chat.model.on_schema("Scores", scores(0.2, word, f"Wrong about {word}."), scores(0.6, word))
    await chat.say("ana", f"What is 15% of 2850? It is for {word}.", place)
    chat.model.on_schema("Scores", scores(0.9))
    return chat.last_turn.id
