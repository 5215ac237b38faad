"""Requests to link two accounts, and wrong guesses at their codes."""

from collections.abc import Collection
from datetime import datetime

from sqlmodel import Field, Session, SQLModel, col, delete, func, or_, select, update


class LinkRequest(SQLModel, table=True):
    issuer: str = Field(primary_key=True)  # the identity that asked for the code
    digest: str = Field(index=True)  # of the code
    expires_at: datetime
    claimant: str | None = None  # the identity that entered it, after which it is spent
    issuer_agrees: bool = False
    claimant_agrees: bool = False


class LinkGuess(SQLModel, table=True):
    id: int = Field(default=None, primary_key=True)
    identity: str = Field(index=True)
    at: datetime


def cancel(session: Session, identities: Collection[str]) -> None:
    involved = or_(
        col(LinkRequest.issuer).in_(identities), col(LinkRequest.claimant).in_(identities)
    )
    session.exec(delete(LinkRequest).where(involved))


def by_digest(session: Session, digest: str, now: datetime) -> LinkRequest | None:
    rows = select(LinkRequest).where(LinkRequest.digest == digest, LinkRequest.expires_at > now)
    return session.exec(rows.where(col(LinkRequest.claimant).is_(None))).first()


def claim(session: Session, issuer: str, claimant: str) -> bool:
    """False if someone else was first."""
    free = update(LinkRequest).where(
        col(LinkRequest.issuer) == issuer, col(LinkRequest.claimant).is_(None)
    )
    return session.exec(free.values(claimant=claimant)).rowcount > 0


def agree(session: Session, identity: str, now: datetime) -> LinkRequest | None:
    """Note that one side of a claimed request agrees, and return the request."""
    claimed = update(LinkRequest).where(
        col(LinkRequest.claimant).is_not(None), col(LinkRequest.expires_at) > now
    )
    for side, agrees in (("issuer", "issuer_agrees"), ("claimant", "claimant_agrees")):
        theirs = claimed.where(getattr(LinkRequest, side) == identity).values({agrees: True})
        if request := session.scalars(theirs.returning(LinkRequest)).first():
            return request
    return None


def guesses_since(session: Session, identity: str, since: datetime) -> int:
    session.exec(delete(LinkGuess).where(col(LinkGuess.at) < since))
    return session.exec(select(func.count()).where(LinkGuess.identity == identity)).one()
