"""The Web API's methods. Each takes the call's arguments, and answers or raises a Refusal."""

from tests.servers.slack import rules
from tests.servers.slack.history import HistoryApi
from tests.servers.slack.rules import Refusal
from tests.servers.slack.workspace import BOT, BOT_ID, TEAM, Posted


class WebApi(HistoryApi):
    def __init__(self, server):
        self._slack = server

    def auth_test(self, _):
        identity = {"user_id": BOT, "bot_id": BOT_ID, "team_id": TEAM}
        return identity | {"team": "Rookery", "url": "https://rookery.slack.com/"}

    def apps_connections_open(self, _):
        return {"url": self._slack.link.new_url()}

    def chat_postMessage(self, call):
        channel = call["channel"]
        channel = self._joined(self._slack.dm(channel) if channel in self._slack.users else channel)
        post = self._slack.publish(channel, call, metadata=call.get("metadata"))
        return {"channel": channel, "ts": post.ts, "message": post.as_message()}

    def chat_update(self, call):
        post = self._own(call)
        rules.check_message(call)
        if len(call.get("text", "").encode()) > 4000:  # a post counts characters
            raise Refusal("msg_too_long")
        self._slack.pings += rules.pings(call)
        post.text, post.edits = call.get("text", ""), post.edits + 1
        post.blocks = call.get("blocks", post.blocks)
        return {"channel": post.channel, "ts": post.ts}

    def chat_delete(self, call):
        self._slack.posts.remove(self._own(call))
        return {}

    def agents_sessions_setStatus(self, call):
        if "assistant:write" not in self._slack.scopes:  # the app is not declared an agent
            raise Refusal("not_authorized")
        if call["status"] not in ("processing", "active", "suspended", "closed"):
            raise Refusal("invalid_arguments")
        session = (self._joined(call["channel_id"]), call["thread_ts"])
        self._slack.statuses.setdefault(session, []).append(call["status"])
        return {}

    def assistant_threads_setSuggestedPrompts(self, call):
        if not 0 < len(call["prompts"]) <= 4:
            raise Refusal("invalid_arguments")
        self._slack.prompts[self._joined(call["channel_id"])] = call["prompts"]
        return {}

    def conversations_info(self, call):
        channel = self._visible(call["channel"])
        is_member = BOT in self._slack.members[channel]
        return {"channel": self._slack.channels[channel] | {"is_member": is_member}}

    def conversations_members(self, call):
        members = sorted(self._slack.members[self._visible(call["channel"])])
        return self._page("members", members, call)

    def conversations_open(self, call):
        self._user(call["users"])
        return {"channel": {"id": self._slack.dm(call["users"])}}

    def conversations_replies(self, call):
        messages = self._messages(call)
        root = [message for message in messages if message["ts"] == call["ts"]]
        if not root:
            raise Refusal("thread_not_found")
        replies = [m for m in messages if m.get("thread_ts") == call["ts"] != m["ts"]]
        replies = [m for m in replies if float(m["ts"]) > float(call.get("oldest") or 0)]
        page = self._page("messages", replies, call)
        return page | {"messages": root + page["messages"]}  # the root heads every page

    def users_info(self, call):
        return {"user": self._user(call["user"])}

    def usergroups_list(self, _):
        groups = self._slack.groups.items()
        return {"usergroups": [{"id": group, "users": sorted(users)} for group, users in groups]}

    def files_info(self, call):
        return {"file": self._slack.files[call["file"]][0]}

    def files_getUploadURLExternal(self, call):
        file_id = self._slack.file(call["filename"], b"")["id"]
        return {"file_id": file_id, "upload_url": f"{self._slack.url}/files/{file_id}"}

    def files_completeUploadExternal(self, call):
        channel, thread = self._joined(call["channel_id"]), call.get("thread_ts") or ""
        files = [self._slack.files[file["id"]][0] for file in call["files"]]
        for file in files:
            file["shares"] = {}

        def share():
            self._slack.posts.append(
                post := Posted(channel, self._slack.new_ts(), thread, files=files)
            )
            for file in files:
                file["shares"] = {"public": {channel: [{"ts": post.ts}]}}

        self._slack.loop.call_later(self._slack.sharing_seconds, share)
        return {"files": [{"id": file["id"]} for file in files]}

    def _user(self, user):
        if user not in self._slack.users:
            raise Refusal("user_not_found")
        return self._slack.users[user]

    def _visible(self, channel):
        if not self._slack.is_visible(channel):
            raise Refusal("channel_not_found")
        return channel

    def _joined(self, channel):
        if BOT not in self._slack.members[self._visible(channel)]:
            raise Refusal("not_in_channel")
        return channel

    def _own(self, call):
        for post in self._slack.replies(self._joined(call["channel"])):
            if post.ts == call["ts"] and not (post.only_for or post.is_response):
                return post
        raise Refusal("message_not_found")

    def _messages(self, call):
        messages = self._slack.messages(self._joined(call["channel"]))
        if call.get("include_all_metadata") in ("1", "true", True):
            return messages
        return [message | {"metadata": None} for message in messages]

    def _page(self, name, items, call):
        start = int(call.get("cursor") or 0)
        end = start + min(int(call.get("limit") or 100), self._slack.page_size)
        cursor = str(end) if end < len(items) else ""
        return {name: items[start:end], "response_metadata": {"next_cursor": cursor}}
