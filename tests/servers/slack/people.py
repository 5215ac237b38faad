"""What people do in the workspace, and the events that it causes."""

from tests.servers.slack.workspace import BOT, TEAM, Workspace


class People(Workspace):
    def emit(self, event):
        """Send any event. Returns its envelope."""
        channel = event.get("channel")
        record = self.channels.get(channel, {}) if isinstance(channel, str) else {}
        payload = {
            "type": "event_callback",
            "team_id": TEAM,
            "event_id": self.new_id("Ev"),
            "event": event,
            "is_ext_shared_channel": bool(record.get("is_ext_shared")),
            "authorizations": [{"team_id": TEAM, "user_id": BOT, "is_bot": True}],
        }
        return self.link.send("events_api", payload)

    def say(self, user, channel, text, *, thread="", mention_first=False, **fields):
        """Write a message, and return its ts. A mention also arrives as `app_mention`."""
        message = {"type": "message", "user": user, "text": text, "ts": self.new_ts()}
        message["team"] = self.users[user]["team_id"]
        if thread:
            root = next(one for one in self.messages(channel) if one["ts"] == thread)
            message |= {"thread_ts": thread, "parent_user_id": root.get("user")}
        if "files" in fields:
            message["subtype"] = "file_share"
        message |= fields
        self.said[channel, message["ts"]] = message
        events = [self._in(channel, message)]
        if f"<@{BOT}>" in text and self.channel_type(channel) != "im":
            twin = message | {"type": "app_mention", "channel": channel}
            events.insert(0 if mention_first else 1, twin)
        if BOT in self.members[channel]:
            for event in events:
                self.emit(event)
        return message["ts"]

    def mention(self, user, channel, text, **options):
        return self.say(user, channel, f"<@{BOT}> {text}", **options)

    def say_in_dm(self, user, text, **options):
        return self.say(user, self.dm(user), text, **options)

    def alert(self, channel, text="", **fields):
        """Another app's message."""
        message = {"type": "message", "subtype": "bot_message", "text": text, "ts": self.new_ts()}
        message |= {"bot_id": "B0ALERTS", "username": "Alerts", **fields}
        self.said[channel, message["ts"]] = message
        self.emit(self._in(channel, message))
        return message["ts"]

    def edit(self, channel, ts, **changes):
        """Pass `text` for an edit, or `attachments` alone for a link's preview."""
        before = self.said[channel, ts]
        edited = {"edited": {"ts": self.new_ts()}} if "text" in changes else {}
        self.said[channel, ts] = now = before | changes | edited
        if f"<@{BOT}>" in now["text"] and f"<@{BOT}>" not in before["text"]:
            self.emit(now | {"type": "app_mention", "channel": channel})
        return self._notice(channel, "message_changed", message=now, previous_message=before)

    def delete(self, channel, ts):
        before = self.said.pop((channel, ts))
        if not any(message.get("thread_ts") == ts for message in self.messages(channel)):
            return self._notice(channel, "message_deleted", deleted_ts=ts, previous_message=before)
        stone = {"subtype": "tombstone", "user": "USLACKBOT", "text": "This message was deleted."}
        self.said[channel, ts] = now = {"type": "message", "ts": ts, **stone}
        return self._notice(channel, "message_changed", message=now, previous_message=before)

    def file(self, name, data, mimetype="text/plain", **fields):
        """A file for `say(files=[...])`."""
        file_id = self.new_id("F")
        record = {"id": file_id, "name": name, "mimetype": mimetype, "size": len(data)}
        record |= {"url_private_download": f"{self.url}/files/{file_id}", **fields}
        self.files[file_id] = (record, data)
        return record

    def command(self, user, channel, text):
        """Type `/corvid text`. Returns its envelope."""
        payload = {
            "command": "/corvid",
            "text": text,
            "team_id": TEAM,
            "user_id": user,
            "channel_id": channel,
            "trigger_id": self.new_id("trigger."),
            "response_url": self.response_url(user, channel),
        }
        return self.link.send("slash_commands", payload)

    def press(self, user, post, label):
        """Press a button under one of the bot's posts. Returns its envelope."""
        container = {"type": "message", "message_ts": post.ts, "channel_id": post.channel}
        payload = {
            "type": "block_actions",
            "team": {"id": TEAM},
            "user": {"id": user, "team_id": self.users[user]["team_id"]},
            "channel": {"id": post.channel},
            "container": container | {"is_ephemeral": bool(post.only_for)},
            "trigger_id": self.new_id("trigger."),
            "response_url": self.response_url(user, post.channel, under=post),
            "actions": [post.buttons[label] | {"block_id": "b", "action_ts": self.new_ts()}],
        }
        if not post.only_for:
            payload["message"] = post.as_message()
        return self.link.send("interactive", payload)

    def press_stop(self, user, channel, thread):
        where = {"channel": channel, "thread_ts": thread, "streaming_message_ts": []}
        return self.emit({"type": "agent_session_stopped", "user": user, **where})

    def open_messages_tab(self, user):
        where = {"channel": self.dm(user), "tab": "messages"}
        return self.emit({"type": "app_home_opened", "user": user, **where})

    def join(self, user, channel):
        self.members[channel].add(user)
        return self.emit({"type": "member_joined_channel", "user": user, "channel": channel})

    def remove(self, user, channel):
        self.members[channel].remove(user)
        return self.emit({"type": "member_left_channel", "user": user, "channel": channel})

    def make_private(self, channel):
        self.channels[channel]["is_private"] = True
        return self._notice(channel, "channel_convert_to_private", user="U0ADMIN")

    def share(self, channel):
        self.channels[channel] |= {"is_shared": True, "is_ext_shared": True}
        return self.emit({"type": "channel_shared", "channel": channel})

    def delete_channel(self, channel):
        del self.channels[channel]
        return self.emit({"type": "channel_deleted", "channel": channel})

    def change_user(self, user, **fields):
        """`deleted=True` deactivates them."""
        self.users[user] |= fields
        return self.emit({"type": "user_change", "user": dict(self.users[user])})

    def set_group(self, group, users):
        before, self.groups[group] = self.groups.get(group, set()), set(users)
        changes = {"added_users": [*set(users) - before], "removed_users": [*before - set(users)]}
        return self.emit({"type": "subteam_members_changed", "subteam_id": group, **changes})

    def _notice(self, channel, subtype, **fields):
        event = {"type": "message", "subtype": subtype, "ts": self.new_ts(), **fields}
        return self.emit(self._in(channel, event))

    def _in(self, channel, event):
        return event | {"channel": channel, "channel_type": self.channel_type(channel)}
