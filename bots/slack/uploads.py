"""Sends files. Slack shares an upload some time after it has answered."""

import asyncio
from contextlib import suppress

import aiohttp
from cachetools import TTLCache

from bots.slack.errors import Refused, Unavailable
from bots.slack.web import WebApi, unreachable
from core.types.outlet import File

_PAUSES_SECONDS = (0, 0.25, 0.5, 1, 2, 4, 8)


class Uploads:
    def __init__(self, web: WebApi) -> None:
        self._web = web
        self._begun: TTLCache[str, str] = TTLCache(maxsize=1000, ttl=3600)  # file ids, by key

    async def share(self, file: File, channel: str, thread: str, key: str) -> None:
        """Returns once the file shows, so that what is posted next comes after it."""
        if key in self._begun and await self._comes_to_show(self._begun[key]):
            return  # the response to an earlier try was lost
        file_id = await self._send(file)
        self._begun[key] = file_id
        await self._web.files_completeUploadExternal(
            files=[{"id": file_id, "title": file.name}],
            channel_id=channel,
            thread_ts=thread or None,
        )
        await self._comes_to_show(file_id)

    async def _send(self, file: File) -> str:
        ticket = await self._web.files_getUploadURLExternal(
            filename=file.name, length=len(file.data)
        )
        try:
            async with self._web.connections().post(ticket["upload_url"], data=file.data) as sent:
                status = sent.status
        except (aiohttp.ClientError, TimeoutError) as error:
            raise unreachable(error) from None
        if status == 429 or status >= 500:
            raise Unavailable(f"Slack could not take a file (HTTP {status}).")
        if status >= 400:
            raise Refused("upload_failed", f"The upload failed (HTTP {status}).")
        return str(ticket["file_id"])

    async def _comes_to_show(self, file_id: str) -> bool:
        with suppress(Refused):  # it takes the scope files:read
            for pause_seconds in _PAUSES_SECONDS:
                await asyncio.sleep(pause_seconds)
                found = (await self._web.files_info(file=file_id)).get("file") or {}
                if found.get("shares", True):
                    return True
        return False
