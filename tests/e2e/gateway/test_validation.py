import json

import pytest
from aiokafka.record.default_records import DefaultRecordBatchBuilder

from tests.support.kafka_wire import CODECS, Wire, batch, outcomes, produce_request
from tests.support.sample_records import ID_VALIDATION, PAYLOAD_VALIDATION, Sample, prefix
from tests.support.services import eventually

APICURIO = PAYLOAD_VALIDATION | {"schemary.value.id.prefix": "contentId:4"}


@pytest.fixture
def verdict(api, proxy, name):
    """Apply settings to the test's topic, then send one batch on a new connection."""

    def send(settings, *values, **options):
        api.ok("PATCH", f"/api/v1/topics/{name}", {"settings": settings, "replace": True})
        with Wire(proxy.port) as wire:
            return wire.produce(name, batch(*values, **options))

    return send


@pytest.mark.parametrize("codec", CODECS)
def test_a_refusal_names_the_record_and_the_subject(codec, api, orders, wire, broker, name):
    other = Sample("AVRO", f"{name}x").register(api, f"{name}x-value")
    good = orders.good + b"." * 500

    outcome = wire.produce(orders.topic, batch(good, good, prefix(other), good, codec=codec))

    sentence = f"schema {other} is not a version of {name}-value"
    assert (outcome.error_code, outcome.base_offset, outcome.error_message) == (87, -1, sentence)
    assert [(error.batch_index, error.batch_index_error_message) for error in outcome.record_errors] == [(2, sentence)]
    assert broker.batches == []


@pytest.mark.parametrize("version", [3, 7, 8, 9, 12])
def test_other_partitions_of_the_request_go_through_byte_for_byte(version, orders, wire, broker):
    good, unchecked = batch(orders.good, codec="gzip"), batch(b"anything")
    batches = {(orders.topic, 0): batch(b"bad"), (orders.topic, 1): good, ("unchecked", 0): unchecked}

    found = outcomes(wire.ask(produce_request(batches, version=version)))

    assert {place: outcome.error_code for place, outcome in found.items()} == dict(
        zip(batches, (87, 0, 0), strict=True)
    )
    assert broker.batches == [good, unchecked]


def test_replies_keep_their_order_while_one_request_waits_for_the_registry(orders, wire, broker):
    data = [batch(value) for value in (orders.good, b"bad", prefix(2**30), orders.good + b"2")]
    requests = [produce_request({(orders.topic, 0): each}) for each in data]

    wire.send(*requests)

    assert [outcomes(wire.receive(request))[orders.topic, 0].error_code for request in requests] == [0, 87, 87, 0]
    assert broker.batches == [data[0], data[3]]


def test_a_schema_passes_the_moment_that_it_is_registered(api, orders, wire, name):
    api.ok("PUT", f"/config/{name}-value", {"compatibility": "NONE"})
    sample = Sample("AVRO", f"{name}x")
    id = sample.register(api, f"{name}x-value")
    for _ in range(3):
        assert wire.produce(name, batch(prefix(id))).error_code == 87
        assert wire.produce(name, batch(prefix(id + 1))).error_code == 87

    sample.register(api, f"{name}-value")
    assert wire.produce(name, batch(prefix(id))).error_code == 0
    assert wire.produce(name, batch(prefix(Sample("AVRO", f"{name}y").register(api, f"{name}-value")))).error_code == 0


def test_soft_deleted_versions_still_pass(api, orders, wire):
    api.ok("DELETE", f"/subjects/{orders.topic}-value")
    assert wire.produce(orders.topic, batch(orders.good)).error_code == 0


def test_nulls_pass_and_empty_values_do_not(orders, verdict):
    both = PAYLOAD_VALIDATION | {"redpanda.key.schema.id.validation": "true"}
    assert verdict(both, None, orders.good).error_code == 0
    assert verdict(both, b"").error_code == 87


def test_keys_have_a_subject_of_their_own(api, orders, verdict, name):
    keys = {"confluent.key.schema.validation": "true"}
    key_id = api.register(f"{name}-key", json.dumps({"type": "fixed", "name": name, "size": 1}))["id"]

    assert verdict(keys, b"anything", key=prefix(key_id)).error_code == 0
    assert verdict(keys, b"anything", key=orders.good).error_message.endswith(f"is not a version of {name}-key")


def test_redpandas_key_wins_over_confluents(orders, verdict):
    twin = {"confluent.value.schema.validation": "true"}
    by_record = {"confluent.value.subject.name.strategy": "io.confluent.kafka.serializers.subject.RecordNameStrategy"}

    assert verdict(twin, b"bad").error_code == 87
    assert verdict(twin | {"redpanda.value.schema.id.validation": "false"}, b"bad").error_code == 0
    assert verdict(twin | by_record, orders.good).error_code == 87
    by_topic = {"redpanda.value.subject.name.strategy": "TopicNameStrategy"}
    assert verdict(twin | by_record | by_topic, orders.good).error_code == 0


@pytest.mark.parametrize("format", ["AVRO", "PROTOBUF", "JSON"])
def test_a_payload_must_be_one_value_with_nothing_left_over(format, api, verdict, name):
    sample = Sample(format, name)
    good = sample.record(sample.register(api, f"{name}-value"))

    assert verdict(ID_VALIDATION, good, good + b"\x07").error_code == 0
    outcome = verdict(PAYLOAD_VALIDATION, good, good + b"\x07")
    assert (outcome.error_code, outcome.record_errors[0].batch_index) == (87, 1)
    assert "the value does not fit schema" in outcome.error_message


@pytest.mark.parametrize("format", ["AVRO", "PROTOBUF"])
def test_the_id_may_be_in_a_header(format, api, verdict, name):
    sample = Sample(format, name)
    id = sample.register(api, f"{name}-value")
    guid = b"\1" + bytes.fromhex(api.get(f"/subjects/{name}-value/versions/1")["guid"].replace("-", ""))
    indexes, bare = b"\0" * (format == "PROTOBUF"), sample.payload("hello")
    message = ("apicurio.value.msgType", f"com.shop.Outer${name}".encode())

    def code(value, *headers, settings=PAYLOAD_VALIDATION):
        return verdict(settings, value, value, headers=[("trace", b"1"), *headers]).error_code

    assert code(bare, ("__value_schema_id", guid + indexes)) == 0
    assert code(bare, ("__value_schema_id", prefix(id) + indexes)) == 0
    assert code(bare, ("apicurio.value.contentId", id.to_bytes(8)), message, settings=APICURIO) == 0
    assert code(guid + indexes + bare) == 0
    assert code(bare) == 87
    assert code(bare[:-1], ("__value_schema_id", guid + indexes)) == 87
    assert code(bare, ("__key_schema_id", guid + indexes)) == 87
    assert code(sample.record(id), ("__value_schema_id", b"\1" + bytes(16) + indexes)) == 87
    assert code(bare, ("apicurio.value.contentId", b"\xff" * 8), message, settings=APICURIO) == 87


def test_only_the_id_that_the_topics_consumers_read_is_judged(orders, verdict):
    def codes(settings, key, right, wrong):
        """For a framed record with a header passed on from another topic, and for bare bytes with a good header."""
        cases = (orders.good, wrong), (orders.good[5:], right)
        return [verdict(settings, value, headers=[(key, header)]).error_code for value, header in cases]

    confluents = "__value_schema_id", prefix(orders.id), prefix(2**30)
    apicurios = "apicurio.value.contentId", orders.id.to_bytes(8), (2**30).to_bytes(8)
    no_headers, ignored, heeded = {"schemary.value.id.headers": "false"}, [0, 87], [87, 0]

    assert codes(PAYLOAD_VALIDATION, *confluents) == codes(APICURIO, *apicurios) == heeded
    assert codes(PAYLOAD_VALIDATION, *apicurios) == codes(APICURIO, *confluents) == ignored
    assert codes(PAYLOAD_VALIDATION, "apicurio.value.globalId", *apicurios[1:]) == ignored
    assert codes(PAYLOAD_VALIDATION | no_headers, *confluents) == codes(APICURIO | no_headers, *apicurios) == ignored

    both = [("apicurio.value.globalId", (2**30).to_bytes(8)), apicurios[:2]]
    assert verdict(APICURIO, orders.good[5:], headers=both).error_code == 0
    assert verdict(APICURIO, orders.good, headers=[("apicurio.value.artifactId", b"other")]).error_code == 87


@pytest.mark.parametrize("typed", [True, False])
def test_apicurio_3_names_the_protobuf_message_in_the_payload_even_with_headers(typed, api, verdict, name):
    sample = Sample("PROTOBUF", name)
    headers = [("apicurio.value.contentId", sample.register(api, f"{name}-value").to_bytes(8))]
    headers += [("apicurio.protobuf.type", f"com.shop.Outer${name}".encode())] * typed
    ref = bytes([len(name) + 2, 10, len(name)]) + name.encode()

    assert verdict(APICURIO, ref + sample.payload("hello"), headers=headers).error_code == 0
    assert verdict(APICURIO, ref + sample.payload("hello")[:-1], headers=headers).error_code == 87


def test_each_record_of_a_batch_is_judged_by_its_own_headers(orders, wire):
    builder = DefaultRecordBatchBuilder(2, 0, 0, -1, -1, -1, 1 << 20)
    for offset, id in enumerate((orders.id, orders.id, 2**30)):
        builder.append(offset, None, None, b"", [("__ts", bytes([offset])), ("__value_schema_id", prefix(id))])
    assert wire.produce(orders.topic, bytes(builder.build())).record_errors[0].batch_index == 2


def test_a_setting_gives_the_width_of_an_apicurio_prefix(orders, verdict):
    wide, setting = b"\0" + orders.id.to_bytes(8) + orders.good[5:], {"schemary.value.id.prefix": "contentId:8"}

    assert verdict(PAYLOAD_VALIDATION | setting, wide).error_code == 0
    assert "schemary.value.id.prefix asks for 8" in verdict(PAYLOAD_VALIDATION | setting, orders.good).error_message
    assert "schemary.value.id.prefix asks for 4" in verdict(PAYLOAD_VALIDATION, wide).error_message


def test_a_global_id_in_apicurios_header_is_resolved_by_the_registry(api, orders, verdict, name):
    def code(artifact):
        global_id = api.get(f"/apis/registry/v3/groups/default/artifacts/{artifact}/versions/1")["globalId"]
        headers = [("apicurio.value.globalId", global_id.to_bytes(8))]
        return verdict(APICURIO, orders.good[5:], headers=headers).error_code

    Sample("AVRO", f"{name}Other").register(api, f"{name}-other")
    assert (code(f"{name}-value"), code(f"{name}-other")) == (0, 87)


def test_protobuf_indexes_choose_the_record_name(api, verdict, name):
    text = f'syntax = "proto3"; package {name}; message A {{}} message B {{ message C {{}} }}'
    start = prefix(api.register(f"{name}.B.C", text, schemaType="PROTOBUF")["id"])
    settings = ID_VALIDATION | {"redpanda.value.subject.name.strategy": "RecordNameStrategy"}

    assert verdict(settings, start + b"\4\2\0").error_code == 0
    assert verdict(settings, start + b"\4\2\0", start + b"\0").error_message.endswith(f"a version of {name}.A")
    assert "no message at indexes [7]" in verdict(settings, start + b"\2\x0e").error_message


def test_the_warn_action_counts_and_logs_without_refusing(api, orders, verdict, proxy, broker, name):
    assert verdict(ID_VALIDATION | {"schemary.validation.action": "warn"}, b"bad", orders.good).error_code == 0

    assert len(broker.batches) == 1
    assert proxy.count("warnings_total", topic=name, reason="framing") == 1
    assert proxy.count("refusals_total", topic=name) == 0
    assert f"Would refuse a batch for {name}" in proxy.output()
    assert eventually(lambda: api.get(f"/api/v1/sightings?topic={name}"), "the sighting")[0]["id"] == orders.id


def test_old_message_formats_and_second_batches_are_refused(orders, wire, broker):
    good = batch(orders.good)
    assert wire.produce(orders.topic, good[:16] + b"\1" + good[17:], version=2).error_code == 87
    assert wire.produce(orders.topic, good + batch(b"bad")).error_code == 87
    assert broker.batches == []


def test_a_change_of_settings_reaches_an_open_connection(api, orders, wire):
    assert wire.produce(orders.topic, batch(b"bad")).error_code == 87
    api.ok("DELETE", f"/api/v1/topics/{orders.topic}")
    assert eventually(lambda: wire.produce(orders.topic, batch(b"bad")).error_code == 0, "the change")
