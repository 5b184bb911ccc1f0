"""`schemary mcp`, as the SDK's own client meets it. That client checks each result against the tool's output schema."""

import json
from contextlib import contextmanager

import pytest
from anyio.from_thread import start_blocking_portal
from mcp import Client, MCPError, StdioServerParameters

from tests.support.cli import PROGRAM, Cli
from tests.support.impact import avro, connect
from tests.support.kafka_clients import create_topic
from tests.support.security import acl, password_of
from tests.support.server import record
from tests.support.usage import produce

V1 = record("Order", "id")
BREAKING = record("Order", "id", "currency")
ENUM = json.dumps({"type": "enum", "name": "State", "symbols": ["NEW"]})
MONEY = 'syntax = "proto3"; package shop; message Money { int64 cents = 1; }'
PRICE = 'syntax = "proto3"; import "money.proto"; message Price { shop.Money net = 1; }'


class Agent:
    def __init__(self, portal, client, folder):
        self.portal, self.client, self.folder = portal, client, folder

    def tools(self):
        return {tool.name: tool for tool in self.portal.call(self.client.list_tools).tools}

    def call(self, tool, **arguments):
        result = self.portal.call(self.client.call_tool, tool, arguments)
        assert not result.is_error, result.content[0].text
        assert json.loads(result.content[0].text) == result.structured_content
        assert len(result.content[0].text) <= 60_000
        return result.structured_content

    def error(self, tool, **arguments):
        result = self.portal.call(self.client.call_tool, tool, arguments)
        assert result.is_error, result
        return result.content[0].text


@contextmanager
def started(home, registry, *arguments, **options):
    """With a profile whose user may work on the subjects that start with `mcp-`."""
    cli, folder = Cli(home), home / "project"
    folder.mkdir()
    sets = f"registry.hosts={registry.url}", "user=agent", f"pass={password_of('agent')}"
    cli("profile", "create", "agent", *(word for each in sets for word in ("--set", each)))
    server = StdioServerParameters(command=PROGRAM, args=["mcp", "--folder", str(folder), *arguments], env=cli.env)
    with start_blocking_portal() as portal, portal.wrap_async_context_manager(Client(server, **options)) as client:
        yield Agent(portal, client, folder)


@pytest.fixture(scope="module")
def registry(secured):
    secured.user("agent", acl("agent", "ALL", "mcp-", pattern="PREFIXED"))
    secured.admin.register("mcp-orders-value", V1)
    secured.admin.register("closed-mcp-orders-value", record("Closed", "id"))
    return secured


@pytest.fixture(scope="module")
def agent(tmp_path_factory, registry):
    with started(tmp_path_factory.mktemp("mcp"), registry) as agent:
        yield agent


def test_no_tool_changes_anything_by_default(agent):
    tools = agent.tools()
    assert tools.keys() >= {"search", "get", "diff", "sample", "lint", "check", "impact"}
    assert all(tool.annotations.read_only_hint and tool.description and tool.output_schema for tool in tools.values())
    with pytest.raises(MCPError, match="no tool 'register'"):
        agent.call("register", subject="mcp-new", schema=V1)


def test_search_and_get_have_the_profiles_grants(agent):
    (found,) = agent.call("search", text="mcp-orders")["subjects"]
    by_subject = agent.call("get", subject=found["subject"])

    assert (by_subject["version"], by_subject["type"], json.loads(by_subject["schema"])) == (1, "AVRO", json.loads(V1))
    assert agent.call("get", id=found["id"])["schema"] == by_subject["schema"]
    assert "Forbidden" in agent.error("get", subject="closed-mcp-orders-value")
    assert "Did you mean 'mcp-orders-value'?" in agent.error("get", subject="mcp-orders")


def test_impact_names_a_consumer_and_shows_a_masked_record_to_a_reader(agent, registry, kafka_brokers, name):
    topic, new = create_topic(kafka_brokers, name=f"mcp-{name}"), avro("NEW", "PAID", **{"confluent:tags": ["PII"]})
    subject = f"{topic}-value"
    id = registry.admin.register(subject, avro("NEW", "PAID", "LOST"))["id"]
    produce(kafka_brokers, topic, [b"\0" + id.to_bytes(4) + b"\6ada" + state for state in (b"\2", b"\4")])
    registry.admin.ok("PUT", f"/api/v1/subjects/{subject}/consumers/mailer", {"schema": record("Order", "mail")})
    connect(registry.admin, kafka_brokers, name)

    assert "Forbidden" in agent.error("impact", subject=subject, schema=new, connection=name)
    registry.allow(acl("agent", "READ", name, "CONNECTION"))
    found = agent.call("impact", subject=subject, schema=new, records="all", connection=name)["impact"]
    (example,) = found["topics"][0]["examples"]
    assert (found["outcome"], example["offset"], example["record"]) == ("breaks", 1, {"mail": "***", "state": "LOST"})
    found = agent.call("impact", subject=subject, schema=record("Order", "id"), records="none")["impact"]
    assert [each["name"] for each in found["breaking"]] == ["mailer"]
    registry.admin.ok("DELETE", f"/api/v1/connections/{name}")


def test_search_lists_tagged_fields_page_by_page(agent, registry):
    metadata = {"tags": {"Person.mail": ["MCP"], "Person.phone": ["MCP"]}, "properties": {"owner": "mcp-team"}}
    registry.admin.register("mcp-people", record("Person", "id", "mail", "phone"), metadata=metadata)

    first = agent.call("search", tag="MCP", encrypted=False, limit=1)
    rest = agent.call("search", tag="MCP", encrypted=False, offset=first["next_offset"])
    assert [each["field"] for each in first["fields"] + rest["fields"]] == ["mail", "phone"]
    assert "next_offset" not in rest
    assert [each["subject"] for each in agent.call("search", owner="mcp-team")["subjects"]] == ["mcp-people"]


def test_secrets_are_masked(agent, registry):
    metadata = {"properties": {"owner": "shop", "pager": "hush1", "vault.token": "hush2"}, "sensitive": ["pager"]}
    rule = {"name": "r", "kind": "CONDITION", "mode": "WRITE", "type": "OWN", "params": {"client.secret": "hush3"}}
    registry.admin.register("mcp-secret", V1, metadata=metadata, ruleSet={"domainRules": [rule]})

    got = agent.call("get", subject="mcp-secret")
    assert got["metadata"]["properties"]["owner"] == "shop"
    assert list(got["rule_set"]["domainRules"][0]["params"]) == ["client.secret"]
    assert "hush" not in json.dumps([got, agent.call("search", text="mcp-secret")])


def test_check_gives_a_record_that_breaks_and_the_edit_that_passes(agent):
    (agent.folder / "order.avsc").write_text(BREAKING)
    for arguments in ({"subject": "mcp-orders-value"}, {"against": [V1]}, {"against": ["mcp-orders-value@1"]}):
        for schema in (BREAKING, "order.avsc"):
            verdict = agent.call("check", schema=schema, **arguments)
            (finding,) = verdict["findings"]
            assert (verdict["passes"], list(finding["example"]["json"])) == (False, ["id"])
            assert "currency" in finding["hint"]

    assert agent.call("check", schema=BREAKING, against=[V1], level="forward")["passes"]
    assert agent.call("check", schema=V1, subject="mcp-orders-value") == {
        "passes": True,
        "findings": [],
        "warnings": [],
    }
    assert "Did you mean" in agent.call("check", schema=BREAKING, subject="mcp-orders-vlaue")["messages"][0]


def test_diff_sample_and_lint_take_texts_files_and_versions(agent):
    schemas = agent.folder / "schemas"
    schemas.mkdir()
    for name, text in {"money.proto": MONEY, "price.PROTO": f"\ufeff{PRICE}\r\n", "state.avsc": ENUM}.items():
        (schemas / name).write_text(text)

    (change,) = agent.call("diff", old="mcp-orders-value@latest", new=BREAKING)["changes"]
    assert (change["path"], change["change"]) == ("currency", "added")
    assert list(agent.call("sample", schema="schemas/price.PROTO")["record"]["net"]) == ["cents"]
    assert list(agent.call("sample", schema=PRICE, include=["schemas"])["record"]) == ["net"]
    for schema in (ENUM, "schemas"):
        result = agent.call("lint", schema=schema)
        assert "ENUM_WITHOUT_DEFAULT" in [finding["kind"] for finding in result["findings"] + result["warnings"]]


def test_long_results_are_bounded_and_say_so(agent, registry):
    wide = record("Order", "id", *(f"field_{number}" for number in range(1500)))
    registry.admin.register("mcp-wide", wide)
    text, offset = "", 0
    while offset is not None:
        part = agent.call("get", subject="mcp-wide", offset=offset)
        text, offset = text + part["schema"], part.get("next_offset")
    assert json.loads(text) == json.loads(wide)

    result = agent.call("diff", old=V1, new=wide)
    assert 0 < result["omitted"] == 1500 - len(result["changes"])
    assert agent.call("check", schema=wide, against=[V1])["omitted"] > 0


def test_mistakes_are_tool_errors_and_files_outside_the_folder_are_not_read(agent):
    outside = agent.folder.parent / "outside.avsc"
    outside.write_text(V1)
    (agent.folder / "link.avsc").symlink_to(outside)

    for path in (str(outside), "../outside.avsc", "link.avsc"):
        assert "is not inside" in agent.error("sample", schema=path)
    assert "is not inside" in agent.error("sample", schema=V1, include=[".."])
    (outside.parent / "outside.json").write_text('{"const": "hush"}')
    assert "is not inside" in agent.error("sample", schema='{"$ref": "../outside.json"}', type="json")
    assert "no such file" in agent.error("lint", schema="-")
    assert "references" in agent.error("check", schema=V1, subject="mcp-x", references=[str(outside)])
    assert "unknown field `shema`" in agent.error("lint", shema=V1)
    assert "schema" in agent.error("sample", schema='{"type": "record"}', type="avro")
    assert "either" in agent.error("check", schema=V1)
    assert "Unknown compatibility level" in agent.error("check", schema=V1, against=[V1], level="up")


def test_the_flag_adds_register_which_is_audited(tmp_path, registry):
    """This client uses the handshake of the protocol's earlier revisions."""
    with started(tmp_path, registry, "--allow-register", "--reason", "by an agent", mode="legacy") as agent:
        assert agent.tools()["register"].annotations.read_only_hint is False
        assert [agent.call("register", subject="mcp-new", schema=V1)["version"] for _ in range(2)] == [1, 1]
        assert "READER_FIELD_MISSING_DEFAULT_VALUE" in agent.error("register", subject="mcp-new", schema=BREAKING)
        assert "Forbidden" in agent.error("register", subject="closed-new", schema=V1)

        agent.call("register", subject="mcp-money", schema=MONEY)
        agent.call("register", subject="mcp-price", schema=PRICE, references=["money.proto:mcp-money:latest"])

    assert registry.admin.get("/subjects/mcp-new/versions") == [1]
    entries = registry.admin.get("/api/v1/audit?principal=agent")["entries"]
    assert {entry["reason"] for entry in entries} == {"by an agent"}
