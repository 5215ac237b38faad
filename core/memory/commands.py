"""The `memory`, `remember` and `forget` commands. Only the asker sees their replies."""

import asyncio
import gzip
import re
from collections.abc import Sequence
from datetime import timedelta
from typing import Any
from zoneinfo import ZoneInfo

from core.base.errors import CorvidError
from core.llm.tokens import clip
from core.memory import accounts, consent, forgetting, managing
from core.memory.deps import MemoryDeps
from core.memory.recall import search
from core.plugin.feature import Call
from core.store.memories import Memory
from core.text.arguments import first_word
from core.text.escaping import as_literal
from core.types.outlet import Button, File, Reply
from core.work.rechecking import Recheck

ERASE_ACTION, FORGET_ACTION = "erase_memory", "forget"

_PAGE = 10
_CONFIRM_WITHIN = timedelta(minutes=10)
_LARGEST_UPLOAD_BYTES = 8_000_000
_NUMBERED = re.compile(r"#?(\d{1,9})(?:[\s:]+(.*))?", re.DOTALL)
_PAGE_NUMBER = re.compile(r"\d{1,9}")
_HELP = (
    "Change one: `memory correct N new text`, `memory pin N`, `memory share N`, `forget N`. "
    "Or all: `memory export`, `memory pause`, `memory erase`."
)
_SWITCHES = {"off": "pause", "on": "resume"}  # only alone: "on call rota" is a search
_CHOICES = {"yes": "all", "confirm": "all", "only": "named", "no": "none"}  # after `forget`
_FLAGS = {
    "pin": "Pinned: I will keep it until you tell me to forget it.",
    "unpin": "Unpinned.",
    "share": "Shared: I may use it when I answer you in channels, except those with outsiders.",
    "unshare": "No longer shared.",
}


async def memory(deps: MemoryDeps, call: Call) -> Reply:
    scope = call.caller.scope
    verb, rest = first_word(call.argument)
    match _SWITCHES.get(call.argument.strip().lower(), verb):
        case "" | "list" | "show" | "page":
            page = int(rest) if _PAGE_NUMBER.fullmatch(rest) else 1
            return await _list(deps, call, page, Recheck(deps))
        case "search":
            return await _search(deps, call, rest)
        case "correct" | "edit":
            return await _correct(deps, call, rest)
        case "pin" | "unpin" | "share" | "unshare" as change:
            number, value = _numbered(rest, change)[0], not change.startswith("un")
            await managing.set_flag(
                deps, scope, number, "pinned" if "pin" in change else "shared", value
            )
            return Reply(_FLAGS[change])
        case "forget" | "delete":
            return await _forget(deps, call, rest)
        case "export":
            return await _export(deps, call)
        case "pause":
            await managing.pause(deps, scope, paused=True)
            return Reply("Paused: I neither learn nor use memories until `memory resume`.")
        case "resume":
            await managing.pause(deps, scope, paused=False)
            return Reply("Memory is on again.")
        case "restore":
            return Reply(f"Pruned memories restored: {await managing.restore(deps, scope)}.")
        case "erase":
            return await (
                _erase(deps, call) if rest.lower() in ("confirm", "yes") else _ask_first(deps, call)
            )
        case "help":
            return Reply(_HELP)
        case _:
            return await _search(deps, call, call.argument)


async def remember(deps: MemoryDeps, call: Call) -> Reply:
    try:
        await managing.remember(deps, call.caller, call.message, call.argument)
    except managing.HoldsSecret as refusal:
        await forgetting.erase_request(deps, call.message, str(refusal))
        raise
    return Reply(
        "I'll remember that, for you only. It stays private unless you share it: see `memory`."
    )


async def forget(deps: MemoryDeps, call: Call) -> Reply:
    return await _forget(deps, call, call.argument)


async def press_erase(deps: MemoryDeps, call: Call) -> Reply:
    identity, _, asked = call.argument.rpartition(" ")
    waited = timedelta(seconds=deps.clock.now().timestamp() - int(asked or 0))
    if identity != call.caller.identity or waited > _CONFIRM_WITHIN:
        raise CorvidError("That button has expired. Use `memory erase` again.")
    return await _erase(deps, call)


async def _forget(deps: MemoryDeps, call: Call, request: str) -> Reply:
    if choice := _CHOICES.get(request.strip().lower()):
        return Reply(await consent.confirm(deps, call.caller, choice))
    scope = call.caller.scope
    try:
        found = await forgetting.find(deps, scope, request, deps.clock.now())
    except forgetting.MeansEverything:
        return await _ask_first(deps, call)
    if found.needs_consent:
        return await consent.ask(deps, call.caller, call.message, found)
    if not found.named:
        await forgetting.erase_request(deps, call.message, forgetting.NOTHING_FOUND)
        return _suggestions(call, await forgetting.nearest(deps, scope, request))
    outcome = forgetting.outcome(await forgetting.erase(deps, scope, found))
    await forgetting.erase_request(deps, call.message, f"{outcome}.")
    return Reply(f"{outcome}:\n{forgetting.listing(found.named)}", quotes_erased=True)


def _suggestions(call: Call, near: Sequence[Memory]) -> Reply:
    if not near:
        return Reply(forgetting.NOTHING_FOUND)
    offer = "To forget one of these, use `forget` with its number."
    buttons = tuple(Button(f"Forget #{m.id}", FORGET_ACTION, f"#{m.id}") for m in near)
    return Reply(f"{forgetting.NOTHING_FOUND} {offer}\n{_lines(call, near)}", buttons=buttons)


async def _list(deps: MemoryDeps, call: Call, page: int, recheck: Recheck) -> Reply:
    known = await managing.known(deps, call.caller.scope)
    status = "" if call.caller.remembers else "Memory is paused, or turned off here. "
    if not known:
        return Reply(f"{status}I know nothing about you yet.")
    pages = -(-len(known) // _PAGE)
    page = min(max(page, 1), pages)
    shown = known[(page - 1) * _PAGE : page * _PAGE]
    if await recheck.must_read_again(one.ref for one in shown):
        return await _list(deps, call, page, recheck)
    more = f" Page {page} of {pages}: `memory page {page % pages + 1}`." if pages > 1 else ""
    lines = recheck.listing(_lines(call, recheck.without_unchecked(shown)), "")
    return Reply(f"{status}This is what I know about you.{more}\n{lines}\n\n{_HELP}")


async def _search(deps: MemoryDeps, call: Call, query: str) -> Reply:
    scope, recheck = call.caller.scope, Recheck(deps)

    async def look() -> Sequence[Memory]:
        found = [one.memory for one in await search(deps, scope, query, 30) if one.is_relevant]
        return (await deps.db.call(managing.listed, scope, found))[:_PAGE]

    lines = _lines(call, await recheck.current(look))
    return Reply(f"{recheck.listing(lines, 'I know nothing about that.')}\n\n{_HELP}")


def _lines(call: Call, rows: Sequence[Memory]) -> str:
    def line(one: Memory) -> str:
        day = one.at.astimezone(ZoneInfo(call.caller.timezone)).date()
        about = [
            f"{day} {managing.where_learned(one)}",
            "pinned" * one.pinned,
            "shared" * one.shared,
        ]
        text = clip(f"{one.speaker}: {one.text}" if one.speaker else one.text, 40)
        return f"- `#{one.id}` {as_literal(text)} ({as_literal(', '.join(filter(None, about)))})"

    return "\n".join(map(line, rows))


async def _correct(deps: MemoryDeps, call: Call, rest: str) -> Reply:
    number, text = _numbered(rest, "correct")
    try:
        new = await managing.correct(deps, call.caller.scope, number, text)
    except managing.HoldsSecret as refusal:
        await forgetting.erase_request(deps, call.message, str(refusal))
        raise
    return Reply(f"Corrected. It is now `#{new.id}`, and private unless you share it.")


def _numbered(rest: str, verb: str) -> tuple[int, str]:
    if not (found := _NUMBERED.fullmatch(rest)):
        raise CorvidError(f"Put the memory's number after `memory {verb}`. `memory` lists them.")
    return int(found[1]), found[2] or ""


async def _export(deps: MemoryDeps, call: Call) -> Reply:
    held = await accounts.export(deps, call.caller.identity)
    file = await asyncio.to_thread(_as_file, held)
    return Reply("Here is everything that I hold about you.", file=file)


def _as_file(held: dict[str, Any]) -> File:
    data = accounts.as_json(held)
    if len(data) > _LARGEST_UPLOAD_BYTES:
        return File("corvid-export.json.gz", gzip.compress(data, 1))
    return File("corvid-export.json", data)


async def _ask_first(deps: MemoryDeps, call: Call) -> Reply:
    value = f"{call.caller.identity} {deps.clock.now().timestamp():.0f}"
    linked = ", on both your linked accounts" * (len(call.caller.scope.owners) > 1)
    return Reply(
        "This erases your memories, conversations, reminders, private documents, team notes and "
        f"indexed messages{linked}. It can't be undone. To go ahead, use `memory erase confirm`.",
        buttons=(Button("Erase everything", ERASE_ACTION, value),),
    )


async def _erase(deps: MemoryDeps, call: Call) -> Reply:
    await accounts.erase_everything(deps, call.caller.identity, sparing=call.message.ref)
    return Reply("Everything is erased. Messages on the platform itself are yours to delete.")
