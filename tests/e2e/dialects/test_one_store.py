"""For each dialect that creates a subject and each that then writes to it: neither is a way round the other."""

import json
from itertools import product

import pytest

from tests.support.pulsar import Topic, payload
from tests.support.security import acl
from tests.support.server import record

UPLOAD = {"X-Schemary-Upload": "true"}


class Dialect:
    """One artifact, in a group that is also a Pulsar namespace. Changes return the raw answer."""

    def __init__(self, http, tenant, name="orders"):
        self.http, self.topic = http, Topic(http, tenant, name=name)
        self.group, self.name, self.subject = self.topic.group, name, self.topic.subject


class Confluent(Dialect):
    refused = 422

    def create(self, schema, headers=None):
        return self.http.send("POST", f"/subjects/{self.topic.quoted}/versions", {"schema": schema}, headers)

    write = create

    def latest(self):
        return self.http.send("GET", f"/subjects/{self.topic.quoted}/versions/latest/schema")

    def set_level(self, level):
        return self.http.send("PUT", f"/config/{self.topic.quoted}", {"compatibility": level})

    def hide(self):
        return self.http.send("DELETE", f"/subjects/{self.topic.quoted}")

    def erase(self):
        hidden = self.hide()
        if hidden.status not in (200, 404):
            return hidden
        return self.http.send("DELETE", f"/subjects/{self.topic.quoted}?permanent=true")


class Apicurio(Dialect):
    refused = 409

    @property
    def artifacts(self):
        return f"/apis/registry/v3/groups/{self.group.replace('/', '%2F')}/artifacts"

    def send(self, method, path, body=None, headers=None):
        return self.http.send(method, f"{self.artifacts}/{self.name}{path}", body, headers)

    def create(self, schema):
        body = {"artifactId": self.name, "artifactType": "AVRO", "firstVersion": self._version(schema)}
        return self.http.send("POST", self.artifacts, body)

    def write(self, schema, headers=None):
        return self.send("POST", "/versions", self._version(schema), headers)

    def latest(self):
        return self.send("GET", "/versions/branch=latest/content")

    def set_level(self, level):
        rule = {"ruleType": "COMPATIBILITY", "config": level}
        answer = self.send("PUT", "/rules/COMPATIBILITY", rule)
        return self.send("POST", "/rules", rule) if answer.status == 404 else answer

    def hide(self):
        return self.send("PUT", "/versions/1/state", {"state": "DISABLED"})

    def erase(self):
        return self.send("DELETE", "")

    @staticmethod
    def _version(schema):
        return {"content": {"content": schema, "contentType": "application/json"}}


class Pulsar(Dialect):
    refused = 409

    def create(self, schema, headers=None):
        return self.topic.post(payload("AVRO", schema))

    write = create

    def latest(self):
        answer = self.http.send("GET", f"{self.topic.path}/schema")
        return answer._replace(text=answer.json["data"]) if answer.status == 200 else answer

    def set_level(self, level):
        strategy = "ALWAYS_COMPATIBLE" if level == "NONE" else level
        return self.http.send("PUT", f"{self.topic.policies}/schemaCompatibilityStrategy", strategy)

    def hide(self):
        return self.topic.delete()

    def erase(self):
        return self.topic.delete("force=true")


DIALECTS = (Confluent, Apicurio, Pulsar)
every_pair = pytest.mark.parametrize(
    "kinds", list(product(DIALECTS, repeat=2)), ids=lambda kinds: "-".join(k.__name__ for k in kinds)
)


def done(answer):
    assert answer.status < 300, answer.text
    return answer


@pytest.fixture
def schemas(name):
    """The first, one that is compatible both ways, one only backward, and one only forward."""
    return record(name, "id"), record(name, "id", optional=["note"]), record(name), record(name, "id", "total")


@pytest.fixture
def dialects(secured, name, kinds, schemas):
    """The creator, which has registered the first schema, and the writer."""
    secured.admin.ok("POST", "/apis/registry/v3/groups", {"groupId": f"{name}/prod"})
    creator, writer = (kind(secured.admin, name) for kind in kinds)
    done(creator.create(schemas[0]))
    return creator, writer


def holds(dialect, schema):
    return done(dialect.latest()).json == json.loads(schema)


@every_pair
def test_each_reads_what_the_other_wrote(dialects, schemas):
    creator, writer = dialects
    assert holds(writer, schemas[0])
    done(writer.write(schemas[1]))
    assert holds(creator, schemas[1])
    done(writer.erase())
    assert creator.latest().status == 404


@every_pair
def test_the_creators_default_level_binds_the_writer(dialects, schemas):
    creator, writer = dialects
    assert writer.write(schemas[3]).status == 409
    assert writer.write(schemas[2]).status == (409 if isinstance(creator, Pulsar) else 200)


@every_pair
def test_a_rule_binds_the_writer(dialects, schemas):
    creator, writer = dialects
    done(creator.set_level("FORWARD"))
    assert writer.write(schemas[2]).status == 409
    assert holds(creator, schemas[0])
    done(writer.write(schemas[3]))


@every_pair
def test_a_namespaces_strategy_binds_the_writer(dialects, schemas):
    creator, writer = dialects
    creator.topic.set_namespace("schemaCompatibilityStrategy", "ALWAYS_INCOMPATIBLE")
    assert writer.write(schemas[1]).status == 409
    done(creator.set_level("FULL"))
    done(writer.write(schemas[1]))


@every_pair
def test_with_auto_update_off_only_uploads_pass(dialects, schemas):
    creator, writer = dialects
    creator.topic.set_namespace("isAllowAutoUpdateSchema", False)
    if not isinstance(writer, Pulsar):
        answer = writer.write(schemas[1])
        assert (answer.status, "X-Schemary-Upload" in answer.text) == (writer.refused, True)
    done(writer.write(schemas[1], UPLOAD))
    assert holds(creator, schemas[1])


@every_pair
@pytest.mark.parametrize("mode", ["READONLY", "IMPORT"])
def test_a_mode_binds_the_writer(dialects, schemas, mode):
    creator, writer = dialects
    creator.http.ok("PUT", f"/mode/{creator.topic.quoted}?force=true", {"mode": mode})
    answers = [writer.write(schemas[1], UPLOAD)]
    if mode == "READONLY":
        answers += [writer.set_level("NONE"), writer.hide(), writer.erase()]
    assert {answer.status for answer in answers} == {writer.refused}
    assert holds(creator, schemas[0])


@every_pair
def test_acls_bind_the_writer(secured, dialects, schemas, name):
    creator, subject = dialects[0], dialects[0].subject
    writer = type(dialects[1])(secured.user(name, acl(name, "ALL", f"{subject}-other")), name)
    steps = {
        "READ": [writer.latest],
        "WRITE": [lambda: writer.write(schemas[1])],
        "ALTER_CONFIGS": [lambda: writer.set_level("NONE")],
        "DELETE": [writer.hide, writer.erase],
    }
    for operation in list(steps):
        assert {step().status for remaining in steps.values() for step in remaining} == {403}, operation
        assert creator.latest().status == 200
        secured.allow(acl(name, operation, subject))
        for step in steps.pop(operation):
            done(step())


@every_pair
def test_a_reference_binds_the_writer(dialects, schemas, name):
    creator, writer = dialects
    text = json.dumps({"type": "record", "name": "Outer", "fields": [{"name": "inner", "type": name}]})
    outer = Pulsar(creator.http, name, "outer").topic
    creator.http.register(outer.quoted, text, references=[{"name": name, "subject": creator.subject, "version": 1}])

    assert [writer.hide().status, writer.erase().status] == [writer.refused] * 2
    assert holds(creator, schemas[0])
    assert json.loads(outer.get()["data"])["fields"][0]["type"] == json.loads(schemas[0])


@every_pair
def test_every_change_is_in_the_audit_trail(secured, dialects, schemas, name):
    creator = dialects[0]
    writer = type(dialects[1])(secured.user(name, acl(name, "ALL", creator.subject)), name)
    for step in (lambda: writer.write(schemas[1]), lambda: writer.set_level("FULL"), writer.hide, writer.erase):
        done(step())

    entries = secured.admin.get(f"/api/v1/audit?subject={creator.topic.quoted}")["entries"][::-1]
    found = [(entry["principal"], entry["action"], entry.get("after", {}).get("permanent")) for entry in entries]
    hidden = "version.delete" if isinstance(writer, Apicurio) else "subject.delete"
    assert [entry for entry in found if entry[1] != "artifact.create"] == [
        ("admin", "version.register", None),
        (name, "version.register", None),
        (name, "config.set", None),
        (name, hidden, False),
        (name, "subject.delete", True),
    ]


def test_no_dialect_brings_back_what_pulsar_deleted(api, name, schemas):
    done(Apicurio(api, name).create(schemas[0]))
    done(Pulsar(api, name).hide())
    assert Apicurio(api, name).send("PUT", "/versions/1/state", {"state": "ENABLED"}).status == 409


def test_enabling_a_version_cannot_change_a_topics_type(api, name, schemas):
    topic, apicurio = Topic(api, name), Apicurio(api, name)
    topic.set_strategy("ALWAYS_COMPATIBLE")
    topic.upload(payload("AVRO", schemas[0])), topic.upload(payload("JSON", schemas[0]))
    done(apicurio.send("PUT", "/versions/2/state", {"state": "DISABLED"}))
    topic.set_strategy("FULL")
    assert apicurio.send("PUT", "/versions/2/state", {"state": "ENABLED"}).status == 409


@pytest.mark.parametrize("kind", [Confluent, Pulsar])
def test_the_name_of_a_hidden_format_stays_taken(api, name, schemas, kind):
    version = {"content": {"content": "<order/>", "contentType": "application/xml"}}
    api.ok(
        "POST", Apicurio(api, name).artifacts, {"artifactId": "orders", "artifactType": "XML", "firstVersion": version}
    )
    other = kind(api, name)
    assert (other.latest().status, other.write(schemas[0]).status) == (404, other.refused)
    other.erase()
    assert Apicurio(api, name).latest().text == "<order/>"


def test_an_earlier_version_of_a_hidden_format_stays_hidden_and_goes_with_its_subject(api, name):
    topic = Topic(api, name)
    topic.set_strategy("ALWAYS_COMPATIBLE")
    topic.upload(payload("EXTERNAL"))
    topic.upload(payload("AVRO", record("Order")))
    assert api.get(f"/subjects/{topic.quoted}/versions") == [2]
    assert api.send("GET", f"/subjects/{topic.quoted}/versions/1").status == 404
    assert [found["version"] for found in api.get(f"/schemas?subjectPrefix={topic.quoted}")] == [2]
    api.purge(topic.quoted)
    assert api.send("GET", f"{topic.path}/schema/0").status == 404
    assert api.register(topic.quoted, record("Other"))["version"] == 1


def test_a_hidden_version_is_never_found_by_its_text_or_taken_for_the_latest(api, name):
    topic = Topic(api, "public", name)
    topic.set_strategy("ALWAYS_COMPATIBLE")
    topic.upload(payload("EXTERNAL"))
    topic.upload(payload("AVRO", record("Order")))
    api.ok("DELETE", f"/subjects/{topic.quoted}/versions/2")
    artifacts, text = f"/apis/registry/v2/groups/{name}/artifacts", b'{"type":"EXTERNAL"}'
    assert [(found["version"], found["state"]) for found in api.get(artifacts)["artifacts"]] == [("2", "DISABLED")]
    assert api.send("POST", f"{artifacts}/orders/meta", text).status == 404
    found = api.send("POST", f"{artifacts}?ifExists=RETURN_OR_UPDATE", text, {"X-Registry-ArtifactId": "orders"})
    assert found.status == 400
    blank = api.send("POST", f"/subjects/{topic.quoted}/versions", {"metadata": {"properties": {"a": "b"}}})
    assert blank.status == 422
