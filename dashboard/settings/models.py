"""The model of each role."""

import streamlit as st

from core.admin.insight import setup
from core.admin.insight.viewer import Viewer
from core.llm.providers import PRESETS
from core.llm.targets import resolve_roles
from core.types.llm import Role
from dashboard import controls, text, visit
from dashboard.settings.form import Form, form, remove_button

_FIELDS = ("provider", "model", "base_url", "api_key", "context_limit")
_ROLES: dict[str, tuple[Role, str]] = {
    "Main": ("action", "Every role uses it, unless the role has a model of its own."),
    "Action": ("action", "Answers, and calls tools."),
    "Reasoning": ("reasoning", "Plans, and writes reports."),
    "Reflection": ("reflection", "Criticises answers, and learns facts."),
    "Vision": ("vision", "Reads images. Without one, the text in them is read by OCR."),
    "Fallback": ("fallback", "Takes over when another model fails."),
}
_LABELS = {
    "compatible": "Another OpenAI-compatible server",
    "embedded": "Embedded, on this machine",
}


def show(viewer: Viewer) -> None:
    targets = resolve_roles(viewer.deps.settings.llm).items()
    rows = [(role.title(), one.model, one.endpoint.provider) for role, one in targets]
    text.show(text.table(("Role", "Model in use", "Provider"), rows))
    model_form(viewer, controls.switch("Role", "role", list(_ROLES), "Main"))


def model_form(viewer: Viewer, title: str) -> None:
    role, purpose = _ROLES[title]
    section = "llm" if title == "Main" else f"llm.{role}"
    unset = "Automatic" if title == "Main" else "As the main model"
    providers = {None: unset} | {n: _LABELS.get(n, one.label) for n, one in PRESETS.items()}
    with form(viewer, f"model_{title}", caption=purpose) as fields:
        with st.grid(2, min_column_width=260):
            fields.choice(f"{section}.provider", "Provider", providers)
            fields.line(f"{section}.model", "Model", "The provider's default, if it has one")
            fields.line(f"{section}.base_url", "Address", "The provider's own")
            is_given = title == "Main" and viewer.deps.live_settings.has_given_key
            hint = "The one in the environment" if is_given else ""
            fields.secret(f"{section}.api_key", "Key", hint)
            fields.number(f"{section}.context_limit", "Context window", 1024, "Asked of the server")
        with st.container(horizontal=True):
            is_saved = fields.submitted("Save")
            is_tested = st.form_submit_button("Test", help="Makes a real call. Saves nothing.")
            remove_button(viewer, "Reset", [f"{section}.{name}" for name in _FIELDS])
        if is_saved:
            fields.save()
        _test(viewer, fields, role, is_tested)


def _test(viewer: Viewer, fields: Form, role: Role, is_pressed: bool) -> None:
    """The result outlasts a redraw, for as long as the form holds what was tested."""
    key, tested = f"{fields.key}_result", (fields.asked, viewer.deps.settings.llm)
    if is_pressed:
        st.session_state.pop(key, None)
        with st.spinner("Calling the model…"):
            st.session_state[key] = tested, visit.wait(setup.try_model(viewer, fields.asked, role))
    if key in st.session_state and st.session_state[key][0] == tested:
        name, ok, detail = st.session_state[key][1]
        (st.success if ok else st.error)(text.literal(f"{name}: {detail}"))
