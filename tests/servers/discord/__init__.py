"""A loopback Discord, REST and gateway, that the real discord.py logs in to.

Its payloads are constructed from Discord's documentation, not captured.
"""

from tests.servers.discord import history  # noqa: F401  (it adds its routes)
from tests.servers.discord.posts import File
from tests.servers.discord.server import DiscordServer
from tests.servers.discord.wire import EDIT, SEND

__all__ = ["EDIT", "SEND", "DiscordServer", "File"]
