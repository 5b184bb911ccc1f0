"""Rules that every record keeps make no difference to validation, whatever the schema."""

import json
from contextlib import suppress

import pytest
from hypothesis import assume, given

from schemary.contracts.enforcement.checker import RecordChecker
from schemary.contracts.enforcement.contract import Contract, Version
from schemary.formats.errors import FormatError, InvalidValue
from schemary.formats.source import Source
from schemary.model.contracts import Rule, RuleSet
from tests.support import avro_schemas, json_schemas, proto_schemas
from tests.support.properties import RANDOMS, examples

ALWAYS_TRUE = [
    Rule("whole", kind="CONDITION", type="CEL", expr="size([message]) == 1"),
    Rule("each", kind="CONDITION", type="CEL_FIELD", expr="size([value, message]) == 2"),
]
OPTIONAL_ENCRYPTION = [Rule("hide", type="ENCRYPT", on_failure="NONE")]


def random_source(format, random):
    if format == "AVRO":
        return Source(format, avro_schemas.random_change(random).earlier.text)
    if format == "JSON":
        text = json.dumps(json_schemas.random_pair(random, random.choice([7, 2020]))[0])
        return Source(format, text.replace('"format":', '"description":'))
    main, shared = proto_schemas.texts(proto_schemas.new_schema(random))
    return Source(format, main, {f"{proto_schemas.PACKAGE}/shared.proto": Source(format, shared)})


def passes(check, payload):
    with suppress(InvalidValue):
        check(payload)
        return True
    return False


@pytest.mark.parametrize("format", ["AVRO", "PROTOBUF", "JSON"])
@given(random=RANDOMS)
@examples(20)
def test_the_checker_passes_the_payloads_that_the_codec_does(format, random):
    source = random_source(format, random)
    try:
        codec = source.validate().codec()
        sample = codec.encode(source.parse().sample())
    except FormatError:
        assume(False)
    cut = random.randrange(len(sample) + 1)
    for rules in (ALWAYS_TRUE, OPTIONAL_ENCRYPTION):
        check = RecordChecker(Contract(Version(source, None, RuleSet(domain_rules=rules)))).check
        for payload in (sample, sample[:cut], sample[:cut] + b"1" + sample[cut + 1 :]):
            assert passes(check, payload) == passes(codec.validate, payload), (source.text, payload)
