"""Catching up on a channel or thread, with links to the messages."""

import re

from core.agent.conversation import unerased_refs, without_secrets
from core.agent.prompting import system_message
from core.agent.turn import Turn
from core.base.errors import CorvidError
from core.llm.tokens import clip, estimate
from core.text.escaping import as_data
from core.text.prompts import render
from core.types.events import Evidence
from core.types.llm import ChatMessage, Request
from core.types.messages import Remark

_MESSAGES = 100
_TOKENS = 3500
_TOKENS_EACH = 150
_NUMBERS = re.compile(r" ?[\[【](\d{1,3}(?: ?[,–-] ?\d{1,3}){0,20})[\]】](?!\()")


async def summarize(turn: Turn) -> str:
    remarks = await _latest_remarks(turn)
    if not remarks:
        return "There is nothing here to summarise yet."
    lines = [
        f"[{n}] {one.name}: {clip(without_secrets(turn, one.text), _TOKENS_EACH)}"
        for n, one in enumerate(remarks, 1)
    ]
    turn.add_evidence([Evidence(kind="context", source="messages", text="\n".join(lines))])
    asked = render("summarize", lines=map(as_data, lines), focus=turn.question)
    messages = [system_message(turn), ChatMessage(role="user", content=asked)]
    summary = (await turn.model.complete(Request(messages, "summary"))).message.content

    def links(found: re.Match[str]) -> str:
        numbers = [n for n in map(int, re.findall(r"\d+", found[1])) if 1 <= n <= len(remarks)]
        return "".join(f" [↗]({link})" for n in numbers if (link := remarks[n - 1].link))

    turn.state.note = f"From the last {len(remarks)} message{'s' * (len(remarks) > 1)}."
    return _NUMBERS.sub(links, summary)


async def _latest_remarks(turn: Turn) -> list[Remark]:
    message = turn.message
    outlet = turn.deps.outlets.get(message.place.platform)
    if outlet is None:
        raise CorvidError("`summarize` works in a Discord or Slack channel or thread.")
    if not message.sees_history:
        raise CorvidError("You can't read this channel's history, so I can't summarise it for you.")
    history = await outlet.history(message.place, _MESSAGES)
    refs = await turn.deps.db.call(unerased_refs, message, history)
    room, kept = _TOKENS, []
    for remark in reversed(history):
        if remark.text and remark.id in refs and refs[remark.id] != message.ref and room > 0:
            room -= min(estimate(remark.text), _TOKENS_EACH) + 6
            turn.state.sources.add(refs[remark.id])
            kept.append(remark)
    return kept[::-1]
