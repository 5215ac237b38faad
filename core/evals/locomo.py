"""Reads LoCoMo (Maharana et al. 2024), as `locomo10.json` or `locomo10.zip`."""

import json
import re
import zipfile
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import UTC, datetime
from itertools import count
from pathlib import Path
from typing import Any

from core.base.errors import CorvidError
from core.memory.importing import ImportedMessage

_ANSWERABLE = (1, 2, 3, 4)  # category 5 asks what was never said


@dataclass(frozen=True)
class Probe:
    question: str
    answer: str
    category: int
    evidence: frozenset[str]  # the ids of the messages that hold the answer


@dataclass(frozen=True)
class Chat:
    name: str
    messages: list[ImportedMessage]
    probes: list[Probe]


def read_locomo(path: Path) -> list[Chat]:
    try:
        chats = [_chat(name, sample) for name, sample in _samples(path)]
    except OSError as error:
        raise CorvidError(f"Cannot read {path}: {error.strerror}.") from error
    except (ValueError, KeyError, TypeError, AttributeError, zipfile.BadZipFile) as error:
        raise CorvidError(f"{path} is not in LoCoMo's format.") from error
    if not (chats := [chat for chat in chats if chat.probes]):
        raise CorvidError(f"{path} holds no conversation with questions.")
    return chats


def _samples(path: Path) -> Iterator[tuple[str, Any]]:
    if not zipfile.is_zipfile(path):
        for sample in json.loads(path.read_bytes()):
            yield sample["sample_id"], sample["conversation"] | {"qa": sample["qa"]}
        return
    with zipfile.ZipFile(path) as archive:
        for name in sorted(archive.namelist()):
            if name.endswith(".json") and not name.startswith("__MACOSX"):
                yield f"conv-{Path(name).stem}", json.loads(archive.read(name))


def _chat(name: str, sample: dict[str, Any]) -> Chat:
    messages = list(_messages(sample))
    known = {message.id for message in messages}
    probes = []
    for item in sample["qa"]:
        # Some entries hold several ids, and a few name a turn that does not exist.
        evidence = frozenset(re.findall(r"D\d+:\d+", " ".join(item.get("evidence", [])))) & known
        if evidence and item["category"] in _ANSWERABLE:
            answer = str(item.get("answer", ""))
            probes.append(Probe(item["question"], answer, item["category"], evidence))
    return Chat(name, messages, probes)


def _messages(sample: dict[str, Any]) -> Iterator[ImportedMessage]:
    for number in count(1):
        if (turns := sample.get(f"session_{number}")) is None:
            return
        written = sample[f"session_{number}_date_time"]
        at = datetime.strptime(written, "%I:%M %p on %d %B, %Y").replace(tzinfo=UTC)
        for turn in turns:
            photo = f" [{turn['blip_caption']}]" if turn.get("blip_caption") else ""
            yield ImportedMessage(
                id=turn["dia_id"], text=turn["text"] + photo, speaker=turn["speaker"], at=at
            )
