import pytest
from pydantic import ValidationError

from core.base.errors import CorvidError
from core.llm.models import Models
from core.llm.targets import resolve_roles
from core.settings import load_settings
from core.settings.llm import LlmSettings

LOCAL = "http://127.0.0.1:9/v1"


def roles(**settings):
    return resolve_roles(LlmSettings(**settings))


@pytest.mark.parametrize(
    ("settings", "provider", "small"),
    [
        ({}, "embedded", True),
        ({"groq_api_key": " "}, "embedded", True),
        ({"groq_api_key": "k"}, "groq", False),
        ({"groq_api_key": "k", "base_url": LOCAL, "model": "qwen3-30b-a3b"}, "compatible", False),
        ({"base_url": "http://box:11434", "model": "llama3.2:1b"}, "ollama", True),
        ({"base_url": "https://api.groq.com/openai/v1", "api_key": "k"}, "groq", False),
    ],
)
def test_provider_follows_from_the_settings(settings, provider, small):
    profile = Models(LlmSettings(**settings)).profile()
    assert (profile.provider, profile.small) == (provider, small)


def test_role_inherits_a_key_only_on_the_same_server():
    resolved = roles(
        base_url=LOCAL,
        model="main",
        api_key="main-key",
        reflection={"model": "critic"},
        reasoning={"base_url": "http://127.0.0.1:10/v1", "model": "planner"},
    )
    assert resolved["reflection"].endpoint == resolved["action"].endpoint
    assert "main-key" not in resolved["reasoning"].endpoint.keys


def test_keys_are_read_as_credentials(monkeypatch):
    monkeypatch.setenv("CREDENTIAL_ANTHROPIC", "one,two")
    monkeypatch.setenv("CREDENTIAL_ANTHROPIC_WORKSPACE", "team")
    settings = load_settings({"llm": {"provider": "anthropic", "model": "claude"}})
    endpoint = resolve_roles(settings.llm)["action"].endpoint
    assert endpoint.keys == ("one", "two")
    assert dict(endpoint.headers) == {"anthropic-workspace-id": "team"}


@pytest.mark.parametrize(
    ("settings", "named"),
    [
        ({"base_url": LOCAL}, "CORVID_LLM_MODEL"),
        ({"provider": "openai", "model": "m"}, "CREDENTIAL_OPENAI"),
        ({"vision": {"provider": "ollama"}}, "llm.vision.model"),
        ({"provider": "compatible", "model": "m"}, "llm.base_url"),
        ({"groq_api_key": "gsk\u200b1"}, "Copy it again"),
    ],
)
def test_incomplete_settings_are_named(settings, named):
    with pytest.raises(CorvidError, match=named):
        roles(**settings)


@pytest.mark.parametrize("url", ["localhost:11434", "ftp://host", "http://host:port"])
def test_malformed_address_is_refused(url):
    with pytest.raises(ValidationError, match="base_url"):
        LlmSettings(base_url=url)
