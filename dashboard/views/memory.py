"""Memory: what Corvid knows about each person, and what tended it."""

import streamlit as st

from core.admin.insight import history, memory, turns
from core.admin.insight.memory import Person, ShownBeacon, ShownMemory
from core.admin.insight.viewer import Viewer, memories_of
from core.store.memories import Kind
from dashboard import audit, controls, text, visit

_ALSO_ERASES = "Its words also go from messages, stored replies and prompts. The rest stays."
_KINDS: dict[str, tuple[Kind, str]] = {
    "Facts": ("fact", "Facts are drawn from messages in the background, after a reply."),
    "Messages": ("message", "What a person says to Corvid is searchable at once."),
    "Cards": ("card", "Consolidation merges related facts into cards."),
    "Summaries": ("summary", "Consolidation summarises long conversations."),
    "Episodes": ("episode", "An episode records what a task tried, and what that taught."),
}


def show() -> None:
    viewer = visit.viewer()
    st.title("Memory", anchor=False)
    match controls.lazy_tabs(["People", "Upkeep", "Audit log"]):
        case "People":
            _people(viewer)
        case "Upkeep":
            audit.show_upkeep(viewer)
        case _:
            only = st.toggle("Sign-ins, reveals and exports only", key="access", **controls.IN_URL)
            audit.show_log(viewer, "log", actions=history.ACCESS_ACTIONS if only else ())


def _people(viewer: Viewer) -> None:
    people = {person.label: person for person in viewer.db.run(memory.people)}
    if not people:
        advice = "Tell Corvid something about yourself in Chat, and it will appear here."
        text.empty("Nothing is remembered yet", advice)
        return
    with st.container(horizontal=True):
        labels = controls.with_linked("who", list(people))
        label = st.selectbox(
            "Person", labels, key="who", label_visibility="collapsed", width=340, **controls.IN_URL
        )
        words = controls.search_box("Search their memories", "about")
    named = set(turns.identity_in(label).split(", "))
    person = next((one for one in people.values() if named.intersection(one.identities)), None)
    if person is None:
        text.empty("Nothing is remembered of them", "Choose another person.")
        return
    if hidden := viewer.db.run(memory.count_hidden, viewer, person):
        why = f"Hidden, as learned in private: {hidden:,} of their {person.memories:,} memories."
        controls.private_notice(viewer, why, memories_of(person.id), person.identities[0])
    if words:
        _search(viewer, person, words)
        return
    match controls.switch("Kind", "kind", [*_KINDS, "Beacons", "History"], "Facts"):
        case "Beacons":
            _beacons(viewer, person)
        case "History":
            audit.show_log(viewer, "history", owners=person.identities)
        case name:
            kind, advice = _KINDS[name]
            if not _memories(viewer, person, kind):
                text.empty(f"No {name.lower()}", advice)


def _search(viewer: Viewer, person: Person, words: str) -> None:
    """In every kind."""
    beacons = viewer.db.run(memory.beacons, viewer, person, words)
    if not (_memories(viewer, person, None, words) or beacons):
        text.empty("No memory matches", "A search reads private ones only once they are revealed.")
    if beacons:
        _beacon_table(beacons)


def _memories(viewer: Viewer, person: Person, kind: Kind | None, words: str = "") -> bool:
    page = controls.page_of("memory", (person.id, kind, words))
    found = viewer.db.run(memory.memories, viewer, person, kind, words, page)
    with st.container(gap=None):
        for one in found.rows:
            with controls.row(one.id):
                used = f"recalled {text.counted(one.uses, 'time')}" if one.uses else ""
                facts = text.quiet(
                    "" if kind else one.kind, text.when(one.at), one.where, used, *one.marks
                )
                text.show(text.plain(one.text or "", hidden=one.text is None), facts)
                if one.text is not None:
                    _actions(viewer, one)
    controls.pager("memory", found.pages)
    return bool(found.rows)


def _actions(viewer: Viewer, one: ShownMemory) -> None:
    if "pruned" in one.marks and "superseded" not in one.marks:
        audit.restore_button(viewer, one.id, one.id)
    if one.kind in ("fact", "message") and not {"superseded", "pruned"} & set(one.marks):
        with controls.action("Edit", f"edit_{one.id}", "edit", type="tertiary") as is_open:
            if is_open:
                _edit(viewer, one)
    with controls.action("Delete", f"delete_{one.id}", "delete", type="tertiary") as is_open:
        if is_open:
            _delete(viewer, one)


def _delete(viewer: Viewer, one: ShownMemory) -> None:
    going, mentions = visit.wait(memory.tied_to(viewer, one.id))
    reach = "The memories in it stay." if one.kind in ("card", "summary") else _ALSO_ERASES
    st.caption(reach, width=300)
    for heading, lines in (("These go with it:", going), ("These mention it:", mentions)):
        if lines:
            st.caption(heading)
            text.show(*map(text.plain, lines))
    too = bool(mentions) and st.checkbox("Delete the mentions too", key=f"too_{one.id}")
    if st.button("Delete for good", type="primary", key=f"really_{one.id}"):
        visit.wait(memory.forget(viewer, one.id, too))
        controls.done("Forgotten.")


def _edit(viewer: Viewer, one: ShownMemory) -> None:
    with st.form(f"form_{one.id}", border=False):
        st.caption("The new words replace these as a pinned message, private to the person.")
        words = st.text_area("What is true", one.text) or ""
        if st.form_submit_button("Save", type="primary"):
            visit.wait(memory.correct(viewer, one.id, words))
            controls.done("Corrected. The new words are under Messages.")


def _beacons(viewer: Viewer, person: Person) -> None:
    if beacons := viewer.db.run(memory.beacons, viewer, person):
        _beacon_table(beacons)
    else:
        text.empty("No beacons", "Beacons are the topics that cards gather around.")


def _beacon_table(beacons: list[ShownBeacon]) -> None:
    lines = [(text.plain(one.name or "", one.name is None), one.kind, one.cards) for one in beacons]
    text.show(text.table(("Beacon", "Kind", "Cards"), lines))


if __name__ == "__main__":
    show()
