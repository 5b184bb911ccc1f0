import pytest

from schemary.testing import RegistryProcess
from tests.support.apicurio import Artifact
from tests.support.cli import Cli
from tests.support.migrating import PLAIN
from tests.support.moving import fill
from tests.support.pulsar import Topic, avro
from tests.support.security import Secured, acl, basic
from tests.support.server import Http, record

LOST = {
    "Pulsar's types": "acme/prod:events",
    "namespaces": "acme/prod:events",
    "levels and modes": "acme/prod:events",
    "auto-update": "acme/prod:events",
    "other formats": "api",
    "Apicurio's global IDs": "api, labelled",
    "version labels": "labelled",
    "validation keys": "orders-value",
}


@pytest.fixture(scope="module")
def source():
    with RegistryProcess() as server:
        api = Http(server.url)
        api.register("orders-value", record("Order"))
        api.ok("PATCH", "/api/v1/topics/orders", {"settings": {"redpanda.value.schema.id.validation": "true"}})
        topic = Topic(api, "acme", name="events")
        topic.upload(avro("id", type="JSON"))
        topic.set_namespace("isAllowAutoUpdateSchema", False)
        Artifact(api, "default", "api").create("type Query { id: ID }", "GRAPHQL")
        Artifact(api, "default", "labelled").create(record("Labelled"), version="1.0")
        yield api


def losses(result):
    """The subjects named for each kind of thing, by the words of `LOST`."""
    lines = [line for line in result.err.splitlines() if line.startswith("Not copied")]
    return {words: line.rpartition("(")[2].removesuffix(").") for words in LOST for line in lines if words in line}


def test_pull_and_a_migration_to_another_product_name_what_they_leave_behind(tmp_path, source, empty_api):
    cli, migrate = Cli(tmp_path, registry=source.url), ("migrate", "--from", source.url, "--to", empty_api.url + PLAIN)
    assert "--allow-partial" in cli(*migrate, code=1).err
    assert empty_api.get("/subjects") == []
    assert losses(cli(*migrate, "--allow-partial", "--dry-run")) == LOST
    assert losses(partial := cli(*migrate, "--allow-partial")) == LOST
    assert "Verified" not in partial.out
    assert losses(cli("pull", "folder")) == LOST


def test_subjects_that_were_not_asked_for_are_not_named(tmp_path, source, empty_api):
    cli = Cli(tmp_path, registry=source.url)
    assert losses(cli("pull", "folder", "--prefix", "orders")) == {"validation keys": "orders-value"}
    excluding = "--dry-run", "--allow-partial", "--exclude", "acme/prod:events"
    assert "events" not in cli("migrate", "--from", source.url, "--to", empty_api.url + PLAIN, *excluding).err


def test_what_came_through_confluents_api_loses_nothing(tmp_path, empty_api):
    fill(empty_api)
    assert Cli(tmp_path, registry=empty_api.url)("pull", "folder").err == ""


def test_only_subjects_that_the_caller_may_see_are_named():
    with Secured() as server:
        server.user("reader", acl("reader", "READ", "mine"))
        for name in ("mine", "theirs"):
            Topic(server.admin, "public", "default", name).upload(avro("id"))
        found = Http(server.url, basic("reader")).get("/api/v1/migration/unportable")
    assert {subject for subjects in found.values() for subject in subjects} == {"mine"}
