"""The separate requests in a message."""

import re
from dataclasses import dataclass

from core.agent.router import rules
from core.agent.turn import Turn

_STATEMENT = re.compile(r"(?:i|i['’]m|i['’]ve|my|we|our|the|it|this|there)\b[^?]*[.!]", re.I)
_WISH = re.compile(r"\b(?:need|want|like|wonder|wondering)\b", re.IGNORECASE)
_EARLIER_RESULT = re.compile(
    r"\b(?:that(?: many| much| number| amount)?|the (?:result|answer|total|sum))\b", re.IGNORECASE
)
_PRONOUN = re.compile(r"\b(?:that|it|its|there|those|them)\b", re.IGNORECASE)


@dataclass(frozen=True)
class Part:
    text: str
    tool: str
    refers_back: bool


def requests_in(text: str) -> list[str]:
    """A sentence that only sets the scene stays with the request after it."""
    requests, scene = [], ""
    for piece in rules.parts(text):
        if _STATEMENT.fullmatch(piece) and not _WISH.search(piece):
            scene += f"{piece} "
        else:
            requests.append(scene + piece)
            scene = ""
    return requests or [text]


def is_one_request(text: str) -> bool:
    """As in "My oven shows 425 F. What is that in Celsius?", which needs no plan."""
    return len(requests_in(text)) == 1 < len(rules.parts(text))


async def routed_parts(turn: Turn) -> list[Part]:
    """The requests, each with the router's tool. One that needs no call joins the one before."""
    deps, parts = turn.deps, list[Part]()
    texts, tools = requests_in(turn.question), list(turn.tools.values())
    for text, vector in zip(texts, await deps.embedder.embed(texts), strict=True):
        chosen = (await deps.router.route(text, vector, tools)).tools
        tool = chosen[0] if chosen else None
        takes_figure = tool in deps.tools.giving("figure") and bool(_EARLIER_RESULT.search(text))
        goes_on = parts and tool == parts[-1].tool and _PRONOUN.search(text) and not takes_figure
        if tool and not goes_on:
            parts.append(Part(text, tool, takes_figure))
        elif parts:
            last = parts.pop()
            parts.append(Part(f"{last.text} {text}", last.tool, last.refers_back))
    return parts


def with_result(request: str, result: str) -> str:
    """Put a short earlier result in place of "that", which a small model can't resolve."""
    is_figure = len(result) < 40 and any(character.isdigit() for character in result)
    return _EARLIER_RESULT.sub(lambda _: result, request, count=1) if is_figure else request
