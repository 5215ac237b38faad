"""What a turn loses when something that it read is erased."""

import json
import re
from collections.abc import Iterable, Iterator
from typing import Any, get_args

from sqlmodel import Session, select

from core.store import dashboard, turns
from core.store.erasure.contexts import redact_context
from core.store.erasure.loss import Fate, Loss, Outcome
from core.store.turns import TurnEvent
from core.text.erased_words import FORGOTTEN, ErasedWords, Terms, terms_of
from core.text.escaping import as_literal
from core.types.events import Evidence

_NO_PROMPT = [{"role": "user", "content": "This prompt held something that has been forgotten."}]
_DATA = re.compile(r"<data[^>]*>(.*?)</data>", re.DOTALL)
_SOURCE_LIST = re.compile(r"\n\nSources?:\s\[1\] .*", re.DOTALL)
_IDENTIFIER = re.compile(r"[a-z_]*")
_EVIDENCE_KINDS = get_args(Evidence.model_fields["kind"].annotation)
_HOLD_NO_WORDS = ("ref", "trace_id", "call_key", "model", "tools", "tools_used", "tool", "at")


def redact_turn(session: Session, turn_id: str, loss: Loss) -> Outcome:
    """It goes whole with its own message. Otherwise it keeps its question, and what it can."""
    turn = turns.get(session, turn_id)
    if turn is None or turn.erased or turn.message_ref in loss.erased:
        return Outcome(Fate.ERASED)
    rows = session.exec(select(TurnEvent).where(TurnEvent.turn_id == turn_id)).all()
    events = [json.loads(row.data) for row in rows]
    read = [*loss.evidence, *evidence_in(events, loss.refs)]
    words = ErasedWords.union([loss.words, _words_read(events, read, loss)])
    asked = terms_of(turn.question)
    if _cites(turn.answer, read) or _may_repeat_unknown(events, read, loss):
        answer = FORGOTTEN
        # Its own wording may be repeated too. Only as sentences: its other names were not erased.
        said = ErasedWords.of([_SOURCE_LIST.sub("", turn.answer)])
        words = ErasedWords.union([words, ErasedWords(said.sentences)])
    else:
        answer = words.cut_from(turn.answer, asked)
    is_cut = answer != turn.answer
    for row, event in zip(rows, events, strict=True):
        row.data = json.dumps(_redacted_event(event, loss, words, asked, answer))
    turn.answer = answer
    has_changed = redact_context(session, turn_id, loss, words, asked) or is_cut
    session.flush()
    turns.drop_copies(session, [turn_id])
    if is_cut or read:
        dashboard.drop_reply(session, turn_id)
    return Outcome(Fate.REWRITTEN if has_changed else Fate.TRACE_REDACTED, words)


def evidence_in(tree: Any, refs: frozenset[str]) -> Iterator[Evidence]:
    """The evidence in stored JSON that came from one of `refs`."""
    return (Evidence.model_validate(one) for one in _evidence(tree) if _copies(one, refs))


def redacted(tree: Any, loss: Loss, words: ErasedWords, asked: Terms, is_text: bool = False) -> Any:
    """Stored JSON, without the lost evidence and the sentences that tell the words."""
    if isinstance(tree, str):
        is_name = not is_text and _IDENTIFIER.fullmatch(tree)
        return tree if is_name else words.cut_from(tree, asked)
    if isinstance(tree, list):
        staying = (one for one in tree if not (_is_evidence(one) and _copies(one, loss.refs)))
        return [redacted(one, loss, words, asked, is_text) for one in staying]
    if not isinstance(tree, dict) or _is_evidence(tree):
        return tree
    if "output" in tree and any(evidence_in(tree.get("sources"), loss.refs)):
        tree = tree | {"output": FORGOTTEN}
    return {
        key: value
        if key in _HOLD_NO_WORDS and not is_text
        else redacted(value, loss, words, asked, is_text or key in ("arguments", "reply", "draft"))
        for key, value in tree.items()
    }


def _redacted_event(
    event: dict[str, Any], loss: Loss, words: ErasedWords, asked: Terms, answer: str
) -> dict[str, Any]:
    kept: dict[str, Any] = {}
    if event["type"] == "model_called":
        kept = {"messages": _NO_PROMPT, "reasoning": ""}
    rest = {key: value for key, value in event.items() if key not in kept}
    kept |= redacted(rest, loss, words, asked)
    if event["type"] == "done":
        kept["answer"]["response"] = answer
        if answer == FORGOTTEN:
            kept["answer"]["report"] = FORGOTTEN
    return kept


def _words_read(events: list[Any], read: Iterable[Evidence], loss: Loss) -> ErasedWords:
    """What the loss does not tell, the trace does: it holds what the turn was shown."""
    texts = [one.text for one in read if one.kind != "memory" and one.refs & loss.erased]
    if _lost_unknown_message(read, loss):
        shown = [str(said.get("content", "")) for prompt in _prompts(events) for said in prompt]
        remarks = "\n".join({block for text in shown for block in _DATA.findall(text)})
        for other in _evidence(events):
            remarks = remarks.replace(other["text"], "")
        texts.append(remarks)
    return ErasedWords.of(texts)


def _lost_unknown_message(read: Iterable[Evidence], loss: Loss) -> bool:
    """One that only a prompt holds, and there not apart from its neighbours, as in a digest."""
    return any(
        ref.startswith("message:") for ref in loss.unread.difference(*(one.refs for one in read))
    )


def _may_repeat_unknown(events: list[Any], read: Iterable[Evidence], loss: Loss) -> bool:
    """An earlier erasure took the prompts, so nothing is left to compare the answer with."""
    return _lost_unknown_message(read, loss) and _NO_PROMPT in _prompts(events)


def _prompts(events: list[Any]) -> list[Any]:
    return [event["messages"] for event in events if event["type"] == "model_called"]


def _cites(answer: str, read: Iterable[Evidence]) -> bool:
    listed = _SOURCE_LIST.search(answer)
    citable = (one for one in read if one.is_citable)
    marks = (f"({one.link})" if one.link else f"] {as_literal(one.source)}" for one in citable)
    return bool(listed and any(mark in listed[0] for mark in marks))


def _copies(evidence: dict[str, Any], refs: frozenset[str]) -> bool:
    return evidence["ref"] in refs or not refs.isdisjoint(evidence.get("quotes", ()))


def _evidence(tree: Any) -> Iterator[dict[str, Any]]:
    if _is_evidence(tree):
        yield tree
    elif isinstance(tree, dict | list):
        for branch in tree.values() if isinstance(tree, dict) else tree:
            yield from _evidence(branch)


def _is_evidence(value: Any) -> bool:
    """With a ref, by which alone it stays or goes. A tool's arguments have no such `kind`."""
    is_shaped = isinstance(value, dict) and isinstance(value.get("ref"), str) and "text" in value
    return is_shaped and ":" in value["ref"] and value.get("kind") in _EVIDENCE_KINDS
