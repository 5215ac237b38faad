"""The stand-in's REST API: the routes that a chat bot uses."""

import time

from tests.servers.discord.posts import EPHEMERAL, LOADING, Post
from tests.servers.discord.rules import Refusal, check_commands, check_message, require
from tests.servers.discord.world import PUBLIC_THREAD

ROUTES = []
INTENT_FLAGS = {"members": 1 << 15, "message_content": 1 << 19}
REPLY, DEFERRED_REPLY, UPDATE = 4, 5, 7


def route(method, path):
    def register(handler):
        ROUTES.append((method, path, handler))
        return handler

    return register


def _found(thing, code, name):
    if thing is None:
        raise Refusal(404, code, f"Unknown {name}")
    return thing


def _channel(server, call, *permissions):
    channel = _found(server.channels.get(call.ids["channel"]), 10003, "Channel")
    require(channel, server.bot, *permissions)
    return channel


def _post(channel, id):
    posts = (post for post in channel.posts if post.id == str(id) and not post.ephemeral)
    return _found(next(posts, None), 10008, "Message")


def _guild(server, call):
    guilds = (guild for guild in server.guilds if guild.id == call.ids["guild"])
    return _found(next(guilds, None), 10004, "Guild")


def _interaction(server, call):
    interaction = server.interactions.get(call.ids["token"])
    if interaction and interaction.expired:
        raise Refusal(401, 50027, "Invalid Webhook Token")
    return _found(
        interaction if interaction and interaction.acknowledged else None, 10015, "Webhook"
    )


def _webhook_post(server, call):
    interaction, id = _interaction(server, call), call.ids["message"]
    own = [
        p
        for p in interaction.channel.posts
        if p.interaction is interaction or p is interaction.original
    ]
    found = (p for p in own if p.id == id or (id == "@original" and p is interaction.original))
    return _found(next(found, None), 10008, "Message")


def _write(server, post, body, files):
    check_message(body, files, existing=post)
    server.write(post, body, files)
    return post.json(server.readable)


@route("GET", "/users/@me")
def me(server, call):
    return server.bot.json()


@route("GET", "/oauth2/applications/@me")
def application(server, call):
    return {
        "id": server.bot.id,
        "name": server.bot.name,
        "description": "",
        "icon": None,
        "bot_public": False,
        "bot_require_code_grant": False,
        "owner": server.owner.json(),
        "verify_key": "",
        "flags": sum(INTENT_FLAGS[name] for name in server.intents),
    }


@route("PUT", "/applications/{application}/commands")
def register_commands(server, call):
    check_commands(call.body)
    server.commands = {
        command["name"]: {**command, "id": server.new_id(), "application_id": server.bot.id}
        for command in call.body
    }
    return list(server.commands.values())


@route("GET", "/users/@me/guilds")
def my_guilds(server, call):
    return [{"id": guild.id, "name": guild.name} for guild in server.guilds]


@route("GET", "/guilds/{guild}")
def guild(server, call):
    return _guild(server, call).json()


@route("GET", "/guilds/{guild}/members")
def members(server, call):
    guild = _guild(server, call)
    if "members" not in server.intents:
        raise Refusal(403, 50001, "Missing Access")
    listed = sorted(guild.members, key=lambda user: int(user.id))
    later = [user for user in listed if int(user.id) > int(call.query.get("after", 0))]
    return [guild.member_json(user) for user in later[: int(call.query.get("limit", 1))]]


@route("GET", "/guilds/{guild}/members/{user}")
def member(server, call):
    guild, user = _guild(server, call), server.known.get(call.ids["user"])
    return guild.member_json(_found(user if user in guild.members else None, 10007, "Member"))


@route("POST", "/users/@me/channels")
def open_dm(server, call):
    user = _found(server.known.get(str(call.body["recipient_id"])), 10013, "User")
    return server.dm(user).json()


@route("GET", "/channels/{channel}")
def channel(server, call):
    return _channel(server, call).json()


@route("GET", "/channels/{channel}/thread-members/{user}")
def thread_member(server, call):
    thread, user = _channel(server, call), server.known.get(call.ids["user"])
    _found(user if user in thread.members else None, 10007, "Member")
    return {
        "id": thread.id,
        "user_id": user.id,
        "join_timestamp": "2026-01-01T00:00:00",
        "flags": 0,
    }


@route("POST", "/channels/{channel}/typing")
def typing(server, call):
    _channel(server, call)


@route("GET", "/channels/{channel}/messages")
def history(server, call):
    channel = _channel(server, call)
    limit = int(call.query.get("limit", 50))
    if not 1 <= limit <= 100:
        raise Refusal(400, 50035, "Invalid Form Body: limit")
    if not channel.allows(server.bot, "read_message_history"):
        return []
    after, before = int(call.query.get("after", 0)), int(call.query.get("before", 1 << 64))
    posts = [p for p in channel.posts if after < int(p.id) < before and not p.ephemeral]
    page = posts[:limit] if "after" in call.query else posts[-limit:]
    return [post.json(server.readable) for post in reversed(page)]


@route("GET", "/channels/{channel}/messages/{message}")
def message(server, call):
    channel = _channel(server, call, "read_message_history")
    return _post(channel, call.ids["message"]).json(server.readable)


@route("POST", "/channels/{channel}/messages")
def send(server, call):
    body, channel = call.body, _channel(server, call)
    sending = "send_messages_in_threads" if channel.parent else "send_messages"
    require(channel, server.bot, sending, *(["attach_files"] if call.files else []))
    if channel.guild is None and not server.reachable(channel.members[0]):
        raise Refusal(403, 50007, "Cannot send messages to this user")
    if channel.locked:
        raise Refusal(403, 160005, "Thread is locked")
    nonce = body.get("nonce")
    if body.get("enforce_nonce") and nonce in server.nonces:
        return server.nonces[nonce].json(server.readable) | {"nonce": nonce}
    post = Post(server.new_id(), channel, server.bot, reply_to=_reference(server, channel, body))
    sent = _write(server, post, body, call.files)
    channel.archived = False
    if nonce is not None:
        server.nonces[nonce] = post
    return sent | {"nonce": nonce}


def _reference(server, channel, body):
    if not (reference := body.get("message_reference")):
        return None
    if not channel.allows(server.bot, "read_message_history"):
        raise Refusal(403, 160002, "Cannot reply without permission to read message history")
    target = next((p for p in channel.posts if p.id == str(reference["message_id"])), None)
    if target is None and reference.get("fail_if_not_exists", True):
        raise Refusal(400, 50035, "Invalid Form Body: Unknown message")
    return target


@route("PATCH", "/channels/{channel}/messages/{message}")
def edit(server, call):
    channel = _channel(server, call, *(["attach_files"] if call.files else []))
    post = _post(channel, call.ids["message"])
    if post.author is not server.bot:
        raise Refusal(403, 50005, "Cannot edit a message authored by another user")
    if channel.archived:
        raise Refusal(400, 50083, "Thread is archived")
    return _write(server, post, call.body, call.files)


@route("DELETE", "/channels/{channel}/messages/{message}")
def delete(server, call):
    post = _post(_channel(server, call), call.ids["message"])
    if post.author is not server.bot:
        require(post.channel, server.bot, "manage_messages")
    server.delete(post)


@route("POST", "/channels/{channel}/messages/{message}/threads")
def start_thread(server, call):
    channel = _channel(server, call, "create_public_threads")
    root = _post(channel, call.ids["message"])
    if root.id in server.channels:
        raise Refusal(400, 160004, "A thread has already been created for this message")
    return server.open_thread(channel, call.body["name"], server.bot, PUBLIC_THREAD, root.id).json()


@route("POST", "/interactions/{interaction}/{token}/callback")
def acknowledge(server, call):
    interaction = server.interactions.get(call.ids["token"])
    if interaction and interaction.acknowledged:
        raise Refusal(400, 40060, "Interaction has already been acknowledged.")
    if not interaction or time.monotonic() - interaction.started > 3:
        raise Refusal(404, 10062, "Unknown interaction")
    kind, data = call.body["type"], call.body.get("data") or {}
    post = interaction.pressed
    if kind in (REPLY, DEFERRED_REPLY):
        post = Post(server.new_id(), interaction.channel, server.bot, interaction=interaction)
        post.flags = data.get("flags", 0) & EPHEMERAL
    if kind == DEFERRED_REPLY:
        post.flags |= LOADING
        server.publish(post)
    elif kind in (REPLY, UPDATE):
        _write(server, post, data, call.files)
    interaction.original, interaction.acknowledged = post, True
    state = {"response_message_id": post.id, "response_message_ephemeral": post.ephemeral}
    return {"interaction": {"id": interaction.id, **state}, "resource": {"type": kind}}


@route("POST", "/webhooks/{application}/{token}")
def follow_up(server, call):
    interaction = _interaction(server, call)
    # Discord still lets a first follow-up replace "thinking", but has deprecated that.
    post = Post(server.new_id(), interaction.channel, server.bot, interaction=interaction)
    post.flags = call.body.get("flags", 0) & EPHEMERAL
    return _write(server, post, call.body, call.files)


@route("GET", "/webhooks/{application}/{token}/messages/{message}")
def read_follow_up(server, call):
    return _webhook_post(server, call).json(server.readable)


@route("PATCH", "/webhooks/{application}/{token}/messages/{message}")
def edit_follow_up(server, call):
    return _write(server, _webhook_post(server, call), call.body, call.files)


@route("DELETE", "/webhooks/{application}/{token}/messages/{message}")
def delete_follow_up(server, call):
    server.delete(_webhook_post(server, call))
