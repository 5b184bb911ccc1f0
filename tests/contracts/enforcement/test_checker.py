import json
from base64 import b64encode
from random import Random

import pytest

from schemary.contracts.cel.rule import CelRule, FieldContext, ForEachField
from schemary.contracts.enforcement.checker import RecordChecker
from schemary.contracts.enforcement.contract import Contract, Subject, Version
from schemary.contracts.enforcement.reading import Violation
from schemary.formats.effort import NotQuick
from schemary.formats.errors import InvalidValue
from schemary.formats.source import Source
from schemary.model.contracts import Metadata, Rule, RuleSet
from tests.support import buf_validate
from tests.support.rule_cases import PII, SCHEMAS

KEK = {"encrypt.kek.name": "kek"}
ENCRYPT = Rule("hide", type="ENCRYPT", tags=["PII"], params=KEK)
ENCRYPT_PAYLOAD = Rule("seal", type="ENCRYPT_PAYLOAD", params=KEK)
SECRET = "078-05-1120"
SEALED = b64encode(Random(1).randbytes(39)).decode()
PERSON = {"id": 1, "age": 30, "price": 1.5, "name": "Ann", "paid": True, "labels": [], "counts": {}, "note": "a note"}
PERSON["address"] = {"zip": "12345", "floor": 2}
SEALED_PERSON = PERSON | {"name": SEALED, "note": SEALED, "labels": [SEALED], "address": {"zip": SEALED, "floor": 2}}

formats = pytest.mark.parametrize("format", SCHEMAS)


def condition(expr, name="check", **fields):
    return Rule(name, **{"kind": "CONDITION", "type": "CEL", "expr": expr} | fields)


def version(format, *rules, text=None, tags=None, encoding=None, enable_at=None):
    text = json.dumps(text) if isinstance(text, dict) else text or SCHEMAS[format]
    references = {buf_validate.PATH: Source("PROTOBUF", buf_validate.DESCRIPTOR)} if buf_validate.PATH in text else {}
    return Version(Source(format, text, references), Metadata(tags), RuleSet(None, [*rules], encoding, enable_at))


class Judge:
    def __init__(self, version, *subjects, enforced=True):
        self.checker, self.source = RecordChecker(Contract(version, subjects, enforced=enforced)), version.source
        self.skipped = {(one.name, one.field): one.reason for one in self.checker.statuses if not one.enforced}

    def __call__(self, record):
        """The reason and the rule, or None. The message is kept."""
        if not isinstance(record, bytes):
            is_json = self.source.format == "JSON"
            record = json.dumps(record).encode() if is_json else self.source.parse().codec().encode(record)
        try:
            self.checker.check(record)
        except (Violation, InvalidValue) as error:
            self.message = str(error)
            return (error.reason, error.rule) if isinstance(error, Violation) else ("payload", None)
        return None


@formats
@pytest.mark.parametrize(
    ("fields", "enable_at", "reason"),
    [
        ({}, "CLIENT", None),
        ({"on_failure": "DLQ"}, "GATEWAY", None),
        ({"mode": "WRITEREAD", "on_failure": "ERROR,NONE"}, None, None),
        ({"mode": "WRITEREAD", "on_failure": "NONE,ERROR"}, None, "its action on failure is NONE"),
        ({"mode": "READ"}, None, "only on reading"),
        ({"disabled": True}, None, "disabled"),
        ({}, "NONE", "enableAt NONE"),
        ({"type": "SQL"}, None, "not SQL"),
        ({"expr": "message.age >="}, None, "not valid"),
        ({"expr": "isAdult(message.age)"}, None, "isAdult"),
    ],
)
def test_a_condition_is_either_enforced_or_listed(format, fields, enable_at, reason):
    judge = Judge(version(format, condition(**{"expr": "message.age >= 18"} | fields), enable_at=enable_at))

    assert judge(PERSON) is None
    assert judge(PERSON | {"age": 3}) == (None if reason else ("rule", "check"))
    assert reason in judge.skipped["check", None] if reason else not judge.skipped


@formats
def test_a_condition_is_judged_unless_a_later_transform_may_change_what_it_reads(format):
    mask = Rule("mask", type="CEL_FIELD", tags=["PII"], expr="name == 'zip' ; 'XXXXX'")
    rules = [
        condition("message.address.zip != 'XXXXX'", "before"),
        condition("size(string(message.address)) > 0", "whole"),
        condition("message.address.floor > 0 && message.name != ''", "beside"),
        condition("value != 'XXXXX' && value != 'none'", "each", type="CEL_FIELD", tags=["PII"]),
        mask,
        condition("message.address.zip == 'XXXXX'", "after"),
    ]
    judge, masked = Judge(version(format, *rules)), PERSON | {"address": {"zip": "XXXXX", "floor": 1}}

    assert judge(masked) is None
    assert judge(masked | {"name": ""}) == ("rule", "beside")
    assert judge(masked | {"name": "none"}) == ("rule", "each")
    assert judge(PERSON) == ("rule", "after")
    assert {name for name, field in judge.skipped if not field} == {"before", "whole", "mask"}
    assert sorted(field.split(".")[-1] for _, field in judge.skipped if field) == ["labels", "zip"]
    rewritten = Judge(version(format, rules[2], Rule("rewrite", type="JSONATA", expr="$")))
    assert rewritten.skipped["beside", None] == "the rule rewrite may change what it reads"


@formats
def test_a_field_that_a_rule_encrypts_must_look_encrypted_and_no_condition_on_it_is_judged(format):
    rules = condition("message.name == 'Ann'", "named"), condition("message.age >= 18", "adult"), ENCRYPT
    judge = Judge(version(format, *rules))

    assert judge(SEALED_PERSON) is None
    assert judge(SEALED_PERSON | {"age": 3}) == ("rule", "adult")
    assert "the rule hide encrypts" in judge.skipped["named", None]
    for leak in ({"name": SECRET}, {"note": SECRET}, {"labels": [SEALED, SECRET]}, {"address": PERSON["address"]}):
        assert judge(SEALED_PERSON | {"age": 3} | leak) == ("unencrypted", "hide")
        assert next(iter(leak)) in judge.message.lower()
        assert SECRET not in judge.message


@formats
def test_a_tag_that_no_serializer_heeds_is_listed(format):
    judge = Judge(version(format, ENCRYPT, tags={"**.address": ["PII"]}))
    assert [field.split(".")[-1] for _, field in judge.skipped] == ["address"]


@formats
def test_base64_is_not_taken_for_ciphertext_if_it_holds_text_or_uses_few_symbols(format):
    judge, random = Judge(version(format, ENCRYPT)), Random(4)
    text = b64encode(b"ann.smith@example.com, 12 main street, london").decode()
    for plain in (text, random.randbytes(20).hex(), "Pneumonoultramicroscopicsilicovolcanoconiosisabc"):
        assert judge(SEALED_PERSON | {"name": plain}) == ("unencrypted", "hide"), plain
    sealed = (b64encode(random.randbytes(random.randrange(28, 60))).decode() for _ in range(1000))
    assert {judge(SEALED_PERSON | {"name": each}) for each in sealed} == {None}


def test_fields_that_a_rule_cannot_tell_apart_share_one_compilation():
    kinds = ["string"] * 500 + ["long", {"type": "long", "logicalType": "timestamp-millis"}]
    fields = [{"name": f"f{n}", "type": kind} for n, kind in enumerate(kinds)]
    schema = version("AVRO", text={"type": "record", "name": "R", "fields": fields}).source.parse()
    contexts = [FieldContext(f"R.f{n}", f"f{n}", "STRING" if n < 500 else "LONG", []) for n in range(502)]

    def compilations(expr):
        return len(set(map(ForEachField(CelRule, condition(expr, type="CEL_FIELD"), schema), contexts)))

    assert compilations("typeName != 'INT' ; value != message.f1") == 3
    assert compilations("name != 'f1' ; value != ''") == 502


def test_avro_tells_apart_the_records_of_a_union_and_follows_recursion():
    def record(name, **tags):
        return {"type": "record", "name": name, "fields": [{"name": "x", "type": "bytes", **tags}]}

    fields = [{"name": "one", "type": [record("A", **PII), record("B")]}, {"name": "next", "type": ["null", "Top"]}]
    judge = Judge(version("AVRO", ENCRYPT, text={"type": "record", "name": "Top", "fields": fields}))
    plain, sealed = (
        {"x": "a long sentence, which is plainly no ciphertext"},
        {"x": Random(2).randbytes(50).decode("l1")},
    )

    assert judge({"one": {"B": plain}, "next": {"one": {"A": sealed}, "next": None}}) is None
    assert judge({"one": {"B": plain}, "next": {"one": {"A": plain}, "next": None}}) == ("unencrypted", "hide")


@formats
def test_an_encrypted_payload_passes_and_a_plain_one_does_not(format):
    own, random = version(format, condition("false"), encoding=[ENCRYPT_PAYLOAD]), Random(3)
    judge, lenient = Judge(own), Judge(own, enforced=False)

    assert {judge(random.randbytes(random.randrange(28, 300))) for _ in range(3000)} == {None}
    assert judge(PERSON) == judge(PERSON | {"note": "a longer note, " * 9}) == ("unencrypted", "seal")
    assert judge.skipped == {("check", None): "the rule seal encrypts the payload"}
    assert [lenient(random.randbytes(60)), lenient(PERSON), lenient(b"\xff")] == [None, None, ("payload", None)]


@formats
def test_a_subjects_settings_and_its_latest_encryption_bind_an_older_version(format):
    older = version(format, text=SCHEMAS[format].replace("PII", "OTHER"))
    inherited = Subject(override_rule_set=RuleSet(domain_rules=[condition("message.age >= 18")]))
    judge = Judge(older, inherited, Subject(latest=version(format, ENCRYPT)))

    assert judge(SEALED_PERSON) is None
    assert judge(SEALED_PERSON | {"age": 3}) == ("rule", "check")
    assert judge(SEALED_PERSON | {"address": PERSON["address"]}) == ("unencrypted", "hide")
    assert Judge(older, Subject(latest=version(format, encoding=[ENCRYPT_PAYLOAD])))(PERSON) == ("unencrypted", "seal")


def test_renaming_a_field_does_not_free_its_older_name_from_encryption():
    avro = json.loads(SCHEMAS["AVRO"])
    avro["fields"][3] |= {"name": "fullName", "aliases": ["name"]}
    for format, text in {"AVRO": avro, "PROTOBUF": SCHEMAS["PROTOBUF"].replace(" name =", " full_name =")}.items():
        judge = Judge(version(format), Subject(latest=version(format, ENCRYPT, text=text)))
        assert judge(SEALED_PERSON | {"name": SECRET}) == ("unencrypted", "hide")


@pytest.mark.parametrize("enforced", [True, False])
def test_ciphertext_passes_where_the_schema_restricts_the_plaintext(enforced):
    ssn = {"type": "string", "pattern": "^[0-9-]+$", "maxLength": 11, "format": "date"}
    properties = {"ssn": {"$ref": "#/$defs/ssn"}, "open": {"$ref": "#/$defs/ssn"}}
    properties["old"] = {"type": "array", "items": {"$ref": "#/$defs/ssn"}, "maxItems": 1}
    schema = {"properties": properties, "$defs": {"ssn": ssn}, "allOf": [{"properties": {"ssn": {"maxLength": 20}}}]}
    judge = Judge(version("JSON", ENCRYPT, text=schema, tags={"$.ssn": ["PII"], "$.old": ["PII"]}), enforced=enforced)

    assert judge({"ssn": SEALED, "old": [SEALED]}) is None
    assert judge({"open": SEALED})
    assert judge({"old": [SEALED] * 2}) == judge({"old": SEALED}) == ("payload", None)
    assert judge({"ssn": SECRET + "?"}) == (("unencrypted", "hide") if enforced else ("payload", None))
    assert SECRET not in judge.message

    uuid = {"name": "id", "type": {"type": "string", "logicalType": "uuid"}, **PII}
    judge = Judge(version("AVRO", ENCRYPT, text={"type": "record", "name": "R", "fields": [uuid]}), enforced=enforced)
    assert judge(bytes([2 * len(SEALED)]) + SEALED.encode()) is None
    assert judge(bytes([2 * len(SECRET)]) + SECRET.encode()) == ("payload", None)
    assert SECRET not in judge.message


def test_json_formats_are_asserted_only_with_the_rules():
    contact = {"oneOf": [{"type": "string", "format": "email"}, {"type": "string", "format": "ipv4"}]}
    schema = {"properties": {"day": {"format": "date"}, "contact": contact, "shoe": {"format": "shoe-size"}}}
    judge = Judge(version("JSON", text=schema))

    assert judge({"day": "2024-02-29", "contact": "a@b.co", "shoe": "?"}) is None
    assert judge({"day": "2023-02-29"}) == ("format", "date")
    assert judge({"contact": "nobody"})[0] == "format"
    assert list(judge.skipped) == [("shoe-size", None)]
    assert Judge(version("JSON", text=schema), enforced=False)({"day": "2023-02-29"}) is None


CONSTRAINED = buf_validate.with_constraints("""
    message Account {
      string email = 1 [(buf.validate.field).string.email = true, (confluent.field_meta).tags = "PII"];
      int32 age = 2 [(buf.validate.field).int32.gte = 18];
      map<string, Span> spans = 3;
      Faulty faulty = 4;
      option (buf.validate.message).cel = {id: "long", expression: "size(this.email) < 20 ? '' : this.email"};
      option (buf.validate.message).cel = {id: "young", expression: "this.age < 150"};
    }
    message Span {
      int32 start = 1;
      int32 end = 2;
      option (buf.validate.message).cel = {id: "ordered", expression: "this.start <= this.end"};
    }
    message Faulty { optional int32 count = 1 [(buf.validate.field).string.min_len = 1]; }
""")


def test_buf_constraints_are_enforced_but_for_those_that_cannot_be_judged():
    judge, good = Judge(version("PROTOBUF", text=CONSTRAINED)), {"email": "a@b.co", "age": 18, "faulty": {"count": 1}}

    assert judge(good) is None
    assert judge(good | {"age": 3}) == ("constraint", "int32.gte")
    assert judge(good | {"email": SECRET}) == ("constraint", "string.email")
    assert judge(good | {"email": f"{SECRET}@example.com"}) == ("constraint", "long")
    assert SECRET not in judge.message
    assert judge(good | {"spans": {SECRET: {"start": 2}}}) == ("constraint", "ordered")
    assert SECRET not in judge.message
    assert list(judge.skipped) == [("buf.validate", "Faulty")]

    judge = Judge(version("PROTOBUF", ENCRYPT, text=CONSTRAINED))
    assert judge(good | {"email": SEALED}) is None
    assert judge(good | {"email": SEALED, "age": 200}) == ("constraint", "young")
    assert judge(good | {"age": 3}) == ("unencrypted", "hide")
    assert {field for _, field in judge.skipped} == {"Faulty", "Account", "Account.email"}


@pytest.mark.parametrize(
    "logical", [{"logicalType": "decimal", "precision": 9, "scale": 2}, {"logicalType": "big-decimal"}]
)
def test_an_avro_decimal_has_operators(logical):
    text = {"type": "record", "name": "R", "fields": [{"name": "p", "type": {"type": "bytes", **logical}}]}
    expr = "message.p * 2 - 1 > 1 && -message.p < 0 && message.p + message.p == decimal('2.2') && int(message.p) == 1"
    judge = Judge(version("AVRO", condition(expr), text=text))
    assert [judge({"p": price}) for price in ("1.10", "0.90")] == [None, ("rule", "check")]


@formats
def test_a_rule_that_reaches_no_field_is_not_listed_as_enforced(format):
    misspelt = Rule("hide", type="ENCRYPT", tags=["pii"], params=KEK)
    judge = Judge(version(format, misspelt, condition("name == 'nmae' ; value != ''", type="CEL_FIELD")))
    assert judge(PERSON) is None
    assert judge.skipped == {
        ("hide", None): "no field has the tag pii",
        ("check", None): "its tags or its guard leave it no field to run on",
    }


def test_constraints_without_their_reference_are_listed_as_not_enforced():
    text = buf_validate.with_constraints("message M { int32 n = 1 [(buf.validate.field).int32.gte = 18]; }")
    assert "not among the schema's references" in Judge(Version(Source("PROTOBUF", text))).skipped["buf.validate", None]


@formats
def test_a_field_rule_has_one_budget_for_all_the_values_of_a_record(format):
    many = PERSON | {"labels": ["a"] * 1000}
    plain = condition("!value.isEmail() && !value.matches('^(?!a)b')", type="CEL_FIELD", tags=["PII"])
    assert Judge(version(format, plain))(many) is None

    quadratic = condition("name == 'labels' ; message.labels.all(x, x == value)", type="CEL_FIELD")
    judge = Judge(version(format, quadratic))
    assert [judge(PERSON | {"labels": ["a"] * 100}), judge(many)] == [None, ("rule", "check")]
    assert "cannot be judged" in judge.message


def test_the_cost_of_a_record_has_a_bound():
    cubic = condition("message.labels.all(a, message.labels.all(b, message.labels.all(c, a != 'x')))")
    judge = Judge(version("AVRO", cubic))
    assert judge(PERSON | {"labels": ["a"] * 300}) == ("rule", "check")
    assert "cannot be judged" in judge.message

    each = version("AVRO", condition("value != 'x'", type="CEL_FIELD", tags=["PII"]))
    with pytest.raises(NotQuick):
        RecordChecker(Contract(each), seconds=0).check(
            each.source.parse().codec().encode(PERSON | {"labels": ["a"] * 9})
        )

    looping = 'message M { repeated int32 n = 1 [(buf.validate.field).cel_expression = "this.all(a, a > 0)"]; }'
    assert Judge(version("PROTOBUF", text=buf_validate.with_constraints(looping))).checker.quick_bytes == 0
