"""From the classifier's probabilities to a route."""

from collections.abc import Collection, Iterable, Mapping

from core.agent.router.corpus import DECISIONS, FOLLOW_UP
from core.types.events import Route

MAX_TOOLS = 4
_SURE = 0.6
_WORTH_CALLING = 0.2
_WORTH_OFFERING = 0.12
# A run costs many calls and minutes, so a doubtful goal gets a search in its place.
_WORTH_A_RUN = 0.7
_RELATED_DESCRIPTION = 0.25
_RESEARCH_TOOLS = ("web_search", "web_reader", "wikipedia")


def choose(odds: Mapping[str, float], available: Collection[str]) -> Route:
    """The likeliest label that can be acted on. `odds` comes highest first."""
    tools = [name for name in odds if name in available and odds[name] >= _WORTH_OFFERING]
    label = next(name for name in odds if name in DECISIONS or name in tools)
    confidence = odds[label]
    route = Route(decision="direct_answer", confidence=confidence, sure=confidence >= _SURE)
    if confidence < _WORTH_CALLING:
        return route
    if label == "memory_sufficient":
        route.decision = "memory_sufficient"
    elif label == "autonomous_task":
        route = with_tools(route, _RESEARCH_TOOLS, available)
        if confidence >= _WORTH_A_RUN:
            route.decision = "autonomous_task"
    elif label in tools:
        route = with_tools(route, tools, available)
    return route


def with_tools(route: Route, names: Iterable[str], available: Collection[str]) -> Route:
    """The route with the available ones of `names` as its tools, and a decision to match."""
    tools = [name for name in dict.fromkeys(names) if name in available][:MAX_TOOLS]
    decision = route.decision
    if decision != "autonomous_task" and (tools or decision == "needs_search"):
        decision = "needs_search" if tools else "direct_answer"
    return route.model_copy(update={"decision": decision, "tools": tools})


def with_described(
    route: Route, likeness: Mapping[str, float], available: Collection[str]
) -> Route:
    """Add tools whose descriptions fit. The surer the classifier, the closer they must be."""
    related = [name for name, score in likeness.items() if score >= _RELATED_DESCRIPTION][:3]
    if not related:
        return route
    best = likeness[related[0]]
    # "Add 2 and 3" is the calculator's, though another tool says that it adds numbers.
    resistance = 0.6 if route.tools else 0.3
    if best >= _RELATED_DESCRIPTION + resistance * route.confidence**4:
        # A near miss among descriptions is common, so the model mostly keeps the last word.
        route = route.model_copy(update={"confidence": min(best, 1), "sure": best >= 0.7})
        return with_tools(route, [related[0], *route.tools[:1], *related[1:]], available)
    if route.tools:
        return with_tools(route, [route.tools[0], related[0], *route.tools], available)
    return route


def with_parts(whole: Route, parts: Iterable[Route], available: Collection[str]) -> Route:
    """Add what the parts of a message need, which one embedding of it all would blur."""
    needy = [part for part in parts if part.decision == "needs_search" and part.sure]
    if whole.decision == "autonomous_task" or not needy:
        return whole
    if whole.sure and not whole.tools and max(part.confidence for part in needy) < whole.confidence:
        return whole
    firsts = [part.tools[0] for part in needy]
    if len(needy) == 1:
        ahead = whole.tools[:1] if whole.sure else []
        return with_tools(needy[0], [*ahead, *firsts, *whole.tools], available)
    route = with_tools(
        min(needy, key=lambda part: part.confidence), firsts + whole.tools, available
    )
    route.several_parts = True
    return route


def is_fragment(odds: Mapping[str, float]) -> bool:
    """Whether the message means little without the one before it."""
    return next(iter(odds)) == FOLLOW_UP


def following(previous: Route, own: Route, available: Collection[str]) -> Route:
    """A follow-up's route: what came before, though never a whole plan or research run again."""
    decision = "needs_search" if previous.decision == "autonomous_task" else previous.decision
    route = previous.model_copy(update={"decision": decision, "several_parts": False})
    return with_tools(route, [*previous.tools[:3], *own.tools], available)
