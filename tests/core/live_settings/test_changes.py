import pytest
from sqlmodel import select

from core.base.errors import CorvidError
from core.store import stored_settings
from core.store.audit import AuditEvent
from tests.conftest import GROQ_KEY
from tests.servers.llm import ModelServer, prompt_text
from tests.waiting import until

ADMIN = "dashboard:ida"
KEY = "first-key-for-tests"


def audit_of(services):
    return services.db.run(lambda session: session.exec(select(AuditEvent)).all())


def latest(services):
    return services.db.run(stored_settings.changes)[0].id


def own_server(url, **more):
    values = {"provider": "compatible", "base_url": url, "model": "local", **more}
    return {f"llm.{name}": value for name, value in values.items()}


async def test_a_change_reaches_another_running_process_and_can_be_undone(
    chat, make_services, model
):
    other, running = make_services(), chat.assistant.services
    await other.live_settings.change({"llm.model": "openai/gpt-oss-20b"}, ADMIN)
    await until(lambda: running.settings.llm.model)
    await chat.say("ana", "hi")
    assert model.chat_requests[-1]["model"] == "openai/gpt-oss-20b"

    await other.live_settings.undo(latest(other), ADMIN)
    await until(lambda: not running.settings.llm.model)
    await chat.say("ana", "hi")
    assert model.chat_requests[-1]["model"] == "openai/gpt-oss-120b"
    entries = [(one.actor, one.detail) for one in audit_of(other) if one.subject == "llm.model"]
    assert entries == [
        (ADMIN, 'default → "openai/gpt-oss-20b"'),
        (ADMIN, '"openai/gpt-oss-20b" → default'),
    ]


async def test_rights_follow_a_change_at_once(chat, model):
    live = chat.assistant.services.live_settings
    await live.change({"access.people": ["slack:ben"], "access.admins": ["slack:cy"]}, ADMIN)
    assert "not among the people" in (await chat.say("ana", "hi")).text
    assert "Only admins" not in (await chat.say("cy", "!admin")).text
    await live.change({"tools.off": ["calculator"]}, ADMIN)
    await chat.say("ben", "What is 15% of 2850?")
    assert "calculator" not in str(model.chat_requests[-1].get("tools"))
    assert "2850" in prompt_text(model.chat_requests[-1])


async def test_the_environment_wins_also_when_it_is_set_later(make_services):
    await make_services().live_settings.change(
        {
            "limits.daily_tokens": 5,
            "places.C1.instructions": "Be brief.",
            "places.C1.memory": False,
        },
        ADMIN,
    )
    later = make_services(limits={"daily_tokens": 9}, places={"c1": {"instructions": "Rhyme."}})
    await later.live_settings.refresh()
    (place,) = later.settings.places.values()
    assert (later.settings.limits.daily_tokens, place.instructions) == (9, "Rhyme.")
    assert place.memory is False
    assert later.live_settings.is_locked("places.C1.instructions")
    with pytest.raises(CorvidError, match="set in the environment"):
        await later.live_settings.change({"limits.daily_tokens": 7}, ADMIN)


@pytest.mark.parametrize(
    ("asked", "named"),
    [
        ({"limits.daily_tokens": -1}, "limits.daily_tokens"),
        ({"limits.daily_tokens": 1, "access.admins": 7}, "access.admins"),
        ({"access.admins": ["Ada"]}, "not names"),
        ({"llm.provider": "openai", "llm.model": "gpt"}, "needs a key"),
        ({"llm.base_url": "ftp://host"}, "llm.base_url"),
        ({"llm.base_url": "http://me:pw@127.0.0.1:9"}, "password"),
        ({"llm.api_key": "“curly”"}, "character"),
        ({"places.C1.instructions": "x" * 30_000}, "up to 20,000"),
        ({"mcp.x.url": "sh -c id"}, "must start with http"),
        ({"mcp.x.command": "sh"}, "cannot be set here"),
        ({"mcp.x": {"command": "sh"}}, "cannot be set here"),
        ({"workspace.enabled": True}, "cannot be set here"),
        ({"tools.trusted": ["run_shell"]}, "cannot be set here"),
        ({"llm.groq_base_url": "http://127.0.0.1:9"}, "cannot be set here"),
    ],
)
async def test_a_wrong_change_is_named_and_nothing_of_it_is_kept(services, asked, named):
    with pytest.raises(CorvidError, match=named):
        await services.live_settings.change(asked, ADMIN)
    assert not services.db.run(stored_settings.values) and not audit_of(services)


async def test_a_stored_key_is_used_masked_and_never_follows_its_address(chat):
    services = chat.assistant.services
    with ModelServer() as first, ModelServer() as second:
        await services.live_settings.change(own_server(f"{first.url}/v1", api_key=KEY), ADMIN)
        await chat.say("ana", "hi")
        assert first.chat_requests and services.settings.llm.api_key.get_secret_value() == KEY
        assert KEY not in services.redact(f"the key {KEY}") + str(audit_of(services))

        changed = await services.live_settings.change({"llm.base_url": f"{second.url}/v1"}, ADMIN)
        assert changed["llm.api_key"] is None and services.settings.llm.api_key is None

        await services.live_settings.undo(latest(services), ADMIN)
        llm = services.settings.llm
        assert (llm.base_url, llm.api_key.get_secret_value()) == (f"{first.url}/v1", KEY)


async def test_a_key_follows_neither_an_undo_nor_the_environment(services, make_services):
    live = services.live_settings
    await live.change(own_server("http://127.0.0.1:9/a", api_key=KEY), ADMIN)
    await live.change({"llm.api_key": "second-key"}, ADMIN)
    rotation = latest(services)
    await live.change({"llm.base_url": "http://127.0.0.1:9/b", "llm.api_key": "second-key"}, ADMIN)
    with pytest.raises(CorvidError, match="changed since"):
        await live.undo(rotation, ADMIN)

    moved = make_services(llm={"base_url": "http://127.0.0.1:9/c"})
    await moved.live_settings.refresh()
    assert (moved.settings.llm.model, moved.settings.llm.api_key) == ("local", None)


@pytest.mark.parametrize("section", ["llm", "llm.vision", "llm.fallback"])
async def test_the_environments_key_is_not_sent_to_a_new_address(services, section):
    asked = {"provider": "groq", "model": "any", "base_url": "http://127.0.0.1:9"}
    asked = {f"{section}.{name}": value for name, value in asked.items()}
    with pytest.raises(CorvidError, match="key from the environment"):
        services.live_settings.preview(asked)
    with pytest.raises(CorvidError, match="key from the environment") as refusal:
        await services.live_settings.change(asked, ADMIN)
    assert GROQ_KEY not in str(refusal.value)


async def test_an_mcp_servers_headers_stay_with_its_address(services):
    live = services.live_settings
    server = {"mcp.crm.url": "http://127.0.0.1:9/a", "mcp.crm.headers": {"Authorization": KEY}}
    await live.change(server, ADMIN)
    await live.change({"mcp.crm.timeout_seconds": 5}, ADMIN)
    assert services.settings.mcp["crm"].headers
    await live.change({"mcp.crm.url": "http://127.0.0.1:9/b"}, ADMIN)
    assert not services.settings.mcp["crm"].headers
    assert "127.0.0.1" not in str(audit_of(services))


async def test_a_clash_with_a_later_environment_costs_only_its_section(services, make_services):
    await services.live_settings.change({"llm.provider": "groq", "limits.daily_tokens": 5}, ADMIN)
    keyless = make_services(llm={"groq_api_key": None})
    await keyless.live_settings.refresh()
    assert "needs a key" in keyless.live_settings.problems["llm"]
    assert (keyless.settings.llm.provider, keyless.settings.limits.daily_tokens) == (None, 5)
