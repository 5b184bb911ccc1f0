import pytest

from schemary.formats.source import Source
from schemary.model.contracts import Metadata
from schemary.registry.subjects import comments, deleting, registering
from schemary.registry.subjects.proposals import Proposal
from tests.support.registry import Registry, rows_of

BARE = 'syntax = "proto3";\noption java_package = "http://a/*";\nmessage M { string a = 1; }\n'
COMMENTED = BARE.replace("message", "// Mine\nmessage")


@pytest.fixture
def registry():
    with Registry() as registry:
        yield registry


def register(registry, subject, text, *, upload=False, **fields):
    return registry.run(registering.register, subject, Proposal(text, "PROTOBUF", **fields), upload=upload)


def test_comments_belong_to_a_version_and_leave_its_id_alone(registry):
    mine, bare = register(registry, "a", COMMENTED), register(registry, "b", BARE)
    assert mine.id == bare.id
    assert [comments.commented_text(registry.state, each) for each in (mine, bare)] == [COMMENTED, None]


def test_a_descriptor_is_not_taken_for_comments(registry):
    text = BARE.replace("http://a/*", "").replace("a = 1;", "a = 1; } enum E { A = 0; B = -1;")
    serialized = Source("PROTOBUF", text).parse().render("serialized")
    assert "//" in serialized
    version = register(registry, "a", serialized)
    assert comments.commented_text(registry.state, version) is None


def test_only_an_upload_with_comments_changes_those_of_a_known_version(registry):
    version, other = register(registry, "a", COMMENTED), COMMENTED.replace("Mine", "Yours")
    register(registry, "a", other)
    register(registry, "a", BARE, upload=True)
    assert comments.commented_text(registry.state, version) == COMMENTED
    assert register(registry, "a", other, upload=True) == version
    assert comments.commented_text(registry.state, version) == other


def test_a_version_that_changes_only_metadata_has_the_comments_before_it(registry):
    register(registry, "a", COMMENTED)
    second = register(registry, "a", "", metadata=Metadata(properties={"owner": "ann"}))
    assert (second.number, comments.commented_text(registry.state, second)) == (2, COMMENTED)


def test_comments_are_erased_with_their_version(registry):
    register(registry, "a", COMMENTED)
    registry.soft_delete("a")
    assert "commented-text" in rows_of(registry.state)
    registry.run(deleting.delete_subject, "a", permanent=True)
    assert "commented-text" not in rows_of(registry.state)
