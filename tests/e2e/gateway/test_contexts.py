"""A record's ID does not say which context it belongs to, so a gateway validates in one."""

import pytest

from schemary.gateway.settings import CannotStart, RegistryAccess
from schemary.testing import RegistryProcess
from tests.support.gateway import GatewayProcess
from tests.support.kafka_wire import Wire, batch
from tests.support.sample_records import ID_VALIDATION, PAYLOAD_VALIDATION, prefix
from tests.support.server import Http

OUTER = '{"type": "record", "name": "Outer", "fields": [{"name": "inner", "type": "Inner"}]}'

APICURIO_IDS = {"schemary.value.id.prefix": "contentId:4"}


@pytest.fixture(scope="module")
def registry():
    """In both contexts ID 1 is `inner` and ID 2 is `orders-value`, with one GUID. Only `.team` has ID 3."""
    with RegistryProcess() as server:
        api = Http(server.url)
        for context, size in (("", 1), (":.team:", 2)):
            api.register(f"{context}inner", f'{{"type": "fixed", "name": "Inner", "size": {size}}}')
            api.register(
                f"{context}orders-value", OUTER, references=[{"name": "Inner", "subject": "inner", "version": 1}]
            )
        assert api.register(":.team:notes-value", '"string"')["id"] == 3
        for topic in ("orders", "notes"):
            api.ok("PATCH", f"/api/v1/topics/{topic}", {"settings": PAYLOAD_VALIDATION})
        yield api


def guid_of(api, subject):
    return b"\1" + bytes.fromhex(api.get(f"/subjects/{subject}/versions/1")["guid"].replace("-", ""))


def test_a_registry_url_with_a_context_validates_in_that_context(registry, broker):
    with GatewayProcess(broker.address, f"{registry.url}/contexts/.team") as gateway, Wire(gateway.port) as wire:
        for start in (prefix(2), guid_of(registry, ":.team:orders-value")):
            assert [wire.produce("orders", batch(start + value)).error_code for value in (b"ab", b"a")] == [0, 87]
        assert wire.produce("notes", batch(prefix(3) + b"\0")).error_code == 0
        assert wire.produce("orders", batch(prefix(3))).error_message.endswith("a version of :.team:orders-value")
        assert wire.produce("orders", batch(prefix(9))).error_message.endswith("not in the registry's context .team")
    seen = [(row["topic"], row["context"], row["id"]) for row in registry.get("/api/v1/sightings")]
    assert seen == [("notes", ".team", 3), ("orders", ".team", 2)]
    registry.ok("DELETE", "/subjects/:.team:notes-value")
    assert registry.send("DELETE", "/subjects/:.team:notes-value?permanent=true").status == 409
    registry.ok("POST", "/api/v1/subjects/:.team:notes-value/undelete")


def test_a_context_works_with_a_topics_file_and_with_global_ids(registry, broker, tmp_path):
    (file := tmp_path / "topics.yaml").write_text(f"topics: {{notes: {ID_VALIDATION | APICURIO_IDS}}}")
    global_id = registry.get("/contexts/.team/apis/registry/v3/groups/default/artifacts/notes-value/versions/1")
    header = ("apicurio.value.globalId", global_id["globalId"].to_bytes(8))
    with (
        GatewayProcess(broker.address, f"{registry.url}/contexts/team/", "--topics-file", file) as gateway,
        Wire(gateway.port) as wire,
    ):
        batches = batch(prefix(3)), batch(b"\0", headers=[header]), batch(prefix(2))
        assert [wire.produce("notes", each).error_code for each in batches] == [0, 0, 87]


def test_a_refusal_says_that_only_the_default_context_was_tried(registry, broker):
    with GatewayProcess(broker.address, registry.url) as gateway, Wire(gateway.port) as wire:
        for start in (prefix(3), guid_of(registry, ":.team:notes-value")):
            assert wire.produce("notes", batch(start)).error_message.endswith("not in the registry's default context")


@pytest.mark.parametrize(
    ("urls", "context"),
    [
        ("http://a/sr/contexts/.team, b/contexts/team/", ".team"),
        ("http://a/contexts/%3A.team%3A", ".team"),
        ("http://a/contexts/:.:,http://b", "."),
        ("http://contexts/sr", "."),
    ],
)
def test_a_context_is_spelt_as_in_any_registry_url(urls, context):
    assert RegistryAccess(urls).context() == context


def test_urls_with_different_contexts_are_refused():
    with pytest.raises(CannotStart, match="same context"):
        RegistryAccess("http://a/contexts/.team,http://b").context()
