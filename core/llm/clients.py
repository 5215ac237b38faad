"""Opens the providers' SDK clients. Importing one takes a while, so do it in a thread."""

from dataclasses import dataclass
from types import ModuleType
from typing import Any

from core.llm.targets import Endpoint

CONNECT_TIMEOUT_SECONDS = 5.0


@dataclass(frozen=True)
class Sdk:
    """The two SDKs have the same shape, over two HTTP libraries with unrelated types."""

    module: ModuleType
    http: ModuleType
    client: Any
    root: str  # a whole URL costs a request less to parse than a path does


def open_sdk(endpoint: Endpoint) -> Sdk:
    if endpoint.preset.client == "groq":
        import groq
        import httpx

        return _open(endpoint, groq, httpx, groq.AsyncGroq, "/openai/v1")
    import httpx2
    import openai

    return _open(endpoint, openai, httpx2, openai.AsyncOpenAI, "")


def _open(
    endpoint: Endpoint, module: ModuleType, http: ModuleType, client_class: Any, prefix: str
) -> Sdk:
    connect_seconds = min(CONNECT_TIMEOUT_SECONDS, endpoint.timeout_seconds)
    limits = http.Limits(max_connections=1000, keepalive_expiry=30)
    # httpx's own pool walks every connection for every request, which slows a crowd.
    http_client = module.DefaultAioHttpClient(limits=limits)
    # An API needs no cookies, and httpx is slow to find that a response has none.
    http_client.cookies.extract_cookies = lambda response: None
    client = client_class(
        api_key=endpoint.keys[0],
        # aiohttp refuses an address with a password beside an Authorization header.
        base_url=f"{endpoint.base_url.partition('://')[0]}://{endpoint.address}",
        max_retries=0,
        timeout=http.Timeout(endpoint.timeout_seconds, connect=connect_seconds),
        default_headers=dict(endpoint.headers),
        http_client=http_client,
    )
    return Sdk(module, http, client, str(client.base_url).rstrip("/") + prefix)
