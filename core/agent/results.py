"""Tool results as the model reads them: both ends of a long one, and a way to the rest."""

import json
from secrets import token_hex

from core.agent.turn import Turn
from core.llm.tokens import CUT_MARK, clip_middle, estimate, prompt_tokens
from core.plugin.tool_context import ToolResult
from core.store.conversations import AttachedText
from core.types.context import PastCall
from core.types.events import Evidence
from core.types.llm import ToolCall
from core.types.messages import conversation_of
from core.web.urls import urls_in

SHORTEST_TOKENS = 120

_LEAST_ROOM = 300
_SHRINK_TO = 0.8  # of the room, so that the prompt then starts the same way for a few rounds


def room_for_each(turn: Turn, calls: int) -> int:
    """A round's results share what is free. Shortening older ones frees `reserve` at least."""
    budget = turn.budget
    free = max(budget.total - budget.tools - prompt_tokens(turn.state.messages), budget.reserve)
    return max(min(budget.result, free // max(calls, 1)), _LEAST_ROOM)


async def take_result(turn: Turn, call: ToolCall, result: ToolResult, room: int) -> str:
    """The text to show now. The call is kept for later turns, and a long result for reading on."""
    state, tool = turn.state, turn.deps.tools.get(call.name)
    refs = sorted({source.ref for source in result.sources} - {""})
    is_kept = tool is not None and not tool.live and tool.group != "memory"
    text, plain = _text(turn, result, cited=True), _text(turn, result, cited=False)
    pages, name = bool(tool and tool.pages), ""
    if not pages and estimate(plain) > SHORTEST_TOKENS and "read_document" in turn.tools:
        name = await _store(turn, plain, lasting=is_kept and not refs)
    state.whole_results[call.id] = name
    if not pages and estimate(text) > room:
        text, plain = shortened(text, room, name), shortened(plain, room, name)
        state.wanted_tools.append("read_document")
    if is_kept:
        urls = [url for url in urls_in(plain) if url in state.known_urls]
        whole = "" if refs else name
        state.kept.calls.append(
            PastCall(**dict(call), result=plain, whole=whole, refs=refs, urls=urls)
        )
    return text


def shortened(text: str, tokens: int, whole: str) -> str:
    if estimate(text) <= tokens:
        return text
    mark = f'\n[… cut: read_document "{whole}" has all of it]\n' if whole else "\n[… cut]\n"
    return clip_middle(text, tokens - estimate(mark)).replace(f"{CUT_MARK} ", mark, 1)


def make_room(turn: Turn, limit: int) -> None:
    """Shorten the oldest results, but never the latest round's, until the prompt fits."""
    messages = turn.state.messages
    if (size := prompt_tokens(messages)) <= limit:
        return
    latest_round = max((at for at, one in enumerate(messages) if one.role != "tool"), default=0)
    for message in messages[:latest_round]:
        if message.role == "tool" and size > limit * _SHRINK_TO:
            whole = turn.state.whole_results.get(message.tool_call_id, "")
            before, message.content = (
                message.content,
                shortened(message.content, SHORTEST_TOKENS, whole),
            )
            size -= estimate(before) - estimate(message.content)
            turn.state.wanted_tools += ["read_document"] * bool(whole)


def numbered(turn: Turn, source: Evidence) -> str:
    """A passage of the turn's evidence, under the number by which it is cited."""
    citable = [(one.text, one.source) for one in turn.evidence if one.is_citable]
    if (source.text, source.source) not in citable:  # the turn has it as an attached file
        return headed(source)
    return f"[{citable.index((source.text, source.source)) + 1}] {headed(source)}"


def headed(source: Evidence) -> str:
    page = f"page {source.page}" if source.page else ""
    about = (source.source, page, source.title, source.author, source.date)
    return f"{', '.join(filter(None, about))}\n{source.text}"


def failure(error: str | None) -> str:
    return json.dumps({"ok": False, "error": error}, ensure_ascii=False)


def _text(turn: Turn, result: ToolResult, cited: bool) -> str:
    """Numbers for citing mean nothing in a later turn."""
    if not result.ok:
        return failure(result.error)
    blocks = [result.output or "(nothing)"]
    if citable := [source for source in result.sources if source.is_citable]:
        blocks = [numbered(turn, source) if cited else headed(source) for source in citable]
        blocks += ["Cite like [1]."] * cited
    return "\n\n".join(filter(None, [*blocks, result.note]))


async def _store(turn: Turn, text: str, lasting: bool) -> str:
    row = AttachedText(
        turn_id=turn.id,
        position=turn.next_position(),
        conversation=conversation_of(turn.message),
        created_at=turn.deps.clock.now(),
        name=f"result-{token_hex(4)}",
        passages=[{"text": turn.deps.redact(text)}],
        kind="result",
        lasting=lasting,
    )
    await turn.trace.store(lambda session, keep: keep and session.merge(row))
    return row.name
