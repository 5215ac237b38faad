"""What the `corvid` command asks of a chat platform's package."""

from collections.abc import Awaitable, Callable, Coroutine, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Protocol

from pydantic import SecretStr

if TYPE_CHECKING:
    from core.app.assistant import Assistant
    from core.app.services import Services
    from core.settings import Settings
    from core.types.outlet import Outlet

Finding = tuple[str, bool, str]  # what was checked, whether it is well, and the detail or the fix
SecretCheck = Callable[[SecretStr], Coroutine[None, None, list[Finding]]]


class Connector(Protocol):
    """It reports its state with `services.health.report(platform, ok, detail)`."""

    async def run(self) -> None:
        """Listen until cancelled, reconnecting as needed.

        Raises CorvidError, naming the fix, when trying again cannot help (a bad token).
        """


@dataclass(frozen=True)
class Questions:
    """How a platform talks to whoever runs `corvid setup`."""

    section: Callable[[str, str], None]  # a title, and the steps to take
    # Asks by a label for a variable, given its value now. The first finding is the secret's own.
    secret: Callable[[str, str, SecretStr | None, SecretCheck], None]
    say: Callable[[str], None]


@dataclass(frozen=True)
class Adapter:
    """Each package that `core.types.platforms` names has one, as `ADAPTER`."""

    outlet: Callable[["Settings"], "Outlet"]
    connector: Callable[["Assistant"], Connector]
    check: Callable[["Services"], Awaitable[Sequence[Finding]]]  # for `corvid doctor`
    set_up: Callable[[Questions], None]
