import pytest

from schemary.formats.protobuf.schema import ProtobufSchema
from schemary.registry.engine.schema_rows import LATEST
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


def test_only_a_permanent_delete_of_the_versions_that_used_a_number_frees_it(registry):
    register(registry, "string email = 2;", "string email = 2; bool a = 3;", "bool a = 3;", "bool b = 4;")
    for version in (2, 1):
        for permanent in (False, True):
            assert findings(registry, "string city = 2;") == [("FIELD_NUMBER_REUSED", version)]
            registry.run(deleting.delete_version, "orders", version, permanent=permanent)
    assert findings(registry, "string city = 2;") == []


@pytest.mark.parametrize("level", ["BACKWARD", "BACKWARD_TRANSITIVE"])
def test_soft_deleted_versions_count_for_their_numbers_alone(registry, level):
    registry.configure("orders", compatibility_level=level)
    register(registry, "", "string email = 2;", "bool a = 3; message Gone {}")
    for version in (2, 3):
        registry.run(deleting.delete_version, "orders", version, permanent=False)
    assert findings(registry, "string city = 2;") == [("FIELD_NUMBER_REUSED", 2)]
    assert findings(registry, "bool b = 3;") == [("FIELD_NUMBER_REUSED", 3)]
    assert findings(registry, "string email = 2; bool b = 4;") == []


def test_a_check_against_the_latest_version_knows_the_numbers_of_all(registry):
    register(registry, "string email = 2;", "bool a = 3;")
    outcome = registry.run(admission.check, "orders", proposal("string city = 2;"), LATEST, explain=False)
    assert [finding.kind for finding in outcome.comparison.findings] == ["FIELD_NUMBER_REUSED"]


@pytest.mark.parametrize("deleted", [False, True])
@pytest.mark.parametrize("broken", ["double a = 3;", "string a = 3; string city = 2;"])
def test_a_hint_suggests_no_number_that_any_version_used(registry, deleted, broken):
    register(registry, "string email = 2;", "string a = 3; bool b = 4; reserved 5;", "string a = 3;")
    if deleted:
        registry.run(deleting.delete_version, "orders", 2, permanent=False)
    (finding,) = registry.run(admission.check, "orders", proposal(broken), None, explain=False).comparison.findings
    assert " = 6;`" in finding.hint


def test_a_registration_reads_one_more_version_however_long_the_history(registry, monkeypatch):
    read, dropped = [], ProtobufSchema.numbers_dropped
    monkeypatch.setattr(ProtobufSchema, "numbers_dropped", lambda *pair: read.append(pair) or dropped(*pair))
    register(registry, *(f"bool step{number} = {number};" for number in range(2, 42)))
    assert findings(registry, "bool other = 7;") == [("FIELD_NUMBER_REUSED", 6)]
    assert len(read) == 39
