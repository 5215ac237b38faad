"""The reading side of the chat platform in memory."""

from core.types.history import HistoryMessage, Page, Thread


class Reader:
    reads_per_minute = 10_000

    def __init__(self, chat):
        self._chat = chat
        self._heard_at = {}

    async def channels(self, space, joined=False):
        return [place for place in self._chat.channels.values() if space in ("", place.space)]

    async def locate(self, link):
        said = (m for m in self._chat.said if link == f"https://chat.test/{m.id}")
        return next(((message.place, message.id) for message in said), None)

    async def page(self, place, since=None, until=None, before="", limit=100):
        said = [m for m in self._in(place) if m.thread == place.thread]
        return Page([m for m in said if not (since and m.sent_at < since)][-limit:])

    async def threads(self, channel, since=None, until=None):
        latest = {m.thread: m.sent_at for m in self._in(channel) if m.thread}
        return [Thread(self._chat.thread(channel, id), at) for id, at in reversed(latest.items())]

    async def is_open_to(self, source, place):
        return True

    def _in(self, place):
        return [
            HistoryMessage(
                id=m.id,
                user_id=m.sender.user_id,
                name=m.sender.name,
                text=m.text,
                link=f"https://chat.test/{m.id}",
                sent_at=self._heard_at.setdefault(m.id, self._chat.services.clock.now()),
                thread=m.place.thread,
                calls_corvid=m.called,
            )
            for m in self._chat.said
            if m.place.channel == place.channel
        ]
