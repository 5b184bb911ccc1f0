import json
from functools import partial

import pytest
import yaml

from schemary.testing import free_port
from tests.support.cli import Cli
from tests.support.server import record
from tests.support.stub import Stub

OUTER = json.dumps({"type": "record", "name": "Outer", "fields": [{"name": "inner", "type": "R"}]})


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "v1.avsc").write_text(record("R", "a"))
    (tmp_path / "v2.avsc").write_text(record("R", "a", optional=["b"]))
    (tmp_path / "breaking.avsc").write_text(record("R", "a", "added"))
    (tmp_path / "outer.avsc").write_text(OUTER)
    return tmp_path


@pytest.fixture
def sr(folder, api, name):
    """In a context of its own, where IDs start at 1."""
    return partial(Cli(folder, api.url), "registry", "--schema-context", f".{name}")


def test_a_schema_is_found_by_version_id_or_text(sr):
    row = {"subject": "s", "version": 1, "id": 1, "type": "AVRO"}
    assert sr("schema", "create", "s", "--schema", "v1.avsc", "--format", "json").json == row
    assert (
        sr("schema", "get", "s", "--schema-version", "latest").out
        == "SUBJECT  VERSION  ID  TYPE\ns        1        1   AVRO\n"
    )
    assert yaml.safe_load(sr("--format", "yaml", "schema", "get", "--id", "1").out) == [row]
    assert sr("schema", "get", "s", "--schema", "v1.avsc", "--format=json").json == [row]
    assert sr("schema", "list", "--format", "json").json == [row]
    assert sr("schema", "list", "--format", "help").out.startswith("subject: str\nversion: int\n")


def test_a_file_as_people_save_it_is_the_same_schema(sr, folder):
    text = 'syntax = "proto3";\nmessage M {\n  int32 a = 1;\n}\n'
    (folder / "SAVED.PROTO").write_bytes(b"\xef\xbb\xbf" + text.replace("\n", "\r\n").encode())
    piped = sr("schema", "create", "s", "--schema", "-", "--type", "proto", input=text).table
    assert sr("schema", "create", "s", "--schema", "SAVED.PROTO").table == piped
    assert piped[0]["TYPE"] == "PROTOBUF"


def test_a_refusal_shows_the_findings(sr):
    sr("schema", "create", "s", "--schema", "v1.avsc")
    refused = sr("schema", "create", "s", "--schema", "breaking.avsc", code=1)
    assert refused.out == ""
    assert all(word in refused.err for word in ("added", "Record", "Fix"))
    checked = sr("schema", "check-compatibility", "s", "--schema", "breaking.avsc", code=1)
    assert checked.out.startswith("Schema is not compatible.\n")
    assert "Fix" in checked.out
    assert sr("schema", "check-compatibility", "s", "--schema", "v2.avsc", "--format", "json").json["compatible"]


@pytest.mark.parametrize(
    ("given", "text"),
    [
        ("R:inner:latest", None),
        ("refs.txt", "\ufeffR\tinner 1\r\n\r\n"),
        ("REFS.JSON", '[\n\t{"name": "R", "subject": "inner", "version": 1}\n]'),
        ("refs.yaml", "- {name: R, subject: inner, version: latest}"),
    ],
)
def test_references_come_inline_or_from_a_file(sr, folder, api, name, given, text):
    if text:
        (folder / given).write_bytes(text.encode())
    api.register(f":.{name}:inner", record("R", "a"))
    sr("schema", "create", "outer", "--schema", "outer.avsc", "--references", given)
    assert [row["SUBJECT"] for row in sr("schema", "references", "inner", "--schema-version", "1").table] == ["outer"]


def test_an_import_keeps_its_id_version_and_metadata(sr):
    assert sr("mode", "set", "s", "--mode", "import").table == [{"SUBJECT": "s", "MODE": "IMPORT", "ERROR": ""}]
    flags = "--id", 40, "--schema-version", 4, "-p", "a=b=c", "-p", '{"d": "e"}'
    assert sr("schema", "create", "s", "--schema", "v1.avsc", *flags).table[0]["VERSION"] == "4"
    assert sr("schema", "get", "--id", 40, "--print-metadata", "--format", "json").json == {"a": "b=c", "d": "e"}
    assert sr("mode", "reset", "s").table[0]["MODE"] == "READWRITE"


def test_one_subjects_error_is_a_row_and_a_failure(sr):
    sr("compatibility-level", "set", "s", "--level", "full")
    rows = sr("compatibility-level", "get", "s", "unset", "--global", code=1).table
    assert [(row["SUBJECT"], row["LEVEL"], bool(row["ERROR"])) for row in rows] == [
        ("{GLOBAL}", "BACKWARD", False),
        ("s", "FULL", False),
        ("unset", "", True),
    ]


def test_a_context_goes_only_when_it_is_empty_and_the_user_agrees(sr, api, name):
    api.register(f":.{name}:s", record("R", "a"))
    assert {"CONTEXT": f".{name}", "MODE": "-", "COMPATIBILITY": "-"} in sr("context", "list").table
    deleted = sr("schema", "delete", "s", "--schema-version", "latest").out
    assert deleted == 'Successfully deleted schema. Subject: "s", version: "1"\n'
    assert (sr("subject", "list").out, sr("subject", "list", "--deleted=true").out) == ("", "s\n")
    sr("context", "delete", f".{name}", "--no-confirm", code=1)
    assert sr("subject", "delete", "s", "--permanent").table[0]["VERSIONS-DELETED"] == "[1]"
    assert "--no-confirm" in sr("context", "delete", f".{name}", code=1).err
    sr("context", "delete", f".{name}", input="y\n")
    assert f".{name}" not in api.get("/contexts")


def test_a_registry_with_only_the_oldest_routes_is_enough(folder):
    version = {"subject": "s", "version": 3, "id": 7, "schema": "{}"}
    replies = {
        "POST /subjects/s/versions": {"id": 7},
        "POST /subjects/s": version,
        "GET /subjects": ["s"],
        "GET /subjects/s/versions": [3],
        "GET /subjects/s/versions/3": version,
        "POST /compatibility/subjects/s/versions": {"is_compatible": False, "messages": ["\x1b[2Jbecause"]},
    }
    with Stub(lambda request: replies.get(f"{request.command} {request.path.partition('?')[0]}", (404, {}))) as stub:
        sr = partial(Cli(folder, stub.address), "sr", "schema")
        row = {"subject": "s", "version": 3, "id": 7, "type": "AVRO"}
        assert sr("create", "s", "--schema", "v1.avsc", "--format", "json").json == row
        assert sr("list", "--format", "json").json == [row]
        checked = sr("check-compatibility", "s", "--schema", "v1.avsc", code=1)
        assert checked.out == "Schema is not compatible.\n\\u001b[2Jbecause\n"


def test_a_registry_that_is_down_is_one_line_on_stderr(folder):
    result = Cli(folder, f"127.0.0.1:{free_port()}")("registry", "subject", "delete", "a", "b", code=1)
    assert (result.out, result.err.count("\n")) == ("", 1)
    assert "connection refused" in result.err


def test_a_subject_and_a_version_are_undeleted_and_audited(sr, api, name):
    for file in ("v1.avsc", "v2.avsc"):
        sr("schema", "create", "a/b", "--schema", file)
    sr("schema", "delete", "a/b", "--schema-version", "2")
    sr("subject", "delete", "a/b")
    assert sr("subject", "undelete", "a/b", "--format", "json").json == [{"subject": "a/b", "versions_restored": [1]}]
    assert "not soft-deleted" in sr("subject", "undelete", "a/b", code=1).out
    assert 'version: "2"' in sr("schema", "undelete", "a/b", "--schema-version", "latest").out
    entries = api.get(f"/api/v1/audit?subject=:.{name}:a%2Fb")["entries"]
    assert [entry["action"] for entry in entries[:2]] == ["version.undelete", "subject.undelete"]
