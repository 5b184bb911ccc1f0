import gc
import sys
from pathlib import Path

import pytest

RECURSION_LIMIT = sys.getrecursionlimit()

pytest_plugins = [
    "tests.support.markers",
    "tests.support.properties",
    "tests.support.kafka",
    "tests.support.postgres",
    "tests.support.proxy",
    "tests.support.server",
    "tests.support.security",
    "tests.support.browser",
    "tests.support.consoles",
    "tests.support.stores",
    "tests.support.vault_server",
]


def pytest_addoption(parser):
    parser.addoption("--interop", action="store_true", help="use Apache Kafka as the broker, and collect tests/interop")


def pytest_ignore_collect(collection_path, config):
    if collection_path == Path(__file__).with_name("interop") and not config.getoption("interop"):
        return True
    return None


def pytest_collection_finish():
    # The imported modules and collected tests live to the end, so the garbage collector need not walk them again.
    gc.freeze()


@pytest.fixture(autouse=True)
def usual_recursion_limit():
    """The libraries with which Confluent's client runs rules raise it for the whole process."""
    sys.setrecursionlimit(RECURSION_LIMIT)
