"""Asks a server how large a model's context window is. Each kind tells it somewhere else."""

from collections.abc import Awaitable, Callable
from contextlib import suppress
from typing import Any, Protocol
from urllib.parse import quote

SMALLEST_WINDOW = 512


class Fetch(Protocol):
    async def __call__(self, url: str, body: dict[str, Any] | None = None) -> Any:
        """The JSON at this address, posted to if there is a body; None on any failure."""


async def ask_window(fetch: Fetch, api_url: str, model: str) -> int | None:
    """The window in force, which can be far below what the model was trained for."""
    for reader in _READERS:
        with suppress(AttributeError, LookupError, TypeError):  # another kind of server
            window = await reader(fetch, api_url, model)
            if isinstance(window, int) and window >= SMALLEST_WINDOW:
                return window
    return None


async def _from_model_list(fetch: Fetch, api_url: str, model: str) -> object:
    listed = (await fetch(f"{api_url}/models"))["data"]
    by_name = {entry["id"]: entry for entry in listed}
    # llama.cpp serves its one model under any name.
    entry = listed[0] if len(listed) == 1 else by_name[model]
    return (
        entry.get("context_window")  # Groq
        or entry.get("max_model_len")  # vLLM
        or (entry.get("top_provider") or {}).get("context_length")  # OpenRouter
        or entry.get("context_length")
        or entry["meta"]["n_ctx"]  # llama.cpp
    )


async def _from_ollama(fetch: Fetch, api_url: str, model: str) -> object:
    async def in_force() -> object:
        loaded = (await fetch(f"{_root(api_url)}/api/ps"))["models"]
        names = (model, f"{model}:latest")
        ours = (one for one in loaded if one.get("name") in names or one.get("model") in names)
        return next((one.get("context_length") for one in ours), None)

    if window := await in_force():
        return window
    # Only a loaded model has a window. A request with no prompt loads it, as the call would.
    await fetch(f"{_root(api_url)}/api/generate", {"model": model, "stream": False})
    return await in_force()


async def _from_llama_cpp(fetch: Fetch, api_url: str, model: str) -> object:
    properties = await fetch(f"{_root(api_url)}/props?model={quote(model, safe='')}")
    return properties["default_generation_settings"]["n_ctx"]


async def _from_lm_studio(fetch: Fetch, api_url: str, model: str) -> object:
    for entry in (await fetch(f"{_root(api_url)}/api/v1/models"))["models"]:
        for instance in entry.get("loaded_instances") or []:
            if model in (entry.get("key"), instance.get("id")):
                return instance["config"]["context_length"]
    return None


_READERS: tuple[Callable[[Fetch, str, str], Awaitable[object]], ...] = (
    _from_model_list,
    _from_llama_cpp,
    _from_lm_studio,
    _from_ollama,
)


def _root(api_url: str) -> str:
    return api_url.removesuffix("/v1")
