"""A server that enforces lint, through the commands and the API."""

import json

import pytest

from schemary.testing import RegistryProcess
from tests.support.offline import proto, record, run, write
from tests.support.server import Http

NULLABLE = record(note=["null", "string"])
KIND = "NULLABLE_FIELD_WITHOUT_DEFAULT"


@pytest.fixture(scope="module")
def url():
    with RegistryProcess() as server:
        yield server.url


def remote(url, *arguments):
    return run(*arguments, "--ignore-profile", "-X", f"registry.hosts={url}")


def planned(url, folder):
    result = remote(url, "plan", folder, "--format", "json")
    return [each["kind"] for step in json.loads(result.stdout)["steps"] for each in step.get("findings", ())]


def test_the_check_the_plan_and_registration_agree(url, tmp_path):
    file = write(tmp_path / "order.avsc", NULLABLE)
    write(tmp_path / "schemary.yaml", {"subjects": {"agreed": {"versions": ["order.avsc"]}}})
    assert planned(url, tmp_path) == []
    assert remote(url, "registry", "severity", "set", "agreed", "--severity", "LINT=error").exit_code == 0
    assert planned(url, tmp_path) == [KIND]
    checked = Http(url).ok("POST", "/compatibility/subjects/agreed/versions", {"schema": json.dumps(NULLABLE)})
    assert checked["is_compatible"] is False
    with pytest.raises(AssertionError, match=f"fails lint .*{KIND}"):
        Http(url).register("agreed", json.dumps(NULLABLE))
    assert run("lint", file, "--fix").exit_code == 0
    assert remote(url, "apply", tmp_path).exit_code == 0
    assert Http(url).get("/subjects/agreed/versions") == [1]


def test_a_plan_lints_under_the_manifests_severities_and_against_the_registrys_latest_version(url, tmp_path):
    Http(url).register("planned", proto("message M { int32 a = 1; int32 b = 2; }"), schemaType="PROTOBUF")
    write(tmp_path / "m.proto", proto("message M { int32 a = 1; }"))
    subject = {"config": {"compatibility": "NONE", "severities": {"LINT": "error"}}, "versions": ["m.proto"]}
    write(tmp_path / "schemary.yaml", {"subjects": {"planned": subject}})
    assert planned(url, tmp_path) == ["NUMBER_NOT_RESERVED"]
    assert "m.proto:2:9: error at M.b" in remote(url, "plan", tmp_path).stdout


def test_a_plan_passes_only_what_the_registry_will_take_in_the_form_that_is_sent(url, tmp_path):
    write(tmp_path / "money.proto", proto("package shop;\n// An amount.\nmessage Money {}"))
    body = "package shop;\n// An order.\nmessage Order { Money total = 1; }"
    write(tmp_path / "order.proto", proto(body, "money.proto"))
    order = {"config": {"severities": {"TYPE_WITHOUT_DOC": "error"}}, "versions": ["order.proto"]}
    write(tmp_path / "schemary.yaml", {"subjects": {"money.proto": {"versions": ["money.proto"]}, "sent": order}})
    assert planned(url, tmp_path) == ["NOT_ADMITTED"]
    write(tmp_path / "order.proto", proto(body.replace("Money", ".shop.Money"), "money.proto"))
    assert remote(url, "apply", tmp_path).exit_code == 0
