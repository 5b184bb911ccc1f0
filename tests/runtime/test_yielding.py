"""Long work takes turns on the event loop. Here they end at once, so that no outcome depends on speed."""

import asyncio
import random

import pytest

from schemary.runtime import yielding


@pytest.fixture(autouse=True)
def short_turns(monkeypatch):
    monkeypatch.setattr(yielding, "_TURN_SECONDS", -1)


def test_a_quick_request_goes_ahead_of_the_large_ones_that_wait():
    order = []

    async def quick():
        order.append("quick")

    async def large(number, tasks):
        await yielding.request_turn()
        order.append(number)
        if number == 1:
            tasks.create_task(quick())

    async def main():
        async with asyncio.TaskGroup() as tasks:
            for number in range(5):
                tasks.create_task(large(number, tasks))

    asyncio.run(main())
    assert order == [0, 1, "quick", 2, 3, 4]


def test_a_job_alternates_with_any_number_of_requests():
    order = []

    async def work(turn, name, steps):
        for _ in range(steps):
            await turn()
            order.append(name)

    async def main():
        await asyncio.gather(work(yielding.job_turn, "j", 3), *(work(yielding.request_turn, "r", 1) for _ in range(6)))

    asyncio.run(main())
    assert "".join(order) == "jrjrjrrrr"


@pytest.mark.parametrize("count", [0, 20, 1500, 10**30])
@pytest.mark.parametrize("descending", [False, True])
def test_sorting_in_turns_gives_the_order_of_a_stable_sort(count, descending):
    chance = random.Random(1)
    items = [{"rank": chance.randrange(50), "place": place} for place in range(3500)]
    expected = sorted(items, key=lambda item: item["rank"])[:: -1 if descending else 1][:count]
    found = asyncio.run(yielding.first_sorted(items, lambda item: item["rank"], count, descending=descending))
    assert found == expected
