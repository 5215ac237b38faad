from pathlib import Path

import pytest

from core.settings.sources import SettingsError, from_variables, read_dotenv


def values(line):
    Path(".env").write_text(line, "utf-8")
    return [entry.value for entry in from_variables(read_dotenv(Path(".env")), " in .env")]


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("GROQ_API_KEY=“gsk_secret”", "GROQ_API_KEY in .env: it has curly quotes"),
        ("DISCORD_TOKEN=‘gsk_secret’", "DISCORD_TOKEN in .env: it has curly quotes"),
        (
            "GROQ_API_KEY=gsk_secret\u200b",
            r"invisible character \(zero width space\) at position 11",
        ),
        ("CREDENTIAL_WORK=gsk_secret\u00a0x", "CREDENTIAL_WORK in .env: it has an invisible"),
        ("\u200bSLACK_BOT_TOKEN=gsk_secret", "the name SLACK_BOT_TOKEN has an invisible"),
    ],
)
def test_a_key_that_pasting_spoiled_is_named_with_the_cause(line, cause):
    with pytest.raises(SettingsError, match=cause) as raised:
        values(line)
    assert "gsk_secret" not in str(raised.value)


def test_passphrases_may_hold_any_character():
    lines = "CORVID_ENCRYPTION_KEY=it’s long\nCORVID_ADMIN_PASSWORD=“a”\nOTHER_KEY=“b”"
    assert values(lines) == ["it’s long", "“a”"]
