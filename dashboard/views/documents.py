"""Documents: upload, list, remove and search."""

import streamlit as st

from core.admin.insight import documents
from core.admin.insight.documents import ShownDocument
from core.admin.insight.viewer import DOCUMENTS, Viewer
from core.store.documents import origins
from dashboard import controls, team_chat, text, uploading, visit
from dashboard.trace.steps import evidence_list


def show() -> None:
    viewer = visit.viewer()
    st.title("Documents", anchor=False)
    tab = controls.lazy_tabs(["Library", "Team chat", "Try a search"])
    if tab == "Team chat":
        team_chat.show(viewer)
        return
    if hidden := viewer.db.run(documents.count_hidden, viewer):
        why = f"{text.counted(hidden, 'document')} from DMs or private channels, not shown."
        controls.private_notice(viewer, why, DOCUMENTS)
    if tab == "Library":
        uploading.show(viewer)
        _listing(viewer)
        _origins(viewer)
    else:
        _search(viewer)


def _listing(viewer: Viewer) -> None:
    if not viewer.db.run(documents.listing, viewer).total:
        advice = "Add a handbook or a manual, and Corvid will answer from it and cite its pages."
        text.empty("No documents yet", advice)
        return
    name = controls.search_box("Filter by name", "name")
    found = viewer.db.run(documents.listing, viewer, name, controls.page_of("documents", name))
    st.caption(text.counted(found.total, "document"))
    with st.container(gap=None):
        for document in found.rows:
            with controls.row(document.id):
                _row(viewer, document)
    controls.pager("documents", found.pages)


def _row(viewer: Viewer, document: ShownDocument) -> None:
    facts = text.quiet(
        f"for {document.readers}",
        document.collection and f"set {document.collection}",
        "a correction" if document.is_correction else text.counted(document.passages, "passage"),
        text.when(document.updated_at),
        document.remark,
    )
    text.show(text.plain(document.name), facts)
    with controls.action("Remove", f"remove_{document.id}", "delete", type="tertiary") as is_open:
        if is_open:
            more = visit.wait(documents.tied_to(viewer, document.id))
            st.caption(more or "No stored exchange has read it.", width=300)
            if st.button("Remove for good", type="primary", key=f"really_{document.id}"):
                visit.wait(documents.remove(viewer, document.id))
                controls.done("Removed.")


def _origins(viewer: Viewer) -> None:
    lines = [
        (one.location, text.when(one.synced_at), text.span("poor", one.problem or ""))
        for one in viewer.db.run(origins)
    ]
    if lines:
        with st.card("Folders and sites", caption="Synced daily. Settings adds a site."):
            text.show(text.table(("Location", "Last synced", ""), lines))


def _search(viewer: Viewer) -> None:
    if not (query := controls.search_box("Ask what a member would ask", "ask")):
        text.empty("See what Corvid would find", "The closest passages appear here, best first.")
        return
    with st.spinner("Searching…"):
        found = visit.wait(documents.search(viewer, query))
    if not found:
        text.empty("No passage matches", "Add a document that covers it.")
    for title, wanted in (("Close enough to be used", True), ("Too far off to be used", False)):
        if passages := [passage for passage, used in found if used == wanted]:
            with st.card(title, height="content"):
                text.show(evidence_list(passages))


if __name__ == "__main__":
    show()
