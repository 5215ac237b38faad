"""How much room a request has, and each part's share of it."""

from core.settings.agent import AgentSettings
from core.types.context import ContextBudget
from core.types.llm import Profile


def budget_for(profile: Profile, settings: AgentSettings) -> ContextBudget:
    total = min(profile.prompt_limit, settings.context_tokens)
    return ContextBudget(
        total=total,
        reserve=total // 8,
        result=total // 6,
        tools=total // 6,
        shares={
            "thread": total // 3,
            "preferences": min(total // 10, 600),
            "passages": min(total // 4, 3000),
            "chat": min(total // 5, 3000),
        },
    )
