import pytest

from schemary.formats.protobuf.schema import ProtobufSchema
from schemary.registry.subjects import admission, deleting, registering
from schemary.registry.subjects.proposals import Proposal


def proposal(body):
    return Proposal(f'syntax = "proto3"; message Order {{ string id = 1; {body} }}', "PROTOBUF")


def register(registry, *bodies):
    for body in bodies:
        registry.run(registering.register, "orders", proposal(body))


def findings(registry, body, *, explain=False):
    outcome = registry.run(admission.check, "orders", proposal(body), None, explain=explain)
    return [(finding.kind, finding.version) for finding in outcome.comparison.findings]


@pytest.mark.parametrize("explain", [False, True])
@pytest.mark.parametrize("level", ["BACKWARD", "FORWARD", "FULL_TRANSITIVE"])
def test_a_number_of_any_earlier_version_is_refused(registry, level, explain):
    registry.configure("orders", compatibility_level=level)
    register(registry, "string email = 2; reserved 9;", "bool a = 3;", "bool a = 3; bool b = 4;")
    assert findings(registry, "string city = 2;", explain=explain) == [("FIELD_NUMBER_REUSED", 1)]
    assert findings(registry, "string city = 9;", explain=explain) == [("RESERVED_NUMBER_USED", 1)]
    assert findings(registry, "string email = 2; string city = 5;", explain=explain) == []
    registry.configure("orders", compatibility_policy="LENIENT")
    assert findings(registry, "string city = 2;", explain=explain) == []


def test_deleting_the_versions_that_used_a_number_frees_it(registry):
    register(registry, "string email = 2;", "string email = 2; bool a = 3;", "bool a = 3;", "bool b = 4;")
    for version in (2, 1):
        assert findings(registry, "string city = 2;") == [("FIELD_NUMBER_REUSED", version)]
        registry.run(deleting.delete_version, "orders", version, permanent=False)
    assert findings(registry, "string city = 2;") == []


def test_a_registration_reads_one_more_version_however_long_the_history(registry, monkeypatch):
    read, dropped = [], ProtobufSchema.numbers_dropped
    monkeypatch.setattr(ProtobufSchema, "numbers_dropped", lambda *pair: read.append(pair) or dropped(*pair))
    register(registry, *(f"bool step{number} = {number};" for number in range(2, 42)))
    assert findings(registry, "bool other = 7;") == [("FIELD_NUMBER_REUSED", 6)]
    assert len(read) == 39
