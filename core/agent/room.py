"""How much room a request has, and each part's share of it."""

from core.settings.agent import AgentSettings
from core.types.context import SEARCH_TOKENS, ContextBudget, Part
from core.types.llm import Profile

# A small model loses its way in a long prompt, whatever its window.
_FOR_SMALL_MODELS: dict[Part, int] = {"passages": 900, "memories": 250, "chat": 500}
_SMALL_OLDER_TURNS = 400
_ROOMY = 12_000  # enough for earlier turns to keep their passages
_MESSAGES_A_DAY = 200  # what a provider's daily allowance is spread over


def budget_for(
    profile: Profile, settings: AgentSettings, limit: int | None = None, is_low: bool = False
) -> ContextBudget:
    """`limit` is what a server has just said that it takes. `is_low`: the day's tokens are."""
    total = min(profile.prompt_limit, settings.context_tokens, limit or profile.prompt_limit)
    reserve = min(total // 5, 6000)
    shares: dict[Part, int] = {
        "attachments": total - reserve - min(total // 4, 6000),
        "thread": total // 3,
        "history": total // 2,
        "preferences": min(total // 10, 600),
        "passages": min(total // 4, SEARCH_TOKENS),
        "memories": min(total // 16, 600),
        "chat": min(total // 5, SEARCH_TOKENS),
    }
    tools, older_turns, review = total // 8, total, total - reserve
    if profile.daily_tokens:  # What every message pays for must last the day.
        ration = profile.daily_tokens // _MESSAGES_A_DAY
        shares |= {part: min(shares[part], ration) for part in ("passages", "chat")}
        shares["memories"] = min(shares["memories"], ration // 4)
        review = min(review, ration * 5 // 2)
        tools, older_turns = min(tools, ration // 3), 0 if is_low else ration * 2 // 3
    if profile.small:
        shares |= {part: min(shares[part], most) for part, most in _FOR_SMALL_MODELS.items()}
        tools, older_turns = 0, _SMALL_OLDER_TURNS
    if settings.history_tokens is not None:
        shares["history"] = older_turns = settings.history_tokens
    if settings.memory_tokens is not None:
        shares["memories"] = settings.memory_tokens
    is_roomy = total >= _ROOMY and not (profile.daily_tokens or profile.small or is_low)
    return ContextBudget(
        total=total,
        reserve=reserve,
        result=total // 5,
        tools=tools,
        older_turns=older_turns,
        past_passages=min(total // 4, 6000) if is_roomy else 0,
        review=review,
        retelling=min(total // 2, 600),
        whole_sheet=8000,
        shares=shares,
    )
