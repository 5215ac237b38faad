"""Indexed chat and team notes, brought to a question unasked."""

import asyncio
import re
from contextlib import suppress
from dataclasses import replace
from zoneinfo import ZoneInfo

from core.history import notes, retrieval, sources
from core.history.deps import HistoryDeps
from core.history.retrieval import Query
from core.history.rights import Rights
from core.plugin.feature import Asking, Gathered
from core.text.small_talk import is_small_talk
from core.text.times.periods import Period, take_period
from core.text.times.phrase import UnclearTime
from core.types.events import Evidence

SEARCH_CHAT, TEAM_NOTE = "search_chat", "team_note"
_RESULTS = 5
_SHORT_FOLLOW_UP_WORDS = 8
# These words are in the question, and seldom in the talk that answers it.
_FRAME = re.compile(
    r"(?i)\bwho(?: here| else| on the team)? (?:knows|has worked|works|is the expert|(?:can|do|"
    r"should) i ask)(?: most| anything| a lot)?(?: about| on| with| in)?\b"
    r"|\bwhat (?:did|have) (?:we|they|people) (?:decided?|agreed?|say|said)(?: about| on)?\b"
)
_NAMES_A_TIME = re.compile(r"(?i)\b(?:last|this|past|since|yesterday|today|ago|in|on)\b")


async def from_index(deps: HistoryDeps, asking: Asking, room: int) -> Gathered:
    rights = Rights(deps, asking.caller, asking.message)
    among = (await deps.db.call(sources.candidates, rights)).values()
    tools = [SEARCH_CHAT] * any(source.is_indexed for source in among)
    tools += [TEAM_NOTE] * notes.may_be_asked_for(asking.question)
    if is_small_talk(asking.question):
        return Gathered()
    if not among:
        return Gathered(tools=tools)
    query = Query(asking.question, _RESULTS, room, asking.vector, without=asking.known)
    found: list[Evidence] = []
    for one in await _queries(deps, asking, query):
        shown = {*asking.known, *(ref for passage in found for ref in passage.refs)}
        if (left := one.limit - len(found)) > 0:
            found += await retrieval.search(rights, among, replace(one, limit=left, without=shown))
    if not found and (earlier := _earlier_question(asking)):
        follow_up = replace(query, text=f"{earlier} {asking.question}", vector=None)
        found = await retrieval.search(rights, among, follow_up)
    return Gathered(found, tools=tools)


async def _queries(deps: HistoryDeps, asking: Asking, query: Query) -> list[Query]:
    """A period that the question names comes first. It never hides a later decision."""
    text, period = _FRAME.sub(" ", query.text), Period()
    if _NAMES_A_TIME.search(text):
        now, zone = deps.clock.now(), ZoneInfo(asking.caller.timezone)
        with suppress(UnclearTime):
            period, text = await asyncio.to_thread(take_period, text, now, zone)
    if text == query.text:
        return [query]
    subject = replace(query, text=text, vector=None)
    within = [replace(subject, period=period, limit=_RESULTS - 2)] if period != Period() else []
    return [*within, subject, query]


def _earlier_question(asking: Asking) -> str:
    is_short = "?" in asking.question and len(asking.question.split()) <= _SHORT_FOLLOW_UP_WORDS
    return asking.earlier[-2] if is_short and len(asking.earlier) > 1 else ""
