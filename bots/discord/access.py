"""What Corvid needs from Discord, and how to say that something is missing."""

import discord

BAD_TOKEN = (
    "Discord refused the token. Open https://discord.com/developers/applications, choose the "
    "application, press Bot > Reset Token, and put the new one in DISCORD_TOKEN."
)

# discord.py's name -> the name in Discord's own settings.
PERMISSIONS = {
    "view_channel": "View Channels",
    "send_messages": "Send Messages",
    "send_messages_in_threads": "Send Messages in Threads",
    "read_message_history": "Read Message History",
    "attach_files": "Attach Files",
    "create_public_threads": "Create Public Threads",
}

# discord.py's name -> the switch in the developer portal, and what is lost without it.
PRIVILEGED_INTENTS = {
    "message_content": ("Message Content Intent", "reads only DMs, mentions and commands"),
    "members": ("Server Members Intent", "is not told when someone leaves or changes roles"),
}


def needed_permissions(opens_threads: bool) -> list[str]:
    return [name for name in PERMISSIONS if opens_threads or name != "create_public_threads"]


def invite_link(application_id: int, opens_threads: bool) -> str:
    wanted = dict.fromkeys(needed_permissions(opens_threads), True)
    return discord.utils.oauth_url(application_id, permissions=discord.Permissions(**wanted))


def permission_advice(names: list[str], where: str) -> str:
    listed = " and ".join(PERMISSIONS[name] for name in names)
    return (
        f"Corvid lacks {listed} in {where}. An admin can allow that for Corvid's role, in "
        "Server Settings > Roles or Edit Channel > Permissions."
    )


def granted_intents(flags: discord.ApplicationFlags) -> set[str]:
    """The privileged intents that are switched on in the developer portal."""
    switches = {
        "message_content": flags.gateway_message_content or flags.gateway_message_content_limited,
        "members": flags.gateway_guild_members or flags.gateway_guild_members_limited,
    }
    return {name for name, is_on in switches.items() if is_on}


def intent_advice(name: str) -> str:
    switch, loss = PRIVILEGED_INTENTS[name]
    return (
        f"The {switch} is off, so Corvid {loss}. Turn it on under Bot > Privileged Gateway "
        "Intents at https://discord.com/developers/applications, then restart Corvid."
    )
