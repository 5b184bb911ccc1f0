import json

import pytest
from confluent_kafka import Producer

from schemary.transfer.migration.dump import DumpSource
from schemary.transfer.migration.snapshot import MigrationError
from tests.support.cli import Cli
from tests.support.kafka import new_topic_name
from tests.support.moving import encoded, listed, other, schema, write_dump

A, B, C, D = '"int"', '"long"', '"string"', '"bytes"'

REDPANDA = [
    schema("a", 1, 1, A, seq=0),
    schema("b", 1, 1, B, seq=0),
    schema("b", 1, 2, B, seq=2),
    schema("a", 2, 3, C, seq=3),
    schema("a", 2, 90, D, seq=3),
    other("CONFIG", None, {"compatibilityLevel": "FULL"}, seq=5, node=0),
    other("CONFIG", None, {"compatibilityLevel": "NONE"}, seq=5, node=1),
    other("DELETE_SUBJECT", "a", {"subject": "a"}, seq=6, node=1),
    other("DELETE_SUBJECT", "b", {"subject": "b"}, seq=8, node=1),
    schema("c", 1, 4, D, seq=9),
    (schema("c", 1, 4, D, seq=9)[0], None),
]
WINNERS = {("a", 1): (1, False), ("a", 2): (3, False), ("b", 1): (2, True)}


@pytest.fixture
def read(tmp_path):
    return lambda records, **options: DumpSource(write_dump(tmp_path / "dump.jsonl", records, **options)).read()


def held(snapshot):
    return {key: (entry.id, entry.deleted) for key, entry in snapshot.versions.items()}


def test_redpandas_losing_writes_stay_dead(read):
    snapshot = read(REDPANDA)
    assert held(snapshot) == WINNERS
    assert snapshot.configs == {"": {"compatibility": "FULL"}}
    assert snapshot.highest_ids == {".": 4}


@pytest.mark.parametrize(("records", "start"), [(REDPANDA, 7), (REDPANDA[2:], 0)])
def test_a_redpanda_log_with_shifted_offsets_is_refused(read, records, start):
    with pytest.raises(MigrationError, match="shifted"):
        read(records, start=start)


def test_deleting_a_subject_reaches_only_the_versions_seen_so_far(read):
    delete = other("DELETE_SUBJECT", "a", {"subject": "a", "version": 2})
    records = [schema("a", 1, 1, A), schema("a", 3, 3, C), delete, schema("a", 2, 2, B), (delete[0], None)]
    assert held(read(records)) == {("a", 1): (1, True), ("a", 2): (2, False), ("a", 3): (3, False)}


@pytest.mark.parametrize(("scope", "left"), [("a", {"b", ":.c:a"}), (":.c:", {"a", "b"}), (None, set())])
def test_clearing_drops_the_soft_deleted_versions_of_its_scope(read, scope, left):
    records = [schema(subject, 1, 1, A, deleted=True) for subject in ("a", "b", ":.c:a")]
    snapshot = read([*records, schema("live", 1, 1, A), other("CLEAR_SUBJECT", scope, {"subject": scope})])
    assert snapshot.subjects == {*left, "live"}


def test_karapaces_empty_tombstones_and_key_order_are_read(read):
    key = {"subject": "a", "version": 1, "magic": 1, "keytype": "SCHEMA"}
    config = other("CONFIG", "a", {"compatibilityLevel": "FULL"})
    snapshot = read([(key, schema("a", 1, 5, A)[1]), config, (key, ""), (config[0], ""), schema("a", 1, 2, B)])
    assert (held(snapshot), snapshot.configs, snapshot.highest_ids) == ({("a", 1): (2, False)}, {}, {".": 5})


def test_records_that_the_registry_would_skip_are_skipped_and_reported(read):
    reprinted = schema("c", 1, 1, '{"type": "int"}')
    snapshot = read([schema("a", 1, 1, A), schema("b", 1, 1, B), ("junk", "junk"), other("NEW", "a", {}), reprinted])
    assert held(snapshot) == {("a", 1): (1, False), ("c", 1): (1, False)}
    assert [text.split(",")[0] for text in snapshot.left_behind] == [f"the record at offset {n}" for n in (1, 2, 3)]


def test_a_dump_saved_on_windows_means_the_same(tmp_path):
    dump = write_dump(tmp_path / "DUMP.JSONL", REDPANDA)
    dump.write_bytes(b"\xef\xbb\xbf" + dump.read_bytes().replace(b"\n", b"\r\n") + b"\r\n")
    assert held(DumpSource(dump).read()) == WINNERS


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "no record"),
        ('{"offset": 0, "key": "{}"}', ":1:.*value"),
        ('{"offset": 0, "key": "{', ":1:"),
        ("[" * 9999, ":1:"),
    ],
    ids=["empty", "no value", "cut short", "nested"],
)
def test_a_file_that_is_no_dump_is_refused(tmp_path, text, cause):
    (tmp_path / "dump").write_text(text)
    with pytest.raises(MigrationError, match=cause):
        DumpSource(tmp_path / "dump").read()


def test_encrypted_metadata_is_not_copied_as_if_it_were_plain(tmp_path, api):
    metadata = {"properties": {"key": "AXk=", "__enc__": "true"}, "sensitive": ["key"]}
    dump = write_dump(tmp_path / "dump", [schema("a", 1, 1, A, metadata=metadata)])
    assert "encrypted" in Cli(tmp_path)("migrate", "--from", dump, "--to", api.url, "--dry-run", code=1).err


def test_a_topic_is_read_from_its_broker(tmp_path, kafka_brokers, empty_api):
    cli, topic = Cli(tmp_path), new_topic_name()
    command = "migrate", "--from", f"kafka://{kafka_brokers}/{topic}", "--to", empty_api.url
    assert topic in cli(*command, code=1).err
    producer = Producer({"bootstrap.servers": kafka_brokers})
    for key, value in REDPANDA:
        producer.produce(topic, encoded(value), json.dumps(key), 0)
    assert producer.flush(30) == 0
    cli(*command)
    assert listed(empty_api) == WINNERS
    assert empty_api.register("new", D)["id"] == 5
