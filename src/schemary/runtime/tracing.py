"""OpenTelemetry traces, set up by the standard `OTEL_*` variables. While they are off, nothing of it is imported.

A span holds only names that the code chose. Paths, headers and error messages can hold secrets and schema text.
"""

import logging
import os
from collections.abc import Iterable, Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager, nullcontext
from typing import TYPE_CHECKING, Any

from schemary.runtime.extras import MissingExtra, needs_extra

if TYPE_CHECKING:
    from opentelemetry.sdk.trace import TracerProvider
    from opentelemetry.sdk.trace.export import SpanExporter
    from opentelemetry.trace import Span

log = logging.getLogger(__name__)

_OFF = nullcontext()
_provider: "TracerProvider | None" = None


def start() -> bool:
    """Whether tracing is on. A platform may set the variables for every program, so a fault in them stops nothing."""
    global _provider
    if names := _exporter_names():
        try:
            with needs_extra("otel"):
                _provider = _provider_with(names)
        except (MissingExtra, ValueError) as error:
            log.warning("OpenTelemetry traces are off: %s", error)
    return _provider is not None


def stop() -> None:
    """Send what is left."""
    if _provider:
        _provider.shutdown()


def current_span() -> "Span | None":
    if _provider is None:
        return None
    from opentelemetry.trace import get_current_span

    return get_current_span()


def span(name: str, *, on_behalf_of: Iterable["Span | None"] = ()) -> AbstractContextManager[object]:
    """A child of the current span. Work for several requests is a child of the first sampled one, linked to others."""
    if _provider is None:
        return _OFF
    from opentelemetry.trace import Link, set_span_in_context

    served = sorted(filter(None, on_behalf_of), key=lambda each: not each.is_recording())
    links = [Link(each.get_span_context()) for each in served[1:] if each.is_recording()]
    return _span(name, context=set_span_in_context(served[0]) if served else None, links=links)


def server_span(name: str, headers: Mapping[str, str], attributes: Mapping[str, str]) -> AbstractContextManager["Span"]:
    """It continues the trace that the headers name."""
    from opentelemetry.context import Context
    from opentelemetry.propagate import extract
    from opentelemetry.trace import SpanKind

    return _span(name, context=extract(headers, Context()), kind=SpanKind.SERVER, attributes=attributes)


def mark_failed(failed: "Span", kind: str) -> None:
    from opentelemetry.trace import StatusCode

    failed.set_status(StatusCode.ERROR)
    failed.set_attribute("error.type", kind)


@contextmanager
def _span(name: str, **options: Any) -> Iterator["Span"]:
    assert _provider
    tracer = _provider.get_tracer("schemary")
    with tracer.start_as_current_span(name, record_exception=False, set_status_on_exception=False, **options) as opened:
        try:
            yield opened
        except Exception as error:
            mark_failed(opened, type(error).__name__)
            raise


def _exporter_names() -> list[str]:
    if os.environ.get("OTEL_SDK_DISABLED", "").strip().lower() == "true":
        return []
    names = os.environ.get("OTEL_TRACES_EXPORTER") or ("otlp" if _otlp_setting("ENDPOINT") else "")
    return [name for name in names.lower().replace(",", " ").split() if name != "none"]


def _otlp_setting(name: str) -> str | None:
    return os.environ.get(f"OTEL_EXPORTER_OTLP_TRACES_{name}") or os.environ.get(f"OTEL_EXPORTER_OTLP_{name}")


def _provider_with(exporters: list[str]) -> "TracerProvider":
    from importlib.metadata import version

    from opentelemetry.sdk.resources import OTELResourceDetector, Resource
    from opentelemetry.sdk.trace import TracerProvider
    from opentelemetry.sdk.trace.export import BatchSpanProcessor

    defaults = Resource.create({"service.name": "schemary", "service.version": version("schemary")})
    provider = TracerProvider(resource=defaults.merge(OTELResourceDetector().detect()), shutdown_on_exit=False)
    for exporter in [_exporter(name) for name in exporters]:
        provider.add_span_processor(BatchSpanProcessor(exporter))
    return provider


def _exporter(name: str) -> "SpanExporter":
    from importlib.metadata import entry_points

    if name == "otlp":
        protocol = _otlp_setting("PROTOCOL") or "http/protobuf"
        name = {"http/protobuf": "otlp_proto_http", "grpc": "otlp_proto_grpc"}.get(protocol, protocol)
    for found in entry_points(group="opentelemetry_traces_exporter", name=name):
        exporter: SpanExporter = found.load()()
        return exporter
    raise ValueError(f"The exporter '{name}' is not installed. The 'otel' extra has OTLP over http/protobuf.")
