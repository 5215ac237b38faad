"""The ledger of tokens spent, by day."""

from datetime import date

from sqlalchemy import Executable
from sqlmodel import Field, Session, SQLModel, col, func, select

from core.store.engine import Prepared, insert, skip_sync
from core.types.llm import Completion, Request

EVERYONE = "*"  # the identity of the rows that total the whole install

_AMOUNTS = ("prompt_tokens", "completion_tokens", "cached_tokens", "exempt_tokens", "cost_usd")


class Usage(SQLModel, table=True):
    day: date = Field(primary_key=True)  # in UTC
    identity: str = Field(primary_key=True)
    model: str = Field(primary_key=True)
    purpose: str = Field(primary_key=True)
    calls: int
    prompt_tokens: int
    completion_tokens: int
    cost_usd: float
    # Both are among the prompt's tokens. Exempt ones are those that the provider does not count.
    cached_tokens: int = Field(0, sa_column_kwargs={"server_default": "0"})
    exempt_tokens: int = Field(0, sa_column_kwargs={"server_default": "0"})


# What budgets are charged.
COUNTED_TOKENS = func.sum(Usage.prompt_tokens + Usage.completion_tokens - Usage.exempt_tokens)


def record(session: Session, day: date, request: Request, completion: Completion) -> None:
    skip_sync(session)
    row = {"day": day, "model": completion.model, "purpose": request.purpose, "calls": 1}
    row |= {name: getattr(completion, name) for name in _AMOUNTS}
    _add(session, *(row | {"identity": identity} for identity in (EVERYONE, request.identity)))


@Prepared
def _add(session: Session) -> Executable:
    new = insert(session, Usage)
    sums = {name: getattr(Usage, name) + new.excluded[name] for name in ("calls", *_AMOUNTS)}
    return new.on_conflict_do_update(
        index_elements=["day", "identity", "model", "purpose"], set_=sums
    )


def tokens_spent(session: Session, day: date, identities: list[str], model: str = "") -> int:
    total = select(COUNTED_TOKENS)
    total = total.where(Usage.day == day, col(Usage.identity).in_(identities))
    return session.exec(total.where(Usage.model == model) if model else total).one() or 0
