"""An admin's attachments, copied into their folder. A copy goes with its message."""

import asyncio
from collections.abc import Sequence
from contextlib import suppress
from hashlib import sha256
from itertools import count
from pathlib import PurePosixPath

from sqlmodel import Session

from core.delivery.files import MAX_FILE_BYTES, file_name
from core.plugin.feature import Upload
from core.plugin.tool_context import ToolError
from core.store import derivations
from core.tools.deps import ToolDeps
from core.tools.workspace.folder import Folder
from core.tools.workspace.location import folder_for


async def copy_in(deps: ToolDeps, upload: Upload) -> str | None:
    """Returns what the model is told of it."""
    ctx = upload.context
    if "write_file" not in ctx.usable_tools or ctx.folder:
        return None
    try:
        folder = await asyncio.to_thread(folder_for, ctx)
        name, is_new = await asyncio.to_thread(_free_name, folder, upload)
        ref = f"copy:{ctx.turn_id}:{folder.root.name}:{sha256(upload.data).hexdigest()}"
        if is_new and not await deps.db.call(_write, folder, name, upload, ref):
            return None
    except ToolError as error:
        return f"The attached {upload.name} is not in the workspace. {error}"
    return f"The attached {upload.name} is in the workspace, as {name}."


def erase_copies(deps: ToolDeps, _: Session, ids: Sequence[str]) -> None:
    """One that was changed, or moved to a subfolder, is its owner's work and stays."""
    for _turn, owner, digest in (one.split(":") for one in ids):
        with suppress(ToolError):
            folder = Folder(deps.settings.home / "workspaces" / owner)
            for name, _status in folder.entries("."):
                if (data := _content(folder, name)) and sha256(data).hexdigest() == digest:
                    (folder.root / name).unlink(missing_ok=True)


def _free_name(folder: Folder, upload: Upload) -> tuple[str, bool]:
    """No file is written over. False if this very one is there already."""
    wanted, taken = PurePosixPath(file_name(upload.name)), dict(folder.entries("."))
    names = (f"{wanted.stem}-{n}{wanted.suffix}" if n > 1 else wanted.name for n in count(1))
    name = next(one for one in names if one not in taken or _content(folder, one) == upload.data)
    return name, name not in taken


def _write(session: Session, folder: Folder, name: str, upload: Upload, ref: str) -> bool:
    """Inside the transaction, so that no erasure falls between the link and the file."""
    if is_wanted := derivations.link(session, ref, upload.sources):
        folder.write(name, upload.data, MAX_FILE_BYTES)
    return is_wanted


def _content(folder: Folder, name: str) -> bytes | None:
    with suppress(ToolError):
        return folder.read(name, MAX_FILE_BYTES)
    return None
