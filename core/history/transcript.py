"""Messages as the lines and passages that a model reads."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from datetime import datetime, timedelta
from typing import Protocol
from zoneinfo import ZoneInfo

from core.llm.tokens import clip_middle
from core.settings.redaction import Redactor, without_passwords
from core.types.audience import channel_audience
from core.types.events import Evidence
from core.types.history import HistoryMessage
from core.types.messages import Place

_UNSTORABLE = re.compile("[\x00\ud800-\udfff]")
LINE_TOKENS = 14  # of a line's name and time
_PASSAGE_MESSAGES = 5  # few, so that a passage's link lands near what is cited
_PAUSE = timedelta(minutes=30)
_TITLE_CHARACTERS = 80


class Said(Protocol):
    """A message that was read live, or one from the index."""

    @property
    def name(self) -> str: ...
    @property
    def text(self) -> str: ...
    @property
    def link(self) -> str: ...
    @property
    def sent_at(self) -> datetime: ...


def masked(redact: Redactor, message: HistoryMessage) -> HistoryMessage:
    """Without keys and passwords, or characters that a database refuses."""
    text = without_passwords(redact(_UNSTORABLE.sub("\ufffd", message.text)))
    name = " ".join(_UNSTORABLE.sub("", message.name).split())
    if (text, name) == (message.text, message.name):
        return message
    return message.model_copy(update={"text": text, "name": name})


def channel_name(place: Place) -> str:
    return "this DM" if place.kind == "dm" else f"#{place.name or place.channel}"


def lines(messages: Iterable[Said], zone: ZoneInfo, tokens_each: int) -> list[str]:
    """One for each message. The date is given where it changes.

    Further lines of a message are indented, so that none can pass for another person's.
    """
    written, day = [], None
    for message in messages:
        at = message.sent_at.astimezone(zone)
        when = f"{at:%H:%M}" if at.date() == day else f"{at:%a %Y-%m-%d %H:%M}"
        text = "\n  ".join(clip_middle(message.text, tokens_each).splitlines())
        written.append(f"{message.name} ({when}): {text}")
        day = at.date()
    return written


def passage(
    source: str, messages: Sequence[Said], cited: Said, zone: ZoneInfo, tokens_each: int
) -> Evidence:
    """Its citation names the channel, and the author and date of `cited`, and links to that."""
    return Evidence(
        kind="document",
        text="\n".join(lines(messages, zone, tokens_each)),
        source=source,
        author=cited.name,
        date=f"{cited.sent_at.astimezone(zone):%Y-%m-%d}",
        link=cited.link,
    )


def passages(
    place: Place,
    conversations: list[list[HistoryMessage]],
    refs: Mapping[str, str],
    zone: ZoneInfo,
    tokens_each: int,
) -> list[Evidence]:
    """`refs` has each message's by its id."""
    found = []
    for messages, root in _in_short_runs(conversations):
        one = passage(channel_name(place), messages, messages[0], zone, tokens_each)
        one.ref = channel_audience(place)
        one.quotes = [refs[message.id] for message in filter(None, [*messages, root])]
        if root:
            one.title = f"in the thread “{' '.join(root.text.split())[:_TITLE_CHARACTERS]}”"
        found.append(one)
    return found


def _in_short_runs(
    conversations: list[list[HistoryMessage]],
) -> Iterator[tuple[list[HistoryMessage], HistoryMessage | None]]:
    """Runs of neighbouring messages. A thread's later runs come with its root."""
    run: list[HistoryMessage] = []
    for first, *replies in conversations:
        is_full = len(run) == _PASSAGE_MESSAGES
        if run and (replies or is_full or first.sent_at - run[-1].sent_at > _PAUSE):
            yield run, None
            run = []
        if not replies:
            run.append(first)
            continue
        thread = [first, *replies]
        for start in range(0, len(thread), _PASSAGE_MESSAGES):
            yield thread[start : start + _PASSAGE_MESSAGES], first if start else None
    if run:
        yield run, None
