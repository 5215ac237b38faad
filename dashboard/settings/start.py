"""The checklist that leads a fresh install to its first answer."""

from collections.abc import Callable

import streamlit as st
from markupsafe import Markup

from core.admin.insight import setup
from core.admin.insight.setup import Checklist
from core.admin.insight.viewer import Viewer
from dashboard import text, waiting
from dashboard.settings.access import ID_HINT
from dashboard.settings.form import form, remove_button
from dashboard.settings.models import model_form

_DISCORD = """1. In the [developer portal](https://discord.com/developers/applications), press
   **New Application**.
2. Under **Bot**, turn on **Server Members Intent** and **Message Content Intent**.
3. Press **Reset Token**, and save the token here. Then open the invite link that appears."""
_SLACK = """1. {create}
2. Under **Install App**, install it and copy the bot token.
3. Under **Basic Information > App-Level Tokens**, make one with the scope `connections:write`."""
_BY_MANIFEST = (
    "[Create an app](https://api.slack.com/apps) from the manifest that `corvid setup` prints."
)
_TOKENS = {
    "discord": {"discord.token": "Bot token"},
    "slack": {"slack.bot_token": "Bot token (xoxb-…)", "slack.app_token": "App token (xapp-…)"},
}


def show(viewer: Viewer) -> None:
    def read() -> Checklist:
        return viewer.db.run(setup.checklist, viewer.deps.settings, viewer.deps.clock.now())

    state = read()
    waiting.warn_if_stopped(viewer, "no platform is connected")
    steps: dict[str, tuple[bool, Callable[[Viewer, Checklist], None]]] = {
        "Choose a model": (state.has_model, _model),
        "Connect Slack or Discord": (any(ok for ok, _ in state.platforms.values()), _connect),
        "Get a first answer": (state.has_answered, _first_answer),
        "Name an admin": (state.has_admin, _admin),
    }
    current = next((title for title, (is_done, _) in steps.items() if not is_done), None)
    for title, (is_done, draw) in steps.items():
        icon = ":material/check_circle:" if is_done else ":material/radio_button_unchecked:"
        # A refused token keeps its step open, and so does an invite link until it has been used.
        is_open = title == current or (draw is _connect and current == "Get a first answer")
        with st.expander(title, expanded=is_open, icon=icon):
            draw(viewer, state)
    if current:
        waiting.redraw_when(lambda: read() != state)
    else:
        st.success("Corvid is set up. Add the team's documents next.")


def _model(viewer: Viewer, state: Checklist) -> None:
    if not state.has_model:
        st.markdown(
            "The embedded model works, but is small and slow. For better answers, choose Groq with "
            "a [free key](https://console.groq.com/keys), or another provider."
        )
    model_form(viewer, "Main")


def _connect(viewer: Viewer, state: Checklist) -> None:
    create = f"[Create the app]({state.slack_link}) in your workspace."
    steps = {"slack": _SLACK.format(create=create if state.slack_link else _BY_MANIFEST)}
    for platform, how in (steps | {"discord": _DISCORD}).items():
        with form(viewer, f"connect_{platform}", platform.title()) as fields:
            if platform in state.platforms:
                _standing(state, platform)
            else:
                st.markdown(how)
            for name, label in _TOKENS[platform].items():
                fields.secret(name, label)
            with st.container(horizontal=True):
                is_saved = fields.submitted("Connect")
                remove_button(viewer, "Disconnect", [f"{platform}."])
            if is_saved:
                fields.save()


def _standing(state: Checklist, platform: str) -> None:
    ok, detail = state.platforms[platform]
    text.show(text.quiet(text.tag(*("connected", "good") if ok else ("down", "poor")), detail))
    for name, is_well, about in () if state.has_answered else state.findings.get(platform, ()):
        if about.startswith("https://"):
            text.show(Markup('<a href="{}" target="_blank">{}</a>').format(about, name))
        elif not is_well and about != detail:
            text.show(text.quiet(f"When the token was saved: {about}"))


def _first_answer(_: Viewer, state: Checklist) -> None:
    st.markdown(
        "Send Corvid a DM, or write `@Corvid hello` in a channel. On Slack, first add it to the "
        "channel with `/invite @Corvid`. To try it without either, open **Chat**."
    )


def _admin(viewer: Viewer, _: Checklist) -> None:
    about = "Admins can use `admin` in chat, and hear when something is down."
    with form(viewer, "first_admin", caption=about) as fields:
        fields.names("access.admins", "Admins", viewer.db.run(setup.known_names).people, ID_HINT)
        fields.save_button()
