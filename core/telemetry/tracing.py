"""Sending traces to a collector, as the standard `OTEL_*` variables say."""

import logging
import os
from pathlib import Path
from threading import Thread
from typing import TYPE_CHECKING

from core.settings.sources import read_dotenv
from core.telemetry.ended_turn import EndedTurn

if TYPE_CHECKING:
    from opentelemetry.sdk.trace import TracerProvider

log = logging.getLogger(__name__)

_ENDPOINTS = ("OTEL_EXPORTER_OTLP_ENDPOINT", "OTEL_EXPORTER_OTLP_TRACES_ENDPOINT")
_PROTOCOLS = ("OTEL_EXPORTER_OTLP_TRACES_PROTOCOL", "OTEL_EXPORTER_OTLP_PROTOCOL")
_FLUSH_SECONDS = 1


class Tracing:
    """Off, and the SDK is never imported, unless a collector is named."""

    def __init__(self) -> None:
        for name, value in read_dotenv(Path(".env")).items():
            if name.startswith("OTEL_") and not os.environ.get(name):
                os.environ[name] = value  # the SDK reads nothing else
        exporters = os.environ.get("OTEL_TRACES_EXPORTER", "")
        is_wanted = "otlp" in exporters if exporters else any(map(os.environ.get, _ENDPOINTS))
        self._provider = _provider() if is_wanted else None

    def export(self, turn: EndedTurn) -> None:
        """Queues the spans. A thread of the SDK sends them."""
        if self._provider:
            from core.telemetry.spans import record_spans

            record_spans(self._provider.get_tracer("corvid"), turn)

    def close(self) -> None:
        """Send what is left. The exporter would retry an absent collector for many seconds."""
        if self._provider:
            flushing = Thread(target=self._provider.shutdown, daemon=True)
            flushing.start()
            flushing.join(_FLUSH_SECONDS)


def _provider() -> "TracerProvider":
    """It is not made the global one: libraries would add spans, which may quote people."""
    from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter
    from opentelemetry.sdk.resources import SERVICE_NAME, Resource
    from opentelemetry.sdk.trace import TracerProvider
    from opentelemetry.sdk.trace.export import BatchSpanProcessor

    if next(filter(None, map(os.environ.get, _PROTOCOLS)), "") == "grpc":
        log.warning("Traces go by OTLP over HTTP, not gRPC. Name the collector's HTTP port, 4318.")
    resource = Resource.create()
    if str(resource.attributes[SERVICE_NAME]).startswith("unknown_service"):
        resource = resource.merge(Resource({SERVICE_NAME: "corvid"}))
    provider = TracerProvider(resource=resource, shutdown_on_exit=False)
    provider.add_span_processor(BatchSpanProcessor(OTLPSpanExporter()))
    return provider
