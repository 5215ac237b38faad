"""What the `corvid` command asks of a platform's way in."""

from typing import Protocol

Finding = tuple[str, bool, str]  # what was checked, whether it is well, and the detail or the fix


class Connector(Protocol):
    """It reports its state with `services.health.report(platform, ok, detail)`."""

    async def run(self) -> None:
        """Listen until cancelled, reconnecting as needed.

        Raises CorvidError, naming the fix, when trying again cannot help (a bad token).
        """
