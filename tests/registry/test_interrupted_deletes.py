"""A delete that the store cuts off leaves a whole registry, and can be run again."""

import pytest

from schemary.registry.subjects import deleting
from schemary.store.errors import Full
from tests.support.registry import MemoryStore, Registry, record, rows_of

DELETES = {
    "subject": lambda tx, permanent: deleting.delete_subject(tx, "s", permanent=permanent),
    "version": lambda tx, permanent: deleting.delete_version(tx, "s", 2, permanent=permanent),
}


@pytest.mark.parametrize("permanent", [False, True])
@pytest.mark.parametrize("delete", DELETES.values(), ids=DELETES)
def test_a_delete_that_the_store_refuses_leaves_everything(registry, monkeypatch, delete, permanent):
    async def full(*_):
        raise Full("The disk is full.")

    for fields in ({}, {"a": ("int", 0)}, {"b": ("int", 0)}):
        registry.register("s", record(**fields))
    if permanent:
        registry.run(delete, False)
    before, commits = rows_of(registry.state), len(registry.store.commits)
    with monkeypatch.context() as patch:
        patch.setattr(registry.store, "append", full)
        with pytest.raises(Full):
            registry.run(delete, permanent)
    assert rows_of(registry.state) == before

    registry.run(delete, permanent)
    assert len(registry.store.commits) == commits + 1
    with Registry(registry.store) as restarted:
        restarted.run(lambda _: None)
        assert rows_of(restarted.state) == rows_of(registry.state) != before


@pytest.mark.parametrize("permanent", [False, True])
def test_a_delete_of_which_only_a_part_was_stored_can_be_finished(registry, permanent):
    """On Kafka, a crash can leave the first records of a commit."""
    for fields in ({}, {"a": ("int", 0)}, {"b": ("int", 0)}):
        registry.register("s", record(**fields))
    registry.register("other", record())
    if permanent:
        registry.soft_delete("s")
    registry.run(DELETES["subject"], permanent)
    *earlier, last = registry.store.commits
    for length in range(1, len(last)):
        store = MemoryStore()
        store.commits = [*earlier, last[:length]]
        with Registry(store) as restarted:
            restarted.run(lambda _: None)
            state = restarted.state
            assert all(state.content(version).text for versions in state.subjects.values() for version in versions)
            if state.subjects.get("s"):
                restarted.run(DELETES["subject"], permanent)
            restarted.run(deleting.erase_leftovers)
            assert restarted.numbers("s") == ([] if permanent else [1, 2, 3])
            assert rows_of(restarted.state)["content"] == rows_of(registry.state)["content"], length
            assert restarted.register("new", record("New")).id == 4
