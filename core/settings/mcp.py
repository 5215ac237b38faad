"""Settings of one MCP server, an `[mcp.NAME]` table in corvid.toml."""

from typing import Self

from pydantic import Field, SecretStr, model_validator

from core.settings.section import Section


class McpServer(Section):
    """One MCP server, with either `command` or `url`."""

    command: str | None = Field(default=None, description="The program of a stdio server.")
    args: list[str] = Field(default=[], repr=False, description="That program's arguments.")
    env: dict[str, SecretStr] = Field(
        default={}, description="Environment variables for that program."
    )
    url: SecretStr | None = Field(
        default=None, description="The address of a streamable HTTP server."
    )
    headers: dict[str, SecretStr] = Field(
        default={}, description="HTTP headers for that address, such as `Authorization`."
    )
    trusted: bool = Field(default=False, description="Run its tools without asking for approval.")
    timeout_seconds: float = Field(default=60, gt=0, description="How long a tool call may take.")

    @model_validator(mode="after")
    def _has_one_transport(self) -> Self:
        if bool(self.command) == bool(self.url):
            raise ValueError("give an MCP server either `command` or `url`")
        if self.url and not self.url.get_secret_value().startswith(("http://", "https://")):
            raise ValueError("`url` must start with http:// or https://")
        if self.url and (self.args or self.env):
            raise ValueError("`args` and `env` go with `command`, not with `url`")
        if self.command and self.headers:
            raise ValueError("`headers` go with `url`, not with `command`")
        for name, secret in self.headers.items():
            value = secret.get_secret_value().strip()
            if not (value.isascii() and value.isprintable()):
                raise ValueError(f"the header {name} must be one line of plain ASCII")
        return self
