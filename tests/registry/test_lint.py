"""Lint as an admission check. test_admission.py runs it through each dialect."""

import json

import pytest

from schemary.model.contracts import Metadata
from schemary.registry.errors import Incompatible
from schemary.registry.subjects import admission, registering, severities, undeleting
from schemary.registry.subjects.proposals import Proposal
from tests.support.offline import proto, record

NULLABLE = json.dumps(record(note=["null", "string"]))


def refused(registry, subject, proposal):
    """The kinds that registering refuses it for, which are those that a check reports first."""
    outcome = registry.run(admission.check, subject, proposal, None, explain=True)
    try:
        registry.run(registering.register, subject, proposal)
        kinds = []
    except Incompatible as error:
        kinds = [finding.kind for finding in error.findings]
    assert [finding.kind for finding in outcome.comparison.findings] == kinds
    return kinds


def test_it_is_off_until_a_scope_turns_it_on_and_the_nearest_decides(registry):
    registry.run(severities.update, ":.strict:", {"LINT": "error"})
    registry.run(severities.update, ":.strict:legacy", {"LINT": "warning"})
    registry.run(severities.update, "other", {"PRECISION_LOST": "error"})
    assert refused(registry, "other", Proposal(NULLABLE)) == []
    assert refused(registry, ":.strict:orders", Proposal(NULLABLE)) == ["NULLABLE_FIELD_WITHOUT_DEFAULT"]
    assert refused(registry, ":.strict:legacy", Proposal(NULLABLE)) == []


def test_what_is_registered_already_can_be_sent_again_restored_and_followed(registry):
    registry.register("orders", NULLABLE)
    registry.run(severities.update, "orders", {"LINT": "error"})
    assert refused(registry, "orders", Proposal(NULLABLE)) == []
    registry.soft_delete("orders")
    registry.run(undeleting.undelete_subject, "orders")
    later = Proposal(json.dumps(record(note=["null", "string"], count=("int", 0))))
    [warning] = registry.run(admission.check, "orders", later, None, explain=True).comparison.warnings
    assert warning.path == "Order.note"
    assert refused(registry, "orders", later) == []


def test_a_forced_registration_skips_it(registry):
    registry.run(severities.update, "orders", {"LINT": "error"})
    assert registry.register("orders", NULLABLE, unchecked=True).number == 1


@pytest.mark.parametrize("normalize", [False, True])
def test_it_compares_with_the_latest_version_and_reads_the_text_as_written(registry, normalize):
    def proposal(body):
        return Proposal(proto(f"// An order.\nmessage M {{ {body} }}"), "PROTOBUF", normalize=normalize)

    registry.run(severities.update, "orders", {"LINT": "error", "TYPE_WITHOUT_DOC": "error"})
    assert refused(registry, "orders", proposal("int32 a = 1; int32 b = 2;")) == []
    assert refused(registry, "orders", proposal("int32 a = 1;")) == ["NUMBER_NOT_RESERVED"]
    assert refused(registry, "orders", proposal("int32 a = 1; reserved 2;")) == []


def test_metadata_can_name_the_owner(registry):
    registry.run(severities.update, "orders", {"OWNER_MISSING": "error"})
    assert refused(registry, "orders", Proposal(NULLABLE)) == ["OWNER_MISSING"]
    assert refused(registry, "orders", Proposal(NULLABLE, metadata=Metadata(properties={"owner": "shop"}))) == []
