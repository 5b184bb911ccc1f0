"""Who and what a change would break, through the API, the command and `plan`."""

import json
from pathlib import Path

import pytest

from schemary.testing import RegistryProcess, free_port
from tests.support.cli import Cli
from tests.support.impact import (
    CHANGES,
    SECRET,
    avro,
    check_counts,
    check_each_record,
    connect,
    impact,
    json_schema,
    plant,
    protobuf,
)
from tests.support.kafka_clients import create_topic
from tests.support.security import Secured, acl
from tests.support.server import Http, record
from tests.support.usage import V1, V2, V3, framed, produce


@pytest.fixture(scope="module")
def server():
    with RegistryProcess() as server:
        yield server


@pytest.fixture(scope="module")
def api(server, kafka_brokers):
    api = Http(server.url)
    connect(api, kafka_brokers, "shop")
    return api


@pytest.fixture
def topic(kafka_brokers, name):
    return create_topic(kafka_brokers, partitions=3, name=name)


@pytest.fixture
def cli(tmp_path, api, kafka_brokers):
    return Cli(tmp_path, api.url, kafka_brokers)


def prefixed(id, payload):
    return b"\0" + id.to_bytes(4) + payload


def register(api, topic, schema, format, **fields):
    return api.register(f"{topic}-value", schema, "?force=true", schemaType=format, **fields)["id"]


@pytest.mark.parametrize(("format", "part"), [("AVRO", "key"), ("JSON", "value"), ("PROTOBUF", "value")])
def test_planted_records_are_counted_as_the_stock_deserializer_rejects_them(format, part, api, kafka_brokers, topic):
    connect(api, kafka_brokers, topic)
    check_counts(api, kafka_brokers, topic, format, part)
    api.ok("DELETE", f"/api/v1/connections/{topic}")


@pytest.mark.parametrize("format", CHANGES)
def test_each_damaged_record_is_judged_as_by_the_stock_deserializer(format, api, kafka_brokers, topic):
    connect(api, kafka_brokers, topic)
    check_each_record(api, kafka_brokers, topic, format, 500)
    api.ok("DELETE", f"/api/v1/connections/{topic}")


def test_the_command_names_consumers_and_a_real_record(api, cli, kafka_brokers, topic):
    subject = f"{topic}-value"
    old, new = (api.register(subject, schema)["id"] for schema in (V1, V2))
    produce(kafka_brokers, topic, [framed(new, V2), framed(old, V1, 77), framed(old, V1, 78)], partition=2)
    currency = {"type": "record", "name": "Order", "fields": json.loads(V2)["fields"][1:]}
    api.ok("PUT", f"/api/v1/subjects/{subject}/consumers/fx", {"schema": json.dumps(currency), "owner": "finance"})
    api.ok("PUT", f"/api/v1/subjects/{subject}/consumers/audit", {"schema": V1})
    for name, text in (("v1", V1), ("v2", V2), ("v3", V3), ("bad", "{")):
        (cli.folder / f"{name}.avsc").write_text(text)

    out = cli("impact", subject, "--schema", "v3.avsc", code=1).out
    assert "This change breaks 2 stored records." in out
    assert "all 3 records read" in out
    assert "partition 2, offset 1, written with version 1" in out
    assert '{"id": 77}' in out
    assert "currency: missing from the record" in out
    assert '"id": 77' not in cli("impact", subject, "--schema", "v3.avsc", "--hide-records", code=1).out
    found = cli("impact", subject, "--schema", "v1.avsc", "--sample", "0", "--format", "json", code=1).json
    assert [[each["name"] for each in found[key]] for key in ("breaking", "safe", "topics")] == [["fx"], ["audit"], []]
    assert "none of the 3 records stored" in cli("impact", subject, "--schema", "v2.avsc", "--all").out
    assert "Error" in cli("impact", subject, "--schema", "bad.avsc", code=2).err


def test_a_change_that_breaks_in_theory_may_break_no_record(api, cli, kafka_brokers, topic):
    id = api.register(f"{topic}-value", avro("NEW", "PAID", "LOST"))["id"]
    produce(kafka_brokers, topic, [prefixed(id, b"\2a\2")] * 5 + [None])
    (cli.folder / "new.avsc").write_text(avro("NEW", "PAID"))

    out = cli("impact", f"{topic}-value", "--schema", "new.avsc", code=3).out
    assert "would refuse this change, but it breaks no declared consumer, and none of the 6 records stored" in out
    assert "MISSING_ENUM_SYMBOLS" in out


def test_a_sample_is_bounded_says_so_and_meets_each_version_that_a_scan_found(api, cli, kafka_brokers, topic):
    old, new = (api.register(f"{topic}-value", schema)["id"] for schema in (V1, V2))
    produce(kafka_brokers, topic, [framed(old, V1) if n == 1234 else framed(new, V2) for n in range(3000)])

    found = impact(api, f"{topic}-value", V3, sampleSize=100)
    (read,) = found["topics"]
    assert (read["sampled"], read["offsets"], found["outcome"]) == (True, 3000, "safe")
    assert 100 <= read["read"] <= 110
    assert f"none of the {read['read']} records sampled" in found["summary"]
    cli("usage", "scan", topic)
    found = impact(api, f"{topic}-value", V3, sampleSize=100)
    assert found["summary"] == "This change breaks at least 1 stored record."
    assert found["topics"][0]["examples"][0]["offset"] == 1234


@pytest.mark.parametrize(("size", "is_whole"), [(10, True), (25_000, False)])
def test_a_sample_takes_a_short_topic_whole_unless_its_records_are_large(size, is_whole, api, kafka_brokers, topic):
    id = register(api, topic, json_schema("A"), "JSON")
    produce(kafka_brokers, topic, [prefixed(id, json.dumps({"mail": "m" * size}).encode())] * 99)

    (read,) = impact(api, f"{topic}-value", json_schema("A", "B"), "JSON", sampleSize=99)["topics"]
    assert (read["read"] == 99, read["sampled"]) == (is_whole, not is_whole)


def test_a_reading_goes_on_from_its_reply(api, kafka_brokers, topic):
    old = api.register(f"{topic}-value", V1)["id"]
    produce(kafka_brokers, topic, [framed(old, V1)] * 10)
    (whole,) = impact(api, f"{topic}-value", V3, records="all")["topics"]

    begun = whole | {"read": 4, "unreadable": 4, "remaining": [[0, 4, 10, None]]}
    assert impact(api, f"{topic}-value", V3, records="all", resume=[begun])["topics"] == [whole]
    (remade,) = impact(api, f"{topic}-value", V3, resume=[begun | {"remaining": [[0, 4, 99, None]]}])["topics"]
    assert "was deleted" in remade["problem"]


@pytest.mark.parametrize("format", CHANGES)
def test_a_field_that_was_tagged_later_is_masked_and_no_record_is_kept(format, server, api, kafka_brokers, topic):
    plant(api.url, kafka_brokers, topic, format, records=60, damage=False)
    subject, new = f"{topic}-value", CHANGES[format].new
    assert impact(api, subject, new, format)["topics"][0]["examples"][0]["record"]["mail"] == SECRET

    tags = {"tags": {"**.mail": ["PII"]}}
    register(api, topic, new, format, metadata=tags)
    register(api, topic, new, format, metadata={"properties": {"tagged": "no longer"}})
    found = impact(api, subject, new, format)
    (example,) = found["topics"][0]["examples"]
    assert example["record"]["mail"] == "***"
    assert example["reason"].startswith("state: ")
    assert SECRET not in json.dumps(found) + api.send("GET", "/api/v1/audit").text + server.output()
    files = list(Path(server.store.removeprefix("sqlite:///")).parent.glob("*.db*"))
    assert files
    assert not any(SECRET.encode() in file.read_bytes() for file in files)


PII = {"confluent:tags": ["PII"]}


@pytest.mark.parametrize(
    ("change", "reason"),
    [
        ({"properties": {"who": {"properties": {"pin": {"maxLength": 1}}}}}, "who.pin: the value does not fit"),
        ({"properties": {"who": {"maxProperties": 1}}}, "who: the value does not fit"),
        ({"properties": {"all": {"items": {"additionalProperties": False}}}}, "all: the value does not fit"),
        ({"not": {"type": "object"}}, "the value does not fit"),
        ({"properties": {"who": {"required": ["age"]}}}, "who.age: this required property is missing"),
        ({"properties": {"who": {"properties": {"city": {"maxLength": 1}}}}}, 'who.city: "Lyon"'),
    ],
)
def test_a_reason_quotes_nothing_that_is_masked(change, reason, api, kafka_brokers, topic):
    who = {"type": "object", "properties": {"pin": {"type": "string", **PII}, "city": {"type": "string"}}}
    schema = {"type": "object", "properties": {"who": who, "all": {"type": "array", **PII}}}
    id = register(api, topic, json.dumps(schema), "JSON")
    produce(kafka_brokers, topic, [prefixed(id, b'{"who": {"pin": "q7", "city": "Lyon"}, "all": [{"q7": 1}]}')])

    (example,) = impact(api, f"{topic}-value", json.dumps(change), "JSON")["topics"][0]["examples"]
    assert example["record"] == {"who": {"pin": "***", "city": "Lyon"}, "all": "***"}
    assert example["reason"].startswith(reason)
    assert "q7" not in example["reason"]


def test_a_value_that_is_lost_or_changed_without_an_error_is_misread(api, kafka_brokers, topic):
    id = register(api, topic, protobuf("int64"), "PROTOBUF")
    produce(kafka_brokers, topic, [prefixed(id, b"\0" + s) for s in (b"\n\1a", b"\x10\5", b"\x10\x80\x80\x80\x80\x20")])

    for state, misread in (("uint64", 0), ("int32", 1), ("string", 2), ("sint64", 2)):
        (read,) = impact(api, f"{topic}-value", protobuf(state), "PROTOBUF")["topics"]
        assert (read["unreadable"], read["misread"]) == (0, misread), state


def test_a_timestamp_in_another_unit_is_misread(api, kafka_brokers, topic):
    def stamped(unit):
        at = {"name": "at", "type": {"type": "long", "logicalType": f"timestamp-{unit}"}}
        return json.dumps({"type": "record", "name": "Event", "fields": [at]})

    produce(kafka_brokers, topic, [prefixed(register(api, topic, stamped("millis"), "AVRO"), b"\x80\x80\x40")])
    (read,) = impact(api, f"{topic}-value", stamped("micros"))["topics"]
    assert (read["unreadable"], read["misread"]) == (0, 1)


def test_apicurios_ids_are_read_and_other_subjects_records_are_left_out(api, kafka_brokers, topic):
    name = topic.replace("-", "_")
    id, other = api.register(name, record(name, "a"))["id"], api.register(f"{name}2", record("Other", "b"))["id"]
    (version,) = api.get(f"/apis/registry/v3/search/versions?contentId={id}")["versions"]
    long, payload = version["globalId"].to_bytes(8), b"\2x"
    produce(kafka_brokers, topic, [b"\0" + long + payload, prefixed(other, payload), b"text"])
    produce(kafka_brokers, topic, [payload], headers={"apicurio.value.globalId": long})
    produce(kafka_brokers, topic, [payload], headers={"apicurio.value.contentId": id.to_bytes(8)})

    assert "No topic is known" in impact(api, name, record(name, "a", "b"))["problems"][0]
    (read,) = impact(api, name, record(name, "a", "b"), topic=topic)["topics"]
    assert (read["read"], read["unreadable"], read["malformed"], read["others"]) == (3, 3, 0, 2)


def test_records_that_cannot_be_judged_keep_the_answer_from_being_a_pass(api, kafka_brokers, topic):
    rule = {"name": "up", "kind": "TRANSFORM", "type": "JSONATA", "mode": "UPGRADE", "expr": "$"}
    id = register(api, topic, json_schema("A", "B"), "JSON")
    produce(kafka_brokers, topic, [prefixed(id, b'{"state": "A"}'), prefixed(id, b'{"state": "B"}')])

    found = impact(api, f"{topic}-value", json_schema("A"), "JSON", ruleSet={"migrationRules": [rule]})
    assert (found["outcome"], found["topics"][0]["unchecked"]) == ("incomplete", 1)


def test_plan_says_what_breaks_without_a_records_content(api, cli, kafka_brokers, topic):
    old, _ = (api.register(f"{topic}-value", schema)["id"] for schema in (V1, V2))
    produce(kafka_brokers, topic, [framed(old, V1, 987654)])
    cli("pull", "schemas", "--prefix", topic)
    max((cli.folder / "schemas").rglob("*.avsc"), key=lambda file: "currency" in file.read_text()).write_text(V3)

    out = cli("plan", "schemas", "--fail-on-warning", code=1).out
    assert "This change breaks 1 stored record." in out
    assert "partition 0, offset 0" in out
    data = cli("plan", "schemas", "--format", "json")
    assert data.json["steps"][0]["impact"]["topics"][0]["unreadable"] == 1
    assert "987654" not in out + data.out


def test_a_topic_of_another_registrys_records_is_no_pass(api, kafka_brokers, topic):
    api.register(f"{topic}-value", V1)
    produce(kafka_brokers, topic, [framed(987654, V1)] * 3 + [None])
    found = impact(api, f"{topic}-value", V2)
    assert (found["outcome"], found["topics"][0]["malformed"]) == ("incomplete", 3)


def test_a_sample_that_meets_only_other_subjects_records_is_no_pass(api, kafka_brokers, topic):
    name = topic.replace("-", "_")
    own, other = api.register(name, record(name))["id"], api.register(f"{name}2", record("Other"))["id"]
    produce(kafka_brokers, topic, [prefixed(own if number == 77 else other, b"") for number in range(300)])
    assert impact(api, name, record(name, "a"), topic=topic, sampleSize=20)["outcome"] == "incomplete"
    assert impact(api, name, record(name, "a"), topic=topic, records="all")["outcome"] == "breaks"


def test_plan_waits_only_once_for_a_cluster_that_is_down(tmp_path):
    with RegistryProcess() as server:
        api, cli = Http(server.url), Cli(tmp_path, server.url)
        connect(api, f"127.0.0.1:{free_port()}", "down")
        for topic in "abc":
            api.register(f"{topic}-value", V1)
        cli("pull", "schemas")
        for file in (tmp_path / "schemas").rglob("*.avsc"):
            file.write_text(V2)
        out = cli("plan", "schemas").out
    assert (out.count("Cannot reach Kafka"), out.count("could not all be checked")) == (1, 3)


def test_records_are_read_only_for_a_reader_and_an_outage_gives_a_partial_answer(kafka_brokers, topic):
    subject = topic.replace("-", "_")
    with Secured() as server:
        id = server.admin.register(subject, V1)["id"]
        produce(kafka_brokers, topic, [framed(id, V1)])
        server.admin.ok("PUT", f"/api/v1/subjects/{subject}/consumers/audit", {"schema": V1})
        author = server.user("author", acl("author", "READ", subject))

        def refusal(caller=author, **options):
            found = impact(caller, subject, V2, topic=topic, **options)
            assert (found["outcome"], found["safe"][0]["name"]) == ("incomplete", "audit")
            return " ".join([*found["problems"], *(each["problem"] for each in found["topics"])])

        assert "has no connection to Kafka" in refusal(server.admin)
        connect(server.admin, f"127.0.0.1:{free_port()}", "down")
        assert "Cannot reach Kafka" in refusal(server.admin)
        connect(server.admin, kafka_brokers, "shop")
        (read,) = impact(server.admin, subject, V3, topic=topic, connection="shop")["topics"]
        forged = {"schema": V3, "resume": [read | {"remaining": [[0, 0, 1, None]]}]}

        assert "may not see" in refusal()
        server.allow(acl("author", "DESCRIBE", f"{topic}-value"))
        assert f"needs READ on the subject {topic}-value" in refusal()
        assert author.send("POST", f"/api/v1/subjects/{subject}/impact", forged).status == 403
        server.allow(acl("author", "READ", f"{topic}-value"))
        assert "needs READ on a connection" in refusal()
        assert author.send("POST", f"/api/v1/subjects/{subject}/impact", forged).status == 403
        server.allow(acl("author", "READ", "shop", "CONNECTION"))
        assert impact(author, subject, V3, topic=topic)["topics"][0]["examples"][0]["record"] == {"id": 1}
