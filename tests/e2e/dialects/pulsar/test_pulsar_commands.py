import json

import pytest

from tests.support.cli import Cli
from tests.support.pulsar import Topic, avro
from tests.support.security import acl

PLUGIN = "org.apache.pulsar.client.impl.auth.AuthenticationToken"


@pytest.fixture
def pulsar(tmp_path, api):
    for file, body in {"v1.json": avro("id"), "breaking.json": avro("id", "total")}.items():
        (tmp_path / file).write_text("\ufeff" + json.dumps(body, indent=1), newline="\r\n")
    cli = Cli(tmp_path)
    return lambda line, **options: cli("pulsar", "--admin-url", api.url, *line.split(), **options)


def test_schemas_are_uploaded_read_tested_and_deleted(pulsar, name):
    topic = f"persistent://{name}/prod/orders"
    assert "version 0" in pulsar(f"schemas upload {topic} --filename v1.json").out
    nested = avro("id", optional=["a"])
    nested["schema"] = json.loads(nested["schema"])
    assert pulsar(f"schemas upload {topic} -f - --format json", input=json.dumps(nested)).json == {"version": 1}

    shown = pulsar(f"schemas get {name}/prod/orders --version 0").json
    assert (shown["version"], shown["schemaInfo"]["schema"]) == (0, json.loads(avro("id")["schema"]))
    assert "total" in pulsar(f"schemas upload {topic} -f breaking.json", code=1).err
    assert "is not FULL compatible" in pulsar(f"schemas compatibility {topic} -f breaking.json", code=1).out
    assert pulsar(f"schemas check-connect {topic} -f v1.json").out == "Accepted, with version 0\n"
    pulsar(f"schemas delete {topic}")
    assert "Schema not found" in pulsar(f"schemas get {topic}", code=1).err


def test_policies_are_set_and_read(pulsar, topic, api, name):
    pulsar(f"namespaces set-schema-compatibility-strategy {name}/prod --compatibility FORWARD")
    assert pulsar(f"topicPolicies get-schema-compatibility-strategy {name}/prod/orders").out == "UNDEFINED\n"
    pulsar(f"topicPolicies set-schema-compatibility-strategy {name}/prod/orders --compatibility backward")
    assert api.get(f"/config/{topic.quoted}")["compatibilityLevel"] == "BACKWARD"
    pulsar(f"namespaces set-is-allow-auto-update-schema {name}/prod --disable")
    pulsar(f"namespaces set-schema-validation-enforce {name}/prod --enable")

    policies = ("schema-compatibility-strategy", "is-allow-auto-update-schema", "schema-validation-enforce")
    assert [pulsar(f"namespaces get-{policy} {name}/prod").out for policy in policies] == [
        "FORWARD\n",
        "false\n",
        "true\n",
    ]


@pytest.mark.parametrize(
    ("line", "code", "cause"),
    [
        ("namespaces set-is-allow-auto-update-schema a/b", 2, "--enable or --disable"),
        ("namespaces set-schema-compatibility-strategy a/b -c SOMETIMES", 1, "FULL_TRANSITIVE"),
        ("namespaces get-schema-validation-enforce prod", 1, "TENANT/NAMESPACE"),
        ("schemas get a/b", 1, "is not a topic"),
        ("schemas upload t -f missing.json", 1, "missing.json"),
        ("schemas get t --auth-params secret", 1, "token:TOKEN"),
    ],
)
def test_mistakes_are_named(pulsar, line, code, cause):
    assert cause in pulsar(line, code=code).err


def test_a_token_signs_in(tmp_path, secured, name):
    user = secured.user(name, acl(name, "READ", f"{name}/", pattern="PREFIXED"))
    token = user.ok("POST", "/api/v1/tokens", {})["token"]
    Topic(secured.admin, name).upload(avro("id"))
    (tmp_path / "token").write_text(token + "\n")
    cli, start = Cli(tmp_path), ["pulsar", "--admin-url", secured.url, "--auth-plugin", PLUGIN, "--auth-params"]

    assert cli(*start, f"token:{token}", "schemas", "get", f"{name}/prod/orders").json["version"] == 0
    refused = cli(*start, f"file://{tmp_path}/token", "schemas", "delete", f"{name}/prod/orders", code=1)
    assert f"User:{name} needs delete" in refused.err


def test_an_upload_and_a_test_show_warnings(pulsar, name):
    def order(total):
        schema = {"type": "record", "name": "Order", "fields": [{"name": "total", "type": total}]}
        return json.dumps({"type": "AVRO", "schema": schema})

    topic = f"{name}/prod/orders"
    pulsar(f"namespaces set-schema-compatibility-strategy {name}/prod --compatibility BACKWARD")
    assert pulsar(f"schemas upload {topic} -f -", input=order("long")).err == ""
    assert "PRECISION_LOST" in pulsar(f"schemas compatibility {topic} -f -", input=order("double")).out
    assert "PRECISION_LOST" in pulsar(f"schemas upload {topic} -f -", input=order("double")).err
