"""The Web API's methods that list channels, people and a channel's past."""

from collections import defaultdict

from tests.servers.slack.workspace import BOT


class HistoryApi:
    def conversations_list(self, call):
        slack, kinds = self._slack, call.get("types", "public_channel").split(",")
        names = {"channel": "public_channel", "group": "private_channel"}
        channels = [
            record | {"is_member": BOT in slack.members[channel]}
            for channel, record in list(slack.channels.items())
            if slack.is_visible(channel) and names.get(slack.channel_type(channel)) in kinds
        ]
        return self._page("channels", channels, call)

    def users_conversations(self, call):
        slack, kinds = self._slack, call.get("types", "public_channel").split(",")
        names = {
            "channel": "public_channel",
            "group": "private_channel",
            "im": "im",
            "mpim": "mpim",
        }
        joined = [
            record
            for channel, record in list(slack.channels.items())
            if BOT in slack.members[channel] and names[slack.channel_type(channel)] in kinds
        ]
        return self._page("channels", joined, call)

    def users_list(self, call):
        return self._page("members", list(self._slack.users.values()), call)

    def conversations_history(self, call):
        """Without replies. `oldest` and `latest` are exclusive, unless `inclusive` is set."""
        top, replies = [], defaultdict(list)
        for message in self._messages(call):
            root = message.get("thread_ts", message["ts"])
            if root != message["ts"]:
                replies[root].append(message["ts"])
            if root == message["ts"] or message.get("subtype") == "thread_broadcast":
                top.append(message)
        edges = float(call.get("oldest") or 0), float(call.get("latest") or "inf")
        inclusive = edges if call.get("inclusive") in ("1", "true", True) else ()
        within = [
            _with_replies(message, replies[message["ts"]])
            for message in reversed(top)
            if edges[0] < float(message["ts"]) < edges[1] or float(message["ts"]) in inclusive
        ]
        page = self._page("messages", within, call)
        return page | {"has_more": bool(page["response_metadata"]["next_cursor"])}


def _with_replies(root, replies):
    if not replies:
        return root
    return root | {
        "thread_ts": root["ts"],
        "reply_count": len(replies),
        "latest_reply": replies[-1],
    }
