"""The checker, on histories small enough to judge by eye."""

import pytest

from tests.e2e.cluster.history import ABSENT, REFUSED, UNKNOWN, Operation, Schema, Version, violations

OLD, NEW = Schema(1, 0), Schema(2, 0)


def history(*rows):
    return [Operation(kind, "s", argument, outcome, began, ended) for began, ended, kind, argument, outcome in rows]


SOUND = {
    "a read during a write sees either state": history(
        (0, 9, "register", OLD, 1), (1, 2, "latest", None, ABSENT), (3, 4, "latest", None, Version(1, OLD, 1))
    ),
    "racing versions are ordered": history((0, 9, "register", NEW, 1), (1, 8, "register", OLD, REFUSED)),
    "an unanswered write lands late": history(
        (0, 1, "register", OLD, UNKNOWN), (2, 3, "numbers", None, ABSENT), (4, 5, "numbers", None, (1,))
    ),
    "an unanswered write never lands": history((0, 1, "register", OLD, UNKNOWN), (2, 3, "everything", None, ())),
    "a purged ID is absent": history(
        (0, 1, "register", OLD, 1),
        (2, 3, "delete", None, (1,)),
        (4, 5, "purge", None, (1,)),
        (6, 7, "by-id", 1, ABSENT),
    ),
}
UNSOUND = {
    "a lost write": history((0, 1, "register", OLD, 1), (2, 3, "everything", None, ())),
    "a stale read": history(
        (0, 1, "configure", "NONE", "NONE"), (2, 3, "level", None, ABSENT), (4, 5, "level", None, "NONE")
    ),
    "a read that goes back": history(
        (0, 9, "register", OLD, 1), (1, 2, "numbers", None, (1,)), (3, 4, "numbers", None, ABSENT)
    ),
    "a stale predecessor": history(
        (0, 5, "register", NEW, 1), (1, 6, "register", OLD, 2), (7, 8, "everything", None, ((1, NEW), (2, OLD)))
    ),
    "an ID with two schemas": history((0, 1, "register", OLD, 1), (2, 3, "register", NEW, 1)),
    "an ID that is not found": history((0, 1, "register", OLD, 1), (2, 3, "by-id", 1, ABSENT)),
    "a deleted version that returns": history(
        (0, 1, "register", OLD, 1), (2, 3, "delete", None, (1,)), (4, 5, "numbers", None, (1,))
    ),
}


@pytest.mark.parametrize("case", SOUND)
def test_a_sound_history_passes(case):
    assert violations(SOUND[case]) == []


@pytest.mark.parametrize("case", UNSOUND)
def test_an_unsound_history_is_caught(case):
    assert len(violations(UNSOUND[case])) == 1
