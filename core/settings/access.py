"""Who may use Corvid, where, and how much."""

from pydantic import Field

from core.settings.section import Names, Section


class AccessSettings(Section):
    """People, roles and places are named by id. Except for `servers`, empty allows all."""

    admins: Names = Field(
        default=[], description="Admins, such as `discord:80351110224678912` or `slack:U024BE7LH`."
    )
    admin_roles: Names = Field(
        default=[], description="Discord roles and Slack user groups whose members are admins."
    )
    servers: Names = Field(
        default=[],
        description="Answer only in these servers or workspaces. If empty: in the Discord servers "
        "that had the bot when it first connected, and those that an admin allows.",
    )
    channels: Names = Field(default=[], description="Answer only in these channels, and in DMs.")
    roles: Names = Field(default=[], description="Answer only these roles, `people` and admins.")
    people: Names = Field(
        default=[],
        description="Answer only these people, `roles` and admins. A guest named here is let in.",
    )
    allow_guests: bool = Field(default=False, description="Answer Slack guests.")
    allow_outsiders: bool = Field(
        default=False, description="Answer people of other organisations (Slack Connect)."
    )
    grants: Names = Field(
        default=[],
        description="Guests, outsiders and shared channels that may use the team's documents "
        "and MCP tools.",
    )


class PlaceSettings(Section):
    """One server, workspace, channel or forum. The narrowest one that sets a value wins."""

    instructions: str | None = Field(
        default=None, description="Added to the system prompt here, after the server's."
    )
    always_answer: bool | None = Field(
        default=None, description="Answer every message here, with no mention."
    )
    memory: bool | None = Field(default=None, description="`false` turns memory off here.")
    read_chat: bool | None = Field(
        default=None, description="`false` keeps Corvid from reading what people say here."
    )
    documents: Names | None = Field(
        default=None, description="Answer from these document sets alone, and only when grounded."
    )
    help_desk: bool | None = Field(
        default=None, description="Answer each new forum post, until staff reply or it is solved."
    )
    staff_role: str | None = Field(
        default=None, description='The role or user group that "Ask a human" notifies.'
    )


class LimitSettings(Section):
    """Fair use. 0 turns a limit off. Days end at midnight UTC."""

    messages_per_minute: int = Field(default=20, ge=0, description="For each person.")
    daily_tokens_per_person: int = Field(
        default=2_000_000,
        ge=0,
        description="For each person on Discord or Slack but admins. At most a free tier's day.",
    )
    daily_tokens: int = Field(default=0, ge=0, description="For the whole install.")
