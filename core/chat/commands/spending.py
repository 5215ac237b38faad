"""`admin usage` and `admin budget`."""

import re
from datetime import date, timedelta

from sqlmodel import Session, col, func, select

from core.base.errors import CorvidError
from core.chat.deps import ChatDeps
from core.plugin.feature import Call
from core.store.people import Identity
from core.store.usage import COUNTED_TOKENS, EVERYONE, Usage
from core.text.arguments import first_word
from core.text.escaping import as_literal
from core.types.outlet import Reply

_PERIODS = {"Today": 1, "7 days": 7, "30 days": 30}
_HEAVIEST = 5
_BUDGETS = {"person": "limits.daily_tokens_per_person", "all": "limits.daily_tokens"}
_HOW = (
    "`admin budget person 500k` sets each person's tokens a day, and `admin budget all 5m` all of "
    "Corvid's. `off` removes a limit."
)
_AMOUNT = re.compile(r"(\d{1,12})|(\d{1,3}(?:[, _]\d{3}){1,3})|(\d{1,6}(?:\.\d{1,2})?) ?([km])")


async def usage(deps: ChatDeps, call: Call) -> Reply:
    # Who used how much is no business of a channel's other readers.
    is_private = call.message.read_in.kind == "dm"
    lines = await deps.db.call(_spending, deps.clock.now().date(), is_private)
    return Reply("\n".join([*lines, "", _limits(deps, call)]))


async def budget(deps: ChatDeps, call: Call, argument: str) -> Reply:
    which, amount = first_word(argument)
    if not which:
        return Reply(f"{_limits(deps, call)}\n\n{_HOW}")
    if which not in _BUDGETS:
        raise CorvidError(f"Say which budget. {_HOW}")
    await deps.live_settings.change({_BUDGETS[which]: _tokens(amount)}, call.caller.identity)
    return Reply(_limits(deps, call))


def _tokens(typed: str) -> int:
    typed = typed.lower().removesuffix("tokens").strip()
    if typed == "off":
        return 0
    if not (found := _AMOUNT.fullmatch(typed)):
        raise CorvidError("Give a number of tokens, such as 250000, 250k or 1.5m, or `off`.")
    if found[4]:
        return round(float(found[3]) * (1000 if found[4] == "k" else 1_000_000))
    return int(re.sub(r"\D", "", typed))


def _limits(deps: ChatDeps, call: Call) -> str:
    limits = deps.settings.limits
    each, everyone = (
        f"{tokens:,} tokens" if tokens else "no limit"
        for tokens in (limits.daily_tokens_per_person, limits.daily_tokens)
    )
    return (
        f"A day's budget: {each} for each person but admins, and {everyone} for all of Corvid. "
        f"It renews at {deps.budget.renewal(call.caller)}."
    )


def _spending(session: Session, today: date, with_people: bool) -> list[str]:
    lines = []
    for name, days in _PERIODS.items():
        sums = select(COUNTED_TOKENS, func.sum(Usage.calls), func.sum(Usage.cost_usd))
        since = Usage.day > today - timedelta(days=days)
        tokens, calls, cost = session.exec(sums.where(Usage.identity == EVERYONE, since)).one()
        lines.append(
            f"**{name}:** {tokens or 0:,} tokens in {calls or 0:,} calls, ${cost or 0:,.2f}"
        )
    models = select(Usage.model, COUNTED_TOKENS).where(Usage.identity == EVERYONE)
    people = select(func.max(Identity.name), COUNTED_TOKENS).join(
        Usage, col(Usage.identity) == Identity.id
    )
    splits = {"model": models.group_by(Usage.model)}
    splits |= {"person": people.group_by(Identity.person)} if with_people else {}
    for split, rows in splits.items():
        most = rows.where(Usage.day == today).order_by(COUNTED_TOKENS.desc()).limit(_HEAVIEST)
        if found := [f"- {as_literal(name)}: {tokens:,}" for name, tokens in session.exec(most)]:
            lines += ["", f"Today, by {split}:", *found]
    return lines
