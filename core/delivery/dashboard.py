"""The dashboard's Chat is another process, so replies and files pass through the database."""

from dataclasses import asdict
from secrets import token_hex

from sqlmodel import Session

from core.base.errors import CorvidError
from core.settings.redaction import Redactor
from core.store import dashboard
from core.store.dashboard import ChatFile
from core.store.database import Database
from core.types.messages import Attachment
from core.types.outlet import Reply

DRAFT_INTERVAL_SECONDS = 0.2


class ChatPoster:
    def __init__(self, db: Database, redact: Redactor, turn_id: str) -> None:
        self._db = db
        self._redact = redact
        self._turn_id = turn_id

    async def show(self, reply: Reply, draft: bool = False) -> None:
        """A final text is not copied: Chat shows the turn's own, which erasure reaches."""
        if draft:
            shown = {"draft": self._redact(reply.text)}
            await self._db.call(dashboard.change_turn, self._turn_id, shown)
        else:
            await self._db.call(self._finish, reply)

    def _finish(self, session: Session, reply: Reply) -> None:
        shown = {"draft": "", "note": reply.note, "buttons": [*map(asdict, reply.buttons)]}
        if not dashboard.change_turn(session, self._turn_id, shown):
            return
        files = [
            ChatFile(
                id=token_hex(),
                turn_id=self._turn_id,
                position=position,
                is_reply=True,
                name=file.name,
                media_type=file.media_type,
                data=file.data,
            )
            for position, file in enumerate(filter(None, (reply.file, *reply.files)))
        ]
        dashboard.put_reply_files(session, self._turn_id, files)


async def read_attachment(db: Database, attachment: Attachment) -> bytes:
    """Its `url` is the id of the stored file."""
    if (data := await db.call(dashboard.file_data, attachment.url)) is None:
        raise CorvidError(f"{attachment.name} is no longer kept. Send it again.")
    return data
