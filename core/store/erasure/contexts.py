"""What a turn keeps for later prompts loses the erased words, and no more."""

from sqlmodel import Session, select

from core.store.conversations import AttachedText, TurnContext
from core.store.erasure.loss import Loss
from core.text.erased_words import FORGOTTEN, ErasedWords, Terms
from core.types.context import Kept, PastCall


def redact_context(
    session: Session, turn_id: str, loss: Loss, words: ErasedWords, asked: Terms
) -> bool:
    """Whether later prompts may have repeated any of what went."""
    has_changed = False
    for text in session.exec(select(AttachedText).where(AttachedText.turn_id == turn_id)):
        if text.kind == "result":
            cut = [one | {"text": words.cut_from(one["text"], asked)} for one in text.passages]
            has_changed |= cut != text.passages
            text.passages = cut
    if row := session.get(TurnContext, turn_id):
        kept = Kept.model_validate(row.kept)
        quotes = [quote for quote in kept.quotes if quote.ref not in loss.refs]
        calls = [_redacted(call, loss, words, asked) for call in kept.calls]
        has_changed |= (quotes, calls) != (kept.quotes, kept.calls)
        # A later turn that repeats a passage derives from its document, and loses it by itself.
        passages = [one for one in kept.passages if one.ref not in loss.refs]
        left = {"quotes": quotes, "passages": passages, "calls": calls}
        row.kept = kept.model_copy(update=left).model_dump(mode="json")
    return has_changed


def _redacted(call: PastCall, loss: Loss, words: ErasedWords, asked: Terms) -> PastCall:
    is_lost = not loss.refs.isdisjoint(call.refs)
    changes = {
        "arguments": "{}" if words.found_in(call.arguments, asked) else call.arguments,
        "result": FORGOTTEN if is_lost else words.cut_from(call.result, asked),
        "refs": [] if is_lost else call.refs,
        "urls": [url for url in call.urls if not (is_lost or words.are_in(url, asked))],
    }
    return call.model_copy(update=changes)
