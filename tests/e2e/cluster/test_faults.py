"""Short seeded runs of the history checker."""

import pytest

from tests.e2e.cluster.check import check
from tests.e2e.cluster.faults import BREAKAGES


def assert_sound(url, service, faults):
    report = check(url, service, operations=1000, faults=faults, seed=1, longest_fault=0.6, clients=6)
    assert (report.violations, report.surprises) == ([], [])
    assert report.faults.total() == faults
    assert report.answered["register"] > 100


def test_processes_on_one_sqlite_file_agree_through_faults(sqlite_url):
    assert_sound(sqlite_url, None, faults=2)


def test_nodes_on_postgres_agree_through_faults(postgres, postgres_url):
    assert_sound(postgres_url, postgres, faults=6)


def test_nodes_on_kafka_agree_through_faults(own_broker):
    assert_sound(f"kafka://{own_broker.address}/_schemas", own_broker, faults=6)


@pytest.mark.parametrize("breakage", BREAKAGES)
def test_a_broken_store_is_caught(sqlite_url, breakage):
    assert check(sqlite_url, None, operations=1500, faults=0, seed=1, broken=breakage).violations
