"""Tools that only some roles can use, or that work only in some channels."""

from collections.abc import Mapping

import streamlit as st

from core.admin.insight import setup
from core.admin.insight.viewer import Viewer
from core.base.errors import CorvidError
from dashboard.settings.form import Form, form, save

_KINDS = {"roles": "Only these roles, and admins", "channels": "Only in these channels"}


def show(viewer: Viewer, rules: Mapping[str, str]) -> None:
    """`rules` has a label for each tool, group and pattern that can be limited."""
    tools = viewer.deps.settings.tools
    channels = viewer.db.run(setup.known_names).channels
    limited = sorted({*tools.roles, *tools.channels})
    for rule in limited:
        title, about = f"Limits: {rules.get(rule, rule)}", "Empty both lists to lift them."
        with form(viewer, f"limits_{rule}", title, about) as fields:
            chosen = _lists(viewer, fields, rule, channels)
            if fields.submitted():
                _save(viewer, rule, chosen)
    with form(viewer, "new_limit", "Limit a tool to roles or channels") as fields:
        free = [rule for rule in rules if rule not in limited]
        new = st.selectbox("Tool", free, None, rules.__getitem__, key=f"limit_{len(limited)}")
        chosen = _lists(viewer, fields, "", channels)
        if fields.submitted("Limit"):
            if not (new and any(chosen.values())):
                raise CorvidError("Choose a tool, and a role or a channel.")
            _save(viewer, new, chosen)


def _lists(
    viewer: Viewer, fields: Form, rule: str, channels: Mapping[str, str]
) -> dict[str, list[str]]:
    chosen = {}
    with st.grid(2, min_column_width=260):
        for kind, label in _KINDS.items():
            known = channels if kind == "channels" else {}
            current = getattr(viewer.deps.settings.tools, kind).get(rule, [])
            chosen[kind] = fields.ids(f"tools.{kind}", label, current, known, "All")
    return chosen


def _save(viewer: Viewer, rule: str, chosen: Mapping[str, list[str]]) -> None:
    asked = {}
    for kind, ids in chosen.items():
        table = getattr(viewer.deps.settings.tools, kind)
        if ids != table.get(rule, []):
            others = {name: theirs for name, theirs in table.items() if name != rule}
            asked[f"tools.{kind}"] = others | {rule: ids} if ids else others or None
    save(viewer, asked)
