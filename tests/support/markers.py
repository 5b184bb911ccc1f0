"""A pytest plugin that marks each test with what it needs, going by its folder and its fixtures."""

from pathlib import Path

import pytest

TESTS = Path(__file__).parents[1]

_MARKERS = {
    "service": "needs a Schemary server, PostgreSQL, a broker or a browser",
    "kafka": "needs a broker, so `make interop` runs it on Apache Kafka",
    "interop": "needs Java, or a client in another language",
}
# Other fixtures that need a service use one of these.
_FIXTURES = {
    "service": {
        "schemary_registry",
        "schemary_session_registry",
        "empty_api",
        "secured",
        "second",
        "postgres",
        "vault",
        "browse",
    },
    "kafka": {"kafka_brokers", "own_broker"},
}
_FOLDERS = {"service": TESTS / "e2e", "interop": TESTS / "interop"}


def pytest_configure(config):
    for marker, meaning in _MARKERS.items():
        config.addinivalue_line("markers", f"{marker}: {meaning}")


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    for item in items:
        for marker, fixtures in _FIXTURES.items():
            if fixtures.intersection(item.fixturenames):
                item.add_marker(marker)
        for marker, folder in _FOLDERS.items():
            if item.path.is_relative_to(folder):
                item.add_marker(marker)
        if item.get_closest_marker("kafka") or item.get_closest_marker("interop"):
            item.add_marker("service")
