"""Having a small model answer from evidence, and quoting the evidence where it gets it wrong."""

import re
from collections.abc import Sequence
from contextlib import suppress
from json import loads

from core.agent.coaching.orders import without_orders
from core.agent.critic import ground
from core.agent.critic.excerpts import full_text
from core.agent.planning.findings import GOOD, compress, coverage
from core.agent.prompting import instructions_for
from core.agent.turn import Turn
from core.llm.tokens import clip
from core.memory.recall.found import OUTDATED_MARKS
from core.memory.recall.question import is_about_past
from core.plugin.tool import Tool
from core.text.escaping import as_code_block, as_data, as_literal
from core.text.prompts import render
from core.types.events import Evidence
from core.types.llm import ChatMessage, Request

NOTHING_FOUND = "I couldn't find anything on that."
NOT_TOLD = "I don't know: you haven't told me."

_QUOTATION_TOKENS = 90
_NUMBER = re.compile(r"\d+(?:\.\d+)?")


async def coached_answer(turn: Turn) -> str | None:
    """The answer to a turn that rests on evidence. None if it is the model's to answer freely."""
    state, route = turn.state, turn.route
    known = _standing([one for one in turn.evidence if one.kind in ("memory", "context")], turn)
    if state.tools_used:
        found = [one for one in turn.evidence if one.kind in ("tool", "web", "document")]
        _name_results(turn, found)
        return await retell(turn, turn.question, found, _last_error(turn))
    is_personal = route.decision == "memory_sufficient" and route.sure
    if not is_personal or state.history or state.remarks or turn.message.attachments:
        return None
    passages = [one for one in turn.evidence if one.is_citable]
    return await retell(turn, turn.question, known + passages) if known or passages else NOT_TOLD


async def retell(turn: Turn, question: str, evidence: Sequence[Evidence], error: str = "") -> str:
    # With no passage, a look-up's output only says so.
    look_ups = {*turn.deps.tools.giving("passages"), "dictionary"}
    evidence = [one for one in evidence if not (one.kind == "tool" and one.source in look_ups)]
    if (
        error
        and all(one.kind == "document" for one in evidence)
        and not _bears_on(question, evidence)
    ):
        return f"I couldn't do that. {as_literal(error)}"
    if not evidence:
        turn.state.unanswered = True
        return NOTHING_FOUND
    texts = [_shortened(one, question, turn.budget.retelling // len(evidence)) for one in evidence]
    text = await _ask(turn, question, evidence, texts)
    grounding = await ground(question, text, list(map(full_text, evidence)))
    is_sound = grounding.grounded is not False and _keeps_the_result(turn, text, evidence)
    if text and is_sound:
        return text
    return _quotation(question, evidence)


async def _ask(turn: Turn, question: str, evidence: Sequence[Evidence], texts: list[str]) -> str:
    """Earlier answers stay out: a small model copies their facts into the new one."""
    lines = [
        as_data(_introduced(turn, one, text)) for one, text in zip(evidence, texts, strict=True)
    ]
    system = render(
        "retell",
        persona=turn.deps.settings.agent.system_prompt,
        instructions=instructions_for(turn),
    )
    messages = [
        ChatMessage(role="system", content=system),
        ChatMessage(role="user", content=render("retell_question", lines=lines, question=question)),
    ]
    completion = await turn.model.stream(Request(messages, max_tokens=250, temperature=0))
    return re.sub(r"</?data\b[^>]*>", "", completion.message.content).strip()


def _shortened(one: Evidence, question: str, tokens: int) -> str:
    """The team's own documents are spared, since handbooks are full of what users must do."""
    text = one.text if one.kind in ("document", "memory", "context") else without_orders(one.text)
    return compress(text, question, tokens) if one.is_citable else clip(text, tokens)


def _introduced(turn: Turn, one: Evidence, text: str) -> str:
    if one.kind in ("memory", "context"):
        return f'The user said: "{text}"'
    if one.source in turn.deps.tools.giving("figure"):
        return f"{one.title} {text}"
    return f"{one.title}:\n{text}" if one.title and one.kind != "web" else text


def _standing(memories: list[Evidence], turn: Turn) -> list[Evidence]:
    """A small model overlooks the mark on a memory that a newer one has replaced."""
    if is_about_past(turn.question, turn.deps.clock.now().date()):
        return memories
    return [one for one in memories if not one.text.startswith(OUTDATED_MARKS)] or memories


def _name_results(turn: Turn, found: Sequence[Evidence]) -> None:
    """Title each bare result with its call, as "397.8" says nothing by itself."""
    calls = {call.name: call for message in turn.state.messages for call in message.tool_calls}
    for one in found:
        if one.kind == "tool" and (call := calls.get(one.source)) and call.name in turn.tools:
            with suppress(ValueError, AttributeError):
                one.title = result_title(turn.tools[call.name], loads(call.arguments))


def result_title(tool: Tool, arguments: dict[str, object]) -> str:
    if "path" in arguments:
        return f"{'The file' if tool.name == 'read_file' else 'The folder'} {arguments['path']}"
    given = list(map(str, arguments.values()))
    if tool.gives == "figure":
        return f"{' '.join(given[:2])} ="
    return clip(f"Result of {tool.name} for {', '.join(given)}", 40)


def _last_error(turn: Turn) -> str:
    last = turn.state.messages[-1]
    return str(loads(last.content)["error"]) if has_failed(last) else ""


def has_failed(message: ChatMessage) -> bool:
    if message.role == "tool" and message.content.startswith('{"ok": false, "error": '):
        with suppress(ValueError):
            return bool(loads(message.content))
    return False


def _keeps_the_result(turn: Turn, text: str, evidence: Sequence[Evidence]) -> bool:
    """Whether the answer gives a sum's or a conversion's figure, rounded or not."""
    said = [float(number) for number in _NUMBER.findall(text.replace(",", ""))]
    for one in evidence:
        figure = _NUMBER.match(one.text.lstrip("-").replace(",", ""))
        if figure and one.source in turn.deps.tools.giving("figure"):
            return any(abs(number - float(figure[0])) <= float(figure[0]) / 100 for number in said)
    return True


def _bears_on(question: str, evidence: Sequence[Evidence]) -> bool:
    return any(coverage(question, one) >= GOOD for one in evidence)


def _quotation(question: str, evidence: Sequence[Evidence]) -> str:
    results = [one for one in evidence if one.kind == "tool"]
    if results:
        text = _shortened(results[-1], question, 3 * _QUOTATION_TOKENS)
        if "\n" not in text:
            return as_literal(text)
        return f"{as_literal(results[-1].title)}:\n{as_code_block(text)}"
    best = max(evidence, key=lambda one: coverage(question, one))
    lines = _shortened(best, question, _QUOTATION_TOKENS).splitlines()
    quoted = "\n".join(f"> {as_literal(line)}" for line in lines if line.strip())
    if best.kind != "document" or _bears_on(question, [best]):
        return f"{'This is what I found' if best.is_citable else 'You told me'}:\n{quoted}"
    return f"I couldn't find an answer to that. The closest that I have is:\n{quoted}"
