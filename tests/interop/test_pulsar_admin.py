"""Pulsar's Java admin client, with the schemas that its Java client derives from classes."""

import json
from pathlib import Path

import pytest

from schemary.testing import RegistryProcess
from tests.support.java import JavaProgram

HERE = Path(__file__).with_name("pulsar")
TYPES = "AVRO", "JSON", "PROTOBUF", "PROTOBUF_NATIVE", "KEY_VALUE", "STRING", "INT64", "INSTANT"

# A first run downloads the client.
pytestmark = pytest.mark.timeout(900)


@pytest.fixture(scope="module")
def seen():
    with RegistryProcess() as server:
        return json.loads(JavaProgram(HERE / "PulsarAdministration.java", HERE / "pom.xml")(server.url, "acme/prod"))


def picked(seen, expected):
    return {name: seen[name] for name in expected}


def test_each_type_is_stored_once_and_comes_back_as_it_was_sent(seen):
    same = {"same definition": True, "same properties": True, "versions": 1, "found as": 0, "compatible": True}
    assert picked(seen, TYPES) == {type: {"type": type, **same} for type in TYPES}


def test_a_schema_evolves_is_refused_a_breaking_change_and_is_deleted(seen):
    expected = {
        "latest": 1,
        "first kept": True,
        "broken compatible": False,
        "broken allowed": 2,
        "after a delete": 4,
        "after a forced delete": 0,
    }
    assert picked(seen, expected) == expected
    assert seen["broken"].startswith("409 Incompatible schema under the strategy FULL")
    assert (seen["missing"][:3], seen["deleted"][:3]) == ("404", "404")


def test_policies_are_set_read_and_inherited(seen):
    expected = {
        "namespace's strategy": "FORWARD",
        "auto-update": False,
        "enforced": True,
        "policies' strategy": "FORWARD",
        "topic's strategy": "ALWAYS_COMPATIBLE",
        "removed strategy": None,
        "applied strategy": "FORWARD",
        "topic enforced": False,
        "cluster's settings": {"schemaCompatibilityStrategy": "BACKWARD_TRANSITIVE"},
    }
    assert picked(seen, expected) == expected
