"""Undoing a soft delete."""

import pytest

from schemary.formats.errors import InvalidSchema
from schemary.model.contracts import Reference
from schemary.registry.errors import Conflict, Incompatible, NotPermitted, SubjectNotFound, VersionNotFound
from schemary.registry.subjects import configuring, deleting, queries
from schemary.registry.subjects.undeleting import undelete_subject, undelete_version
from tests.support.registry import record, rows_of

A, B, C = record(a="int"), record(a="long"), record(a="double")
OTHER = record(a="string")


def live(registry):
    return [version.number for version in queries.live(registry.state.subjects["s"])]


def fill(registry, *texts):
    for text in texts:
        registry.register("s", text)


def delete(registry, number):
    registry.run(deleting.delete_version, "s", number, permanent=False)


def test_a_subject_comes_back_as_it_was_without_the_versions_deleted_earlier(registry):
    fill(registry, A, B, C)
    delete(registry, 2)
    before = rows_of(registry.state)
    registry.soft_delete("s")
    assert registry.run(undelete_subject, "s") == [1, 3]
    assert rows_of(registry.state) == before
    with pytest.raises(Conflict, match="one by one"):
        registry.run(undelete_subject, "s")
    assert registry.run(undelete_version, "s", 2) == 2


def test_only_the_last_of_two_deletes_is_undone(registry):
    for text in (A, OTHER):
        fill(registry, text)
        registry.soft_delete("s")
    assert registry.run(undelete_subject, "s") == [2]


def test_a_subject_that_lost_its_versions_one_by_one_gets_them_all_back(registry):
    fill(registry, A, B)
    delete(registry, 1)
    delete(registry, 2)
    assert registry.run(undelete_subject, "s") == [1, 2]


@pytest.mark.parametrize("level", ["BACKWARD", "FULL_TRANSITIVE"])
def test_versions_that_were_live_together_are_not_compared_again(registry, level):
    registry.configure("s", compatibility_level="NONE")
    fill(registry, A, OTHER)
    registry.configure("s", compatibility_level=level)
    registry.soft_delete("s")
    assert registry.run(undelete_subject, "s") == [1, 2]


@pytest.mark.parametrize(("since", "fits"), [(C, True), (OTHER, False)])
def test_all_or_none_come_back_before_what_was_registered_since(registry, since, fits):
    fill(registry, A, B)
    registry.soft_delete("s")
    fill(registry, since)
    if fits:
        registry.run(undelete_subject, "s")
    else:
        with pytest.raises(Incompatible):
            registry.run(undelete_subject, "s")
    assert live(registry) == ([1, 2, 3] if fits else [3])


def test_a_version_has_to_follow_the_live_one_before_it(registry):
    fill(registry, A)
    registry.register("s", OTHER, unchecked=True)
    delete(registry, 2)
    with pytest.raises(Incompatible):
        registry.run(undelete_version, "s", 2)


def test_what_a_subject_refers_to_has_to_come_back_first(registry):
    fill(registry, A)
    registry.register("outer", record("Outer", inner="Order"), (Reference("Order", "s", 1),))
    registry.soft_delete("outer")
    registry.soft_delete("s")
    with pytest.raises(InvalidSchema, match="version 1 of subject 's'"):
        registry.run(undelete_subject, "outer")
    assert [registry.run(undelete_subject, subject) for subject in ("s", "outer")] == [[1], [1]]


@pytest.mark.parametrize("mode", ["READONLY", "IMPORT"])
def test_a_mode_forbids_it(registry, mode):
    fill(registry, A)
    registry.soft_delete("s")
    registry.run(configuring.set_mode, "s", mode, force=False)
    with pytest.raises(NotPermitted):
        registry.run(undelete_subject, "s")


def test_what_is_live_or_missing_is_refused(registry):
    with pytest.raises(SubjectNotFound):
        registry.run(undelete_subject, "s")
    fill(registry, A)
    with pytest.raises(VersionNotFound):
        registry.run(undelete_version, "s", 2)
    with pytest.raises(Conflict, match="not soft-deleted"):
        registry.run(undelete_version, "s", 1)
