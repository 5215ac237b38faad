"""How the stand-in's world changes, and which gateway events each change sends."""

from datetime import UTC, datetime

from tests.servers.discord.posts import LOADING
from tests.servers.discord.rules import pinged_by
from tests.servers.discord.wire import Wire
from tests.servers.discord.world import DM, Channel, Snowflakes, User


class State(Wire):
    def __init__(self):
        super().__init__()
        self.new_id = Snowflakes()
        self.known = {}  # users and roles, by id
        self.guilds = []
        self.channels = {}
        self.interactions = {}  # by token
        self.commands = {}  # by name, as the bot registered them
        self.nonces = {}  # clear it to stand for a few minutes passing
        self.pings = []  # the users, roles and "everyone" that the bot's messages pinged
        self.intents = {"message_content", "members"}  # the switches in the developer portal
        self.bot = self.remember(User(self.new_id(), "Corvid", bot=True))
        self.owner = self.remember(User(self.new_id(), "Owner"))

    def remember(self, who):
        self.known[who.id] = who
        return who

    def dm(self, user):
        """The DM between that user and the bot."""
        with self.lock:
            dms = (c for c in self.channels.values() if c.type == DM and user in c.members)
            channel = next(dms, None) or Channel(self.new_id(), "", DM, members=[user])
            self.channels[channel.id] = channel
            return channel

    def reachable(self, user):
        return user.accepts_dms and any(user in guild.members for guild in self.guilds)

    def readable(self, post):
        """Whether the bot gets a message's content."""
        return (
            "message_content" in self.intents
            or post.channel.guild is None
            or post.author is self.bot
            or self.bot in post.mentions
        )

    def open_thread(self, parent, name, owner, type, id=None, tags=()):
        thread = Channel(id or self.new_id(), name, type, parent.guild, parent, owner, [owner])
        thread.tags = {tag: parent.tags[tag] for tag in tags}
        self.channels[thread.id] = thread
        if thread.allows(self.bot, "view_channel"):
            self.gateway.dispatch("THREAD_CREATE", thread.json() | {"newly_created": True})
        return thread

    def upload(self, file):
        file.id = self.new_id()
        file.url = f"{self.url}/attachments/{file.id}"
        self.uploads[file.id] = file
        return file

    def write(self, post, body, files):
        """Apply the body of a bot's send or edit."""
        if "content" in body:
            post.text = (body["content"] or "").strip()
        if "components" in body:
            post.components = body["components"] or []
        if "attachments" in body:
            kept = {str(entry["id"]) for entry in body["attachments"] or []}
            post.files = [file for file in post.files if file.id in kept]
        post.files += map(self.upload, files)
        post.flags &= ~LOADING
        self.pings += pinged_by(post, body.get("allowed_mentions"), self.known)
        self.publish(post)

    def publish(self, post):
        is_new = post not in post.channel.posts
        if is_new:
            post.channel.posts.append(post)
        else:
            post.edited_at = datetime.now(UTC).isoformat()
        post.versions.append(post.text)
        self.send_post("MESSAGE_CREATE" if is_new else "MESSAGE_UPDATE", post)

    def send_post(self, event, post):
        session = self.gateway.session
        has_intent = bool(session) and session.intents.message_content

        def readable(post):
            exempt = not post.channel.guild or self.bot in (post.author, *post.mentions)
            return has_intent or exempt

        data = post.json(readable)
        if guild := post.channel.guild:
            data["member"] = guild.member_json(post.author)
        if not post.ephemeral:
            self.send_from(post.channel, event, data)

    def send_from(self, channel, event, data):
        if channel.guild is None:
            self.gateway.dispatch(event, data, "dm_messages")
        elif channel.allows(self.bot, "view_channel"):
            self.gateway.dispatch(event, data | {"guild_id": channel.guild.id}, "guild_messages")

    def delete(self, *posts):
        """Delete one message, or several of one channel as a moderator's purge does."""
        with self.lock:
            channel, ids = posts[0].channel, [post.id for post in posts]
            channel.posts = [post for post in channel.posts if post not in posts]
            if len(ids) == 1:
                self.send_from(channel, "MESSAGE_DELETE", {"id": ids[0], "channel_id": channel.id})
            else:
                self.send_from(
                    channel, "MESSAGE_DELETE_BULK", {"ids": ids, "channel_id": channel.id}
                )
