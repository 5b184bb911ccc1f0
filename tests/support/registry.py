"""A registry with no server: decisions made on a store in memory."""

import asyncio
import json

from schemary.registry.engine.node import SERVER, Node
from schemary.registry.engine.state import State
from schemary.registry.subjects import admission, configuring, deleting, registering
from schemary.registry.subjects.proposals import Proposal
from schemary.registry.wiring import WIRING
from schemary.store.errors import Conflict
from schemary.store.log import Entry, Position, Store


class MemoryStore(Store):
    location = "memory"

    def __init__(self):
        self.commits, self.entries = [], []

    @property
    def end(self):
        return Position(len(self.commits), 0)

    async def exists(self):
        return True

    async def open(self):
        pass

    async def close(self):
        pass

    async def append(self, after, records, journal=()):
        if after != self.end:
            raise Conflict("The log has grown.")
        self.commits.append(list(records))
        for value in journal:
            self.entries.append(Entry(len(self.entries), value))
        return self.end

    async def read(self, after, receive):
        for records in self.commits[after.offset :]:
            receive(records)
        return self.end

    def surely_ends_at(self, position):
        return position == self.end

    async def wait(self, after, seconds):
        await asyncio.sleep(seconds)

    async def journal(self, *, after=-1, before=None, limit, newest):
        found = self.entries[after + 1 : before]
        return (found[::-1] if newest else found)[:limit]

    async def maintain(self, *, journal_seconds):
        pass


class InlineWorkers:
    """Runs in this process what a server would hand to a worker."""

    async def run(self, function, *arguments):
        return function(*arguments)

    def close(self):
        pass


class Registry:
    """A real node. Use it as a context manager."""

    def __init__(self, store=None, wiring=WIRING):
        self.store = store or MemoryStore()
        self.node = Node(self.store, InlineWorkers(), wiring)
        self._loop = asyncio.new_event_loop()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.wait(self.node.close())
        self._loop.close()

    @property
    def state(self):
        return self.node.replica.state

    def wait(self, work):
        return self._loop.run_until_complete(work)

    def run(self, decide, *arguments, caller=SERVER, **keywords):
        return self.wait(self.node.run(caller, lambda tx: decide(tx, *arguments, **keywords)))

    def register(self, subject, text, references=(), **keywords):
        return self.run(registering.register, subject, Proposal(text, references=references), **keywords)

    def check(self, subject, text, references=(), *, number=None):
        """The kinds of finding."""
        outcome = self.run(admission.check, subject, Proposal(text, references=references), number, explain=False)
        return [finding.kind for finding in outcome.comparison.findings]

    def configure(self, scope, **changes):
        self.run(configuring.update_config, scope, changes)

    def soft_delete(self, subject):
        self.run(deleting.delete_subject, subject, permanent=False)

    def numbers(self, subject):
        """Soft-deleted versions included."""
        return [version.number for version in self.state.subjects.get(subject, ())]


def record(name="Order", /, **fields):
    """An Avro record. A field is given as its type, or as its type and its default."""
    described = [
        {"name": field, "type": kind} if isinstance(kind, str) else {"name": field, "type": kind[0], "default": kind[1]}
        for field, kind in fields.items()
    ]
    return json.dumps({"type": "record", "name": name, "fields": described})


def replayed(records):
    state = State(WIRING)
    for each in records:
        state.apply(WIRING.tables.from_record(each))
    return state


def rows_of(state):
    return {kind.table: dict(state.rows(kind)) for kind in WIRING.tables.backup if state.rows(kind)}
