"""Checks a Discord set-up live, for `corvid doctor` and `corvid setup`."""

from collections.abc import AsyncIterator, Collection
from contextlib import aclosing

import discord

from bots.connector import Finding
from bots.discord import access
from bots.discord.rest import CALL_FAILURES, Rest, describe_failure
from core.base.errors import CorvidError
from core.settings.discord import DiscordSettings


async def check(settings: DiscordSettings, served: Collection[str] | None = None) -> list[Finding]:
    """The token's finding comes first. Permissions matter only in servers that are served."""
    findings: list[Finding] = []
    try:
        async with aclosing(Rest(settings)) as rest, rest.client() as client:
            async for finding in _findings(client, settings, served):
                findings.append(finding)
    except CorvidError as error:
        findings.append(("Discord token", False, str(error)))
    except CALL_FAILURES as error:
        # Once the token is known to work, a server that has no such route is not at fault.
        if not (findings and isinstance(error, discord.NotFound)):
            problem = f"{settings.api_url} cannot be reached ({describe_failure(error)})."
            findings.append(("Discord", False, f"{problem} Check the network and the address."))
    return findings


async def _findings(
    client: discord.Client, settings: DiscordSettings, served: Collection[str] | None
) -> AsyncIterator[Finding]:
    assert client.user and client.application
    yield "Discord token", True, f"Logged in as {client.user.display_name}."
    granted = access.granted_intents(client.application.flags)
    for name, (switch, _) in access.PRIVILEGED_INTENTS.items():
        is_on = name in granted
        yield f"Discord {switch}", is_on, "On." if is_on else access.intent_advice(name)
    if client.application.interactions_endpoint_url:
        fix = "Clear General Information > Interactions Endpoint URL in the developer portal."
        yield "Discord commands", False, f"Commands and buttons go to another server. {fix}"
    yield "Discord invite link", True, access.invite_link(client.application.id, settings.threads)
    guilds = [guild async for guild in client.fetch_guilds(with_counts=False)]
    if not guilds:
        yield "Discord servers", False, "The bot is in no server yet. Open the invite link."
    for listed in guilds:
        if served and str(listed.id) not in served:
            continue
        guild = await client.fetch_guild(listed.id, with_counts=False)
        held = (await guild.fetch_member(client.user.id)).guild_permissions
        missing = [n for n in access.needed_permissions(settings.threads) if not getattr(held, n)]
        detail = access.permission_advice(missing, guild.name) if missing else "All granted."
        yield f"Discord permissions in {guild.name}", not missing, detail
