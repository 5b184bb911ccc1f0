"""No ID becomes unreadable unless someone who may delete asked for a permanent delete of a subject that has it."""

from contextlib import suppress

import pytest
from hypothesis import given
from msgspec.structs import replace

from schemary.errors import SchemaryError
from schemary.formats.pulsar.info import SchemaInfo
from schemary.registry import live_settings, wiring
from schemary.registry.apicurio import groups, publishing, removing, states
from schemary.registry.apicurio.addresses import address
from schemary.registry.apicurio.rows import NOTHING, About, Branch, Comment, Stamp, VersionNotes
from schemary.registry.engine.caller import Caller
from schemary.registry.engine.node import SERVER
from schemary.registry.errors import Conflict, NotPermitted
from schemary.registry.pulsar import schemas
from schemary.registry.subjects import allocation, associations, configuring, deleting, queries, registering, undeleting
from schemary.registry.subjects.associations import Association, DesiredAssociation, Resource
from schemary.registry.subjects.inheritance import group_of
from schemary.registry.subjects.proposals import Proposal
from schemary.registry.topics import sightings
from tests.support.properties import RANDOMS
from tests.support.registry import Registry, record, rows_of

TEXTS = [record(a="int"), record(a="long"), record(a="string")]
PLACES = [address(".", "default", "a"), address(".", "shop", "a"), address(".", "shop", "b"), address(".x", None, "a")]
WRITER = Caller("writer")


class AllButDelete:
    """An authorizer."""

    def allows(self, state, caller, action, subject):
        return action != "delete"

    def require(self, state, caller, action, subject, alias):
        if action == "delete":
            raise NotPermitted("No grant")


def any_call(random, state):
    """A decision, and the subjects that it asks to delete permanently."""
    where, text, number = random.choice(PLACES), random.choice(TEXTS), random.randint(1, 2)
    subject, context, group, force = where.subject, where.context, where.group, random.random() < 0.5
    scope = random.choice([subject, "", ":.x:", ":.__GLOBAL:"])
    sent, topic = publishing.Submission(text), Resource("t", "cluster", "1", "topic")
    strong = DesiredAssociation("value", subject, "STRONG", False, None)
    harmless = [
        *[lambda tx: registering.register(tx, subject, Proposal(text))] * 5,
        *[lambda tx: deleting.delete_subject(tx, subject, permanent=False, force=force)] * 2,
        *[lambda tx: configuring.set_mode(tx, scope, "READWRITE", force=force)] * 2,
        lambda tx: configuring.set_mode(tx, scope, "IMPORT", force=force),
        lambda tx: registering.register(tx, subject, Proposal(text, id=number + 1, version=number)),
        lambda tx: deleting.delete_version(tx, subject, number, permanent=False, force=force),
        lambda tx: deleting.delete_context(tx, context),
        lambda tx: undeleting.undelete_subject(tx, subject),
        lambda tx: undeleting.undelete_version(tx, subject, number),
        lambda tx: associations.associate(tx, ".", topic, strong, create=False),
        lambda tx: associations.dissociate(tx, list(tx.state.rows(Association).values()), cascade=True),
        lambda tx: publishing.create(tx, where, "AVRO", NOTHING, sent, if_exists="add"),
        lambda tx: states.change(tx, where, str(number), "DISABLED" if force else "ENABLED", upload=True),
        lambda tx: groups.empty(tx, context, group, permanent=False, force=force),
        lambda tx: groups.delete(tx, context, group, permanent=False, force=force),
        lambda tx: schemas.upload(tx, where, SchemaInfo("AVRO", text)),
        lambda tx: schemas.delete(tx, where),
    ]
    if random.random() < 0.9:
        return random.choice(harmless), []
    members = [p.subject for p in PLACES if (p.context, group_of(state, p.subject)) == (context, group)]
    return random.choice(
        [
            (lambda tx: deleting.delete_subject(tx, subject, permanent=True, force=force), [subject]),
            (lambda tx: deleting.delete_version(tx, subject, number, permanent=True, force=force), [subject]),
            (lambda tx: removing.delete_artifact(tx, where, force=force), [subject]),
            (lambda tx: removing.delete_version(tx, where, str(number), force=force), [subject]),
            (lambda tx: schemas.erase(tx, where, even_if_seen=force), [subject]),
            (lambda tx: groups.empty(tx, context, group, permanent=True, force=force), members),
        ]
    )


def readable(registry):
    """What each subject's consumers can fetch by ID."""
    state = registry.state
    pairs = {(subject, version.id) for subject, versions in state.subjects.items() for version in versions}
    return {(subject, id): state.content(registry.run(queries.by_id, id, subject)).text for subject, id in pairs}


@given(RANDOMS)
def test_an_id_stays_readable_until_its_permanent_delete_is_asked_for(random):
    with Registry(wiring=replace(wiring.WIRING, authorizer=AllButDelete())) as registry:
        registry.run(allocation.ensure_group, ".", "shop")
        before = {}
        for _ in range(50):
            (decide, doomed), caller = any_call(random, registry.state), random.choice([SERVER, SERVER, WRITER])
            with suppress(SchemaryError):
                registry.run(decide, caller=caller)
            after = readable(registry)
            lost = {subject for (subject, _), _ in before.items() - after.items()}
            assert lost <= set(doomed if caller is SERVER else ())
            before = after


@pytest.mark.parametrize("scope", ["s", "", ":.__GLOBAL:"])
def test_entering_import_mode_keeps_soft_deleted_subjects(registry, scope):
    registry.register("s", TEXTS[0])
    registry.soft_delete("s")
    registry.run(configuring.set_mode, scope, "IMPORT", force=False)
    assert readable(registry) == {("s", 1): TEXTS[0].replace(" ", "")}
    if scope == "s":
        with pytest.raises(NotPermitted, match="delete it permanently to make room"):
            registry.run(registering.register, "s", Proposal(TEXTS[1], id=7, version=1))


STAMP = Stamp(0, "ann")


@pytest.mark.parametrize(
    "mark",
    [
        lambda tx: tx.put(Comment("s", 1, 1, "1", "Keep", STAMP)),
        lambda tx: tx.put(VersionNotes("s", 1, 1, About(labels={"team": "a"}), STAMP)),
        lambda tx: tx.put(Branch("s", 0, "stable", None, (1,), STAMP, STAMP)),
        lambda tx: tx.put(replace(tx.state.subjects["s"][0], label="v1.0")),
        lambda tx: publishing.add_version(tx, address(".", None, "s"), publishing.Submission(TEXTS[0])),
        lambda tx: sightings.record(tx, [("orders", 1)]),
    ],
    ids=["comment", "labels", "branch", "version label", "Apicurio's global ID", "sighting"],
)
def test_registering_again_keeps_a_soft_deleted_twin_that_has_something_to_lose(registry, mark):
    registry.register("s", TEXTS[0])
    registry.run(mark)
    marked = registry.numbers("s")[-1]
    registry.soft_delete("s")
    registry.register("s", TEXTS[0])
    assert registry.numbers("s")[-2:] == [marked, marked + 1]


@pytest.mark.parametrize(("where", "by_apicurio"), [(PLACES[0], True), (PLACES[1], True), (PLACES[1], False)])
def test_apicurios_setting_lets_one_call_erase_only_a_named_group_of_its_own_artifacts(registry, where, by_apicurio):
    registry.run(allocation.ensure_group, ".", "shop")
    if by_apicurio:
        registry.run(publishing.create, where, "AVRO", NOTHING, publishing.Submission(TEXTS[0]))
    else:
        registry.register(where.subject, TEXTS[0])
    before = rows_of(registry.state)
    with pytest.raises(Conflict, match="permanent=true"):
        registry.run(groups.empty, ".", where.group, permanent=False, force=True)
    assert rows_of(registry.state) == before
    registry.run(live_settings.change, live_settings.GROUP_DELETION, "true")
    with suppress(Conflict):
        registry.run(groups.empty, ".", where.group, permanent=False, force=False)
    assert bool(readable(registry)) != (by_apicurio and where.group == "shop")


def test_a_group_with_no_version_is_deleted_without_ado(registry):
    registry.run(publishing.create, PLACES[1], "AVRO", NOTHING, None)
    registry.run(groups.delete, ".", "shop", permanent=False, force=False)
    assert groups.rows(registry.state, ".") == []


@pytest.mark.parametrize(("comment", "left"), [("// Kept\n", [2]), ("// Other\n", [1, 2])])
def test_a_twin_is_kept_for_its_protobuf_comments_only_if_they_would_be_lost(registry, comment, left):
    def register(comment):
        registry.run(registering.register, "s", Proposal(f'syntax = "proto3";\n{comment}message M {{}}', "PROTOBUF"))

    register("// Kept\n")
    registry.soft_delete("s")
    register(comment)
    assert registry.numbers("s") == left
