"""What a state keeps beside its rows stays true to them, however they change."""

import asyncio
import random

import pytest

from schemary.registry.engine.indexes import Index
from schemary.registry.engine.schema_rows import Version
from schemary.registry.engine.state import State
from schemary.registry.wiring import WIRING
from schemary.runtime import yielding

BY_ID = Index(Version, lambda version: (version.id,))


def change_at_random(state, chance, times):
    for _ in range(times):
        version = Version(f"s{chance.randrange(3000)}", 1, chance.randrange(200), 1, "1", 0, 0, "someone")
        state.apply((Version.table, version.key, version if chance.random() < 0.7 else None))


@pytest.mark.parametrize("rounds", [3, 1000], ids=["read before it is built", "built"])
def test_an_index_that_is_built_gradually_follows_the_changes_meanwhile(monkeypatch, rounds):
    monkeypatch.setattr(yielding, "_TURN_SECONDS", -1)
    state, chance = State(WIRING), random.Random(1)
    change_at_random(state, chance, 5000)

    async def main():
        building = asyncio.create_task(state.build_gradually(BY_ID))
        for _ in range(rounds):
            await asyncio.sleep(0)
            change_at_random(state, chance, 10)
        assert state.is_slow_to_find(BY_ID) == (rounds == 3) != building.done()

    asyncio.run(main())
    for id in range(200):
        expected = [version.subject for version in state.rows(Version).values() if version.id == id]
        assert sorted(version.subject for version in state.find(BY_ID, id)) == sorted(expected)


def test_the_names_stay_sorted_and_a_list_that_was_given_out_stays_as_it_was():
    state, chance = State(WIRING), random.Random(2)
    for changes in (0, 1, 3000, 5, 700, 1, 2000):
        given = state.subject_names()
        before = list(given)
        change_at_random(state, chance, changes)
        assert state.subject_names() == sorted(state.subjects)
        assert given == before
