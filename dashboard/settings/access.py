"""Admins, and whom and where Corvid answers."""

import streamlit as st

from core.admin.insight import setup
from core.admin.insight.viewer import Viewer
from dashboard import controls, text, visit
from dashboard.settings.form import form

ID_HINT = "Choose, or type an id such as slack:U024BE7LH"


def show(viewer: Viewer) -> None:
    known = viewer.db.run(setup.known_names)
    with form(
        viewer, "admins", "Admins in chat", "They can use `admin`, and get alerts."
    ) as fields:
        fields.names("access.admins", "People", known.people, ID_HINT)
        fields.names("access.admin_roles", "Roles and user groups", {}, "Type an id")
        fields.save_button()
    _servers(viewer)
    with form(viewer, "allowed", "Who is answered", "An empty list narrows nothing.") as fields:
        fields.names("access.servers", "Only these servers", known.servers, "Choose, or type an id")
        fields.names("access.channels", "Only these channels, and DMs", known.channels, "All")
        fields.names("access.people", "Only these people", known.people, "Everyone")
        fields.names("access.roles", "Only these roles and user groups", {}, "All")
        fields.switch("access.allow_guests", "Answer Slack guests")
        fields.switch("access.allow_outsiders", "Answer people of other organisations")
        fields.save_button()


def _servers(viewer: Viewer) -> None:
    servers = viewer.deps.directory.servers
    if viewer.deps.settings.access.servers or not (known := visit.wait(servers.known())):
        return
    about = "The members of a served server can read the team's documents."
    with st.card("Discord servers that have the bot", caption=about), controls.reporting():
        for server in known:
            with controls.row(server.id):
                state = text.tag(*("served", "good") if server.served else ("not served",))
                text.show(text.plain(server.name or server.id), text.quiet(server.id, state))
                if st.button("Stop serving" if server.served else "Allow", key=f"s{server.id}"):
                    visit.wait(servers.decide(server.id, not server.served, viewer.actor))
                    controls.done("Saved.")


def show_budgets(viewer: Viewer) -> None:
    with form(
        viewer, "budgets", caption="0 turns a limit off. Days end at midnight UTC."
    ) as fields:
        fields.number("limits.daily_tokens_per_person", "Tokens a day for each person", 50_000)
        fields.number("limits.daily_tokens", "Tokens a day for all of Corvid", 500_000)
        fields.number("limits.messages_per_minute", "Messages a minute for each person")
        fields.save_button()
