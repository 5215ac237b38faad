"""What the core asks of a platform in order to read its channels."""

from dataclasses import dataclass
from datetime import datetime
from typing import Protocol

from core.types.messages import Attachment, Place, Remark


class HistoryMessage(Remark):
    sent_at: datetime
    thread: str = ""  # the id of the thread that it is in or starts, where the platform tells
    attachments: tuple[Attachment, ...] = ()
    edited_at: datetime | None = None
    calls_corvid: bool = False


@dataclass(frozen=True)
class Thread:
    place: Place
    last_at: datetime  # of its newest message


@dataclass(frozen=True)
class Page:
    messages: list[HistoryMessage]  # oldest first
    next: str = ""  # the `before` that gives older messages; empty if there are none
    threads: list[Thread] | None = None  # that these messages start; None if pages do not tell


class ChatReader(Protocol):
    """It reads with Corvid's own rights. `core.history.rights` decides who may see the result.

    What Corvid cannot read raises `Undeliverable`, and never looks like an empty channel.
    A period includes `since` and excludes `until`.
    """

    reads_per_minute: int  # for work in the background, which leaves the rest to replies

    async def channels(self, space: str, joined: bool = False) -> list[Place]:
        """Those that Corvid can see, or with `joined` read. An empty `space` means every server."""

    async def locate(self, link: str) -> tuple[Place, str] | None:
        """The place and the message id (or "") that one of this platform's links leads to."""

    def time_of(self, message_id: str) -> datetime:
        """When it was sent, which both platforms write into the id."""

    async def page(
        self,
        place: Place,
        since: datetime | None = None,
        until: datetime | None = None,
        before: str = "",
        limit: int = 100,
    ) -> Page:
        """About `limit` of the newest messages. A channel's come without its threads' replies.

        A thread's last page starts with its root, however old that is.
        """

    async def threads(
        self, channel: Place, since: datetime | None = None, until: datetime | None = None
    ) -> list[Thread]:
        """Those that may have messages in the period, the latest first. None is private."""

    async def is_unsolved(self, thread: Place) -> bool:
        """Whether it is a forum post that has not been marked solved."""

    async def is_open_to(self, source: Place, place: Place) -> bool:
        """Whether all who read `place` can read the past of the open channel `source`."""
