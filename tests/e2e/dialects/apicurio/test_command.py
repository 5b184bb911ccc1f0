"""`schemary artifact`."""

import json

import pytest

from tests.support.cli import Cli
from tests.support.server import record

API = "openapi: 3.0.3\ninfo: {title: Orders, version: '1'}\npaths: {}\n"


@pytest.fixture
def artifact(api, tmp_path):
    cli = Cli(tmp_path, registry=api.url)
    return lambda *arguments, **options: cli("artifact", *map(str, arguments), **options)


def test_a_file_is_created_listed_printed_and_deleted(artifact, tmp_path, name):
    (clean := tmp_path / "api.yaml").write_text(API)
    (saved := tmp_path / "API.YAML.YML").write_bytes(b"\xef\xbb\xbf" + API.replace("\n", "\r\n").encode())
    assert "is version 1" in artifact("create", "orders", clean, "-g", name, "--label", "team=sales").out
    assert "is version 1" in artifact("create", "orders", saved, "-g", name).out
    [listed] = artifact("list", "-g", name, "--type", "openapi", "--format", "json").json
    assert (listed["artifact"], listed["type"], listed["labels"]) == ("orders", "OPENAPI", {"team": "sales"})
    assert artifact("get", "orders", "-g", name).out == API
    artifact("delete", "orders", "-g", name, "--no-confirm")
    assert "No artifact" in artifact("versions", "orders", "-g", name, code=1).err


def test_references_and_refusals_in_a_context(artifact, tmp_path, name):
    (address := tmp_path / "address.avsc").write_text(record("Address", "city"))
    order = {"type": "record", "name": "Order", "fields": [{"name": "to", "type": "Address"}]}
    (file := tmp_path / "order.avsc").write_text(json.dumps(order))
    context = "--schema-context", f".{name}"
    artifact("create", "address", address, *context)
    artifact("create", "order", file, "--reference", "Address=default/address@1", *context)
    assert "city" in artifact("get", "order", "--dereference", *context).out
    address.write_text(record("Address", "city", "street"))
    assert "street" in artifact("create", "address", address, "--dry-run", *context, code=1).err


def test_a_new_version_shows_its_warnings(artifact, tmp_path, name):
    place = "-g", "shop", "--schema-context", f".{name}"
    (address := tmp_path / "address.avsc").write_text(record("Address", "city"))
    artifact("create", "address", address, "--version", "1.0", *place)
    said = []
    for total in ("long", "double", "double"):
        fields = [{"name": "to", "type": "Address"}, {"name": "total", "type": total}]
        (file := tmp_path / "order.avsc").write_text(json.dumps({"type": "record", "name": "Order", "fields": fields}))
        said.append(artifact("create", "order", file, "--reference", "Address=shop/address@1.0", *place).err)
    assert ["PRECISION_LOST" in each for each in said] == [False, True, False]


def test_a_document_shows_what_a_severity_lets_pass(artifact, api, tmp_path, name):
    (file := tmp_path / "api.graphql").write_text("type Query { id: ID, total: Float }")
    artifact("create", name, file)
    api.ok("PUT", f"/config/{name}", {"compatibility": "BACKWARD"})
    file.write_text("type Query { id: ID }")
    artifact("create", name, file, code=1)
    api.ok("PUT", f"/api/v1/severities/{name}", {"FIELD_REMOVED": "warning"})
    assert "FIELD_REMOVED" in artifact("create", name, file).err
