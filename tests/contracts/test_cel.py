"""The CEL engine, held against Google's own, and its budget."""

import json
import random
import re
from datetime import UTC, datetime

import pytest
from cel_expr_python import cel
from cel_expr_python.ext import ext_math, ext_strings
from google.protobuf.json_format import ParseDict
from google.protobuf.message_factory import GetMessageClass

from schemary.contracts.cel.rule import CelRule, FieldContext, run_on
from schemary.contracts.errors import InvalidRule, RuleFailed, RuleTooCostly
from schemary.formats.errors import Unsupported
from schemary.formats.source import Source
from schemary.model.contracts import Rule

ANY = Source("JSON", "{}").parse()
FAILS = "fails"

FORMS = {
    "B": "message.b|true|false|has(message.o)|!(B)|(B && B)|(B || B)|(I < I)|(I == I)|(D >= D)|(I <= D)|(S > S)"
    "|(S != S)|(U < U)|(I in L)|(S in M)|(L == L)|S.contains(S)|S.startsWith(S)|S.endsWith(S)|S.matches('^a.?b')"
    "|L.all(x, x > I)|L.exists(x, 6 / x == I)|L.exists_one(x, x < I)|M.all(k, size(k) < I)|(message.o == null)"
    "|(T < T)|(message.o > I)|(type(message.o) == int)|(B ? B : B)|L.exists(x, L.all(x, x > 0) && x > 1)",
    "I": "message.i|0|1|-3|0x10|9223372036854775807|-9223372036854775808|(I + I)|(I - I)|(I * I)|(I / I)|(I % I)|-(I)"
    "|size(S)|L.size()|L[I]|M[S]|int(D)|int(U)|size(bytes(S))|math.greatest(I, I)|math.abs(I)|math.bitXor(I, I)"
    "|T.getDayOfYear()|T.getHours('+05:30')|T.getDayOfWeek()|int(T)|(B ? I : B ? I : I)",
    "U": "3u|18446744073709551615u|uint(I)|(U + U)|(U - U)|(U / U)",
    "D": "message.d|1.5|-2.5|1e3|.5|double(I % 1000)|(D + D)|(D * D)|(D / 4.0)|math.round(D)|math.floor(D)",
    "S": r"message.s|''|'a'|'ab'|r'\n'|'\u00e9\n'|'''a'b'''|'\141'|(S + S)|string(I)|S.upperAscii()|S.trim()"
    "|S.replace('a', S)|(S + 'x').split('b').join('-')|S.substring(1)",
    "L": "message.l|[I, I]|[0]|(L + L)|L.map(x, x * I)|L.filter(x, x != I)|L.map(x, x > I, x)",
    "M": "message.m|{'a': I}|{S: I, 'zz': I}",
    "T": "timestamp('2024-02-29T23:59:59.5Z')|timestamp('1970-01-01T00:00:00+02:00')|(T + duration('1h30m'))",
}


def generated(kind, depth, chance):
    forms = FORMS[kind].replace("||", "OR").split("|")
    holes = holes_in(forms)
    form = chance.choice([each for each in forms if depth or not holes[each]])
    text = form
    for at in reversed(holes[form]):
        text = text[:at] + generated(form[at], depth - 1, chance) + text[at + 1 :]
    return text.replace("OR", "||")


def holes_in(forms):
    return {form: [found.start() for found in re.finditer(r"(?<![\w'])[BIUDSLMT]\b", form)] for form in forms}


def outcome(expr, message, schema=ANY, size=0):
    try:
        return CelRule(Rule(expr=expr), schema).transform(run_on(size), message)
    except RuleFailed:
        return FAILS


def test_generated_expressions_have_the_value_that_googles_library_gives():
    oracle = cel.NewEnv(variables={"message": cel.Type.DYN}, extensions=[ext_strings.ExtStrings(), ext_math.ExtMath()])
    chance, failures = random.Random(21), 0
    for _ in range(1200):
        expr = generated(chance.choice("BBBIDSL"), 3, chance)
        message = {"b": chance.random() < 0.5, "i": chance.randint(-2, 4), "d": chance.randint(-9, 9) / 2}
        message |= {"s": chance.choice(["", "a", " aéb ", "abab"]), "l": chance.sample(range(-1, 5), 3), "m": {"a": 1}}
        message |= chance.choice([{}, {"o": None}, {"o": 2}, {"o": "a"}])
        value = oracle.compile(expr, disable_check=True).eval(data={"message": message})
        expected = FAILS if value.type() == cel.Type.ERROR else value.plain_value()
        failures += expected == FAILS
        assert (type(found := outcome(expr, message)), found) == (type(expected), expected), (expr, message)
    assert 50 < failures < 600


@pytest.mark.parametrize(
    "expr",
    [
        "'a@example.com'.isEmail() && !'a@'.isEmail() && !'a b@example.com'.isEmail()",
        "'example.com'.isHostname() && !'-a.com'.isHostname() && !'a_b.com'.isHostname()",
        "'10.0.0.1'.isIpv4() && !'10.0.0.256'.isIpv4() && '::1'.isIpv6() && !'10.0.0.1'.isIpv6()",
        "'https://example.com/a'.isUri() && !'/a'.isUri() && '/a'.isUriRef() && !'a b'.isUriRef()",
        "'fa02a430-892f-4160-97cd-6e3d1bc14494'.isUuid() && !'fa02'.isUuid()",
        r"'Ab1'.matches('(?i)^a[[:alpha:]]\\d') && 'a.b'.matches(r'\Qa.\Eb') && !'ab'.matches('^(?!a)')",
        r"'\r'.matches('^.$') && !'\u00a0'.matches(r'\s') && '1'.matches('[[:^alpha:]]') && ']'.matches('[]a]')",
        "'%s is %d, %.2f'.format(['a', 1, 0.5]) == 'a is 1, 0.50'",
        "string(decimals.round(decimals.div(decimal('2'), decimal(3)), 2)) == '0.67'",
        "timestamp.of(1500, 'millis') == timestamp('1970-01-01T00:00:01.5Z') && now > timestamp(0)",
        "1.5 * 2 == 3",
    ],
)
def test_confluents_functions(expr):
    assert outcome(expr, {}) is True


def test_a_guard_that_is_false_or_fails_lets_a_record_pass():
    rule = CelRule(Rule(expr="message.kind == 'order' ; message.total > 0"), ANY)
    records = {"kind": "order", "total": 0}, {"kind": "order", "total": 1}, {"kind": "other"}, {}
    assert [rule.holds(run_on(0), record) for record in records] == [False, True, True, True]
    assert rule.reads == {("kind",), ("total",)}
    with pytest.raises(InvalidRule, match="not closed"):
        CelRule(Rule(expr="message.s == ';'"), ANY)
    assert CelRule(Rule(expr="message.s == ';'", params={"cel.ignore.guard.separator": "true"}), ANY).holds(
        run_on(0), {"s": ";"}
    )


def test_a_fields_rule_sees_the_field():
    rule = Rule(expr="'PII' in tags && typeName == 'STRING' ; fullName + value + message.other")
    assert (
        CelRule(rule, ANY, FieldContext("$.a", "a", "STRING", ["PII"])).transform(run_on(0), {"other": "!"}, "=")
        == "$.a=!"
    )
    assert not CelRule(rule, ANY, FieldContext("$.a", "a", "INT", ["PII"])).applies


def test_an_avro_logical_type_is_both_what_is_stored_and_what_it_means():
    at = {"type": "long", "logicalType": "timestamp-millis"}
    price = {"type": "bytes", "logicalType": "decimal", "precision": 6, "scale": 2}
    fields = [{"name": "at", "type": ["null", at]}, {"name": "prices", "type": {"type": "array", "items": price}}]
    schema = Source("AVRO", json.dumps({"type": "record", "name": "R", "fields": fields})).parse()
    record = {"at": 1500, "prices": [(1999).to_bytes(2)]}
    assert outcome("message.at == 1500 && message.at < now && message.at + 1 == 1501", record, schema) is True
    assert outcome("timestamp(message.at)", record, schema) == datetime(1970, 1, 1, 0, 0, 1, 500_000, UTC)
    assert outcome("message.prices.map(p, string(decimal(p)))", record, schema) == ["19.99"]
    assert outcome("message", record, schema) == record


def test_a_protobuf_message_has_its_presence_and_well_known_types():
    text = """syntax = "proto3"; package p;
        import "google/protobuf/timestamp.proto"; import "google/protobuf/wrappers.proto";
        enum Kind { NONE = 0; BIG = 1; }
        message M { uint32 n = 1; Kind kind = 2; M next = 3; map<string, int64> sizes = 4; optional string s = 5;
                    google.protobuf.Timestamp at = 6; google.protobuf.Int32Value maybe = 7; int32 zero = 8; }"""
    schema = Source("PROTOBUF", text).parse()
    fields = {"n": 2, "kind": "BIG", "sizes": {"a": 1}, "s": "", "at": "2020-01-01T00:00:00Z"}
    message = ParseDict(fields, GetMessageClass(schema.pool.FindMessageTypeByName("p.M"))())
    for expr in (
        "message.n == 2u && type(message.n) == uint && message.kind == p.Kind.BIG && type(message) == p.M",
        "has(message.s) && !has(message.zero) && !has(message.next) && message.next.next.n == 0",
        "message.sizes.a == 1 && message.at.getFullYear() == 2020 && message.maybe == null",
    ):
        assert outcome(expr, message, schema) is True, expr


@pytest.mark.parametrize(
    "expr",
    [
        "message.l.all(x, message.l.all(y, y >= 0))",
        "[message.s]" + ".map(x, x + x)" * 40,
        "[message.l]" + ".map(x, [x, x])" * 40,
        "[[message.l]" + ".map(x, [x, x])" * 40 + "].all(x, x == x)",
        "message.s.replace('', message.s)",
        "message.l.map(x, message.s).join()",
        "message.l.all(x, !message.s.contains('b')) || true",
        "message.s.matches('^(a|a?)+(?=b)')",
        "message.s.substring(0, 40).matches('^(a+)+\\\\1b')",
    ],
)
def test_an_evaluation_is_stopped_at_its_budget(expr):
    with pytest.raises(RuleTooCostly):
        outcome(expr, {"l": list(range(2000)), "s": "a" * 20_000})


def test_a_lookahead_at_the_start_is_paid_for_once():
    assert outcome("message.matches('^(?!test)(?=.*b)')", "a" * 20_000 + "b") is True


def test_a_pattern_from_the_record_is_paid_for_once():
    record = {"pattern": "^a+$", "l": ["aa"] * 1000}
    assert outcome("message.l.all(x, x.matches(message.pattern))", record) is True


def test_the_budget_grows_with_the_record():
    assert outcome("message.all(x, x > 0)", [1] * 50_000, size=100_000) is True


def test_what_cannot_be_evaluated_is_told_from_what_does_not_parse():
    with pytest.raises(Unsupported, match=r"variants\.type"):
        CelRule(Rule(expr="variants.type(message.v) == 'object'"), ANY)
    for expr in ("", "1 +", "(1", "a = 1", "1 2", "(" * 5000, "!" * 5000 + "a", "a" + ".a" * 5000, "9" * 5000):
        with pytest.raises(InvalidRule):
            CelRule(Rule(expr=expr), ANY)
