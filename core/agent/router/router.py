"""The router: exact rules, then a classifier, then tool descriptions."""

import asyncio
from collections.abc import Sequence

from core.agent.router import choice, rules, weights
from core.agent.router.classifier import Classifier
from core.agent.router.corpus import built_in_labels
from core.agent.router.descriptions import Descriptions
from core.agent.router.endpoint import Endpoint
from core.base.clock import Clock
from core.plugin.tool import Tool
from core.search.embeddings import Embedder, Vectors
from core.settings import Settings
from core.text.language import is_foreign
from core.types.events import Route

# A turn does this work by itself, and offers the tool where that falls short.
_NEVER_OFFERED = (
    *("remember", "recall", "read_document", "list_documents"),
    *("query_tables", "send_chart", "send_table", "send_file", "send_workspace_file"),
)
# In these requests a link is something to pass on, not to read.
_CARRY_LINKS = ("reminders", "write_file", "run_shell")
_MAX_CHARACTERS = 4000


class Router:
    """Routes with the built-in classifier, or with a fine-tuned model where one is set."""

    def __init__(self, embedder: Embedder, clock: Clock, settings: Settings) -> None:
        self._embedder = embedder
        self._settings = settings
        self._descriptions = Descriptions(embedder)
        self._endpoint = Endpoint(settings, clock) if settings.router.base_url else None
        self._trained = weights.trained_path(settings.home, settings.embeddings)
        self._loaded: tuple[int, Classifier] | None = None
        self._loading = asyncio.Lock()

    async def warm(self) -> None:
        """Load the weights, or fit them for a new embedding model, ahead of the first turn."""
        await self._classifier()

    async def route(
        self,
        text: str,
        vector: Vectors,
        tools: Sequence[Tool],
        previous: Route | None = None,
        previous_text: str = "",
    ) -> Route:
        """Route `text`, whose embedding is `vector`. Only names from `tools` are returned."""
        text = text.strip()[:_MAX_CHARACTERS]
        if self._endpoint and (route := await self._endpoint.route(text, tools, previous_text)):
            return route
        classifier = await self._classifier()
        available = {tool.name for tool in tools}
        route, leans_back = await self._route_alone(text, vector, tools, classifier)
        if leans_back:
            if previous is None and previous_text:
                (previous,) = await self._route_each([previous_text], tools, classifier)
            if previous is not None:
                return choice.following(previous, route, available)
        pieces = rules.parts(text)
        if len(pieces) == 1:
            return route
        parts = await self._route_each(pieces, tools, classifier)
        return choice.with_parts(route, parts, available)

    async def follow_ups(self, texts: Sequence[str]) -> set[str]:
        """Those that mean little without the message before them."""
        classifier = await self._classifier()
        pairs = zip(texts, await self._embedder.embed(texts) if texts else (), strict=True)
        return {
            text for text, vector in pairs if choice.is_fragment(classifier.predict(text, vector))
        }

    async def _route_each(
        self, texts: Sequence[str], tools: Sequence[Tool], classifier: Classifier
    ) -> list[Route]:
        vectors = await self._embedder.embed(texts)
        return [
            (await self._route_alone(text[:_MAX_CHARACTERS], vector, tools, classifier))[0]
            for text, vector in zip(texts, vectors, strict=True)
        ]

    async def _route_alone(
        self, text: str, vector: Vectors, tools: Sequence[Tool], classifier: Classifier
    ) -> tuple[Route, bool]:
        """The route of the text by itself, and whether it leans on the message before it."""
        available = {tool.name for tool in tools}
        odds = classifier.predict(text, vector)
        route = choice.choose(odds, available)
        exact = rules.exact_tool(text)
        if exact in available:
            return _by_rule(exact, route, available), False
        known = built_in_labels()
        others = [t for t in tools if t.name not in known and t.name not in _NEVER_OFFERED]
        likeness = await self._descriptions.similarities(text, vector, others, classifier)
        route = choice.with_described(route, likeness, available)
        english_only = "multilingual" not in self._settings.embeddings.model.lower()
        if english_only and (is_foreign(text) or not classifier.knows_words(text)):
            guesses = route.tools if route.sure else []
            unsure = Route(decision="direct_answer", confidence=0, sure=False)
            route = choice.with_tools(unsure, guesses, available)
        return route, exact is None and choice.is_fragment(odds)

    async def _classifier(self) -> Classifier:
        """The current weights, which `corvid router train` may replace while the bot runs."""
        try:
            version = self._trained.stat().st_mtime_ns
        except OSError:
            version = 0
        async with self._loading:
            if self._loaded is None or self._loaded[0] != version:
                settings, embedder = self._settings, self._embedder
                fitted = await weights.load(settings.home, settings.embeddings, embedder)
                self._loaded = (version, fitted)
            return self._loaded[1]


def _by_rule(tool: str, guess: Route, available: set[str]) -> Route:
    if tool == "calculator":
        return Route(decision="needs_search", tools=[tool])
    guessed = guess.tools if guess.sure else []
    ahead = [name for name in guessed[:1] if name in _CARRY_LINKS]
    is_run = guess.decision == "autonomous_task"
    route = guess if is_run else Route(decision="needs_search")
    return choice.with_tools(route, [*ahead, tool, *guessed], available)
