"""The side of the Discord stand-in that tests use: people, places, and what people do."""

import asyncio
import time
import uuid
from functools import wraps

from tests.servers.discord.posts import VOICE, File, Interaction, Post
from tests.servers.discord.rules import MENTION, UPLOAD_BYTES
from tests.servers.discord.state import State
from tests.servers.discord.world import (
    FORUM,
    MEMBER_PERMISSIONS,
    PRIVATE_THREAD,
    PUBLIC_THREAD,
    TEXT,
    Channel,
    Guild,
    Role,
    User,
    bits,
)


def locked(method):
    @wraps(method)
    def run(self, *args, **options):
        with self.lock:
            return method(self, *args, **options)

    return run


class DiscordServer(State):
    """Starts with one server, `guild`, that has the bot and one open channel, `general`."""

    def __init__(self):
        super().__init__()
        self.guild = self.add_guild("Team")
        self.general = self.add_channel("general")

    @locked
    def add_guild(self, name):
        id = self.new_id()
        guild = Guild(id, name, self.owner, [Role(id, "@everyone", MEMBER_PERMISSIONS)])
        own_role = self.remember(Role(self.new_id(), self.bot.name, bot=self.bot))
        guild.roles.append(own_role)
        guild.members = {self.owner: [], self.bot: [own_role]}
        self.guilds.append(guild)
        self.gateway.announce(guild)
        return guild

    @locked
    def add_role(self, name, *permissions, guild=None):
        guild = guild or self.guild
        role = self.remember(Role(self.new_id(), name, bits(*permissions)))
        guild.roles.append(role)
        self.gateway.dispatch("GUILD_ROLE_CREATE", {"guild_id": guild.id, "role": role.json()})
        return role

    @locked
    def add_user(self, name, *roles, guild=None, bot=False):
        user = self.remember(User(self.new_id(), name, bot))
        self.join(user, *roles, guild=guild)
        return user

    @locked
    def join(self, user, *roles, guild=None):
        """Join a server, or, as a member already, have exactly these roles."""
        guild = guild or self.guild
        event = "GUILD_MEMBER_UPDATE" if user in guild.members else "GUILD_MEMBER_ADD"
        guild.members[user] = list(roles)
        self.gateway.dispatch(event, guild.member_json(user) | {"guild_id": guild.id}, "members")

    @locked
    def leave(self, user, guild=None):
        guild = guild or self.guild
        del guild.members[user]
        data = {"guild_id": guild.id, "user": user.json()}
        self.gateway.dispatch("GUILD_MEMBER_REMOVE", data, "members")

    @locked
    def add_channel(self, name, only=None, guild=None, forum_tags=None):
        """`only`: the users and roles of a private channel. `forum_tags` makes it a forum."""
        type = TEXT if forum_tags is None else FORUM
        channel = Channel(self.new_id(), name, type, guild or self.guild)
        channel.tags = {tag: self.new_id() for tag in forum_tags or ()}
        self.channels[channel.id] = channel
        self.gateway.dispatch("CHANNEL_CREATE", channel.json())
        if only is not None:
            self.restrict(channel, only)
        return channel

    @locked
    def restrict(self, channel, only):
        """Make a channel private to these users and roles. Name `bot` to keep it in."""
        view = bits("view_channel")
        channel.overwrites = {channel.guild.everyone: (0, view)} | dict.fromkeys(only, (view, 0))
        self.gateway.dispatch("CHANNEL_UPDATE", channel.json_for(self.bot))

    @locked
    def deny(self, channel, who, *permissions):
        allowed, denied = channel.overwrites.get(who, (0, 0))
        channel.overwrites[who] = (allowed & ~bits(*permissions), denied | bits(*permissions))
        self.gateway.dispatch("CHANNEL_UPDATE", channel.json_for(self.bot))

    @locked
    def set_permissions(self, role, *permissions, guild=None):
        role.permissions = bits(*permissions)
        data = {"guild_id": (guild or self.guild).id, "role": role.json()}
        self.gateway.dispatch("GUILD_ROLE_UPDATE", data)

    @locked
    def remove_channel(self, channel):
        del self.channels[channel.id]
        self.gateway.dispatch(
            "THREAD_DELETE" if channel.parent else "CHANNEL_DELETE", channel.json()
        )

    @locked
    def add_thread(self, root, name="thread"):
        """A public thread that hangs from a message."""
        return self.open_thread(root.channel, name, root.author, PUBLIC_THREAD, root.id)

    @locked
    def add_private_thread(self, channel, owner, *members):
        thread = self.open_thread(channel, "private", owner, PRIVATE_THREAD)
        for member in members:
            self._add_to_thread(thread, member)
        return thread

    def _add_to_thread(self, thread, user):
        if user not in thread.members:
            thread.members.append(user)
            if user is self.bot:
                self.gateway.dispatch("THREAD_CREATE", thread.json())

    @locked
    def remove_from_thread(self, thread, user):
        thread.members.remove(user)
        data = {"id": thread.id, "guild_id": thread.guild.id, "member_count": len(thread.members)}
        data["removed_member_ids"] = [user.id]
        self.gateway.dispatch("THREAD_MEMBERS_UPDATE", data, "members")

    @locked
    def add_forum_post(self, user, forum, title, text, tags=()):
        """Returns the first message. Its `channel` is the post's thread."""
        thread = self.open_thread(forum, title, user, PUBLIC_THREAD, tags=tags)
        return self.say(user, thread, text, id=thread.id)

    @locked
    def set_tags(self, thread, *tags):
        thread.tags = {tag: thread.parent.tags[tag] for tag in tags}
        self.gateway.dispatch("THREAD_UPDATE", thread.json())

    @locked
    def say(self, user, channel, text, reply_to=None, files=(), id=None, **fields):
        """`files`: File objects. `fields`: more of Post, such as embeds, forwarded or type."""
        assert channel.allows(user, "view_channel"), f"{user.name} cannot see that channel"
        post = Post(id or self.new_id(), channel, user, text, reply_to=reply_to, **fields)
        post.files = [self.upload(file) for file in files]
        post.flags = VOICE if any(file.voice for file in files) else 0
        post.mentions = [self.known[id] for id in MENTION.findall(text) if id in self.known]
        post.mentions += [reply_to.author] if reply_to else []
        for who in [user, *post.mentions] if channel.parent else []:
            self._add_to_thread(channel, who)
        self.publish(post)
        return post

    def mention(self, user, channel, text, **options):
        return self.say(user, channel, f"{self.bot.mention} {text}", **options)

    def say_in_dm(self, user, text, **options):
        return self.say(user, self.dm(user), text, **options)

    @locked
    def edit(self, post, text):
        post.text = text
        post.mentions = [self.known[id] for id in MENTION.findall(text) if id in self.known]
        post.mentions += [post.reply_to.author] if post.reply_to else []
        self.publish(post)

    @locked
    def unfurl(self, post):
        """Add a link's preview, which sends an update although nobody edited anything."""
        post.embeds = [{"type": "link", "title": "Preview"}]
        self.send_post("MESSAGE_UPDATE", post)

    @locked
    def slash(self, user, channel, name, /, **options):
        """Use a command that the bot has registered. An option's value may be a File."""
        command = self.commands[name]
        declared = {option["name"]: option for option in command.get("options", [])}
        required = {name for name, option in declared.items() if option.get("required")}
        assert required <= options.keys() <= declared.keys(), f"/{name} takes {list(declared)}"
        files = {k: self.upload(v) for k, v in options.items() if isinstance(v, File)}
        values = options | {key: file.id for key, file in files.items()}
        data = {
            "id": command["id"],
            "type": 1,
            "name": name,
            "options": [
                {"name": key, "type": declared[key]["type"], "value": value}
                for key, value in values.items()
            ],
            "resolved": {"attachments": {file.id: file.json() for file in files.values()}},
        }
        return self._interact(user, channel, 2, data)

    @locked
    def press(self, user, post, label):
        assert post.visible_to(user), f"{user.name} cannot see that message"
        data = {"component_type": 2, "custom_id": post.buttons[label]}
        return self._interact(user, post.channel, 3, data, post)

    def _interact(self, user, channel, type, data, pressed=None):
        interaction = Interaction(self.new_id(), uuid.uuid4().hex, user, channel, pressed)
        self.interactions[interaction.token] = interaction
        event = {
            "id": interaction.id,
            "application_id": self.bot.id,
            "type": type,
            "data": data,
            "token": interaction.token,
            "version": 1,
            "channel": channel.json(),
            "channel_id": channel.id,
            "attachment_size_limit": UPLOAD_BYTES,
            "app_permissions": str(channel.permissions(self.bot)),
        }
        if guild := channel.guild:
            event |= {"guild_id": guild.id, "member": guild.member_json(user)}
        else:
            event["user"] = user.json()
        if pressed:
            event["message"] = pressed.json(self.readable)
        self.gateway.dispatch("INTERACTION_CREATE", event, intent=None)
        return interaction

    @locked
    def go_silent(self):
        """Keep the socket open and send nothing more on it. A new connection works."""
        for connection in self.gateway.connections:
            connection.silent = True

    @locked
    def disconnect(self, code=4000, resumable=True):
        if not resumable:
            self.gateway.session = None
        for connection in self.gateway.connections:
            connection.send(code)

    @property
    def ready(self):
        """The bot is on the gateway and has registered its commands."""
        return self.gateway.connected and bool(self.commands)

    @locked
    def replies(self, channel, seen_by=None):
        """The bot's messages there: those that all readers see, or all that one user sees."""
        own = [post for post in channel.posts if post.author is self.bot and not post.loading]
        return [p for p in own if (p.visible_to(seen_by) if seen_by else not p.ephemeral)]

    async def until(self, condition, seconds=30):
        """Wait for `condition()` to give something true, and return it."""
        deadline = time.monotonic() + seconds
        while not (result := condition()):
            assert time.monotonic() < deadline, f"Timed out. Last calls: {self.calls[-5:]}"
            await asyncio.sleep(0.01)
        return result

    async def answer(self, channel, containing="", seen_by=None):
        """Wait for a finished answer there (it has a Why? button), and return its last part."""

        def finished():
            posts = self.replies(channel, seen_by)
            return [p for p in posts if "Why?" in p.buttons and containing in p.text]

        return (await self.until(finished))[-1]
