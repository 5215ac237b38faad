"""The `docs` command in chat."""

import re
from dataclasses import replace
from functools import partial

from core.access.directory import note_place_of_message
from core.base.errors import CorvidError
from core.files import MAX_FILE_BYTES, check_size
from core.knowledge.citations import label
from core.knowledge.deps import KnowledgeDeps
from core.knowledge.library import Library, pick
from core.knowledge.site_requests import request_site
from core.knowledge.tools import NOTHING_FOUND
from core.plugin.feature import Call
from core.store.documents import Document
from core.text.arguments import first_word
from core.text.escaping import as_literal
from core.types.audience import TEAM, Scope, audience_of
from core.types.messages import Address, Attachment
from core.types.outlet import File, Reply
from core.work.rechecking import Recheck

_USAGE = (
    "Use `docs add` with a file attached, `docs list`, `docs search WORDS` or `docs remove NAME`."
)
# Platforms turn a typed address into a link.
_SITE = re.compile(
    r"(?:\[[^\]]*\]\((?P<linked>https?://\S+)\)|<?(?P<plain>https?://[^\s<>]+)>?)(?:\s+(?P<set>.+))?",
    re.IGNORECASE,
)
_LISTED = 20
_CONFIRM = " confirm"
_RESULTS = 3
_EXCERPT_CHARACTERS = 400


async def docs(deps: KnowledgeDeps, call: Call) -> Reply:
    verb, rest = first_word(call.argument)
    verb = verb or ("add" if call.message.attachments else "list")
    actions = {"add": _add, "list": _list, "search": _search, "remove": _remove}
    if verb not in actions:
        raise CorvidError(_USAGE)
    return await actions[verb](deps, call, rest)


async def _add(deps: KnowledgeDeps, call: Call, collection: str) -> Reply:
    if not call.message.attachments:
        return await _add_site(deps, call, collection)
    place, tied = call.message.place, call.caller.collections
    if (collection or tied) and not call.caller.is_admin:
        raise CorvidError(
            "Only an admin can add to the document sets that this channel answers from."
            if tied
            else "Only an admin can name a document set. Send `docs add` with just the file."
        )
    # Other places reach a channel's documents only if the channel is known.
    await deps.db.call(note_place_of_message, place)
    lines, stored = [], False
    for attachment in call.message.attachments:
        try:
            lines.append(await _add_one(deps, call, attachment, collection or next(iter(tied), "")))
            stored = True
        except CorvidError as error:
            lines.append(as_literal(str(error)))
    readers = {
        "open": "I'll use it to answer anyone who can read this channel.",
        "private": "Only this channel and its members get answers from it.",
        "shared": "Everyone in this channel gets answers from it, outsiders too.",
    }
    note = "Only you get answers from it." if place.kind == "dm" else readers[place.visibility]
    return Reply("\n".join(lines), note=note if stored else "")


async def _add_site(deps: KnowledgeDeps, call: Call, argument: str) -> Reply:
    if not (found := _SITE.fullmatch(argument)):
        raise CorvidError(
            "Attach a file to `docs add`. An admin can also give a public site: `docs add URL`."
        )
    if not call.caller.is_admin:
        raise CorvidError(
            "Only an admin can add a site, since the whole team gets answers from it."
        )
    url, collection = found["linked"] or found["plain"], found["set"] or ""
    # The dashboard and the API have no address that a later message could go to.
    tell = call.message.address if call.message.place.platform in deps.outlets else None
    await request_site(deps, url, collection, call.caller.identity, tell)
    news = " I'll say when I am done." if tell else ""
    note = "The whole team gets answers from it, and I sync it daily."
    return Reply(f"Reading {as_literal(url)} and the pages under it.{news}", note=note)


async def _add_one(deps: KnowledgeDeps, call: Call, attachment: Attachment, collection: str) -> str:
    library, audience = Library(deps), _audience_here(call)
    check_size(attachment.name, attachment.size_bytes)
    earlier = await library.upload(attachment.name, audience)
    if earlier and not _may_change(call, earlier):
        raise CorvidError(
            f"Someone else added {earlier.source} here. Rename yours, or ask an admin."
        )
    outcome = await library.add_bytes(
        attachment.name,
        await deps.delivery.download(call.message.place.platform, attachment, MAX_FILE_BYTES),
        audience=audience,
        added_by=call.caller.identity,
        collection=collection,
        made_from=[call.message.ref],
        tell=Address(place=call.message.place, user_id=call.message.sender.user_id, private=True),
    )
    name = as_literal(attachment.name)
    if outcome == "unchanged":
        return f"{name} is already here, unchanged."
    remark = as_literal(await library.remark_on_upload(attachment.name, audience))
    return f"{outcome.title()} {name}. {remark}".strip()


async def _list(deps: KnowledgeDeps, call: Call, _: str) -> Reply:
    recheck = Recheck(deps)
    found = await recheck.current(partial(Library(deps).documents, _scope(call).documents))
    # What was added here comes first, or a site's hundreds of pages would bury it.
    found.sort(key=lambda one: (one.audience != _audience_here(call), one.origin_id is not None))
    remarks = await Library(deps).remarks(found)
    lines = [f"#{one.id} {one.source} ({_details(call, one, remarks[one.id])})" for one in found]
    listed = "\n".join(f"- {as_literal(line)}" for line in lines[:_LISTED])
    text = recheck.listing(listed, "There are no documents here yet. Attach a file to `docs add`.")
    if len(lines) <= _LISTED:
        return Reply(text)
    everything = File("documents.txt", "\n".join(lines).encode())
    return Reply(f"{text}\n\nThe file lists all {len(lines)}.", file=everything)


async def _search(deps: KnowledgeDeps, call: Call, query: str) -> Reply:
    from core.knowledge.search import search

    if not query:
        raise CorvidError("Say what to look for: `docs search refund policy`.")
    recheck = Recheck(deps)
    found = await recheck.current(partial(search, deps, _scope(call), query, limit=_RESULTS))
    blocks = [f"{label(one)}\n> {as_literal(_excerpt(one.text))}" for one in found]
    return Reply(recheck.listing("\n\n".join(blocks), NOTHING_FOUND))


async def _remove(deps: KnowledgeDeps, call: Call, name: str) -> Reply:
    if not name:
        raise CorvidError("Say which: `docs remove NAME`, or its number from `docs list`.")
    library, is_confirmed = Library(deps), name.lower().endswith(_CONFIRM)
    name = name[: -len(_CONFIRM)] if is_confirmed else name
    document = pick(await library.documents(_scope(call).documents), name)
    if not _may_change(call, document):
        raise CorvidError("Only the person who added that document, or an admin, can remove it.")
    more = await deps.erasure.preview([document.ref])
    if more.others and not is_confirmed:
        how = f"To go ahead, use `docs remove {document.id}{_CONFIRM}`."
        return Reply(f"Nothing is removed yet. {more.in_words()} {how}")
    await library.remove([document])
    return Reply(f"Removed {as_literal(document.source)}.")


def _audience_here(call: Call) -> str:
    return audience_of(call.message.sender, call.message.place)


def _scope(call: Call) -> Scope:
    """A private reply has the scope of a DM, which for a guest leaves out the place they are in."""
    scope = call.caller.scope
    return replace(scope, documents=scope.documents | {_audience_here(call)})


def _may_change(call: Call, document: Document) -> bool:
    return call.caller.is_admin or document.added_by in call.caller.scope.owners


def _details(call: Call, document: Document, remark: str) -> str:
    if document.audience == TEAM:
        where = "team"
    elif document.audience.startswith("dm:"):
        where = "only you"
    else:
        where = "this channel" if document.audience == _audience_here(call) else "another channel"
    collection = document.collection and f"set {document.collection}"
    return ", ".join(filter(None, (where, collection, remark)))


def _excerpt(text: str) -> str:
    line = " ".join(text.split())
    return line if len(line) <= _EXCERPT_CHARACTERS else f"{line[:_EXCERPT_CHARACTERS].rstrip()}…"
