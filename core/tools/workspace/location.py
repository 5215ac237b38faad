"""Which folder a tool call works in."""

import os
from pathlib import Path

from core.plugin.tool_context import ToolContext, ToolError
from core.settings import Settings
from core.settings.sources import CONFIG_VARIABLE, read_dotenv
from core.store.engine import database_url
from core.store.workspaces import person_folder
from core.tools.workspace.folder import Folder

_SETTINGS_FILES = (".env", "corvid.toml")


def folder_for(ctx: ToolContext) -> Folder:
    settings = ctx.settings
    if ctx.folder is None:
        if settings.encryption_key:
            raise ToolError("An encrypted Corvid keeps no workspaces: their files would be plain.")
        return Folder(_own_folder(settings.home, ctx.caller.person), _private(settings))
    # Corvid would read these if it were next started in the project.
    project_settings = [ctx.folder / name for name in _SETTINGS_FILES]
    return Folder(ctx.folder, _private(settings) + project_settings)


def _own_folder(home: Path, person: str) -> Path:
    folder = person_folder(home, person)
    folder.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    folder.mkdir(exist_ok=True)
    return folder


def _private(settings: Settings) -> list[Path]:
    """Corvid's data and settings, which may well be inside a project folder."""
    paths = [settings.home, settings.backups, *map(Path, _SETTINGS_FILES)]
    variables = read_dotenv(Path(".env")) | dict(os.environ)
    if named := variables.get(CONFIG_VARIABLE):
        paths.append(Path(named).expanduser())
    url = database_url(settings)
    if url.get_backend_name() == "sqlite" and url.database:
        paths += [Path(url.database + suffix) for suffix in ("", "-wal", "-shm")]
    return [path.absolute() for path in paths]
