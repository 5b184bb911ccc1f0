import html
import json
import re
from random import Random
from urllib.parse import urlencode

import pytest
from confluent_kafka import Producer
from confluent_kafka.schema_registry import SchemaRegistryClient
from confluent_kafka.schema_registry.avro import AvroDeserializer
from confluent_kafka.serialization import MessageField, SerializationContext

from schemary.testing import RegistryProcess, free_port
from tests.support.consoles import Visitor
from tests.support.contracts import SCHEMAS, SECRETS, encrypting, person, rule
from tests.support.security import ADMIN_PASSWORD, acl
from tests.support.server import record
from tests.support.stub import Stub
from tests.support.topics import Topic

MARKUP = """"'></textarea><b id=injected>"""
PROTO = 'syntax = "proto3"; package shop; message Paid { string id = 1; } message Refunded { int32 cents = 1; }'
NOON = 1_900_000_000_000


@pytest.fixture
def topic(kafka_url):
    topic = Topic(kafka_url)
    # Kafka 4 refuses a timestamp that is over an hour ahead, as NOON is.
    topic.create({"cleanup.policy": "delete", "message.timestamp.after.max.ms": str(NOON)}, partitions=3)
    return topic


@pytest.fixture
def connect(console, kafka_brokers, name):
    """Saves a connection that has the cluster, and gives the path of its topics."""

    def connect(address="", **fields):
        fields = {"cluster": 1, "cluster_address": kafka_brokers} | fields
        assert console.visitor.connect(name, address, **fields).status == 200
        return f"/c/{name}/topics"

    return connect


@pytest.fixture
def topics(connect, target, second):
    return connect(registry_kind="own") if target.own else connect(second.url, **second.fields)


@pytest.fixture
def send(kafka_brokers, topic):
    def send(*records):
        producer, errors = Producer({"bootstrap.servers": kafka_brokers}), []
        for fields in records:
            producer.produce(topic.name, on_delivery=lambda error, _: errors.append(error), **{"partition": 0} | fields)
        assert producer.flush(30) == 0
        assert not any(errors), errors

    return send


def avro(id, text):
    return b"\0" + id.to_bytes(4) + bytes([2 * len(text)]) + text.encode()


def rows(browser):
    return [" ".join(text.split()) for text in browser.page.locator(".record > summary").all_inner_texts()]


def walk(visitor, path, **query):
    """The values `n123` on every page, following the link onward."""
    found, target = [], f"{path}?{urlencode(query)}"
    while target:
        page = visitor.get(target).text
        found += map(int, re.findall(r'data-copy="n(\d+)', page))
        onward = re.search(r'href="/ui([^"]*)">(?:Older|Newer)<', page)
        target = onward and html.unescape(onward[1])
    return found


def test_records_are_decoded_named_and_searched(admin, target, topics, topic, send):
    subject = f"{topic.name}-value"
    target.register(f"other-{topic.name}", record("Order", "city"))
    target.register(subject, record("Order", "city", "gone"))
    id = target.register(subject, record("Order", "city"))["id"]
    send(
        {"key": "k1", "value": avro(id, "Lisbon"), "timestamp": NOON},
        {"value": avro(id, MARKUP), "timestamp": NOON + 1, "partition": 1, "headers": [(MARKUP, MARKUP)]},
        {"key": MARKUP, "value": "no frame", "timestamp": NOON + 2},
        {"value": avro(2**31 - 2, "x"), "timestamp": NOON + 3},
        {"value": avro(id, "cut short")[:-2], "timestamp": NOON + 4},
        {"key": "k1", "value": None, "timestamp": NOON + 5},
    )
    admin.open(f"{topics}?q={topic.name}")
    assert admin.rows == [[topic.name, "–", subject, "3", "6", "Produce"]]  # noqa: RUF001
    admin.submit(topic.name)
    tombstone, cut, unknown, plain, marked, first = rows(admin)
    assert first.endswith(f'k1 {{"city":"Lisbon"}} {subject} v2 · ID {id}')
    assert tombstone.endswith("k1 null")
    assert "does not fit the schema" in cut
    assert "cannot get the schema with ID 2147483646" in unknown
    assert "has no schema ID" in plain
    assert "<b id=injected>" in marked
    admin.page.locator(".record > summary").nth(4).click()
    assert admin.page.locator("#injected").count() == 0
    admin.fill({"Search": '"CITY": "lisbon"'})
    admin.submit("Show")
    assert rows(admin) == [first]
    admin.page.locator(".record > summary").click()
    admin.submit("Open this record on its own")
    admin.submit(f"{subject} v2")
    assert subject in admin.page.locator("h1").inner_text()


def test_the_pages_are_accessible(admin, console, connect, topic, send):
    id = console.admin.register(f"{topic.name}-value", record("Order", "city"))["id"]
    send({"value": "raw"}, {"key": "k", "value": avro(id, "Lyon"), "headers": [("origin", "test")]})
    topics = connect(registry_kind="own")
    for page in (f"?q={topic.name}", f"/{topic.name}/produce", f"/{topic.name}"):
        for summary in admin.open(topics + page).locator(".record > summary").all():
            summary.click()
        admin.check_accessibility()


def test_a_topic_is_read_by_partition_offset_or_time(admin, connect, topic, send):
    send(*({"value": f"n{n}", "partition": n % 2, "timestamp": NOON + n * 60_000} for n in range(8)))
    admin.open(f"{connect(registry_kind='none')}/{topic.name}")
    assert "this connection has no registry" in rows(admin)[0]
    for choices, expected in (
        ({"Partition": "1", "Read": "offset", "Offset": 2}, [5, 7]),
        ({"Partition": "", "Read": "time", "Time": "2030-03-17T17:51"}, [5, 6, 7]),
        ({"Partition": "0", "Read": "oldest"}, [0, 2, 4, 6]),
    ):
        admin.fill(choices)
        admin.submit("Show")
        assert [int(re.search(r" n(\d)", row)[1]) for row in rows(admin)] == expected


def test_paging_gives_every_record_once_and_in_order(console, connect, topic, send):
    chance, numbers = Random(1), list(range(330))
    partitions = chance.choices([0, 1, 2], [20, 5, 1], k=len(numbers))
    send(*({"value": f"n{n}", "partition": partitions[n], "timestamp": NOON + n} for n in numbers))
    path = f"{connect(registry_kind='none')}/{topic.name}"
    assert walk(console.visitor, path) == numbers[::-1]
    assert walk(console.visitor, path, start="oldest") == numbers
    assert walk(console.visitor, path, q="1") == [n for n in reversed(numbers) if "1" in str(n)]
    assert walk(console.visitor, path, q="n7", start="oldest") == [7, *range(70, 80)]


def test_a_scan_stops_at_its_limit_and_the_next_page_goes_on(console, connect, topic, kafka_brokers):
    producer = Producer({"bootstrap.servers": kafka_brokers, "compression.type": "zstd"})
    for number in range(90):
        producer.produce(topic.name, bytes(900_000), "n7" if number in (0, 89) else "other", 0)
    assert producer.flush(30) == 0
    path = f"{connect(registry_kind='none')}/{topic.name}"
    assert "The scan reached its limit" in console.visitor.get(f"{path}?q=n7").text
    assert walk(console.visitor, path, q="n7") == [7, 7]


def test_each_schema_is_fetched_once_and_a_dead_registry_is_asked_once(console, connect, topic, send):
    def answer(request):
        if request.path == "/contexts":
            return ["."]
        if request.path.startswith("/schemas/ids/1/versions"):
            return [{"subject": "cities", "version": 4}]
        return {"schema": record("Order", "city")} if request.path == "/schemas/ids/1" else (503, {})

    send(*({"value": avro(1, "Lyon")} for _ in range(10)))
    with Stub(answer) as registry:
        path = connect(f"http://{registry.address}") + f"/{topic.name}"
        registry.requests.clear()
        assert [console.visitor.get(path).text.count(">cities v4<") for _ in range(2)] == [10, 10]
        assert sum(request["path"].startswith("/schemas") for request in registry.requests) == 2
        send(*({"value": avro(id, "Lyon")} for id in range(2, 22)))
        assert console.visitor.get(path).text.count("Shown raw: cannot get the schema") == 20
        assert sum(request["path"].startswith("/schemas") for request in registry.requests) == 3
        refusal = console.visitor.post(f"{path}/produce", key_encoding="null", value_encoding="text", value="raw")
        assert refusal.status == 502
    assert len(topic.messages()) == 30


def test_a_schema_that_cannot_be_parsed_leaves_only_its_own_records_raw(console, connect, topic, send):
    schemas = {"/schemas/ids/1": {"schema": record("Order", "city")}, "/schemas/ids/2": {"schema": "[" * 100_000}}
    send(*({"value": avro(id, "Lyon")} for id in (1, 2, 1, 2)))
    with Stub(lambda request: schemas.get(request.path, (404, {}))) as registry:
        page = console.visitor.get(f"{connect(registry.url)}/{topic.name}?q=lyon").text
    assert (page.count("Shown raw:"), page.count("Shown raw: the schema with ID 2 cannot read records")) == (2, 2)


def test_producing_starts_from_a_sample_and_goes_through_the_schema(admin, console, target, topics, topic):
    target.register(f"{topic.name}-value", record("Order", "city"))
    id = target.register(f"{topic.name}-value", record("Order", "city", optional=["note"]))["id"]
    admin.open(f"{topics}/{topic.name}/produce")
    assert json.loads(admin.page.get_by_label("Value content", exact=True).input_value()).keys() == {"city", "note"}
    admin.fill({"Value content": '{"city": 7}', "Key content": "k", "Partition": 0, "Reason": MARKUP})
    admin.click(f"Produce to {topic.name}")
    admin.sees("The value does not fit version 2")
    admin.fill({"Value content": '{"city": "Porto"}'})
    admin.click("Add a header")
    admin.fill({"Header name": "origin", "Header value": "console"})
    admin.submit(f"Produce to {topic.name}")
    assert "Produced to partition 0 at offset 0." in admin.text
    assert re.search(r"origin\s+console", admin.text)
    assert topic.messages() == [(b"k", avro(id, "Porto") + b"\0")]
    (entry,) = console.admin.get("/api/v1/audit?action=record.produce&limit=1")["entries"]
    assert (entry["reason"], entry["after"]["value_schema_id"], topic.name in entry["target"]) == (MARKUP, id, True)
    assert "Porto" not in json.dumps(entry)


def test_another_subject_version_or_message_can_be_chosen(admin, console, connect, topic, name):
    console.admin.register(name, record("Order", "old"))
    console.admin.register(name, record("Order", "old", optional=["new"]))
    proto = console.admin.register(f"{name}.proto", PROTO, schemaType="PROTOBUF")["id"]
    form = f"{connect(registry_kind='own')}/{topic.name}/produce"

    def choose(choices, sampled):
        admin.fill(choices)
        admin.page.keyboard.press("Enter" if "Value subject" in choices else "Shift")
        admin.page.locator("#value-draft header", has_text=sampled).wait_for()

    admin.open(form)
    admin.fill({"Value encoding": "schema"})
    choose({"Value subject": name}, "v2")
    choose({"Value version": "1"}, "v1")
    admin.page.reload()
    admin.fill({"Partition": 0})
    admin.submit(f"Produce to {topic.name}")
    admin.open(f"{form}?value_encoding=schema&value_subject={name}.proto")
    admin.fill({"Value message": "shop.Refunded"})
    admin.page.locator("textarea", has_text="cents").wait_for()
    admin.fill({"Value content": '{"cents": 5}', "Partition": 0})
    admin.submit(f"Produce to {topic.name}")
    assert "shop.Refunded" in admin.text
    (_, order), (_, refund) = topic.messages()
    registry = SchemaRegistryClient({"url": console.url, "basic.auth.user.info": f"admin:{ADMIN_PASSWORD}"})
    assert list(AvroDeserializer(registry)(order, SerializationContext(topic.name, MessageField.VALUE))) == ["old"]
    assert refund == b"\0" + proto.to_bytes(4) + b"\2\2\x08\5"


def test_raw_bytes_are_refused_only_where_a_schema_is_bound(console, connect, topic):
    form = f"{connect(registry_kind='own')}/{topic.name}/produce"

    def produce(**fields):
        usual = {"key_encoding": "text", "key": "k", "value_encoding": "base64", "value": "AAE=", "partition": 0}
        return console.visitor.post(form, **usual | fields)

    assert produce().status == 200
    console.admin.register(f"{topic.name}-value", record("Order", "city"))
    assert "Raw bytes are refused" in produce().text
    assert produce(value_encoding="null").status == 200
    console.admin.ok(
        "PATCH", f"/api/v1/topics/{topic.name}", {"settings": {"redpanda.key.schema.id.validation": "true"}}
    )
    assert "redpanda.key.schema.id.validation turned on" in produce(value_encoding="null").text
    assert topic.messages() == [(b"k", b"\0\1"), (b"k", None)]


def test_a_topic_that_is_set_to_global_ids_is_read_by_them(console, connect, topic, send, name):
    schema = record(name, "by_global_id")
    console.admin.register(f"{name}-first", schema)
    id = console.admin.register(name, schema)["id"]
    global_id = console.admin.get(f"/apis/registry/v3/groups/default/artifacts/{name}/versions/1")["globalId"]
    console.admin.ok("PATCH", f"/api/v1/topics/{topic.name}", {"settings": {"schemary.value.id.prefix": "globalId:4"}})
    send({"value": avro(global_id, "Lyon")})
    path = f"{connect(registry_kind='own')}/{topic.name}"
    assert (global_id != id, "by_global_id" in console.visitor.get(path).text) == (True, True)
    fields = {
        "key_encoding": "null",
        "value_encoding": "schema",
        "value_subject": name,
        "value": '{"by_global_id": ""}',
    }
    assert console.visitor.post(f"{path}/produce", **fields).status == 409


def test_reading_and_producing_are_separate_grants_and_decoding_obeys_acls(console, connect, topic, send, name):
    path = f"{connect(registry_kind='own')}/{topic.name}"
    send({"value": avro(console.admin.register(name, record("Order", "hidden_field"))["id"], "Lyon")})
    assert "hidden_field" in console.visitor.get(path).text
    console.user(name, acl(name, "DESCRIBE", name, "CONNECTION"))
    user, tombstone = Visitor(console.url, name), {"key_encoding": "null", "value_encoding": "null", "partition": 0}

    def statuses():
        return user.get(path).status, user.get(f"{path}/0/0").status, user.post(f"{path}/produce", **tombstone).status

    assert statuses() == (403, 403, 403)
    console.allow(acl(name, "WRITE", name, "CONNECTION"))
    assert statuses() == (403, 403, 200)
    console.allow(acl(name, "READ", name, "CONNECTION"), acl(name, "WRITE", name, "CONNECTION", permission="DENY"))
    assert statuses() == (200, 200, 403)
    assert "hidden_field" not in user.get(path).text
    assert len(topic.messages()) == 2


def test_bad_input_and_a_dead_cluster_are_explained(console, connect, topic, name):
    path = f"{connect(registry_kind='none')}/{topic.name}"
    for ending, words in {
        "x": "There is no topic",
        "?partition=9": "There is no partition 9",
        "?start=time&time=soon": "Give the time as",
        "?start=offset&offset=x": "not a whole number",
        "/0/5": "no record at offset 5",
    }.items():
        answer = console.visitor.get(path + ending)
        assert (answer.status in (400, 404), words in answer.text) == (True, True), ending
    for fields, words in (({"value": "!"}, "not valid base64"), ({"partition": 9}, "There is no partition 9")):
        assert (
            words
            in console.visitor.post(f"{path}/produce", key_encoding="null", value_encoding="base64", **fields).text
        )
    connect(registry_kind="none", cluster_address=f"127.0.0.1:{free_port()}", edit=True)
    assert "Cannot reach Kafka at 127.0.0.1" in console.visitor.get(path).text


def test_without_the_kafka_extra_the_page_says_how_to_install_it(tmp_path):
    (tmp_path / "confluent_kafka.py").write_text("raise ModuleNotFoundError(name='confluent_kafka')")
    with RegistryProcess("--demo", env={"PYTHONPATH": str(tmp_path)}) as server:
        visitor = Visitor(server.url)
        visitor.connect("local", "", edit=True, registry_kind="own", cluster=1, cluster_address="127.0.0.1:1")
        assert "pip install &#39;.[kafka]&#39;" in visitor.get("/c/local/topics").text


def test_a_list_shows_8000_characters_of_a_value_and_its_own_page_shows_more(console, connect, topic, send):
    path = f"{connect(registry_kind='none')}/{topic.name}"
    send({"value": b"a" * 8000}, {"value": b"b" * 8001})
    assert re.findall(r"The first [\d,]+ of [\d,]+", console.visitor.get(path).text) == ["The first 8,000 of 8,001"]
    assert "b" * 8001 + "</pre>" in console.visitor.get(f"{path}/0/1").text


def test_produce_preselects_the_topics_protobuf_message(admin, console, connect, topic, send):
    text = 'syntax = "proto3"; message Line { int32 n = 1; } message Sale { Line line = 1; } message Void {}'
    id = console.admin.register(f"{topic.name}-value", text, schemaType="PROTOBUF")["id"]
    form = f"{connect(registry_kind='own')}/{topic.name}/produce"
    assert admin.open(form).get_by_label("Value message").input_value() == "Sale"
    send({"value": b"\0" + id.to_bytes(4) + b"\2\4"})
    assert admin.open(form).get_by_label("Value message").input_value() == "Void"


def test_a_record_in_another_format_than_the_topics_needs_a_confirmation(admin, console, connect, topic, name):
    console.admin.register(f"{topic.name}-value", record("Order", "city"))
    console.admin.register(name, '{"type": "object"}', schemaType="JSON")
    admin.open(f"{connect(registry_kind='own')}/{topic.name}/produce?value_subject={name}")
    admin.sees("The topic's values are AVRO")
    admin.fill({"Value content": '{"sum": 98765432109876543.21}', "Partition": 0})
    admin.click(f"Produce to {topic.name}")
    admin.sees("Nothing was produced")
    assert topic.messages() == []
    admin.fill({"Produce this value anyway": True})
    admin.submit(f"Produce to {topic.name}")
    assert '"sum": 98765432109876543.21' in admin.text
    assert topic.messages()[0][1][5:] == b'{"sum":98765432109876543.21}'


def test_only_a_user_who_may_read_a_shared_kek_sees_what_it_hides(admin, console, connect, topic, name):
    subject, kek = f"{topic.name}-value", {"kmsType": "local-kms", "kmsKeyId": "unused", "kmsProps": {"secret": "s"}}
    console.admin.ok("POST", "/dek-registry/v1/keks", {"name": name, "shared": True} | kek)
    dead = Topic(f"{topic.url}-dead")
    dead.create({"cleanup.policy": "delete"})
    adult = rule("CEL", "message.age > 17", "CONDITION", "WRITE", onFailure="DLQ", params={"dlq.topic": dead.name})
    console.admin.register(
        subject, **SCHEMAS["AVRO"], ruleSet={"domainRules": [adult, *encrypting(name)["domainRules"]]}
    )
    page = f"{connect(registry_kind='own')}/{topic.name}"
    admin.open(f"{page}/produce")
    admin.fill({"Value content": json.dumps(person("AVRO", age=3)), "Partition": 0})
    admin.click(f"Produce to {topic.name}")
    admin.sees(f"message.age > 17 does not hold. The record was copied to {dead.name}.")
    assert json.loads(dead.messages()[0][1])["ssn"] == "<REDACTED>"
    admin.fill({"Value content": json.dumps(person("AVRO"))})
    admin.submit(f"Produce to {topic.name}")
    assert "4111 1111" in admin.text
    ((_, stored),) = topic.messages()
    assert not any(secret in stored for secret in SECRETS)

    grants = (
        acl(name, "READ", subject),
        acl(name, "READ", name, "CONNECTION"),
        acl(name, "DESCRIBE", name, "CONNECTION"),
    )
    console.user(name, *grants)
    visitor = Visitor(console.url, name)
    seen = html.unescape(visitor.get(page).text)
    assert "4111 1111" not in seen
    assert "$encrypted" in seen
    assert "you have no grant to read the KEK" in seen
    assert "No records match" in visitor.get(f"{page}?q=4111+1111").text
    console.allow(acl(name, "READ", name, "KEK"))
    assert "4111 1111" in visitor.get(f"{page}?reader=latest").text


def test_the_console_never_asks_a_kms_and_produces_nothing_without_the_key(console, connect, topic, name):
    with Stub(lambda request: {}) as kms:
        kek = {"kmsType": "hcvault", "kmsKeyId": f"{kms.url}/transit/keys/k", "kmsProps": {"token.id": "t"}}
        console.admin.ok("POST", "/dek-registry/v1/keks", {"name": name} | kek)
        console.admin.register(f"{topic.name}-value", **SCHEMAS["JSON"], ruleSet=encrypting(name, onFailure="NONE"))
        fields = {"key_encoding": "null", "value_encoding": "schema", "value_subject": f"{topic.name}-value"}
        form = f"{connect(registry_kind='own')}/{topic.name}/produce"
        answer = console.visitor.post(form, value=json.dumps(person("JSON")), **fields)
        assert (answer.status, kms.requests) == (422, [])
    assert "is not shared" in answer.text
    assert topic.messages() == []


@pytest.mark.parametrize("data", [bytes(range(256)), b"a\r\nb\n", "\ufeffcafé\n".encode()])
def test_a_loaded_file_is_produced_byte_for_byte(admin, connect, topic, data):
    page = admin.open(f"{connect(registry_kind='none')}/{topic.name}/produce")
    page.get_by_label("Load a file").set_input_files({"name": "a.bin", "mimeType": "text/plain", "buffer": data})
    page.wait_for_function("() => document.querySelector('[name=value]').value")
    admin.fill({"Partition": 0})
    admin.submit(f"Produce to {topic.name}")
    assert topic.messages() == [(None, data)]


def test_the_text_and_the_subject_outlast_a_switch_to_null(admin, console, connect, topic, name):
    console.admin.register(name, record("Order", "city"))
    page = admin.open(f"{connect(registry_kind='own')}/{topic.name}/produce?value_encoding=schema&value_subject={name}")
    admin.fill({"Value content": '{"city": "typed"}', "Value encoding": "null"})
    admin.sees("A null value is a tombstone")
    admin.fill({"Value encoding": "schema"})
    assert page.get_by_label("Value content", exact=True).input_value() == '{"city": "typed"}'
    assert page.get_by_label("Value subject").input_value() == name


def test_zero_values_are_shown_and_whatever_is_shown_is_found(admin, console, connect, topic, send):
    text = 'syntax = "proto3"; message O { S status = 1; repeated int32 n = 2; string path = 3; } enum S { NEW = 0; }'
    id = console.admin.register(f"{topic.name}-value", text, schemaType="PROTOBUF")["id"]
    send(
        {"value": b"\0" + id.to_bytes(4) + b"\0\x12\3\1\2\3\x1a\6C:\\dir"},
        {"value": b"\xde\xad\xbe\xef", "headers": [("trace", b"\xca\xfe")]},
    )
    admin.open(f"{connect(registry_kind='own')}/{topic.name}")
    raw, decoded = rows(admin)
    assert '"status":"NEW"' in decoded
    searches = dict.fromkeys(['"status": "NEW"', "[1, 2, 3]", r"C:\dir", r"C:\\dir", '3],  "path'], decoded)
    for search, found in (searches | dict.fromkeys(["AD BE ef", "trace ca fe"], raw)).items():
        admin.fill({"Search": search})
        admin.submit("Show")
        assert rows(admin) == [found], search


def test_a_record_from_a_named_context_is_decoded_with_that_contexts_schema(admin, console, connect, topic, send, name):
    console.admin.register(name, record("Order", "city"))
    subject = f":.{name}:{topic.name}-value"
    send({"value": avro(console.admin.register(subject, record("Order", "staged"))["id"], "Lyon")})
    admin.open(f"{connect(registry_kind='own')}/{topic.name}")
    assert f'{{"staged":"Lyon"}} {subject} v1' in rows(admin)[0]
    admin.fill({"Context": "."})
    admin.submit("Show")
    assert "staged" not in rows(admin)[0]


def test_a_kafka_outage_is_not_called_a_bad_request(admin, connect):
    admin.open(connect(registry_kind="none", cluster_address=f"127.0.0.1:{free_port()}"), status=503)
    assert admin.page.locator("h1").inner_text() == "Service Unavailable"
