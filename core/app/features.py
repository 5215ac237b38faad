"""Every feature. A new one is a module with a `feature` function, and a line here."""

from typing import TYPE_CHECKING

from core.admin import index_job, upkeep
from core.admin.insight import feature as insight
from core.admin.oversight import feature as oversight
from core.agent.planning import feature as research
from core.app import replaying
from core.chat.commands import feature as commands
from core.chat.turns import feature as turns
from core.history import feature as history
from core.knowledge import feature as knowledge
from core.memory import feature as memory
from core.plugin.feature import Feature
from core.reminders import feature as reminders
from core.tables import feature as tables
from core.tools import feature as tools
from core.tools.workspace import feature as workspace

if TYPE_CHECKING:
    from core.app.services import Services


def all_features(services: "Services") -> list[Feature]:
    return [
        tools.feature(services),
        knowledge.feature(services),
        tables.feature(services),
        history.feature(services),
        memory.feature(services),
        index_job.feature(services),
        workspace.feature(services),
        reminders.feature(services),
        turns.feature(services),
        research.feature(),
        replaying.feature(services),
        commands.feature(services),
        oversight.feature(services),
        insight.feature(services),
        upkeep.feature(services),
    ]
