"""Each admission check, through each way of checking and of adding a version."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from msgspec.structs import replace

from schemary.formats.errors import InvalidSchema
from schemary.formats.findings import Comparison
from schemary.formats.levels import LEVELS
from schemary.formats.pulsar.info import SchemaInfo
from schemary.formats.table import RECORD_FORMATS
from schemary.model import names
from schemary.model.contracts import Metadata, Reference
from schemary.model.errors import Invalid
from schemary.model.refusals import not_admitted
from schemary.registry import wiring
from schemary.registry.apicurio import publishing, states
from schemary.registry.apicurio.addresses import address
from schemary.registry.apicurio.errors import RuleViolated
from schemary.registry.apicurio.rows import NOTHING
from schemary.registry.engine.schema_rows import LATEST
from schemary.registry.errors import AssociationFrozen, Conflict, Incompatible, NotPermitted, SubjectOwned
from schemary.registry.pulsar import connecting, schemas
from schemary.registry.subjects import (
    admission,
    allocation,
    associations,
    configuring,
    deleting,
    registering,
    severities,
)
from schemary.registry.subjects.associations import DesiredAssociation, Resource
from schemary.registry.subjects.hooks import Check
from schemary.registry.subjects.proposals import Proposal
from tests.support.registry import Registry, record, rows_of

FIRST, SECOND, BREAKING = record(id="int"), record(id="int", note=("string", "")), record(id="int", note="string")
ORDERS = address(".", None, "orders")
TOPIC = Resource("orders", "cluster", "1", "topic")
OWNED = ":.cluster:orders-value"


def confluent_check(registry, text, number=None):
    return registry.check("orders", text, number=number)


def latest_check(registry, text):
    return confluent_check(registry, text, LATEST)


def pulsar_check(registry, text):
    return [f.kind for f in registry.run(schemas.check, ORDERS, SchemaInfo("AVRO", text), explain=False).findings]


def confluent(registry, text):
    registry.register("orders", text)


def apicurio(registry, text):
    registry.run(publishing.add_version, ORDERS, publishing.Submission(text))


def apicurio_draft(registry, text):
    registry.run(publishing.add_version, ORDERS, publishing.Submission(text, label="next", draft=True))
    registry.run(states.change, ORDERS, "next", "ENABLED", upload=True)


def pulsar(registry, text):
    registry.run(schemas.upload, ORDERS, SchemaInfo("AVRO", text))


def association(registry, text):
    desired = DesiredAssociation("value", "orders", "STRONG", False, Proposal(text))
    registry.run(associations.associate, ".", TOPIC, desired, create=False)


CHECKS = [confluent_check, latest_check, pulsar_check]
WRITES = [confluent, apicurio, apicurio_draft, pulsar, association]


def level(registry):
    registry.register("orders", FIRST)
    return BREAKING, "READER_FIELD_MISSING_DEFAULT_VALUE"


def always_incompatible(registry):
    registry.register("orders", FIRST)
    registry.configure("orders", compatibility_level="ALWAYS_INCOMPATIBLE")
    return SECOND, "ALWAYS_INCOMPATIBLE"


def reserved_field(registry):
    registry.configure("orders", validate_fields=True)
    reserving = Metadata(properties={"confluent:reserved": "note"})
    registry.run(registering.register, "orders", Proposal(FIRST, metadata=reserving))
    return SECOND, "FIELD_CONFLICTS_WITH_RESERVED_FIELD"


def lint(registry):
    registry.register("orders", FIRST)
    registry.run(severities.update, "orders", {"FIELD_NAME_STYLE": "error"})
    return record(id="int", Note=("string", "")), "FIELD_NAME_STYLE"


def freeze(registry):
    desired = DesiredAssociation("value", None, None, None, Proposal(FIRST))
    registry.run(associations.associate, ".", TOPIC, desired, create=True)


def joined_by(check):
    hooks = replace(wiring.HOOKS, admission_checks=(*wiring.ADMISSION_CHECKS, check))
    return Registry(wiring=replace(wiring.WIRING, hooks=hooks))


def no_notes(tx, new):
    return Comparison([not_admitted("No notes.")]) if "note" in new.candidate.text else None


@pytest.mark.parametrize("check", CHECKS)
@pytest.mark.parametrize("case", [level, always_incompatible, reserved_field, lint])
def test_every_check_reports_the_finding_and_changes_nothing(registry, case, check):
    text, kind = case(registry)
    before = rows_of(registry.state)
    assert check(registry, text) == [kind]
    assert rows_of(registry.state) == before


@pytest.mark.parametrize("write", WRITES)
@pytest.mark.parametrize("case", [level, always_incompatible, reserved_field, lint])
def test_every_write_is_refused_with_the_finding(registry, case, write):
    text, kind = case(registry)
    with pytest.raises(Incompatible) as refused:
        write(registry, text)
    assert [finding.kind for finding in refused.value.findings] == [kind]
    assert registry.numbers("orders") == [1]


@pytest.mark.parametrize("write", WRITES)
def test_what_every_check_passes_is_added(registry, write):
    registry.register("orders", FIRST)
    assert [check(registry, SECOND) for check in CHECKS] == [[], [], []]
    write(registry, SECOND)
    assert registry.numbers("orders") == [1, 2]


@pytest.mark.parametrize("write", WRITES)
def test_a_check_that_joins_the_list_binds_every_path(write):
    with joined_by(Check(no_notes)) as registry:
        registry.register("orders", FIRST)
        assert [check(registry, SECOND) for check in CHECKS] == [["NOT_ADMITTED"]] * 3
        assert not registry.run(connecting.producer, ORDERS, SchemaInfo("AVRO", SECOND)).accepted
        with pytest.raises(Incompatible, match="No notes"):
            write(registry, SECOND)


def test_force_skips_compatibility_and_no_other_check():
    with joined_by(Check(no_notes)) as registry:
        registry.register("orders", FIRST)
        registry.register("orders", record(id="string"), unchecked=True)
        with pytest.raises(Incompatible, match="No notes"):
            registry.register("orders", BREAKING, unchecked=True)


@pytest.mark.parametrize("case", [level, always_incompatible])
def test_enabling_a_disabled_version_goes_through_the_checks(registry, case):
    text, _ = case(registry)
    registry.register("orders", text, unchecked=True)
    registry.run(deleting.delete_version, "orders", 2, permanent=False)
    with pytest.raises(Incompatible):
        registry.run(states.change, ORDERS, "2", "ENABLED", upload=True)
    registry.configure("orders", compatibility_level="NONE")
    registry.run(states.change, ORDERS, "2", "ENABLED", upload=True)
    assert not registry.state.subjects["orders"][1].deleted


def test_a_version_is_not_enabled_if_a_later_one_could_not_follow_it(registry):
    registry.register("orders", FIRST)
    registry.soft_delete("orders")
    registry.register("orders", BREAKING)
    with pytest.raises(Incompatible):
        registry.run(states.change, ORDERS, "1", "ENABLED", upload=True)


def test_a_frozen_subject_takes_only_the_schema_that_it_has(registry):
    freeze(registry)
    assert registry.check(OWNED, SECOND) == registry.check(OWNED, SECOND, number=LATEST) == ["NOT_ADMITTED"]
    with pytest.raises(AssociationFrozen):
        registry.register(OWNED, SECOND)
    assert registry.check(OWNED, FIRST) == []
    assert registry.register(OWNED, FIRST).number == 1


def test_a_comparison_with_a_numbered_version_asks_about_compatibility_alone(registry):
    freeze(registry)
    assert registry.check(OWNED, SECOND, number=1) == []
    assert registry.check(OWNED, BREAKING, number=1) == ["READER_FIELD_MISSING_DEFAULT_VALUE"]


def test_nothing_may_refer_to_a_subject_that_a_topic_owns(registry):
    freeze(registry)
    text, references = record("Invoice", order="Order"), (Reference("Order", OWNED, 1),)
    assert registry.check("invoices", text, references) == ["NOT_ADMITTED"]
    with pytest.raises(SubjectOwned):
        registry.register("invoices", text, references)


@pytest.mark.parametrize("subject", ["shop:invoices", "invoices"])
def test_the_integrity_rule_binds_checks_even_for_a_subject_that_is_not_yet_in_its_group(registry, subject):
    registry.register("orders", FIRST)
    registry.run(allocation.ensure_group, ".", "shop")
    scope = names.group_scope(".", "shop") if ":" in subject else subject
    registry.run(configuring.update_policy, scope, {"integrity": "NO_DUPLICATES"})
    text, once = record("Invoice", order="Order"), (Reference("Order", "orders", 1),)
    before = rows_of(registry.state)
    for attempt in registry.check, registry.register:
        with pytest.raises(RuleViolated, match="given twice"):
            attempt(subject, text, once * 2)
    assert registry.check(subject, text, once) == []
    assert rows_of(registry.state) == before


def test_the_validity_rule_binds_checks_where_new_schemas_are_not_validated(registry):
    bad_default = record(id=("int", "none"))
    registry.configure("", validate_new_schemas=False)
    assert registry.check("orders", bad_default) == []
    registry.register("orders", bad_default)
    registry.run(configuring.update_policy, "", {"validity": "FULL"})
    for attempt in registry.check, registry.register:
        with pytest.raises(RuleViolated, match="VALIDITY"):
            attempt("invoices", bad_default)
    assert registry.check("orders", bad_default) == []
    assert registry.register("orders", bad_default).number == 1


def test_a_pulsar_topic_keeps_its_type(registry):
    registry.run(schemas.upload, ORDERS, SchemaInfo("JSON", FIRST))
    assert pulsar_check(registry, SECOND) == ["SCHEMA_TYPE_CHANGED"]
    with pytest.raises(Incompatible, match="To Pulsar"):
        pulsar(registry, SECOND)
    assert confluent_check(registry, SECOND) == []
    confluent(registry, SECOND)
    assert registry.run(schemas.find, ORDERS, SchemaInfo("JSON", SECOND)).number == 2


def test_without_auto_update_a_check_answers_for_an_upload(registry):
    registry.run(configuring.update_policy, "orders", {"auto_update": False})
    with pytest.raises(NotPermitted, match="auto-update is off"):
        registry.register("orders", FIRST)
    assert registry.check("orders", FIRST) == []
    assert registry.register("orders", FIRST, upload=True).number == 1


def test_a_name_that_a_hidden_format_holds_is_refused_by_both(registry):
    registry.run(publishing.create, ORDERS, "XML", NOTHING, publishing.Submission("<a/>"))

    def as_confluent(tx, decide, *arguments, **keywords):
        tx.formats = RECORD_FORMATS
        return decide(tx, "orders", Proposal(FIRST), *arguments, **keywords)

    (finding,) = registry.run(as_confluent, admission.check, None, explain=False).comparison.findings
    assert "is taken" in finding.message
    with pytest.raises(NotPermitted, match="is taken"):
        registry.run(as_confluent, registering.register)


FIELDS = st.sampled_from(["int", "long", "string", ("int", 0), ("string", ""), ("int", "not valid")])
RECORDS = st.dictionaries(st.sampled_from("ab"), FIELDS).map(lambda fields: record(**fields))
CONFIGS = st.fixed_dictionaries(
    {
        "compatibility_level": st.sampled_from([None, *LEVELS, "ALWAYS_INCOMPATIBLE"]),
        "normalize": st.booleans(),
        "validate_new_schemas": st.booleans(),
    }
)


@pytest.mark.parametrize(("check", "write"), [(confluent_check, confluent), (pulsar_check, pulsar)])
@settings(max_examples=100, deadline=None, derandomize=True, database=None)
@given(st.lists(st.tuples(st.sampled_from(["", "orders"]), CONFIGS, RECORDS), min_size=2, max_size=5))
def test_a_new_schema_passes_the_check_exactly_if_it_can_be_registered(check, write, steps):
    with Registry() as registry:
        for scope, config, text in steps:
            registry.configure(scope, **config)
            try:
                passes = not check(registry, text)
            except (Invalid, InvalidSchema):
                passes = False
            before = registry.numbers("orders")
            try:
                write(registry, text)
            except (Conflict, Invalid, InvalidSchema):
                assert not passes
            else:
                assert passes or registry.numbers("orders") == before
