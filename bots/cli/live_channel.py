"""The part of `corvid doctor --live` that uses a real channel, as a reply would."""

import asyncio
import re
import secrets
import time
from collections.abc import Awaitable, Callable, Mapping
from contextlib import suppress
from itertools import count

from bots.connector import Finding
from core.base.errors import CorvidError
from core.types.history import HistoryMessage
from core.types.messages import Address, Place
from core.types.outlet import File, Outlet, Reply

STEP_SECONDS = 120.0
# Slack shares an upload a while after it has taken it.
SHARE_SECONDS = 20.0
DRAFTS = 3
# Two and three bytes a character, since Slack's limit on an edit counts bytes.
_SENTENCES = ("Это проверка длинного ответа. " * 3, "これは長い返信の確認です。" * 7)
_LINES = 40


async def find_channel(outlets: Mapping[str, Outlet], written: str) -> Place:
    """By id, link or name, with `slack:` or `discord:` in front if both could have it."""
    platform, _, rest = written.strip().partition(":")
    if platform in outlets:
        outlets, written = {platform: outlets[platform]}, rest
    if not outlets:
        raise CorvidError("Neither Discord nor Slack is connected. `corvid setup` connects them.")
    wanted = written.strip().strip("<>").lstrip("#").partition("|")[0]
    found, problems = [], []
    for name, outlet in outlets.items():
        try:
            found += await _matches(outlet, wanted)
        except Exception as error:
            problems.append(f"{name.title()}: {_explained(error)}")
    if len(found) > 1:
        raise CorvidError(f"{len(found)} channels have that name. Give the id or the link of one.")
    if not found:
        unknown = "Corvid sees no such channel. Give its id or link, and add Corvid to it."
        raise CorvidError(" ".join(problems) or unknown)
    return found[0]


async def _matches(outlet: Outlet, wanted: str) -> list[Place]:
    if located := await outlet.reader.locate(wanted):
        return [await outlet.describe(located[0]) or located[0]]
    if "://" in wanted:
        return []
    places = await outlet.reader.channels("")
    return [
        one for one in places if wanted.casefold() in (one.channel.lower(), one.name.casefold())
    ]


class ChannelCheck:
    """All that it posts holds a random tag, so cleaning up never takes a real reply."""

    def __init__(self, outlet: Outlet, place: Place) -> None:
        self._outlet = outlet
        self._place = place
        self._address = Address(place=place, user_id="")
        self._tag = f"check{secrets.token_hex(3)}"
        self._keys = count()
        self._posted: list[str] = []
        self._expected: list[str] = []  # what the history should hold, each exactly once
        self._file = File(f"{self._tag}.txt", _SENTENCES[1].encode())
        self._file_text = f"A file for {self._tag}"
        self._has_tried_upload = False

    async def run(self) -> list[Finding]:
        """A step that rests on a failed one is left out."""
        found: dict[str, tuple[bool, str]] = {}

        async def passes(name: str, step: Callable[[], Awaitable[str]]) -> bool:
            try:
                async with asyncio.timeout(STEP_SECONDS):
                    found[name] = True, await step()
            except Exception as error:
                found[name] = False, _explained(error)
            return found[name][0]

        try:
            if await passes("post", self._post_first):
                await passes("stream", self._stream)
                await passes("edit", self._edit)
                is_uploaded = await passes("upload", self._upload)
                await passes("history", self._read_back)
                if is_uploaded:
                    await passes("download", self._download)
        finally:
            await passes("clean up", self._clean_up)
        return [(name, *outcome) for name, outcome in found.items()]

    async def _post_first(self) -> str:
        await self._post(Reply(f"Corvid is checking this channel, and will tidy up. {self._tag}"))
        return "posted a message"

    async def _stream(self) -> str:
        lines = [f"{self._tag}n{n:02} {_SENTENCES[n % 2].strip()}" for n in range(_LINES)]
        ids: list[str] = []
        shown: list[str] = []
        edits = 0
        for draft in range(1, DRAFTS + 1):
            text = "\n\n".join(lines[: _LINES * draft // DRAFTS])
            parts = self._outlet.split(text, draft=draft < DRAFTS)
            for position, part in enumerate(parts):
                if position == len(ids):
                    ids.append(await self._post(Reply(part)))
                elif part != shown[position]:
                    await self._outlet.edit(self._address, ids[position], Reply(part))
                    edits += 1
            shown = parts
            await asyncio.sleep(self._outlet.edit_interval_seconds)
        self._expected += lines
        return f"{len(text):,} Russian and Japanese characters; messages {len(ids)}, edits {edits}"

    async def _edit(self) -> str:
        text = f"Corvid has edited this message. {self._tag}"
        await self._outlet.edit(self._address, self._posted[0], Reply(text, note="A check"))
        self._expected.append(text)
        return "edited a message"

    async def _upload(self) -> str:
        self._has_tried_upload = True
        message_id = await self._post(Reply(self._file_text, file=self._file))
        own: list[HistoryMessage] = []
        with suppress(Exception):  # The next step reports a history that cannot be read.
            own = await self._own_messages()
        # An outlet goes on without a file that was refused, and on Slack posts the reason.
        for message in (one for one in own if one.id == message_id):
            if self._file_text not in message.text:
                raise CorvidError(message.text)
            if self._place.platform == "discord" and not message.attachments:
                raise CorvidError("Discord refused the file. Give Corvid Attach Files there.")
        return "sent a file"

    async def _read_back(self) -> str:
        own = await self._own_messages()
        if not own:
            raise CorvidError("The history holds none of the messages that were just posted.")
        text = _letters("".join(message.text for message in own))
        counts = [text.count(_letters(line)) for line in self._expected]
        if wrong := sum(times != 1 for times in counts):
            raise CorvidError(f"{wrong} of {len(counts)} lines are missing, changed or repeated.")
        return f"read {len(counts)} lines back, each once"

    async def _download(self) -> str:
        deadline = time.monotonic() + SHARE_SECONDS
        while not (files := [one for m in await self._own_messages() for one in m.attachments]):
            if time.monotonic() > deadline:
                raise CorvidError(f"The file had not appeared after {SHARE_SECONDS:.0f} s.")
            await asyncio.sleep(self._outlet.edit_interval_seconds)
        if await self._outlet.download(files[0], 2**20) != self._file.data:
            raise CorvidError("The file came back changed.")
        return "fetched the file unchanged"

    async def _clean_up(self) -> str:
        ids, problems = list(self._posted), []
        try:
            # A file on Slack, and a post whose response was lost, have ids that only history tells.
            ids += [message.id for message in await self._own_messages() if message.id not in ids]
        except Exception:
            if self._has_tried_upload:
                problems.append("The history cannot be read, so a file may be left.")
        for message_id in ids:
            try:
                await self._outlet.delete(self._address, message_id)
            except Exception as error:
                problems.append(_explained(error))
        if problems:
            raise CorvidError(f"{problems[-1]} Delete what mentions {self._tag} by hand.")
        return f"deleted {len(ids)} messages"

    async def _post(self, part: Reply) -> str:
        key = f"{self._tag}{next(self._keys):09}"
        self._posted.append(await self._outlet.post(self._address, part, key))
        return self._posted[-1]

    async def _own_messages(self) -> list[HistoryMessage]:
        page = await self._outlet.reader.page(self._place)
        return [
            one
            for one in page.messages
            if one.is_own and self._tag in one.text + "".join(f.name for f in one.attachments)
        ]


def _letters(text: str) -> str:
    return re.sub(r"\W", "", text)


def _explained(error: Exception) -> str:
    """Only our own errors are quoted, since a library's can hold a whole request."""
    if isinstance(error, CorvidError):
        return str(error)
    status = getattr(error, "status", None)
    return f"The call failed: {type(error).__name__}{f', HTTP {status}' if status else ''}."
