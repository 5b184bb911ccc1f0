"""Each delete guard, through each way of deleting for good."""

import pytest
from msgspec.structs import replace

from schemary.model.contracts import Reference
from schemary.registry import wiring
from schemary.registry.apicurio import groups, publishing, removing
from schemary.registry.apicurio.addresses import address
from schemary.registry.engine.schema_rows import Config, RetiredId
from schemary.registry.errors import Conflict, Referenced, SubjectAssociated, SubjectNotSoftDeleted
from schemary.registry.pulsar import schemas
from schemary.registry.subjects import allocation, associations, deleting
from schemary.registry.subjects.associations import Association, DesiredAssociation, Resource
from schemary.registry.subjects.hooks import Guard
from schemary.registry.topics import sightings
from schemary.registry.topics.sightings import SeenOnTopics, Sighting
from tests.support.registry import Registry, record, rows_of

ORDER = record(id="int")
WHERE = address(".", "shop", "orders")
SUBJECT = WHERE.subject
TOPIC = Resource("orders", "cluster", "1", "topic")


def subject(tx, force):
    deleting.delete_subject(tx, SUBJECT, permanent=True, force=force)


def version(tx, force):
    deleting.delete_version(tx, SUBJECT, 1, permanent=True, force=force)


def apicurio_version(tx, force):
    removing.delete_version(tx, WHERE, "1", force=force)


def apicurio_artifact(tx, force):
    removing.delete_artifact(tx, WHERE, force=force)


def apicurio_group(tx, force):
    groups.delete(tx, ".", "shop", permanent=True, force=force)


def pulsar(tx, force):
    schemas.erase(tx, WHERE, even_if_seen=force)


PATHS = [subject, version, apicurio_version, apicurio_artifact, apicurio_group, pulsar]


def with_order(registry):
    registry.run(allocation.ensure_group, ".", "shop")
    return registry.register(SUBJECT, ORDER)


def seen(registry):
    registry.run(sightings.record, [("orders", with_order(registry).id)])
    registry.soft_delete(SUBJECT)
    return SeenOnTopics


def referenced(registry):
    with_order(registry)
    registry.register("invoices", record("Invoice", order="Order"), (Reference("Order", SUBJECT, 1),))
    registry.soft_delete("invoices")
    registry.soft_delete(SUBJECT)
    return Referenced


def associated(registry):
    with_order(registry)
    registry.soft_delete(SUBJECT)
    row = Association(SUBJECT, "guid", "orders", "cluster", "1", "topic", "value", "WEAK", False, 0, 0)
    registry.run(lambda tx: tx.put(row))
    return SubjectAssociated


def associate(registry, lifecycle):
    desired = DesiredAssociation("value", SUBJECT, lifecycle, False, None)
    return registry.run(associations.associate, ".", TOPIC, desired, create=True)[0]


def keep_all(tx, deletion):
    if deletion.permanent:
        raise Conflict("Everything is kept.")


def joined_by(guard):
    hooks = replace(wiring.HOOKS, delete_guards=(*wiring.DELETE_GUARDS, guard))
    return Registry(wiring=replace(wiring.WIRING, hooks=hooks))


@pytest.mark.parametrize("delete", PATHS)
def test_what_no_guard_holds_is_erased_and_its_id_retired(registry, delete):
    id = with_order(registry).id
    registry.soft_delete(SUBJECT)
    registry.run(delete, force=False)
    assert (registry.numbers(SUBJECT), registry.state.contents) == ([], {})
    assert [row.id for row in registry.state.rows(RetiredId).values()] == [id]


@pytest.mark.parametrize("delete", PATHS)
@pytest.mark.parametrize("case", [seen, referenced, associated])
def test_each_guard_stops_each_permanent_delete(registry, case, delete):
    error = case(registry)
    before = rows_of(registry.state)
    with pytest.raises(error):
        registry.run(delete, force=False)
    assert rows_of(registry.state) == before


@pytest.mark.parametrize("delete", PATHS)
def test_force_gets_past_a_sighting_and_erases_it(registry, delete):
    seen(registry)
    registry.run(delete, force=True)
    assert (registry.numbers(SUBJECT), registry.state.rows(Sighting)) == ([], {})


@pytest.mark.parametrize("delete", PATHS)
@pytest.mark.parametrize("case", [referenced, associated])
def test_force_gets_past_no_other_guard(registry, case, delete):
    with pytest.raises(case(registry)):
        registry.run(delete, force=True)


@pytest.mark.parametrize("delete", PATHS)
def test_a_guard_that_joins_the_list_binds_every_path(delete):
    with joined_by(Guard(keep_all)) as registry:
        with_order(registry)
        registry.soft_delete(SUBJECT)
        with pytest.raises(Conflict, match="Everything is kept"):
            registry.run(delete, force=True)


def test_an_association_takes_its_subject_with_it_only_softly(registry):
    with_order(registry)
    row = associate(registry, "STRONG")
    registry.run(associations.dissociate, [row], cascade=True)
    assert registry.state.get(Association, row.key) is None
    assert [version.deleted for version in registry.state.subjects[SUBJECT]] == [True]


def test_an_associated_subject_can_lose_any_live_version_but_its_last(registry):
    with_order(registry)
    registry.register(SUBJECT, record(id="long"))
    associate(registry, "WEAK")
    registry.run(deleting.delete_version, SUBJECT, 2, permanent=False)
    with pytest.raises(SubjectAssociated):
        registry.run(deleting.delete_version, SUBJECT, 1, permanent=False)


def test_a_missing_soft_delete_is_named_before_a_guard_suggests_force(registry):
    registry.run(sightings.record, [("orders", with_order(registry).id)])
    with pytest.raises(SubjectNotSoftDeleted):
        registry.run(subject, force=False)


@pytest.mark.parametrize(("case", "left"), [(seen, [1, 2]), (associated, [2]), (referenced, [1, 2])])
def test_a_schema_registered_again_supersedes_its_deleted_version_unless_that_is_in_use(registry, case, left):
    case(registry)
    held = dict(registry.state.rows(Sighting))
    assert registry.register(SUBJECT, ORDER).id == 1
    assert (registry.numbers(SUBJECT), registry.state.rows(Sighting)) == (left, held)


def test_a_guard_that_joins_the_list_can_keep_a_superseded_version():
    with joined_by(Guard(keep_all)) as registry:
        with_order(registry)
        registry.soft_delete(SUBJECT)
        registry.register(SUBJECT, ORDER)
        assert registry.numbers(SUBJECT) == [1, 2]


@pytest.mark.parametrize(("delete", "kept"), [(subject, False), (pulsar, True)])
def test_settings_go_with_a_subject_except_in_pulsar(registry, delete, kept):
    with_order(registry)
    registry.configure(SUBJECT, compatibility_level="FULL")
    registry.soft_delete(SUBJECT)
    registry.run(delete, force=False)
    assert (SUBJECT in registry.state.rows(Config)) == kept


def test_a_version_does_not_take_the_label_of_a_draft(registry):
    with_order(registry)
    registry.run(publishing.add_version, WHERE, publishing.Submission(ORDER, label="2", draft=True))
    assert registry.register(SUBJECT, record(id="long")).label == "2.1"
