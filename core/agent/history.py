"""Earlier turns as messages of a prompt, as whole as the room allows."""

from dataclasses import dataclass, field, replace

from core.agent.conversation import Conversation, Exchange, spoken, without_citations
from core.agent.results import SHORTEST_TOKENS, shortened
from core.agent.turn import Turn
from core.llm.tokens import clip_middle, estimate, fair_share
from core.text.escaping import data_block
from core.types.context import PastCall, Quote
from core.types.llm import ChatMessage, ToolCall
from core.types.turn import Folding
from core.web.urls import urls_in

_LATEST = 3  # turns that are cut to fit, where older ones are left to the summary
_KEPT_BY_FOLDING = 2
_FOLD_ABOVE = 0.8  # of the room, so that the summary is ready before it is needed
_FOLD_DOWN_TO = 0.4  # far enough that the prompt then starts the same way for many turns
_READ_BACK = '{what} not shown: read_document "conversation" has all that was said.'
_TURN_OVERHEAD = 8
_CALL_OVERHEAD = 22


@dataclass
class Shown:
    """An earlier turn, as the prompt holds it."""

    exchange: Exchange
    question: str
    answer: str
    quotes: list[Quote]
    calls: list[PastCall] = field(default_factory=list)
    is_cut: bool = False

    @property
    def refs(self) -> list[str]:
        old = self.exchange.turn
        return [old.ref, old.message_ref, *(quote.ref for quote in self.quotes)]

    @property
    def texts(self) -> list[str]:
        return [self.question, self.answer, *(quote.text for quote in self.quotes)]

    @property
    def tokens(self) -> int:
        return sum(map(estimate, self.texts)) + _TURN_OVERHEAD


def choose(turn: Turn, conversation: Conversation) -> list[Shown]:
    """The turns that fit, oldest first. It also decides which are due to be summarised."""
    budget = turn.budget
    room = whole_room = budget.room("history")
    if not (room and conversation.exchanges):
        return []
    room -= estimate(conversation.summary.text) if conversation.summary else 0
    every = [_whole(exchange) for exchange in conversation.exchanges]
    sizes = [one.tokens for one in every]
    count = 1 if turn.has_small_model else _LATEST
    latest, needed = every[-count:], sum(sizes[-count:])
    _plan_folding(turn, every, sizes, min(room, needed + budget.older_turns))
    if needed > room:
        latest = _cut_to_fit(latest, room)
        needed = sum(one.tokens for one in latest)
        budget.left_out.append(_READ_BACK.format(what="The middle of a long earlier message is"))
    room -= needed
    room -= _add_calls(turn, latest[-1:], room * 2 // 3)
    older, spare = list[Shown](), min(room, budget.older_turns)
    for one, size in zip(every[:-count][::-1], sizes[:-count][::-1], strict=True):
        if size > spare:
            budget.left_out.append(_READ_BACK.format(what="Some earlier turns are"))
            break
        older.insert(0, one)
        spare, room = spare - size, room - size
    room -= _add_calls(turn, latest[:-1], room)
    room -= _add_calls(turn, older, min(room, spare))
    budget.spend("history", whole_room - room)
    return [*older, *latest]


def summary_message(turn: Turn, conversation: Conversation) -> list[ChatMessage]:
    if not (conversation.summary and turn.budget.spent.get("history")):
        return []
    turn.state.sources.add(conversation.summary.ref)
    about = "a summary of the earlier conversation, which read_document 'conversation' has in full"
    return [ChatMessage(role="user", content=data_block(about, conversation.summary.text))]


def messages_of(turn: Turn, shown: Shown) -> list[ChatMessage]:
    state, old = turn.state, shown.exchange.turn
    state.sources.add(old.ref)
    for quote in shown.quotes:
        state.note_remark(quote.ref, quote.text)
    state.known_urls |= set(urls_in("\n".join([old.question, *(q.text for q in shown.quotes)])))
    messages = [
        ChatMessage(role="user", content=data_block("the message replied to", quote.text))
        for quote in shown.quotes
    ]
    messages.append(ChatMessage(role="user", content=spoken(turn, old.name, shown.question)))
    for call in shown.calls:
        state.sources |= set(call.refs)
        state.known_urls |= set(call.urls)
        state.whole_results[call.id] = call.whole
        made = ToolCall(id=call.id, name=call.name, arguments=call.arguments)
        messages.append(ChatMessage(role="assistant", tool_calls=[made]))
        messages.append(ChatMessage(role="tool", tool_call_id=call.id, content=call.result))
        state.wanted_tools += ["read_document"] * bool(call.whole and call.whole in call.result)
    # Some providers refuse a user's message straight after a tool's.
    if answer := shown.answer or "(No answer was given.)" * bool(shown.calls):
        messages.append(ChatMessage(role="assistant", content=answer))
    return messages


def _whole(exchange: Exchange) -> Shown:
    old = exchange.turn
    answer = "" if old.status == "failed" else without_citations(old.answer)
    return Shown(exchange, old.question or "(attachment)", answer, exchange.kept.quotes)


def _cut_to_fit(latest: list[Shown], room: int) -> list[Shown]:
    sizes = [estimate(text) for one in latest for text in one.texts]
    most = max(fair_share(sizes, room - _TURN_OVERHEAD * len(latest)), 20)
    return [
        replace(
            one,
            is_cut=True,
            question=clip_middle(one.question, most),
            answer=clip_middle(one.answer, most),
            quotes=[Quote(text=clip_middle(q.text, most), ref=q.ref) for q in one.quotes],
        )
        for one in latest
    ]


def _add_calls(turn: Turn, turns: list[Shown], room: int) -> int:
    """Give the turns their tool calls, the newest first. Returns the tokens that this took."""
    left = room
    for one in reversed(turns) if not turn.has_small_model else ():
        calls = one.exchange.kept.calls
        while calls and sum(_call_tokens(call, SHORTEST_TOKENS) for call in calls) > left:
            calls = calls[1:]
        fixed = sum(_call_tokens(call, 0) for call in calls)
        most = fair_share([estimate(call.result) for call in calls], left - fixed)
        one.calls = [
            call.model_copy(update={"result": shortened(call.result, most, call.whole)})
            for call in calls
        ]
        left -= sum(_call_tokens(call, most) for call in calls)
    return room - left


def _call_tokens(call: PastCall, most: int) -> int:
    return estimate(call.name + call.arguments) + min(estimate(call.result), most) + _CALL_OVERHEAD


def _plan_folding(turn: Turn, every: list[Shown], sizes: list[int], room: int) -> None:
    """Only words count: calls give way to them, and take no part in the summary."""
    if turn.has_small_model or sum(sizes) <= room * _FOLD_ABOVE:
        return
    left, folded = sum(sizes), 0
    while left > room * _FOLD_DOWN_TO and folded < len(every) - _KEPT_BY_FOLDING:
        left, folded = left - sizes[folded], folded + 1
    tokens = max(min(room // 6, 1500), 120)
    if sum(sizes[:folded]) > 2 * tokens:
        turn.state.folding = Folding(
            until=every[folded - 1].exchange.turn.created_at, tokens=tokens
        )
