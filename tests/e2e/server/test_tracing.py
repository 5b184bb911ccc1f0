"""Traces as an OTLP receiver gets them."""

import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest

from schemary.testing import RegistryProcess
from tests.support.server import Http, record

TRACE, PARENT = "0af7651916cd43dd8448eb211c80319c", "b7ad6b7169203331"


@pytest.fixture
def receiver():
    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            assert self.path == "/v1/traces"
            server.bodies.append(self.rfile.read(int(self.headers["Content-Length"])))
            self.send_response(200)
            self.end_headers()

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.bodies = []
        server.env = {"OTEL_EXPORTER_OTLP_ENDPOINT": f"http://127.0.0.1:{server.server_port}"}
        threading.Thread(target=server.serve_forever).start()
        yield server
        server.shutdown()


def test_a_request_its_job_and_its_commit_join_the_callers_trace_and_tell_no_secret(receiver):
    headers = {"traceparent": f"00-{TRACE}-{PARENT}-01", "Cookie": "private"}
    with RegistryProcess(env=receiver.env | {"OTEL_SERVICE_NAME": "registry-eu"}) as server:
        large = record("private", *(f"private_{number}" for number in range(4000)))
        Http(server.url, headers).register("private-subject", large, "?private=1")
        refused = Http(server.url).send("POST", "/subjects/s/versions", {"schema": large.replace("string", "private_")})
        assert "private" in refused.text
        Http(server.url).send("GET", "/private")
    assert b"private" not in b"".join(receiver.bodies)
    batches = [each for body in receiver.bodies for each in ExportTraceServiceRequest.FromString(body).resource_spans]
    assert ("service.name", "registry-eu") in [(a.key, a.value.string_value) for a in batches[0].resource.attributes]
    spans = [span for batch in batches for scope in batch.scope_spans for span in scope.spans]
    traced = {span.name: span for span in spans if span.trace_id.hex() == TRACE}
    request = traced.pop("POST /subjects/{subject}/versions")
    assert (request.parent_span_id.hex(), request.kind) == (PARENT, request.SPAN_KIND_SERVER)
    assert ("http.response.status_code", 200) in [(a.key, a.value.int_value) for a in request.attributes]
    assert {name: span.parent_span_id for name, span in traced.items()} == dict.fromkeys(
        ["job print", "commit"], request.span_id
    )
    assert [span.name for span in spans if span.status.code == span.status.STATUS_CODE_ERROR] == ["job print"]


@pytest.mark.parametrize(
    "variable", ["OTEL_SDK_DISABLED=true", "OTEL_TRACES_EXPORTER=none", "OTEL_EXPORTER_OTLP_PROTOCOL=pigeon"]
)
def test_a_server_runs_without_traces_when_they_are_off_or_cannot_be_sent(receiver, variable):
    name, value = variable.split("=")
    with RegistryProcess(env=receiver.env | {name: value}) as server:
        Http(server.url).register("s", '"int"')
        assert ("traces are off" in server.output()) == (value == "pigeon")
    assert not receiver.bodies


def test_nothing_of_opentelemetry_is_loaded_while_it_is_off():
    program = (
        "import sys, schemary.server.wiring, schemary.web.traces; from schemary.runtime import tracing;"
        "assert not tracing.start(); tracing.span('commit'); assert 'opentelemetry' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", program], check=True, env={})
