"""Clients that register, delete, configure and read a few subjects at a time, on any node."""

import http.client
import itertools
import json
import random
import threading
import time
from collections import Counter

from tests.e2e.cluster.history import ABSENT, REFUSED, UNKNOWN, WRITES, Operation, Schema, Version

_MIX = {
    "register": 30,
    "delete": 3,
    "delete-latest": 3,
    "purge": 4,
    "configure": 4,
    "latest": 22,
    "level": 6,
    "numbers": 10,
    "everything": 4,
    "by-id": 14,
}
_BUSY_SUBJECTS = 4
# The search grows with a subject's operations, and doubles with each unanswered write.
_OPERATIONS_PER_SUBJECT = 120
_UNKNOWNS_PER_SUBJECT = 3


def text_of(schema):
    symbols = {"type": "enum", "name": "Step", "symbols": [f"S{step}" for step in range(schema.step + 1)]}
    fields = [{"name": "step", "type": symbols}, {"name": f"f{schema.flavour}", "type": "int", "default": 0}]
    return json.dumps({"type": "record", "name": "Event", "fields": fields})


def schema_in(reply):
    step, flavour = json.loads(reply["schema"])["fields"]
    return Schema(len(step["type"]["symbols"]) - 1, int(flavour["name"][1:]))


_CALLS = {
    "register": ("POST", "/subjects/{subject}/versions", lambda reply: reply["id"]),
    "delete": ("DELETE", "/subjects/{subject}", tuple),
    "delete-latest": ("DELETE", "/subjects/{subject}/versions/latest", int),
    "purge": ("DELETE", "/subjects/{subject}?permanent=true", tuple),
    "configure": ("PUT", "/config/{subject}", lambda reply: reply["compatibility"]),
    "latest": ("GET", "/subjects/{subject}/versions/latest", lambda r: Version(r["version"], schema_in(r), r["id"])),
    "level": ("GET", "/config/{subject}", lambda reply: reply["compatibilityLevel"]),
    "numbers": ("GET", "/subjects/{subject}/versions", tuple),
    "everything": (
        "GET",
        "/schemas?deleted=true&subjectPrefix={subject}",
        lambda reply: tuple((row["version"], schema_in(row)) for row in reply),
    ),
    "by-id": ("GET", "/schemas/ids/{argument}", schema_in),
}
_BODIES = {"register": lambda schema: {"schema": text_of(schema)}, "configure": lambda level: {"compatibility": level}}
_OUTCOMES = {404: ABSENT, 409: REFUSED, 503: UNKNOWN}


class Client:
    def __init__(self, ports, workload):
        self._connections = [http.client.HTTPConnection("127.0.0.1", port, timeout=2) for port in ports]
        self._workload = workload

    def close(self):
        for connection in self._connections:
            connection.close()

    def perform(self, node, kind, subject, argument=None):
        """Record one operation. None if it was never sent."""
        method, path, read = _CALLS[kind]
        body = json.dumps(_BODIES[kind](argument)) if kind in _BODIES else None
        connection, began = self._connections[node], time.monotonic()
        try:
            path = path.format(subject=subject, argument=argument)
            connection.request(method, path, body, {"Content-Type": "application/json"})
            response = connection.getresponse()
            status, reply = response.status, response.read()
        except (OSError, http.client.HTTPException) as error:
            connection.close()
            if isinstance(error, ConnectionRefusedError):
                return None
            status, reply = 503, b""
        ended = time.monotonic()
        if status != 200 and status not in _OUTCOMES:
            self._workload.surprises.append(f"{method} {path} on node {node} gave {status}: {reply[:300]}")
        outcome = read(json.loads(reply)) if status == 200 else _OUTCOMES.get(status, UNKNOWN)
        if outcome != UNKNOWN or kind in WRITES:
            self._workload.history.append(Operation(kind, subject, argument, outcome, began, ended, node))
        return outcome


class Workload:
    def __init__(self, ports, *, seed, clients, first_subject=0):
        self.history, self.surprises = [], []
        self._ports = ports
        self._numbers = itertools.count(first_subject)
        self._busy = [next(self._numbers) for _ in range(_BUSY_SUBJECTS)]
        self._uses, self._unknowns, self._steps = Counter(), Counter(), Counter()
        self._ids = [1]
        self._stopping = threading.Event()
        self._threads = [threading.Thread(target=self._work, args=(f"{seed}/{n}",)) for n in range(clients)]

    def __enter__(self):
        for thread in self._threads:
            thread.start()
        return self

    def __exit__(self, *_):
        self._stopping.set()
        for thread in self._threads:
            thread.join()

    @property
    def answered(self):
        return len(self.history) - self._unknowns.total()

    def has_reached(self, answered):
        """Also true once going on is pointless."""
        return self.answered >= answered or len(self.surprises) > 20 or not any(t.is_alive() for t in self._threads)

    def read_everything(self):
        """Every node's last word on every subject, which shows any write that was lost."""
        client = Client(self._ports, self)
        for node, number, kind in itertools.product(range(len(self._ports)), self._uses, ("everything", "level")):
            if client.perform(node, kind, _subject(number)) in (None, UNKNOWN):
                self.surprises.append(f"Node {node} does not answer though every fault is over")
                break
        client.close()

    def _work(self, seed):
        chance, client = random.Random(seed), Client(self._ports, self)
        shunned_until = [0.0] * len(self._ports)
        try:
            while not self._stopping.is_set():
                # Leaving a failing node alone for a moment keeps the others under load.
                nodes = [node for node, until in enumerate(shunned_until) if until < time.monotonic()]
                if not nodes:
                    time.sleep(0.05)
                elif self._step(chance, client, node := chance.choice(nodes)) in (None, UNKNOWN):
                    shunned_until[node] = time.monotonic() + chance.uniform(0.1, 1.5)
        except Exception as error:
            self.surprises.append(f"A client could not read a reply: {error!r}")
        client.close()

    def _step(self, chance, client, node):
        slot = chance.randrange(_BUSY_SUBJECTS)
        number = self._busy[slot]
        kind = chance.choices(list(_MIX), list(_MIX.values()))[0]
        arguments = {
            # Neighbouring subjects draw the same schemas, so that they share IDs.
            "register": Schema(max(0, self._steps[number] + chance.randint(-1, 2)), number // 2 + chance.randrange(3)),
            "configure": chance.choice(["NONE", "BACKWARD", "BACKWARD"]),
            "by-id": chance.choice(self._ids[-chance.choice([2, 2, 1000]) :]),
        }
        outcome = client.perform(node, kind, _subject(number), arguments.get(kind))
        self._uses[number] += outcome is not None
        if outcome == UNKNOWN and kind in WRITES:
            self._unknowns[number] += 1
        elif kind == "register" and isinstance(outcome, int):
            self._ids.append(outcome)
            self._steps[number] = arguments[kind].step
        worn = self._uses[number] >= _OPERATIONS_PER_SUBJECT or self._unknowns[number] >= _UNKNOWNS_PER_SUBJECT
        if worn and self._busy[slot] == number:
            self._busy[slot] = next(self._numbers)
        return outcome


def _subject(number):
    return f"s{number:06}"
