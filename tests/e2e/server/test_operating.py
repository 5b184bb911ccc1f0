import asyncio
import json
import os
import subprocess
import sys

import pytest
from prometheus_client.parser import text_string_to_metric_families

from schemary.store.log import START
from schemary.store.urls import store_at
from schemary.testing import RegistryProcess, StartFailed, free_port
from tests.support.server import Http
from tests.support.services import eventually, listening


def refusal(*arguments):
    with pytest.raises(StartFailed) as failure, RegistryProcess(*arguments):
        pass
    assert "Traceback" not in str(failure.value)
    return str(failure.value)


@pytest.mark.parametrize("path", ["/health/live", "/health/ready", "/status/ready"])
def test_probes_succeed(api, path):
    assert api.send("GET", path).status == 200


def test_metrics_count_requests_by_route_and_name_no_subject(empty_api):
    empty_api.register("private-name", '"int"')
    empty_api.send("GET", "/schemas/ids/7")
    text = empty_api.send("GET", "/metrics").text
    samples = [sample for family in text_string_to_metric_families(text) for sample in family.samples]
    labels = {"api": "Confluent", "method": "GET", "route": "/schemas/ids/{id}", "status": "404"}
    assert [s.value for s in samples if s.name == "schemary_requests_total" and s.labels == labels] == [1]
    assert [s.value for s in samples if s.name == "schemary_subjects"] == [1]
    assert "private-name" not in text


def test_the_openapi_document_describes_every_route_and_its_types(api):
    document = api.get("/openapi.json")
    assert all(operation["summary"] for path in document["paths"].values() for operation in path.values())
    body = document["paths"]["/subjects/{subject}/versions"]["post"]["requestBody"]
    kind = next(iter(body["content"].values()))["schema"]["$ref"].rpartition("/")[2]
    assert "schemaType" in document["components"]["schemas"][kind]["properties"]


def test_sigterm_stops_it_cleanly_and_json_logs_are_json():
    with RegistryProcess("--log-format", "json", "--log-requests") as server:
        Http(server.url).register("s", '"int"')
        server.process.terminate()
        assert server.process.wait(20) == 0
        assert any("/subjects/s/versions" in json.loads(line)["message"] for line in server.output().splitlines())
        assert Http(server.start().url).get("/subjects") == ["s"]


def test_a_flag_beats_a_variable_which_beats_the_file(tmp_path):
    file = tmp_path / "settings.TOML"
    file.write_bytes(b'\xef\xbb\xbfport = 1\r\nlog_format = "json"\r\nallowed_hosts = ["from.file"]\r\n')
    variables = {"SCHEMARY_PORT": "2", "SCHEMARY_ALLOWED_HOSTS": "one.name, other.name"}
    with RegistryProcess("--config", str(file), env=variables) as server:
        assert json.loads(server.output().splitlines()[0])["level"] == "INFO"
        assert Http(server.url, {"Host": "other.name"}).send("GET", "/subjects").status == 200
        assert Http(server.url, {"Host": "from.file"}).send("GET", "/subjects").status == 403


def test_the_default_store_is_in_the_data_folder_and_is_printed(tmp_path):
    port = free_port()
    command = [sys.executable, "-m", "schemary", "serve", "--port", str(port)]
    with subprocess.Popen(command, env=os.environ | {"XDG_DATA_HOME": str(tmp_path)}, stderr=subprocess.PIPE) as server:
        try:
            eventually(lambda: listening(port), "the server")
            Http(f"http://127.0.0.1:{port}").register("s", '"int"')
        finally:
            server.terminate()
        assert str(tmp_path / "schemary" / "registry.db") in server.stderr.read().decode()
    assert (tmp_path / "schemary" / "registry.db").exists()


def test_it_does_not_listen_beyond_loopback_unasked():
    assert "--allow-anonymous" in refusal("--host", "0.0.0.0")


def test_it_does_not_share_a_port_with_another_registry(schemary_session_registry):
    assert "in use" in refusal("--port", str(schemary_session_registry.port))


def test_a_misspelt_setting_is_named(tmp_path):
    (tmp_path / "settings.toml").write_text("prot = 8081")
    assert "prot" in refusal("--config", str(tmp_path / "settings.toml"))


@pytest.mark.parametrize("record", [(b"context/.a", b"[2,{}]"), (b"novelty/a", b"[1,{}]")])
def test_data_from_a_newer_release_stops_it_with_a_clear_message(sqlite_url, record):
    async def write():
        store = store_at(sqlite_url)
        await store.open()
        await store.append(START, [record])
        await store.close()

    asyncio.run(write())
    assert "newer Schemary" in refusal("--store", sqlite_url)


@pytest.mark.parametrize("flag", ["--public-url=schemas.example", "--public-url=http://[x", "--analysis-seconds=inf"])
def test_a_setting_that_cannot_work_is_refused_at_start(flag):
    said = refusal(flag)
    assert flag[2:8] in said
    assert "Traceback" not in said
