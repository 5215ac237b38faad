"""Reads a Slack export, zipped or unpacked. Its DMs are never opened."""

import json
import re
import unicodedata
import zipfile
import zlib
from collections import defaultdict
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from datetime import UTC, datetime
from functools import partial
from pathlib import Path, PurePosixPath
from typing import Any

from bots.slack import text
from bots.slack.content import content
from bots.slack.history import SPOKEN_SUBTYPES, app_name, link_to
from bots.slack.web import Json
from bots.slack.workspace import name_of, visibility_of
from core.base.errors import CorvidError
from core.history.importing import ExportedChannel
from core.types.history import HistoryMessage
from core.types.messages import Place

_MAX_FILE_BYTES = 200_000_000  # of one day of one channel, or of the list of people
_DAY = re.compile(r"\d{4}-\d\d-\d\d\.json")
_TS = re.compile(r"\d{1,10}\.\d{6}")
_SLACK = "https://slack.com"  # an export does not name its workspace, and this finds it


class Export:
    """Use it in a `with` block."""

    def __init__(self, path: Path, own_id: str = "", url: str = "") -> None:
        """`own_id` is Corvid's account, and `url` its workspace, where they are known."""
        self.problems: list[str] = []  # each names a file that was left out
        self._path, self._url = path, url or _SLACK
        with self._explained(path.name):
            self._zip = None if path.is_dir() else zipfile.ZipFile(path)
        self._files = self._list_files()
        lists = (name for name in self._files if name.name == "channels.json")
        self._root = min(lists, key=lambda name: len(name.parts), default=PurePosixPath()).parent
        people = [*self._records("users.json"), *self._records("org_users.json")]
        self._names = {one["id"]: name_of(one) for one in people if "id" in one}
        self._team = next((one["team_id"] for one in people if one.get("team_id")), "")
        bots = (one for one in people if one.get("is_bot"))
        self._own = {own_id, *(one.get("id") for one in bots if _is_corvid(name_of(one)))} - {""}

    def __enter__(self) -> "Export":
        return self

    def __exit__(self, *_: object) -> None:
        if self._zip:
            self._zip.close()

    def channels(self) -> list[ExportedChannel]:
        days = defaultdict(list)
        for name in self._files:
            if _DAY.fullmatch(name.name) and name.parent.parent == self._root:
                days[name.parent.name].append(name)
        found = []
        for listing, is_private in (("channels.json", False), ("groups.json", True)):
            for record in self._records(listing):
                if not (record.get("id") and record.get("name")):
                    continue
                place = Place(
                    platform="slack",
                    kind="channel",
                    space=self._team,
                    channel=record["id"],
                    name=record["name"],
                    visibility=visibility_of({"is_private": is_private} | record),
                )
                if place.visibility == "open":  # a private channel's name is itself private
                    self._names[place.channel] = place.name
                own = days[unicodedata.normalize("NFC", place.name)]
                if not record.get("is_mpim"):
                    found.append(ExportedChannel(place, partial(self._messages, place, own)))
        return found

    def _messages(self, place: Place, days: list[PurePosixPath]) -> list[HistoryMessage]:
        found: dict[str, HistoryMessage] = {}
        for day in sorted(days):
            try:
                with self._explained(str(day)):
                    read = [self._message(place, record) for record in self._load(day)]
            except CorvidError as error:
                self.problems.append(str(error))
            else:
                found |= {message.id: message for message in read if message}
        return list(found.values())

    def _message(self, place: Place, record: Json) -> HistoryMessage | None:
        ts, thread = str(record.get("ts")), record.get("thread_ts") or ""
        is_spoken = record.get("subtype") in SPOKEN_SUBTYPES and _TS.fullmatch(ts)
        if not (is_spoken and (said := content(record))):
            return None
        author, app = record.get("user") or record.get("bot_id") or "", app_name(record)
        written_as = name_of({"profile": record.get("user_profile")})
        edited = (record.get("edited") or {}).get("ts")
        return HistoryMessage(
            id=ts,
            user_id=author,
            name=app or self._names.get(author) or written_as or author,
            text=text.decoded(said, self._names),
            is_own=author in self._own or _is_corvid(app),
            link=link_to(self._url, place.channel, ts, thread),
            sent_at=datetime.fromtimestamp(float(ts), UTC),
            thread=thread,
            edited_at=datetime.fromtimestamp(float(edited), UTC) if edited else None,
            calls_corvid=not self._own.isdisjoint(text.mentioned_users(record.get("text") or "")),
        )

    def _list_files(self) -> Mapping[PurePosixPath, Any]:
        """By their names as people see them."""
        if self._zip is None:
            paths = self._path.rglob("*.json")
            named: dict[str, Any] = {one.relative_to(self._path).as_posix(): one for one in paths}
        else:
            named = {_name_in_zip(one): one for one in self._zip.infolist()}
        return {
            PurePosixPath(unicodedata.normalize("NFC", name)): one for name, one in named.items()
        }

    def _records(self, name: str) -> list[Json]:
        with self._explained(name):
            return self._load(self._root / name) if self._root / name in self._files else []

    def _load(self, name: PurePosixPath) -> list[Json]:
        entry = self._files[name]
        with self._zip.open(entry) if self._zip else entry.open("rb") as file:
            data = file.read(_MAX_FILE_BYTES + 1)
        if len(data) > _MAX_FILE_BYTES:
            raise ValueError(f"it is over {_MAX_FILE_BYTES // 10**6} MB")
        records = json.loads(data)
        if not (isinstance(records, list) and all(isinstance(one, dict) for one in records)):
            raise ValueError("it is not a list of records")
        return records

    @contextmanager
    def _explained(self, name: str) -> Iterator[None]:
        try:
            yield
        except (ValueError, OSError, RuntimeError, zipfile.BadZipFile, zlib.error) as error:
            raise CorvidError(f"Can't read {name} of the Slack export: {error}.") from None
        except (TypeError, AttributeError):
            raise CorvidError(f"Can't read {name}: it is not laid out as Slack does it.") from None


def is_export(path: Path) -> bool:
    """Also one that was zipped again, inside a folder."""
    try:
        if path.is_dir():
            names = [one.name for one in path.iterdir()]
        elif path.suffix.lower() == ".zip":
            with zipfile.ZipFile(path) as archive:
                names = [name.rpartition("/")[2] for name in archive.namelist()]
        else:
            return False
    except (OSError, ValueError, zipfile.BadZipFile):
        return False
    return "channels.json" in names and (
        not path.is_dir() or not {"users.json", "org_users.json"}.isdisjoint(names)
    )


def _name_in_zip(entry: zipfile.ZipInfo) -> str:
    """Slack writes names in UTF-8 without setting the flag that says so."""
    is_flagged = entry.flag_bits & 0x800
    return entry.filename if is_flagged else entry.filename.encode("cp437").decode(errors="replace")


def _is_corvid(name: str) -> bool:
    return name.casefold() == "corvid"
