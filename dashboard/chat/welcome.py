"""What an empty conversation shows."""

from collections.abc import Callable
from pathlib import Path

import streamlit as st

from core.admin.insight.viewer import Viewer
from core.llm.targets import resolve_roles

BIRD = str(Path(__file__).parent.parent / "assets" / "icon.svg")

_STARTERS = {
    "What is 15% of 2850?": "calculate",
    "Convert 72 °F to Celsius": "swap_horiz",
    "What time is it in Tokyo?": "schedule",
    "I keep bees, and I live in Ghent.": "neurology",
}


def show(viewer: Viewer, ask: Callable[[str], None]) -> None:
    st.space("large")
    with st.container(horizontal_alignment="center"):
        st.image(BIRD, width=56)
        st.header("Ask Corvid something", anchor=False, text_alignment="center")
        st.caption(
            "It uses tools, reads your documents and remembers what you tell it. "
            "You will see each step beside the answer. `/help` lists the commands.",
            text_alignment="center",
        )
        with st.grid(2, width=620):
            for question, icon in _STARTERS.items():
                st.button(
                    question,
                    icon=f":material/{icon}:",
                    width="stretch",
                    on_click=ask,
                    args=(question,),
                )
        if is_embedded(viewer):
            st.space("small")
            st.caption(
                "The embedded model is small and slow. Settings connects a better one, and "
                "Discord or Slack.",
                text_alignment="center",
            )


def is_embedded(viewer: Viewer) -> bool:
    return resolve_roles(viewer.deps.settings.llm)["action"].endpoint.provider == "embedded"
