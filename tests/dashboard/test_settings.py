import pytest

from core.history import switching
from core.knowledge import site_requests
from core.store import chat_index, documents, stored_settings
from core.store.audit import AuditEvent
from tests.conftest import GROQ_KEY
from tests.servers.llm import ModelServer, call, prompt_text
from tests.servers.site import Redirect, SiteServer, page
from tests.stored import rows
from tests.waiting import until

KEY = "a-key-typed-into-the-page"
SOURCES = ("site_added", "site_removed", "history_")


def field(tab, name):
    app = tab.app
    kinds = (*app.text_input, *app.text_area, *app.number_input, *app.selectbox, *app.multiselect)
    return next(one for one in kinds if f":{name}:" in (one.key or ""))


async def submit(tab, form):
    tab.app.button(f"{form}_save").click()
    return await tab.run()


@pytest.mark.parametrize(
    "name", ["Get started", "Models", "Access", "Budgets", "Places", "Sources", "Tools", "Changes"]
)
async def test_each_tab_opens_and_shows_no_secret(tab, name):
    shown = await tab.open("settings", tab=name)
    assert "Settings" in shown and GROQ_KEY not in shown


async def test_a_budget_reaches_the_running_corvid_and_is_undone(tab, new_tab, chat):
    await tab.open("settings", tab="Budgets")
    field(tab, "limits.daily_tokens").set_value(777_000)
    await submit(tab, "budgets")
    await until(lambda: chat.services.settings.limits.daily_tokens == 777_000)
    assert chat.services.live_settings.stored == {"limits.daily_tokens": 777_000}

    await tab.open("settings", tab="Changes")
    assert "limits.daily_tokens: default → 777000" in tab.html
    await tab.press("Undo")
    await until(lambda: chat.services.settings.limits.daily_tokens == 0)
    assert "limits.daily_tokens" in await new_tab().open("memory", tab="Audit log")


async def test_a_tool_is_limited_to_a_channel_and_freed_again(tab, chat):
    await chat.services.live_settings.change(
        {"tools.roles": {"web": ["R1"]}, "tools.channels": {"weather": ["C1"]}}, "test"
    )
    await tab.open("settings", tab="Tools")
    await submit(tab, "new_limit")
    assert "Choose a tool" in tab.app.error[0].value

    def channels_of(form):
        return next(one for one in tab.app.multiselect if f"{form}:tools.channels" in one.key)

    tab.app.selectbox("limit_2").set_value("calculator")
    channels_of("new_limit").set_value(["C2"])
    await submit(tab, "new_limit")
    channels_of("limits_weather").set_value([])
    await submit(tab, "limits_weather")
    await until(lambda: chat.services.settings.tools.channels == {"calculator": ["C2"]})
    assert chat.services.settings.tools.roles == {"web": ["R1"]}


async def test_what_the_environment_sets_is_locked(new_tab, monkeypatch):
    monkeypatch.setenv("CORVID_LIMITS__DAILY_TOKENS", "5000")
    await (tab := new_tab()).open("settings", tab="Budgets")
    locked = field(tab, "limits.daily_tokens")
    assert (locked.disabled, locked.value) == (True, 5000)
    assert not field(tab, "limits.messages_per_minute").disabled


async def test_a_model_is_tested_before_it_is_saved_and_its_key_never_shown(tab, services):
    with ModelServer() as server:
        server.valid_keys = {KEY}
        await tab.open("settings", tab="Models")
        field(tab, "llm.base_url").set_value(f"{server.url}/v1")
        field(tab, "llm.model").set_value("test-model")
        field(tab, "llm.api_key").set_value("a-wrong-key-for-it")
        await tab.press("Test")
        assert "key" in tab.app.error[0].value

        server.queue(call("open_locker", number=17))
        field(tab, "llm.api_key").set_value(KEY)
        await tab.press("Test")
        assert tab.app.success and not services.db.run(stored_settings.values)
        await tab.run()
        assert tab.app.success

        shown = await submit(tab, "model_Main")
        assert not tab.app.success
        assert "test-model" in shown and KEY not in shown
        assert not field(tab, "llm.api_key").value
        assert KEY not in await tab.open("settings", tab="Changes")


async def test_instructions_for_a_channel_reach_its_prompts(tab, chat, model):
    general = chat.channel("general")
    await chat.say("ana", "hi", general, called=True)
    await tab.open("settings", tab="Places")
    tab.app.selectbox("place").set_value("general")
    await tab.run()
    field(tab, "places.general.instructions").set_value("Answer like a pirate.")
    await submit(tab, "place_general")
    await until(lambda: chat.services.settings.places)
    await chat.say("ana", "Write a haiku", general, called=True)
    assert "like a pirate" in prompt_text(model.chat_requests[-1])


async def undo_latest(tab, services, button):
    await tab.open("settings", tab="Changes")
    changes = (one.id for one in rows(services, AuditEvent) if one.action.startswith(SOURCES))
    await tab.act(f"undo_source_{max(changes)}", button)


async def test_a_site_is_added_and_each_change_to_it_undone(new_tab, monkeypatch, start):
    monkeypatch.setenv("CORVID_TOOLS__ALLOWED_HOSTS", '["127.0.0.1"]')
    services, tab = (await start(tools={"allowed_hosts": ["127.0.0.1"]})).services, new_tab()

    async def pages():
        await until(lambda: not services.db.run(site_requests.waiting))
        return [(one.source, one.collection) for one in services.db.run(documents.listing)]

    with SiteServer() as site:
        site.pages = {"/old/": Redirect("/docs/"), "/docs/": page("Home", "We bill monthly.")}
        await tab.open("settings", tab="Sources")
        tab.widget("text_input", "A public site's address").set_value(f"{site.url}/old/")
        tab.widget("text_input", "Document set").set_value("help")
        await tab.press("Add")
        assert await pages() == [(f"{site.url}/docs/", "help")]
        await undo_latest(tab, services, "Remove for good")
        assert await pages() == []
        await undo_latest(tab, services, "Add it again")
        assert await pages() == [(f"{site.url}/docs/", "help")]
    await tab.open("settings", tab="Changes")
    assert tab.html.count("/docs/: ") == 3 and len(tab.app.get("popover")) == 1


async def test_a_private_channel_is_not_named_among_the_changes(tab, chat):
    private = chat.channel("G1", "private", ["ana"]).model_copy(update={"name": "layoffs"})
    chat.channels["G1"] = private
    await chat.say("ana", "hi", private, called=True)
    chat.services.db.run(switching.switch, chat.services, private, True)
    shown = await tab.open("settings", tab="Changes")
    assert "index turned on" in shown and "layoffs" not in shown


async def test_a_channel_is_indexed_from_the_page_and_that_undone(tab, chat):
    await chat.say("ana", "hi", chat.channel("general"), called=True)
    await tab.open("settings", tab="Sources")
    await tab.act("index_slack:general", "Start indexing")
    await until(lambda: any("turned on my index" in post.text for post in chat.posts))
    assert chat.services.db.run(chat_index.channels)
    await undo_latest(tab, chat.services, "Erase the index")
    await until(lambda: not chat.services.db.run(chat_index.channels))
    await undo_latest(tab, chat.services, "Start indexing")
    await until(lambda: chat.services.db.run(chat_index.channels))


async def test_a_refused_server_keeps_what_was_typed_and_a_good_one_hides_its_secrets(tab):
    await tab.open("settings", tab="Tools")
    tab.widget("text_input", "Name").set_value("crm")
    field(tab, "mcp..url").set_value("npx some-server")
    await submit(tab, "new_mcp")
    assert "must start with http" in tab.app.error[0].value.replace("\\", "")
    assert tab.widget("text_input", "Name").value == "crm"

    field(tab, "mcp..url").set_value("http://127.0.0.1:9/secret-path")
    field(tab, "mcp..headers").set_value(KEY)
    shown = await submit(tab, "new_mcp")
    assert "MCP server crm" in shown and KEY not in shown and "secret-path" not in shown
    assert "MCP server crm" not in await tab.press("Remove")
