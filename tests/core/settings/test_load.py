import codecs
from pathlib import Path

import pytest

from core.settings import SettingsError, load_settings


def test_flags_outrank_environment_then_dotenv_then_toml(monkeypatch):
    Path("corvid.toml").write_text("api_port = 1\ndashboard_port = 9\n[limits]\ndaily_tokens = 5")
    assert load_settings().api_port == 1
    Path(".env").write_text("CORVID_API_PORT=2\nCORVID_LIMITS__MESSAGES_PER_MINUTE=0")
    assert load_settings().api_port == 2
    monkeypatch.setenv("CORVID_API_PORT", "3")
    assert load_settings().api_port == 3
    settings = load_settings({"api_port": 4})
    assert (settings.api_port, settings.dashboard_port) == (4, 9)
    assert (settings.limits.daily_tokens, settings.limits.messages_per_minute) == (5, 0)


def test_short_names_lists_and_empty_variables(monkeypatch):
    variables = {
        "DISCORD_TOKEN": "",
        "CORVID_LLM_BASE_URL": "http://127.0.0.1:1/v1",
        "CORVID_LLM_MODEL": "7",
        "CREDENTIAL_OPENAI": "key",
        "CORVID_ACCESS__ADMINS": "slack:U1, discord:2",
        "CORVID_ACCESS__ROLES": "[12, 34]",
    }
    for name, value in variables.items():
        monkeypatch.setenv(name, value)
    settings = load_settings()
    assert (settings.discord.token, settings.llm.model) == (None, "7")
    assert settings.llm.credentials["openai"].get_secret_value() == "key"
    assert settings.access.admins == ["slack:U1", "discord:2"]
    assert settings.access.roles == ["12", "34"]


def test_variables_add_to_the_tables_of_the_file(monkeypatch):
    Path("corvid.toml").write_text("[places.C024]\nmemory = false\n[mcp.GitHub]\ncommand = 'gh'")
    monkeypatch.setenv("CORVID_PLACES__C024__ALWAYS_ANSWER", "true")
    monkeypatch.setenv("CORVID_MCP__GITHUB__ENV__GITHUB_TOKEN", "token")
    settings = load_settings()
    [place] = settings.places.values()
    assert (place.memory, place.always_answer) == (False, True)
    assert list(settings.mcp["GitHub"].env) == ["GITHUB_TOKEN"]
    monkeypatch.setenv("CORVID_PLACES__C024__MEMORI", "true")
    with pytest.raises(SettingsError, match="Unknown setting CORVID_PLACES__C024__MEMORI"):
        load_settings()


@pytest.mark.parametrize(
    ("file", "text", "named"),
    [
        ("corvid.toml", "[limits]\nmessages_per_minut = 3", "mean limits.messages_per_minute?"),
        (
            "corvid.toml",
            "[limit]\ndaily_tokens = 3",
            "Unknown setting limit.daily_tokens in corvid",
        ),
        ("corvid.toml", "api_port = 0", "Wrong setting api_port in corvid.toml"),
        ("corvid.toml", "timezone = 'Mars'", "is not a time zone"),
        ("corvid.toml", "\napi_port = “1”", "line 2"),
        (".env", "CORVID_API_PROT=1", "CORVID_API_PROT in .env. Did you mean CORVID_API_PORT?"),
        (".env", "CORVID_API_PORT=hunter2", "Wrong setting CORVID_API_PORT in .env"),
        (".env", "A=1\n\nDISCORD_TOKEN hunter2", ".env, line 3"),
        (".env", "CORVID_LLM_BASE_URL=http://me:hunter2/v1", "must be an address"),
        (".env", "CORVID_EMBEDDINGS__BASE_URL=localhost:11434", "must be an address"),
        (".env", "CORVID_DATABASE_URL=postgresql://me:a@hunter2@db/corvid", "%40"),
        (".env", "CORVID_HOME=~no-such-user/data", "CORVID_HOME in .env: starts with ~"),
        (".env", "CORVID_CONFIG=~no-such-user/a.toml", "Cannot read ~no-such-user/a.toml"),
        (".env", "CORVID_HOME__X=1", "Wrong setting CORVID_HOME__X"),
    ],
)
def test_a_wrong_setting_is_named_and_its_value_is_not(monkeypatch, file, text, named):
    if "CORVID_HOME" in text:
        monkeypatch.delenv("CORVID_HOME")
    Path(file).write_text(text, encoding="utf-8")
    with pytest.raises(SettingsError) as error:
        load_settings()
    assert named in str(error.value)
    assert "hunter2" not in str(error.value)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_files_read_the_same_however_they_were_saved(encoding):
    save = codecs.getencoder(encoding)
    Path("corvid.toml").write_bytes(save('[agent]\r\nsystem_prompt\xa0= "Sé breve"\r\n')[0])
    Path(".env").write_bytes(save("export CORVID_ADMIN_PASSWORD = 'pa$${x}é' # mine\r\n")[0])
    settings = load_settings()
    assert settings.agent.system_prompt == "Sé breve"
    assert settings.admin_password.get_secret_value() == "pa$${x}é"
