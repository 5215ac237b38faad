"""The ledger of tokens spent, by day."""

from datetime import date

from sqlalchemy import Executable
from sqlmodel import Field, Session, SQLModel, col, func, select

from core.store.engine import Prepared, insert
from core.types.llm import Completion, Request

EVERYONE = "*"  # the identity of the rows that total the whole install

_COUNTERS = ("calls", "prompt_tokens", "completion_tokens", "cost_usd")


class Usage(SQLModel, table=True):
    day: date = Field(primary_key=True)  # in UTC
    identity: str = Field(primary_key=True)
    model: str = Field(primary_key=True)
    purpose: str = Field(primary_key=True)
    calls: int
    prompt_tokens: int
    completion_tokens: int
    cost_usd: float


def record(session: Session, day: date, request: Request, completion: Completion) -> None:
    spent = (1, completion.prompt_tokens, completion.completion_tokens, completion.cost_usd)
    row = {"day": day, "model": completion.model, "purpose": request.purpose}
    rows = [
        {**row, **dict(zip(_COUNTERS, spent, strict=True)), "identity": identity}
        for identity in (EVERYONE, request.identity)
    ]
    _add(session, *rows)


@Prepared
def _add(session: Session) -> Executable:
    new = insert(session, Usage)
    sums = {name: getattr(Usage, name) + new.excluded[name] for name in _COUNTERS}
    return new.on_conflict_do_update(
        index_elements=["day", "identity", "model", "purpose"], set_=sums
    )


def tokens_spent(session: Session, day: date, identities: list[str], model: str = "") -> int:
    total = select(func.sum(Usage.prompt_tokens + Usage.completion_tokens))
    total = total.where(Usage.day == day, col(Usage.identity).in_(identities))
    return session.exec(total.where(Usage.model == model) if model else total).one() or 0
