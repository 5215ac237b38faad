"""Every setting, in one tree."""

import re
from pathlib import Path
from typing import Annotated, Literal
from zoneinfo import ZoneInfo

from platformdirs import user_data_path
from pydantic import AfterValidator, BeforeValidator, Field, SecretStr

from core.settings.access import AccessSettings, LimitSettings, PlaceSettings
from core.settings.agent import AgentSettings
from core.settings.critic import CriticSettings
from core.settings.discord import DiscordSettings
from core.settings.documents import DocumentSettings, RagSettings
from core.settings.history import HistorySettings
from core.settings.llm import LlmSettings
from core.settings.mcp import McpServer
from core.settings.memory import MemorySettings
from core.settings.oidc import OidcSettings
from core.settings.research import ResearchSettings
from core.settings.router import RouterSettings
from core.settings.search import EmbeddingSettings
from core.settings.section import Section
from core.settings.slack import SlackSettings
from core.settings.tools import ToolSettings
from core.settings.workspace import WorkspaceSettings


def _known_zone(name: str) -> str:
    try:
        return ZoneInfo(name).key
    except (KeyError, ValueError, OSError):
        raise ValueError("is not a time zone; use a name such as Europe/Berlin") from None


def _absolute(folder: Path) -> Path:
    try:
        return folder.expanduser().absolute()
    except RuntimeError:
        raise ValueError("starts with ~ and the name of no user; the home folder is ~/") from None


def _escaped_password(url: SecretStr) -> SecretStr:
    # What follows the first @ would be looked up as a host, and quoted in the error.
    if re.match(r"[\w+]+://[^:/]*:[^@]*@[^?]*@", url.get_secret_value()):
        raise ValueError("write an @ in its password as %40")
    return url


Port = Annotated[int, Field(ge=1, le=65535)]
Folder = Annotated[Path, AfterValidator(_absolute)]
LogLevel = Annotated[
    Literal["debug", "info", "warning", "error"], BeforeValidator(lambda name: str(name).lower())
]


class Settings(Section):
    home: Folder = Field(
        default_factory=lambda: user_data_path("corvid"),
        description="The data folder. By default the user's, such as `~/.local/share/corvid`.",
    )
    database_url: Annotated[SecretStr, AfterValidator(_escaped_password)] | None = Field(
        default=None, description="A PostgreSQL URL, in place of SQLite in the data folder."
    )
    encryption_key: SecretStr | None = Field(
        default=None, description="Encrypts the SQLite database and every backup."
    )
    backup_folder: Folder | None = Field(
        default=None,
        description="Where backups go. By default the data folder's name with `-backups` added.",
    )
    qdrant_url: str | None = Field(
        default=None, description="A Qdrant server, in place of the embedded index."
    )
    qdrant_api_key: SecretStr | None = Field(default=None, description="That server's key.")
    api_host: str = Field(default="127.0.0.1", description="Where the API listens.")
    api_port: Port = Field(default=7860, description="The API's port.")
    api_token: SecretStr | None = Field(
        default=None, description="The API's bearer token. Required beyond loopback."
    )
    dashboard_host: str = Field(default="127.0.0.1", description="Where the dashboard listens.")
    dashboard_port: Port = Field(default=8501, description="The dashboard's port.")
    admin_password: SecretStr | None = Field(
        default=None, description="The dashboard's password. Beyond loopback, set it or `[oidc]`."
    )
    timezone: Annotated[str, AfterValidator(_known_zone)] = Field(
        default="UTC", description="The zone of people who have not set one."
    )
    trace_retention_days: int = Field(
        default=30, ge=1, description="Turns and their traces are deleted after this long."
    )
    log_level: LogLevel = Field(default="info", description="The least level that is logged.")

    llm: LlmSettings = LlmSettings()
    embeddings: EmbeddingSettings = EmbeddingSettings()
    agent: AgentSettings = AgentSettings()
    memory: MemorySettings = MemorySettings()
    router: RouterSettings = RouterSettings()
    critic: CriticSettings = CriticSettings()
    research: ResearchSettings = ResearchSettings()
    access: AccessSettings = AccessSettings()
    oidc: OidcSettings = OidcSettings()
    limits: LimitSettings = LimitSettings()
    places: dict[str, PlaceSettings] = Field(default={})
    discord: DiscordSettings = DiscordSettings()
    slack: SlackSettings = SlackSettings()
    tools: ToolSettings = ToolSettings()
    documents: DocumentSettings = DocumentSettings()
    history: HistorySettings = HistorySettings()
    rag: RagSettings = RagSettings()
    workspace: WorkspaceSettings = WorkspaceSettings()
    mcp: dict[str, McpServer] = Field(default={})

    @property
    def backups(self) -> Path:
        return self.backup_folder or Path(f"{self.home.resolve()}-backups")
