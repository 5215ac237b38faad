"""A form whose fields are settings, by their dotted names."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

import streamlit as st

from core.admin.insight.viewer import Viewer
from core.live_settings.names import is_key, value_of
from dashboard import controls, text, visit

LOCKED = "Set in the environment or corvid.toml, which win over this page."


class Form:
    """`asked` holds only what was edited, so that a save never undoes another admin's."""

    def __init__(self, viewer: Viewer, key: str) -> None:
        self.asked: dict[str, Any] = {}
        self.key = key
        self._viewer = viewer
        self._live = viewer.deps.live_settings

    def line(self, name: str, label: str, hint: str = "") -> None:
        typed = st.text_input(
            value=self._value(name) or "", placeholder=hint, **self._of(name, label)
        )
        self._note(name, typed.strip() or None)

    def paragraph(self, name: str, label: str) -> None:
        typed = st.text_area(value=self._value(name) or "", **self._of(name, label))
        self._note(name, typed.strip() or None)

    def number(self, name: str, label: str, step: int = 1, hint: str = "") -> None:
        typed = st.number_input(
            min_value=0,
            value=self._value(name),
            step=step,
            placeholder=hint,
            **self._of(name, label),
        )
        self._note(name, typed)

    def switch(self, name: str, label: str) -> None:
        self._note(name, st.toggle(value=bool(self._value(name)), **self._of(name, label)), False)

    def choice(self, name: str, label: str, options: Mapping[Any, str]) -> None:
        """The option None stands for the default."""
        labels = list(options.values())
        index = list(options).index(self._value(name))
        chosen = st.selectbox(options=labels, index=index, **self._of(name, label))
        self._note(name, list(options)[labels.index(chosen)])

    def names(self, name: str, label: str, known: Mapping[str, str], hint: str) -> None:
        chosen = self.ids(name, label, list(self._value(name) or ()), known, hint)
        self._note(name, chosen or None, [])

    def ids(
        self, name: str, label: str, current: list[str], known: Mapping[str, str], hint: str
    ) -> list[str]:
        """Those that are `known` are offered by name, and others can be typed."""
        chosen = st.multiselect(
            options=list(dict.fromkeys([*current, *known])),
            default=current,
            format_func=lambda one: known.get(one, one),
            placeholder=hint,
            accept_new_options=True,
            **self._of(name, label),
        )
        return [one.strip() for one in chosen if one.strip()]

    def secret(self, name: str, label: str, hint: str = "") -> str:
        """It is never filled in. Left empty, it keeps what is stored."""
        about = self._of(name, label)
        is_set = self._value(name) or about["disabled"]
        typed: str = st.text_input(
            type="password",
            autocomplete="off",
            placeholder=("Set" if about["disabled"] else "Saved. Type to replace it")
            if is_set
            else hint,
            **about,
        )
        if typed := typed.strip():
            self.asked[name] = typed
        return typed

    def submitted(self, label: str = "Save") -> bool:
        return st.form_submit_button(label, type="primary", key=f"{self.key}_save")

    def save(self) -> None:
        save(self._viewer, self.asked)

    def save_button(self, label: str = "Save") -> None:
        if self.submitted(label):
            self.save()

    def _value(self, name: str) -> Any:
        return value_of(self._viewer.deps.settings, name)

    def _of(self, name: str, label: str) -> dict[str, Any]:
        locked = self._live.is_locked(name)
        # A new key gives a new widget: one with the value now in force, and no typed secret.
        shown = hash(repr(self._value(name)))
        return {
            "label": f":material/lock: {label}" if locked else label,
            "key": f"{self.key}:{name}:{shown}:{st.session_state.get('actions_done', 0)}",
            "disabled": locked,
            "help": LOCKED if locked else None,
        }

    def _note(self, name: str, value: Any, empty: Any = None) -> None:
        new, old = (empty if one is None else one for one in (value, self._value(name)))
        if new != old:
            self.asked[name] = value


@contextmanager
def form(viewer: Viewer, key: str, title: str = "", caption: str = "") -> Iterator[Form]:
    with st.form(key), controls.reporting():
        if title:
            st.subheader(text.literal(title), anchor=False)
        if caption:
            st.caption(caption)
        yield Form(viewer, key)


def save(viewer: Viewer, asked: Mapping[str, Any]) -> None:
    changed = visit.wait(viewer.deps.live_settings.change(asked, viewer.actor))
    dropped = [n for n, value in changed.items() if is_key(n) and value is None and n not in asked]
    removed = " The key was removed, because its address changed." if dropped else ""
    controls.done(f"Saved.{removed}" if changed else "Nothing changed.")


def remove_button(viewer: Viewer, label: str, prefixes: Sequence[str]) -> None:
    """Inside a form. It removes the stored settings whose names start with one of the prefixes."""
    stored = [n for n in viewer.deps.live_settings.stored if n.startswith(tuple(prefixes))]
    if stored and st.form_submit_button(label, type="tertiary", key=f"remove_{prefixes[0]}"):
        save(viewer, dict.fromkeys(stored))
