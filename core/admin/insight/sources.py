"""The sites and channels that admins choose for Corvid to read."""

from dataclasses import dataclass

from sqlmodel import Session, col, select

from core.admin.insight.viewer import DOCUMENTS, Viewer
from core.history import switching
from core.history.status import channel_states
from core.knowledge import site_requests
from core.knowledge.library import Library
from core.store import controls, documents, people
from core.store.documents import Origin
from core.store.work import Work
from core.types.messages import Place
from core.types.platforms import REGISTERED


@dataclass(frozen=True)
class IndexChoice:
    key: str
    label: str
    place: Place
    whole_server: bool
    is_on: bool
    state: str


def last_site_problem(session: Session) -> str:
    rows = select(Work).where(Work.kind == site_requests.JOB).order_by(col(Work.id).desc())
    last = session.exec(rows.limit(1)).first()
    return str(last.error or last.result.get("problem", "")) if last else ""


async def tied_to(viewer: Viewer, origin: Origin) -> str:
    synced = await viewer.db.call(documents.from_origin, origin.id)
    return (await viewer.deps.erasure.preview([one.ref for one in synced])).in_words()


async def remove_origin(viewer: Viewer, origin: Origin) -> None:
    await Library(viewer.deps).remove(await viewer.db.call(documents.unfollow, origin.id))
    viewer.record("site_removed", origin.location, detail=origin.collection)


def index_choices(session: Session, viewer: Viewer) -> list[IndexChoice]:
    """Each server, and then its channels. Private ones are listed only after a reveal."""
    states = {one.place.channel: one.state for one in channel_states(session)}
    channels = sorted(people.all_channels(session), key=lambda one: (one.space, one.name))
    choices: dict[str, IndexChoice] = {}
    for place in channels:
        if place.platform not in REGISTERED or place.parent or not place.space:
            continue
        server = f"{place.platform}:{place.space}"
        if server not in choices:
            is_on = controls.read(session, [server]).get("indexing") == "on"
            label = f"All of the {place.platform.title()} {REGISTERED[place.platform].space}"
            choices[server] = IndexChoice(server, label, place, True, is_on, place.space)
        if place.visibility == "open" or DOCUMENTS in viewer.revealed:
            key, state = f"{place.platform}:{place.channel}", states.get(place.channel, "")
            is_on = switching.is_wanted(session, viewer.deps, place)
            choices[key] = IndexChoice(key, f"#{place.name}", place, False, is_on, state)
    return list(choices.values())


def switch_index(session: Session, viewer: Viewer, choice: IndexChoice) -> None:
    on = not choice.is_on
    switching.switch(session, viewer.deps, choice.place, on, choice.whole_server, viewer.actor)
