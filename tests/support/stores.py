"""A pytest plugin: the three stores, used without an event loop to manage."""

import asyncio
import sqlite3
from contextlib import closing
from urllib.parse import urlsplit

import pytest

from schemary.store.log import START
from schemary.store.urls import store_at
from tests.support.relay import Relay

_REMOTE = [pytest.param("postgres", marks=pytest.mark.service), pytest.param("kafka", marks=pytest.mark.kafka)]


class Node:
    """An open store, with the state that a reader builds from it."""

    def __init__(self, store, run):
        self.store, self.run = store, run
        self.position, self.state = START, {}
        run(store.open())

    def catch_up(self):
        records = []
        self.position = self.run(self.store.read(self.position, records.extend))
        self._apply(records)
        return self.state

    def reload(self):
        self.position, self.state = START, {}
        return self.catch_up()

    def append(self, records, journal=()):
        records = list(records.items()) if isinstance(records, dict) else records
        self.position = self.run(self.store.append(self.position, records, journal))
        self._apply(records)

    def journal(self, *, limit=100, newest=False, **bounds):
        return self.run(self.store.journal(limit=limit, newest=newest, **bounds))

    def maintain(self, journal_seconds=3600):
        self.run(self.store.maintain(journal_seconds=journal_seconds))

    def close(self):
        self.run(self.store.close())

    def _apply(self, records):
        self.state.update(records)
        self.state = {key: value for key, value in self.state.items() if value is not None}


def copy_database(source, target):
    with closing(sqlite3.connect(source)) as one, closing(sqlite3.connect(target)) as other:
        one.backup(other)


@pytest.fixture
def open_node():
    """Opens a store or a URL, and closes it after the test."""
    nodes = []
    with asyncio.Runner() as runner:

        def open_node(store):
            nodes.append(Node(store_at(store) if isinstance(store, str) else store, runner.run))
            return nodes[-1]

        yield open_node
        for node in nodes:
            node.close()


@pytest.fixture
def sqlite_url(tmp_path):
    return f"sqlite:///{tmp_path}/store.db"


@pytest.fixture(params=["sqlite", *_REMOTE])
def store_url(request):
    return request.getfixturevalue(f"{request.param}_url")


@pytest.fixture(params=_REMOTE)
def remote_url(request):
    return request.getfixturevalue(f"{request.param}_url")


@pytest.fixture
def relay(remote_url):
    address = urlsplit(remote_url)
    if address.hostname != "127.0.0.1" or "," in address.netloc:
        pytest.skip("Cutting a node off needs a single broker on 127.0.0.1.")
    with Relay(address.port) as relay:
        yield relay
