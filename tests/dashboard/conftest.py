import asyncio
from html import unescape
from pathlib import Path

import pytest
import streamlit as st
from streamlit.testing.v1 import AppTest

import dashboard
from dashboard.visit import BROWSER_COOKIE
from tests.learning import LearningChat


class Tab:
    """One browser tab. A page runs in a thread, so that Corvid goes on working meanwhile."""

    def __init__(self, browser=None):
        self.app = AppTest.from_file(
            Path(dashboard.__file__).with_name("app.py"), default_timeout=120
        )
        if browser:  # AppTest has no cookies, so each tab is otherwise a browser of its own
            self.app.session_state[BROWSER_COOKIE] = browser

    async def run(self):
        await asyncio.to_thread(self.app.run)
        assert not self.app.exception, self.app.exception
        return self.text

    async def open(self, page, **query):
        self.app.switch_page(f"views/{page}.py")
        self.app.query_params = query
        return await self.run()

    async def press(self, label):
        self.widget("button", label).click()
        return await self.run()

    async def say(self, text):
        self.app.chat_input[0].set_value(text)
        return await self.run()

    async def act(self, name, button, **fields):
        """Open an action's popover, fill in its text areas by label, and press its button."""
        state = self.app.session_state
        key = f"{name}_{state['actions_done'] if 'actions_done' in state else 0}"  # noqa: SIM401
        state[key] = True
        await self.run()
        for label, value in fields.items():
            kinds = (
                *self.app.text_area,
                *self.app.text_input,
                *self.app.radio,
                *self.app.checkbox,
                *self.app.multiselect,
            )
            next(one for one in kinds if one.label.startswith(label)).set_value(value)
        state[key] = True
        return await self.press(button)

    def widget(self, kind, label):
        return next(one for one in getattr(self.app, kind) if one.label == label)

    @property
    def html(self):
        return "\n".join(element.proto.body for element in self.app.get("html"))

    @property
    def text(self):
        """All that the browser was sent."""
        protos = (getattr(node, "proto", None) for node in self.app._tree)
        return unescape(self.html) + "\n".join(map(str, protos)).replace("\\", "")


@pytest.fixture
def new_tab(environment, monkeypatch):
    for name, value in environment.items():
        monkeypatch.setenv(name, value)
    st.cache_resource.clear()  # the settings and services of an earlier test
    return Tab


@pytest.fixture
def tab(new_tab):
    return new_tab()


@pytest.fixture
def chat(assistant, model):
    return LearningChat(assistant, model)
