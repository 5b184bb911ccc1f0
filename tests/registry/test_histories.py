"""What holds after any history of registrations, imports, deletes and settings, made on two nodes."""

from contextlib import ExitStack, suppress
from itertools import chain

from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, invariant, rule

from schemary.errors import SchemaryError
from schemary.model import names
from schemary.model.contracts import Reference
from schemary.registry.engine.schema_rows import Counters, Version
from schemary.registry.subjects import configuring, deleting, registering
from schemary.registry.subjects.proposals import Proposal
from schemary.registry.tables import TABLES
from tests.support.registry import MemoryStore, Registry, record, replayed, rows_of

NODES = st.sampled_from([0, 1])
SUBJECTS = st.sampled_from(["a", "b", ":.other:a"])
TEXTS = st.sampled_from([record(), record(id=("int", 0)), record(id=("long", 0)), record(id="string")])
NUMBERS = st.integers(1, 3)


class Histories(RuleBasedStateMachine):
    def __init__(self):
        super().__init__()
        self.store, self.stack = MemoryStore(), ExitStack()
        self.nodes = [self.stack.enter_context(Registry(self.store)) for _ in range(2)]
        self.meanings, self.prefix, self.commits_seen = {}, replayed([]), 0

    def teardown(self):
        self.stack.close()

    def attempt(self, node, decide, *arguments, **keywords):
        """A refusal has to leave no trace."""
        end = self.store.end
        with suppress(SchemaryError):
            return self.nodes[node].run(decide, *arguments, **keywords)
        assert self.store.end == end
        return None

    def note(self, version, text):
        if version:
            place = names.context_of(version.subject), version.id
            assert self.meanings.setdefault(place, text) == text, "An ID means two schemas."

    @rule(node=NODES, subject=SUBJECTS, text=TEXTS)
    def register(self, node, subject, text):
        self.note(self.attempt(node, registering.register, subject, Proposal(text)), text)

    @rule(node=NODES, number=NUMBERS)
    def refer(self, node, number):
        proposal = Proposal(record("Invoice", order="Order"), references=(Reference("Order", "a", number),))
        self.note(self.attempt(node, registering.register, "c", proposal), proposal)

    @rule(node=NODES, subject=SUBJECTS, text=TEXTS, id=NUMBERS, number=NUMBERS)
    def import_(self, node, subject, text, id, number):
        def decide(tx):
            configuring.set_mode(tx, subject, "IMPORT", force=True)
            version = registering.register(tx, subject, Proposal(text, id=id, version=number))
            configuring.set_mode(tx, subject, None, force=False)
            return version

        self.note(self.attempt(node, decide), text)

    @rule(node=NODES, subject=SUBJECTS, number=NUMBERS, permanent=st.booleans())
    def delete_version(self, node, subject, number, permanent):
        self.attempt(node, deleting.delete_version, subject, number, permanent=permanent)

    @rule(node=NODES, subject=SUBJECTS, permanent=st.booleans())
    def delete_subject(self, node, subject, permanent):
        self.attempt(node, deleting.delete_subject, subject, permanent=False)
        if permanent:
            self.attempt(node, deleting.delete_subject, subject, permanent=True)

    @rule(node=NODES, scope=st.sampled_from(["", "a"]), level=st.sampled_from([None, "NONE", "FULL"]))
    def configure(self, node, scope, level):
        self.attempt(node, configuring.update_config, scope, {"compatibility_level": level})

    @invariant()
    def each_node_holds_the_replay_of_the_log(self):
        expected = replayed(chain.from_iterable(self.store.commits))
        for node in self.nodes:
            if node.node.replica.position == self.store.end:
                assert (rows_of(node.state), node.state.subjects) == (rows_of(expected), expected.subjects)

    @invariant()
    def every_prefix_of_a_commit_is_a_valid_state(self):
        for each in chain.from_iterable(self.store.commits[self.commits_seen :]):
            self.prefix.apply(TABLES.from_record(each))
            assert_valid(self.prefix)
        self.commits_seen = len(self.store.commits)


def assert_valid(state):
    versions = state.rows(Version).values()
    places = {(version.subject, version.number) for version in versions}
    for version in versions:
        content = state.content(version)
        assert version.global_id <= state.get(Counters, content.context).global_id
        assert all((reference.subject, reference.version) in places for reference in content.references)
    for content in state.contents.values():
        assert content.id <= state.get(Counters, content.context).id


TestHistories = Histories.TestCase
TestHistories.settings = settings(
    max_examples=60, stateful_step_count=30, deadline=None, derandomize=True, database=None
)
