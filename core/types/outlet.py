"""What the core asks of a platform. An outlet uses REST calls alone, so any process can deliver."""

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import datetime
from mimetypes import guess_type
from typing import Protocol

from core.base.errors import CorvidError
from core.types.history import ChatReader
from core.types.messages import Address, Attachment, Message, Place, Remark, Sender


class Undeliverable(CorvidError):
    """The platform refuses for good: the channel or message is gone, or a permission is missing."""


@dataclass(frozen=True)
class Button:
    """Comes back as `Assistant.press(action, value, ...)`. Together they fit 90 characters."""

    label: str
    action: str
    value: str = ""


@dataclass(frozen=True)
class File:
    name: str
    data: bytes

    @property
    def media_type(self) -> str:
        return guess_type(self.name)[0] or "application/octet-stream"


@dataclass(frozen=True)
class Reply:
    """What a person should see. The core's text is Markdown; an outlet gets it already split."""

    text: str
    note: str = ""  # one quiet line of plain text under it, 200 characters at most
    buttons: tuple[Button, ...] = ()
    file: File | None = None
    # The only mentions that may ever ping. Code sets them; a model's text cannot.
    notify_role: str = ""
    notify_user: str = ""
    quotes_erased: bool = False  # it says what was just forgotten, so no journal may hold it
    files: tuple[File, ...] = ()  # that the answer made; an outlet gets each as a part's `file`


class Outlet(Protocol):
    """Errors other than `Undeliverable` are taken as passing, and the work is tried again."""

    edit_interval_seconds: float

    @property
    def reader(self) -> ChatReader: ...

    def split(self, markdown: str, *, draft: bool = False) -> list[str]:
        """Render for the platform, in parts that each fit one message along with a note.

        A `draft` is still being written, so its unfinished markup is hidden.
        """

    def can_stream(self, address: Address) -> bool:
        """Whether a message posted there can be edited many times."""

    async def show_working(self, address: Address, is_working: bool) -> None:
        """The platform's own sign that an answer is coming. It never fails."""

    async def post(self, address: Address, part: Reply, key: str) -> str:
        """Post one part, marked with `key` (20 characters), and return the message's id."""

    async def edit(self, address: Address, message_id: str, part: Reply) -> None: ...

    async def delete(self, address: Address, message_id: str) -> None: ...

    async def find(self, address: Address, part: Reply, key: str, since: datetime) -> str | None:
        """The id of what `post` made of this part after `since`, if its response was lost."""

    async def history(self, place: Place, limit: int) -> list[Remark]:
        """The newest messages, oldest first. A thread's root always comes first."""

    async def reread(
        self, place: Place, versions: Mapping[str, datetime]
    ) -> dict[str, Message | None]:
        """Those of these messages, by id, that were edited after the time given, or deleted (None).

        A deletion erases for good, so a message that merely cannot be read is left out.
        """

    async def download(self, attachment: Attachment, max_bytes: int) -> bytes: ...

    async def describe(self, place: Place) -> Place | None:
        """The channel as it is now, or None if it is gone or hidden from Corvid."""

    async def lookup(self, user_id: str, space: str) -> Sender | None:
        """The account as it is now, or None if it has left or is deactivated."""

    async def can_read(self, user_id: str, place: Place) -> bool:
        """Whether that account can read the channel now."""

    async def aclose(self) -> None: ...
