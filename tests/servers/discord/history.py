"""The stand-in's routes that list channels and threads."""

from tests.servers.discord.rest import _channel, _guild, route
from tests.servers.discord.world import PUBLIC_THREAD, time_of


def _last_id(thread):
    return thread.posts[-1].id if thread.posts else thread.id


def _listed(thread):
    """A thread counts as archived at the time of its last message."""
    data = thread.json() | {"last_message_id": _last_id(thread)}
    data["thread_metadata"]["archive_timestamp"] = time_of(_last_id(thread))
    return data


def _visible(server, guild):
    channels = list(server.channels.values())
    return [c for c in channels if c.guild is guild and c.allows(server.bot, "view_channel")]


@route("GET", "/guilds/{guild}/channels")
def channels(server, call):
    return [c.json() for c in _visible(server, _guild(server, call)) if not c.parent]


@route("GET", "/guilds/{guild}/threads/active")
def active_threads(server, call):
    threads = [c for c in _visible(server, _guild(server, call)) if c.parent and not c.archived]
    return {"threads": list(map(_listed, threads)), "members": []}


@route("GET", "/channels/{channel}/threads/archived/public")
def archived_threads(server, call):
    channel = _channel(server, call, "read_message_history")
    threads = [
        thread
        for thread in server.channels.values()
        if thread.parent is channel and thread.archived and thread.type == PUBLIC_THREAD
        if time_of(_last_id(thread)) < call.query.get("before", "9")
    ]
    threads.sort(key=lambda thread: int(_last_id(thread)), reverse=True)
    limit = min(int(call.query.get("limit", 50)), 100)
    page = list(map(_listed, threads[:limit]))
    return {"threads": page, "members": [], "has_more": len(threads) > limit}
