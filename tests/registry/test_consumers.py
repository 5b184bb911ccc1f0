"""Declared consumers: what each format takes a partial reader to need, and how declarations last."""

import json

import pytest

from schemary.api.consumers import ReaderRequest
from schemary.formats.errors import InvalidSchema
from schemary.model.consumers import Imported
from schemary.model.contracts import Reference
from schemary.model.errors import Invalid
from schemary.registry.consumers import declaring, deploying, overview, users
from schemary.registry.consumers.rows import Consumer
from schemary.registry.errors import Conflict, Incompatible
from schemary.registry.keys import deks
from schemary.registry.keys.rows import DekRow, KekRow
from schemary.registry.subjects import admission, deleting, registering, undeleting
from schemary.registry.subjects.proposals import Proposal
from schemary.registry.usage.rows import Fetcher, Partition, Span, TopicUsage, Writer, Written
from tests.support.registry import record, replayed

SUBJECT = "orders-value"


def proto(body, syntax="proto3"):
    return f'syntax = "{syntax}";\n{body}'


def shape(required=(), **properties):
    described = {name: {"type": kind} if isinstance(kind, str) else kind for name, kind in properties.items()}
    return {"type": "object", "properties": described, "required": list(required)}


def event(kind, **properties):
    return shape(["kind"], kind={"const": kind}, **properties)


def avro(name="Order", **fields):
    return {"type": "record", "name": name, "fields": [{"name": name, "type": kind} for name, kind in fields.items()]}


def text_of(schema):
    return schema if isinstance(schema, str) else json.dumps(schema)


def declare(registry, reader, format="AVRO", name="billing", subject=SUBJECT, **more):
    return registry.run(declaring.declare, subject, name, ReaderRequest(text_of(reader), format, **more))


@pytest.fixture(autouse=True)
def _no_level(registry):
    registry.configure("", compatibility_level="NONE")


GONE = "NEEDED_FIELD_REMOVED"
CARD, CASH = avro("Card", number="string", amount="int"), avro("Cash", amount="int")
ALIASED = {"type": "record", "name": "View", "aliases": ["Order"]} | {
    "fields": [{"name": "sum", "aliases": ["total"], "type": "int", "default": 0}]
}
TREE = shape(name="string", children={"type": "array", "items": {"$ref": "#"}})
CHANGES = {
    # The format, the latest version, the reader, the new version, and each finding's kind and path.
    "a field that is read through aliases": (
        "AVRO",
        avro(id="int", total="int"),
        ALIASED,
        avro(id="int"),
        [(GONE, "sum")],
    ),
    "a field that the latest lacks too": (
        "AVRO",
        avro(id="int"),
        record(id="int", x=("int", 0)),
        avro(id="int", y="int"),
        [],
    ),
    "a field of one branch": (
        "AVRO",
        avro(pay=[CARD, CASH]),
        avro(pay=[avro("Card", amount="int"), CASH]),
        avro(pay=[avro("Card", number="string"), CASH]),
        [(GONE, "pay<Card>.amount")],
    ),
    "a branch that is no longer written": ("AVRO", avro(pay=[CARD, CASH]), avro(pay=[CARD, CASH]), avro(pay=CASH), []),
    "a wider number": ("AVRO", avro(id="int"), avro(id="int"), avro(id="long"), [("TYPE_MISMATCH", "id")]),
    "messages, members and required fields that are not read": (
        "PROTOBUF",
        proto("message A { required int32 x = 1; oneof o { int32 p = 2; int32 q = 3; } } message B {}", "proto2"),
        proto("message A { oneof o { int32 p = 2; } }"),
        proto(
            "package b; message C {} message A { required int32 y = 5; oneof o { int32 p = 2; int32 r = 4; } }",
            "proto2",
        ),
        [],
    ),
    "a message that is read": (
        "PROTOBUF",
        proto("message A { int32 x = 1; } message B { int32 y = 1; }"),
        proto("message B { int32 y = 1; }"),
        proto("message A { int32 x = 1; }"),
        [(GONE, "B")],
    ),
    "a number that is retired": (
        "PROTOBUF",
        proto("message A { int32 x = 1; }"),
        proto("message A { int32 x = 1; }"),
        proto("message A { reserved 1; int32 x = 2; }"),
        [(GONE, "A.x")],
    ),
    "numbers that are swapped": (
        "PROTOBUF",
        proto("message A { int32 x = 1; int32 y = 2; }"),
        proto("message A { int32 x = 1; }"),
        proto("message A { int32 x = 2; int32 y = 1; }"),
        [("FIELD_NUMBER_CHANGED", "#/A/2")],
    ),
    "a new field that has the reader's name for another": (
        "PROTOBUF",
        proto("message A { int32 old_x = 1; }"),
        proto("message A { int32 x = 1; }"),
        proto("message A { int32 old_x = 1; int32 x = 2; }"),
        [],
    ),
    "numbers that are swapped, where the reader has its own names": (
        "PROTOBUF",
        proto("message A { int32 x = 1; int32 y = 2; }"),
        proto("message A { int32 mine = 1; }"),
        proto("message A { int32 x = 2; int32 y = 1; }"),
        [("FIELD_NUMBER_CHANGED", "#/A/2")],
    ),
    "a property that is only required": (
        "JSON",
        shape(["id"], id="integer"),
        {"required": ["id"]},
        shape(),
        [(GONE, "id")],
    ),
    "a property that becomes optional": (
        "JSON",
        shape(["id"], id="integer"),
        shape(["id"], id="integer"),
        shape(id="integer"),
        [("REQUIRED_ATTRIBUTE_ADDED", "#/required/id")],
    ),
    "a property that no version has": ("JSON", shape(id="integer"), shape(note="string"), shape(x="string"), []),
    "a property that comes with another type": (
        "JSON",
        shape(id="integer"),
        shape(note="string"),
        shape(note="integer"),
        [("TYPE_CHANGED", "#/properties/note")],
    ),
    "a property of one kind of event": (
        "JSON",
        {"oneOf": [event("paid", at="string"), event("sent", at="string")]},
        {"oneOf": [event("paid", at="string"), event("sent")]},
        {"oneOf": [event("paid"), event("sent", at="string")]},
        [(GONE, "at")],
    ),
    "a property of a kind of event in which it is not read": (
        "JSON",
        {"oneOf": [event("paid", at="string"), event("sent", at="string")]},
        {"oneOf": [event("paid", at="string"), event("sent")]},
        {"oneOf": [event("paid", at="string"), event("sent")]},
        [],
    ),
    "a property that moves to a definition": (
        "JSON",
        shape(id="integer"),
        shape(id="integer"),
        {"allOf": [{"$ref": "#/definitions/base"}], "definitions": {"base": shape(id="integer")}},
        [],
    ),
    "a prohibition that becomes narrower": (
        "JSON",
        {"not": shape(["a"])},
        {"not": shape(["a"])},
        {"not": shape(["a"], b="string")},
        [("NOT_TYPE_EXTENDED", "#/not")],
    ),
    "a property of a tree": (
        "JSON",
        TREE,
        shape(children={"type": "array", "items": shape(name="string")}),
        shape(children=TREE["properties"]["children"]),
        [(GONE, "children[].name")],
    ),
    "a property of a map's values": (
        "JSON",
        {"type": "object", "additionalProperties": shape(a="string", b="string")},
        {"additionalProperties": shape(a="string")},
        {"type": "object", "additionalProperties": shape(b="string")},
        [(GONE, "{}.a")],
    ),
}


@pytest.mark.parametrize("name", CHANGES)
def test_what_a_partial_reader_needs(registry, name):
    format, latest, reader, new, expected = CHANGES[name]
    registry.run(registering.register, SUBJECT, Proposal(text_of(latest), format))
    declare(registry, reader, format)
    findings = registry.run(admission.check, SUBJECT, Proposal(text_of(new), format), None, explain=True)[1].findings
    assert [(finding.kind, finding.path) for finding in findings] == expected
    assert all(finding.example or finding.path == "B" for finding in findings)


@pytest.mark.parametrize(
    ("format", "latest", "reader", "cause"),
    [
        ("AVRO", avro(id="int"), avro(di="int"), "'di' is new and has no default"),
        ("AVRO", avro(id="int"), avro("View", id="int"), "aliases"),
        ("PROTOBUF", proto("message A { int32 x = 1; }"), proto("message B { int32 x = 1; }"), "Message A"),
        ("JSON", shape(a="string", b="string"), shape(a="string") | {"additionalProperties": False}, "`b`"),
    ],
)
def test_a_reader_that_cannot_read_the_latest_version_is_refused(registry, format, latest, reader, cause):
    registry.run(registering.register, SUBJECT, Proposal(text_of(latest), format))
    with pytest.raises(Conflict, match=f"cannot read version 1.*{cause}"):
        declare(registry, reader, format)
    assert not registry.state.rows(Consumer)


def test_fields_that_the_latest_version_lacks_are_told_of(registry):
    registry.register(SUBJECT, record(id="int", total="int"))
    assert declare(registry, record(id="int", totl=("int", 0))).unwritten == ["totl"]
    assert registry.run(overview.fields_read, SUBJECT, 1) == {"billing": ["id"]}


def test_another_format_is_refused(registry):
    registry.register(SUBJECT, record(id="int"))
    declare(registry, record(id="int"))
    with pytest.raises(Incompatible, match=r"breaks a declared consumer.*It reads AVRO"):
        registry.run(registering.register, SUBJECT, Proposal("{}", "JSON"))


def test_a_declaration_outlives_the_version_that_it_refers_to(registry):
    money = record("Money", cents="int", currency="string")
    registry.register("money", record("Money", cents="int"))
    registry.register(SUBJECT, text_of(avro(total=json.loads(money))))
    declare(registry, avro(total="Money"), references=(Reference("Money", "money", -1),))
    registry.run(deleting.purge, {"money": registry.state.subjects["money"]}, whole=True, force=False)
    registry.register("money", record("Money", currency="string"))
    assert registry.check(SUBJECT, text_of(avro(total=avro("Money", currency="string")))) == [GONE]
    assert registry.check(SUBJECT, text_of(avro(total=avro("Money", cents="int")))) == []


def test_a_soft_delete_keeps_consumers_and_erasing_them_has_to_be_forced(registry):
    registry.register(SUBJECT, record(id="int"))
    registry.register(SUBJECT, record(id="int", total="int"))
    declare(registry, record(total="int"), owner="finance")
    registry.soft_delete(SUBJECT)
    assert registry.run(undeleting.undelete_subject, SUBJECT) == [1, 2]
    registry.soft_delete(SUBJECT)
    assert registry.check(SUBJECT, record(id="long")) == [GONE]
    with pytest.raises(Conflict, match=r"declared consumer billing \(owner: finance\).*force"):
        registry.run(deleting.delete_subject, SUBJECT, permanent=True)
    assert replayed(each for commit in registry.store.commits for each in commit).rows(Consumer)
    registry.run(deleting.delete_subject, SUBJECT, permanent=True, force=True)
    assert not registry.state.rows(Consumer)


def test_a_version_that_breaks_a_consumer_is_not_undeleted_to_be_the_latest(registry):
    registry.register(SUBJECT, record(id="int", total="int"))
    registry.register(SUBJECT, record(id="int"))
    registry.run(deleting.delete_version, SUBJECT, 2, permanent=False)
    declare(registry, record(total="int"))
    with pytest.raises(Incompatible, match="billing"):
        registry.run(undeleting.undelete_version, SUBJECT, 2)


def test_a_consumer_binds_only_its_own_context(registry):
    for subject in (SUBJECT, f":.eu:{SUBJECT}"):
        registry.register(subject, record(id="int", total="int"))
    declare(registry, record(total="int"), subject=f":.eu:{SUBJECT}")
    assert registry.check(SUBJECT, record(id="int")) == []
    assert GONE in registry.check(f":.eu:{SUBJECT}", record(id="int"))


def test_limits(registry, monkeypatch):
    registry.register(SUBJECT, reader := record(id="int"))
    nested = Imported(reader)
    for _ in range(200):
        nested = Imported(reader, {"a": nested})
    for error, cause, arguments in [
        (Invalid, "name has up to", {"name": "a/b"}),
        (Invalid, "one line", {"owner": "a\nb"}),
        (InvalidSchema, "at most 500,000", {"imports": {str(number): Imported("") for number in range(30_000)}}),
        (InvalidSchema, "nested more than", {"imports": {"a": nested}}),
        (InvalidSchema, "is one of", {"format": "XSD"}),
    ]:
        with pytest.raises(error, match=cause):
            declare(registry, reader, **arguments)
    monkeypatch.setattr(declaring, "MAX_CONSUMERS", 1)
    declare(registry, reader)
    declare(registry, reader, owner="finance")
    with pytest.raises(Conflict, match="has that many"):
        declare(registry, reader, name="second")


def holding(registry, *, scanned=True, end=20, minutes_ago=0, **groups):
    """Ten records of version 1 and then ten of version 2, of three versions."""
    for fields in ({}, {"total": "int"}, {"total": "int", "note": "string"}):
        registry.register(SUBJECT, record(id="int", **fields))
    first, second = Written("value", ".", 1), Written("value", ".", 2)
    spans = Span(first, 0, 9, 10), Span(second, 10, 19, 10)
    at = registry.run(lambda tx: tx.now) - minutes_ago * 60_000
    partition = Partition(0, end, at, 20, spans) if scanned else Partition(0, end, at, 0, (), spans[1:])
    usage = TopicUsage(
        "cluster",
        "orders",
        partitions={0: partition},
        writers=(Writer(first, "old-shop", "", 1), Writer(second, "shop", "ann", 1)),
        groups={group: {0: offset} for group, offset in groups.items()},
        scan_began_at=int(scanned),
    )
    registry.run(lambda tx: (tx.put(usage), tx.put(Fetcher("bob", {"1.": 1}))))


@pytest.mark.parametrize(
    ("scanned", "group", "basis", "versions"),
    [
        (True, "slow", "position", [1, 2, 3]),
        (True, "quick", "position", [2, 3]),
        (True, "done", "position", [2, 3]),
        (True, "new", "topic", [1, 2, 3]),
        (False, "quick", "position", [2, 3]),
        (False, "slow", "all", [1, 2, 3]),
    ],
)
def test_a_reader_meets_the_versions_from_its_groups_position_on(registry, scanned, group, basis, versions):
    holding(registry, scanned=scanned, slow=9, quick=10, done=20)
    verdict = registry.run(deploying.check, SUBJECT, ReaderRequest(record(total="int"), group=group))
    assert (verdict.basis, verdict.versions, verdict.can_read) == (basis, versions, 1 not in versions)
    assert [finding.version for finding in verdict.findings] == verdict.unreadable == versions[:-2]


@pytest.mark.parametrize(
    ("topic", "cause"), [({"end": 30}, "have not been scanned"), ({"minutes_ago": 31}, "over 30 minutes ago")]
)
def test_a_position_proves_nothing_of_records_that_nobody_has_looked_at(registry, topic, cause):
    holding(registry, quick=10, **topic)
    verdict = registry.run(deploying.check, SUBJECT, ReaderRequest(record(total="int"), group="quick"))
    assert (verdict.basis, verdict.unreadable) == ("all", [1])
    assert cause in verdict.reason


def test_the_users_of_an_old_version_are_those_who_can_still_meet_it(registry):
    holding(registry, slow=9, quick=10)
    for group in ("slow", "quick"):
        declare(registry, record(id="int"), name=f"{group}-app", group=group)
    assert registry.run(users.find, SUBJECT, 1).clauses() == [
        "declared consumer slow-app",
        "topic orders",
        "producer old-shop",
        "consumer group slow",
        "fetching principal bob",
    ]
    assert registry.run(users.find, SUBJECT, 3).clauses() == ["declared consumers quick-app, slow-app"]
    registry.run(deleting.delete_version, SUBJECT, 1, permanent=False)
    with pytest.raises(Conflict, match=r"topic orders.*A topic holds records"):
        registry.run(deleting.delete_version, SUBJECT, 1, permanent=True)
    assert registry.check(SUBJECT, record(other="int")) == [GONE, GONE]


@pytest.mark.parametrize("scanned", [True, False], ids=["scan", "gateway"])
def test_a_schema_that_a_topic_holds_is_erased_only_by_force(registry, scanned):
    holding(registry, scanned=scanned)
    registry.run(deleting.delete_version, SUBJECT, 2, permanent=False)
    with pytest.raises(Conflict, match=r"topic orders.*A topic holds records"):
        registry.run(deleting.delete_version, SUBJECT, 2, permanent=True)
    registry.run(deleting.delete_version, SUBJECT, 2, permanent=True, force=True)
    assert [version.number for version in registry.run(lambda tx: tx.state.subjects[SUBJECT])] == [1, 3]


@pytest.mark.parametrize("scanned", [True, False], ids=["scan", "gateway"])
def test_the_key_of_records_that_a_topic_holds_is_erased_only_by_force(registry, scanned):
    holding(registry, scanned=scanned)
    series = deks.Series("kek", SUBJECT, "AES256_GCM")
    registry.run(lambda tx: (tx.put(KekRow("kek", "aws-kms", "key", 0)), tx.put(DekRow(*series, 1, "AAAA", 0, True))))
    with pytest.raises(Conflict, match=r"this key would be lost.*topic orders"):
        registry.run(deks.delete, series, None, permanent=True)
    registry.run(deks.delete, series, None, permanent=True, force=True)
    assert not registry.run(lambda tx: tx.state.rows(DekRow))
