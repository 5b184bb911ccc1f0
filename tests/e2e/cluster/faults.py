"""Three nodes on one store, each behind its own relay, and the ways to hurt them."""

import os
import signal
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from pathlib import Path

from schemary.testing import RegistryProcess
from tests.support.relay import Relay
from tests.support.services import eventually

BREAKAGES = ("stale-reads", "blind-appends", "lost-writes")
"""Defined in broken/sitecustomize.py."""


class Cluster(ExitStack):
    def __init__(self, url, service=None, *, broken=None):
        """`service` is the store's server, with `port`, `durable`, `start` and `stop`. SQLite has none."""
        super().__init__()
        self._service = service
        self._relays = [self.enter_context(Relay(service.port)) for _ in range(3)] if service else []
        path = os.pathsep.join([str(Path(__file__).with_name("broken")), *sys.path])
        env = {"PYTHONPATH": path, "BROKEN_STORE": broken} if broken else {}
        urls = [relay.url_for(url) for relay in self._relays] or [url] * 3
        self.nodes = [RegistryProcess("--maintenance-seconds", "2", store=url, env=env) for url in urls]
        for node in self.nodes:
            self.callback(node.close)
        self.faults = [self.kill_node, self.pause_node]
        if service:
            self.faults += [self.stall_node, self.lose_replies, self.cut_off_all, self.restart_store]

    def start(self):
        with ThreadPoolExecutor() as pool:
            list(pool.map(RegistryProcess.start, self.nodes))

    def settle(self):
        """Nodes must recover by themselves."""
        for node in self.nodes:
            eventually(node.ready, f"the node at {node.url} to recover", seconds=90)

    def kill_node(self, node, seconds):
        self.nodes[node].kill()
        time.sleep(seconds / 4)
        self.nodes[node].start()

    def pause_node(self, node, seconds):
        os.killpg(self.nodes[node].process.pid, signal.SIGSTOP)
        try:
            time.sleep(seconds)
        finally:
            os.killpg(self.nodes[node].process.pid, signal.SIGCONT)

    def stall_node(self, node, seconds):
        self._relays[node].stall()
        time.sleep(seconds)
        self._relays[node].heal()

    def lose_replies(self, node, seconds):
        for _ in range(5):
            self._relays[node].hold_replies()
            time.sleep(seconds / 20)
            self._relays[node].reset()
            time.sleep(seconds / 5)

    def cut_off_all(self, _node, seconds):
        for relay in self._relays:
            relay.refuse()
        time.sleep(seconds)
        for relay in self._relays:
            relay.heal()

    def restart_store(self, _node, _seconds):
        if not self._service.durable:
            # noida-db acknowledges writes while it shuts down, and then forgets them.
            for relay in self._relays:
                relay.refuse()
            time.sleep(0.3)
        self._service.stop()
        self._service.start()
        for relay in self._relays:
            relay.heal()
