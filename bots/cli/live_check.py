"""`corvid doctor --live`: real calls to a channel and to each model, as a table to share."""

import platform
import re
from collections.abc import Callable
from dataclasses import dataclass, replace
from importlib.metadata import version

from bots.cli.live_channel import ChannelCheck, find_channel
from bots.cli.platforms import add_outlets
from core.app.services import Services
from core.base.errors import CorvidError
from core.llm import checks
from core.llm.models import Models
from core.types.llm import Role
from core.types.messages import CHAT_PLATFORMS

_LIBRARIES = ("corvid-bot", "discord.py", "slack-sdk", "openai", "groq")
# What a service's own words can give away about the install.
_PRIVATE = re.compile(
    "|".join(
        (
            r"\w+://\S+",
            r"\S+@\S+",
            r"#\S+",  # a channel
            r"\[[\da-f:]+\]\S*|\b[\w.-]+:\d{2,5}\b\S*|\b\d+(?:\.\d+){3}\b",  # a host
            r"\b(?:org|proj|projects?|user|acct|req)[-_/][\w/-]+",
            r"(?<!\w)(?:~|[A-Z]:)?[/\\](?!v1/)[\w.-]+[/\\]\S+",  # a path
            r"\b[CDGTUW](?=[A-Z]*\d)[A-Z\d]{6,}\b|\b\d{9,}\b",  # an id
            r"\b(?=[a-zA-Z_]*\d)\w{20,}|\S*\*{3,}\S*",  # a key, or what is left of one
        )
    )
)


@dataclass(frozen=True)
class Row:
    subject: str
    check: str
    ok: bool
    detail: str


async def live_rows(services: Services, channel: str) -> list[Row]:
    """They name no token, address, path, channel or person."""
    models = services.models
    private = {models.address(role) for role in models.roles}
    private |= {re.split("[:/]", address)[0] for address in private}
    rows = await _channel_rows(services, channel, private)
    for role in models.distinct_roles:
        rows += await _model_rows(models, role)
    private |= {
        name for role in models.roles if (name := models.profile(role).name) != _public(name)
    }
    hide = _hider(private)
    return [replace(row, detail=hide(services.redact(row.detail))) for row in rows]


def table(rows: list[Row]) -> str:
    """Markdown, which reads as well in a terminal as in a bug report."""
    cells = [("Service", "Check", "Result", "Detail"), ("---",) * 4]
    cells += [(row.subject, row.check, "ok" if row.ok else "FAIL", row.detail) for row in rows]
    widths = [*(max(len(line[column]) for line in cells) for column in range(3)), 0]
    lines = [f"| {' | '.join(map(str.ljust, line, widths))} |" for line in cells]
    versions = ", ".join(f"{name} {version(name)}" for name in _LIBRARIES)
    system = f"Python {platform.python_version()} on {platform.system()} {platform.machine()}"
    return "\n".join([f"{versions}; {system}", "", *lines])


async def _channel_rows(services: Services, channel: str, private: set[str]) -> list[Row]:
    add_outlets(services)
    outlets = {name: one for name, one in services.outlets.items() if name in CHAT_PLATFORMS}
    try:
        place = await find_channel(outlets, channel)
    except CorvidError as error:
        return [Row("Channel", "find", False, str(error))]
    private |= {*place.ids, place.space, f"#{place.name}"}
    found = await ChannelCheck(outlets[place.platform], place).run()
    return [Row(place.platform.title(), *finding) for finding in found]


async def _model_rows(models: Models, role: Role) -> list[Row]:
    profile = models.profile(role)
    subject = f"{profile.provider} {_public(profile.name)}"
    _, ok, detail = await models.check_access(role)
    if not ok:
        # The list of a server's other models is the operator's own business.
        return [Row(subject, "access", False, detail.partition(" Set the model to")[0])]
    rows = [Row(subject, "access", True, f"for {', '.join(models.roles_sharing(role))}")]
    trials = {"stream": checks.try_stream, "tool": checks.try_tool, "schema": checks.try_schema}
    # The embedded model may first have to be downloaded.
    seconds = None if profile.provider == "embedded" else checks.CHECK_SECONDS
    for name, trial in trials.items():
        ok, detail = await checks.attempt(trial, models, role, seconds)
        if name == "tool" and not ok and not checks.gets_tools(models, role):
            ok, detail = True, f"not needed in this role. {detail}"
        rows.append(Row(subject, name, ok, detail))
    return rows


def _public(model: str) -> str:
    """A folder's path names its owner, and a fine-tuned model's name its organisation."""
    if model.startswith("ft:"):
        return ":".join(model.split(":")[:2])
    return model.rstrip("/").rpartition("/")[2] if model.startswith(("/", "~", ".")) else model


def _hider(private: set[str]) -> Callable[[str], str]:
    names = sorted(private - {"", "#"}, key=len, reverse=True)
    known = "".join(rf"(?<!\w){re.escape(name)}(?!\w)|" for name in names)
    pattern = re.compile(known + _PRIVATE.pattern)
    return lambda text: " ".join(pattern.sub("[hidden]", text).replace("|", "/").split())
