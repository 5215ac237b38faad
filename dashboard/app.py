"""The frame around every page: the sign-in, the navigation and the style."""

from pathlib import Path

import streamlit as st

from core.admin.insight import turns
from core.types.messages import CHAT_PLATFORMS
from core.web.binding import asks_sign_in
from dashboard import controls, login, text, visit

_ASSETS = Path(__file__).parent / "assets"
_ICONS = {
    "chat": "chat_bubble",
    "overview": "monitoring",
    "traces": "account_tree",
    "quality": "verified",
    "memory": "neurology",
    "documents": "description",
    "settings": "settings",
}


def main() -> None:
    icon = str(_ASSETS / "icon.svg")
    st.set_page_config("Corvid", icon, layout="wide", initial_sidebar_state=220)
    st.html(_ASSETS / "style.css")
    with st.container(key="scripts"):
        st.html(_ASSETS / "history.html", unsafe_allow_javascript=True)
    pages = [st.Page(_first_page, title="Corvid", default=True, visibility="hidden")]
    pages += [
        st.Page(f"views/{name}.py", title=name.title(), icon=f":material/{symbol}:")
        for name, symbol in _ICONS.items()
    ]
    signed_in = visit.current() is not None
    # Declared before sign-in too, so that a link to a trace survives it.
    page = st.navigation(pages, position="sidebar" if signed_in else "hidden")
    if not signed_in:
        return login.show(page)
    visit.wait(visit.viewer().deps.live_settings.refresh())
    st.logo(str(_ASSETS / "logo.svg"), size="large", icon_image=icon)
    _sidebar()
    controls.show_news()
    return page.run()


def _first_page() -> None:
    """A newcomer has nothing to look at yet, and starts with the checklist."""
    viewer = visit.viewer()
    is_in_use = viewer.db.run(turns.exists, CHAT_PLATFORMS)
    st.switch_page(f"views/{'overview' if is_in_use else 'settings'}.py")


def _sidebar() -> None:
    viewer = visit.viewer()
    with st.sidebar:
        if viewer.revealed:
            st.button("Hide private text", icon=":material/visibility_off:", on_click=viewer.hide)
        if asks_sign_in(viewer.deps.settings):
            text.show(text.quiet(f"Signed in as {viewer.admin.name}"))
            st.button("Sign out", icon=":material/logout:", type="tertiary", on_click=visit.end)
            visit.clear_when_over(visit.required())


if __name__ == "__main__":
    main()
