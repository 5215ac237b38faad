"""Settings: what admins change with no shell and no restart."""

import streamlit as st

from dashboard import controls, text, visit
from dashboard.settings import access, changes, models, places, sources, start, tools

_TABS = {
    "Get started": start.show,
    "Models": models.show,
    "Access": access.show,
    "Budgets": access.show_budgets,
    "Places": places.show,
    "Sources": sources.show,
    "Tools": tools.show,
    "Changes": changes.show,
}


def show() -> None:
    viewer = visit.viewer()
    st.title("Settings", anchor=False)
    for section, problem in viewer.deps.live_settings.problems.items():
        st.error(text.literal(f"What was saved here for {section} is not in force. {problem}"))
    tab = controls.lazy_tabs(list(_TABS))
    with st.container(width=860):
        _TABS[tab](viewer)


if __name__ == "__main__":
    show()
