import pytest
from pydantic import ValidationError

from core.settings.mcp import McpServer
from core.tools.mcp.secrets import Secrets


@pytest.mark.parametrize(
    ("server", "secret"),
    [
        ({"url": "https://mcp.example/s/0123456789abcdef/mcp"}, "0123456789abcdef"),
        ({"url": "https://mcp.example/mcp?v=1&apiKey=two%2Fparts"}, "two/parts"),
        ({"url": "https://ada:open-sesame@mcp.example"}, "open-sesame"),
        ({"url": "https://ada:open-sesame@mcp.example"}, "YWRhOm9wZW4tc2VzYW1l"),
        ({"url": "https://mcp.example", "headers": {"Authorization": "Bearer abc123"}}, "abc123"),
        ({"command": "db", "args": ["postgresql://ada:open-sesame@db/app"]}, "open-sesame"),
        ({"command": "db", "args": ["--api-key", "open-sesame"]}, "open-sesame"),
        ({"command": "db", "args": ["--token=open-sesame"]}, "open-sesame"),
        ({"command": "db", "env": {"GITHUB_PAT": "open-sesame"}}, "open-sesame"),
    ],
)
def test_a_secret_is_hidden_wherever_it_was_configured(server, secret):
    assert Secrets(McpServer(**server)).hide(f"mcp v1 said {secret}.") == "mcp v1 said [secret]."


@pytest.mark.parametrize(
    ("server", "cause"),
    [
        ({}, "either `command` or `url`"),
        ({"url": "mcp.example/open-sesame"}, "must start with http"),
        ({"command": "db", "headers": {"Key": "open-sesame"}}, "go with `url`"),
        ({"url": "https://mcp.example", "headers": {"Key": "open-sesame’"}}, "plain ASCII"),
    ],
)
def test_bad_settings_name_the_cause_and_not_the_value(server, cause):
    with pytest.raises(ValidationError, match=cause) as raised:
        McpServer(**server)
    assert "open-sesame" not in str(raised.value)
