"""A node's processes, under the operating system's limits and signals."""

import os
import resource
import signal
import socket
import sys
from collections import Counter
from contextlib import ExitStack
from pathlib import Path

import pytest
from prometheus_client.parser import text_string_to_metric_families

from schemary.runtime.open_files import raise_open_files_limit
from schemary.testing import RegistryProcess
from tests.support.server import Http
from tests.support.services import eventually

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="they read /proc")


def with_open_files(tmp_path, soft, hard):
    limit = f"import resource; resource.setrlimit(resource.RLIMIT_NOFILE, ({soft}, {hard}))"
    (tmp_path / "sitecustomize.py").write_text(f"import sys\nif 'serve' in sys.argv: {limit}")
    return RegistryProcess(env={"PYTHONPATH": str(tmp_path)})


def by_worker(api, name, **labels):
    found = Counter()
    for family in text_string_to_metric_families(api.send("GET", "/metrics").text):
        for sample in family.samples:
            if sample.name == name and labels.items() <= sample.labels.items():
                found[int(sample.labels["worker"])] += sample.value
    return found


def test_the_soft_limit_of_open_files_is_raised_to_the_hard_one(tmp_path):
    with with_open_files(tmp_path, 200, 900) as server:
        assert resource.prlimit(server.process.pid, resource.RLIMIT_NOFILE) == (900, 900)
        assert "\nprocess_max_fds 900.0\n" in Http(server.url).send("GET", "/metrics").text


@pytest.mark.parametrize(
    "sent", [b"", b"GET /config HTTP/1.1\r\nHost: localhost\r\n\r\n"], ids=["silent", "kept alive"]
)
def test_probes_and_writes_get_through_at_the_hard_limit(tmp_path, sent):
    raise_open_files_limit()
    with with_open_files(tmp_path, 256, 256) as server, ExitStack() as stack:
        for _ in range(600):
            stack.enter_context(socket.create_connection(("127.0.0.1", server.port))).sendall(sent)
        api = Http(server.url)
        assert api.get("/health/live") == {"status": "live"}
        assert api.register("s", '"int"')["id"] == 1
        eventually(lambda: "Closing idle connections" in server.output(), "a warning")


def test_each_scrape_has_all_processes_and_a_dead_one_is_replaced():
    with RegistryProcess("--workers", "2") as server:
        api = Http(server.url)
        eventually(lambda: by_worker(api, "schemary_store_up").total() == 2, "both processes")
        for _ in range(20):
            api.get("/subjects")
        for _ in range(5):
            assert by_worker(api, "schemary_requests_total", route="/subjects").total() == 20
        killed, spared = by_worker(api, "schemary_store_up")
        os.kill(killed, signal.SIGKILL)
        eventually(lambda: not Path(f"/proc/{killed}").exists(), "it to end")
        eventually(lambda: by_worker(api, "schemary_store_up").total() == 2, "a replacement")
        assert spared in by_worker(api, "schemary_store_up")
        assert api.register("s", '"int"')["id"] == 1


def test_processes_that_cannot_use_the_store_are_not_replaced(tmp_path):
    (tmp_path / "other.db").write_text("This is no database. " * 100)
    server = RegistryProcess("--workers", "2", store=f"sqlite:///{tmp_path}/other.db")
    server.ready = lambda: True
    with server:
        assert server.process.wait(60) == 1
        assert "Stopping" in server.output()
