"""Who can read the team's documents, in words for the operator."""

from collections.abc import Sequence

from core.access.servers import Server
from core.settings import Settings


def document_readers(settings: Settings, servers: Sequence[Server] | None) -> str:
    """`servers` is None until Corvid has connected to Discord."""
    access = settings.access
    readers = []
    if settings.discord.token or servers:
        readers.append(_on_discord(access.servers, servers))
    if settings.slack.enabled:
        readers.append("every full member of the Slack workspace")
    if readers and (named := [*access.roles, *access.people]):
        readers = [f"admins and {', '.join(named)}, from among {' and '.join(readers)}"]
    if access.grants:
        readers.append(f"the guests and shared channels in access.grants ({len(access.grants)})")
    readers.append("whoever can use Corvid's command line, API or dashboard")
    text = f"The team's documents can be read by {'; '.join(readers)}."
    if unserved := [_label(server) for server in servers or () if not server.served]:
        text += f" Not served: {', '.join(unserved)}. See `corvid servers`."
    return text


def _on_discord(listed: Sequence[str], servers: Sequence[Server] | None) -> str:
    known = {server.id: server for server in servers or () if server.served}
    ids = [id for id in listed if id.isdecimal()] if listed else list(known)
    if ids:
        names = ", ".join(_label(known[id]) if id in known else id for id in ids)
        return f"every member of the Discord server{'s' * (len(ids) > 1)} {names}"
    if listed or servers:
        return "nobody on Discord"
    if servers is None:
        return "every member of each Discord server that has the bot when Corvid first connects"
    return "every member of the first Discord server to add the bot"


def _label(server: Server) -> str:
    return f"{server.name} ({server.id})" if server.name else server.id
