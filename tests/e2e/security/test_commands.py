import pytest

from schemary.testing import free_port
from tests.support.cli import Cli
from tests.support.security import ADMIN_PASSWORD, Secured


@pytest.fixture
def admin(tmp_path, secured):
    cli = Cli(tmp_path, registry=secured.url)
    cli.env |= {"SCHEMARY_USER": "admin", "SCHEMARY_PASS": ADMIN_PASSWORD}
    return cli


def test_a_user_gets_rules_through_a_role_and_loses_them_with_it(admin, secured, name):
    secured.admin.register(f"{name}-a", '"int"')
    admin("security", "user", "create", name, "--password", "p")
    admin("security", "role", "create", name)
    admin("security", "role", "assign", name, "--principal", name)
    prefixed = "--registry-subject", f"{name}-", "--resource-pattern-type", "prefixed"
    created = admin(
        "security", "acl", "create", "--allow-role", name, "--operation", "read,describe-configs", *prefixed
    )
    assert [(row["PRINCIPAL"], row["OPERATION"]) for row in created.table] == [
        (f"RedpandaRole:{name}", "READ"),
        (f"RedpandaRole:{name}", "DESCRIBE_CONFIGS"),
    ]
    as_user = "-X", f"user={name}", "-X", "pass=p"
    assert admin("registry", "subject", "list", *as_user).out == f"{name}-a\n"
    assert admin("security", "role", "list", "--principal", name, "--format", "json").json == {"roles": [name]}
    assert len(admin("security", "role", "describe", name, "-p").table) == 2
    question = "security", "acl", "check", "--operation", "read", "--registry-subject", f"{name}-a", *as_user
    assert "PREFIXED" in admin(*question).out
    admin("security", "role", "delete", name, "--no-confirm")
    assert admin(*question, code=1).out.startswith("Refused")


def test_deleting_rules_asks_first_and_takes_only_the_matches(admin, name):
    who = "--allow-principal", name
    admin(
        "security", "acl", "create", *who, "--operation", "read,write", "--registry-global", "--registry-subject", "s"
    )
    admin("security", "acl", "delete", *who, "--operation", "write", input="n\n", code=1)
    admin("security", "acl", "delete", "--allow-principal", "", "--no-confirm", code=2)
    assert len(admin("security", "acl", "delete", *who, "--dry").table) == 4
    assert len(admin("security", "acl", "delete", *who, "--operation", "write", "--no-confirm").table) == 2
    left = admin("security", "acl", "list", *who, "--format", "json").json["matches"]
    assert {(row["resource_type"], row["operation"]) for row in left} == {("REGISTRY", "READ"), ("SUBJECT", "READ")}


def test_a_token_signs_in_until_it_is_revoked(admin, name):
    token = admin("security", "token", "create", "--description", name, "--expires-in", "1d").out.strip()
    with_token = "security", "user", "list", "-X", "sasl.mechanism=OAUTHBEARER", "-X", f"pass=token:{token}"
    assert "admin" in admin(*with_token).out
    (row,) = [row for row in admin("security", "token", "list").table if row["DESCRIPTION"] == name]
    admin("security", "token", "revoke", row["ID"])
    assert "revoked" in admin(*with_token, code=1).err


def test_the_audit_trail_is_filtered_and_exported(admin, secured, name):
    secured.admin.register(name, '"int"')
    admin("registry", "subject", "delete", name, "--reason", "no longer used")
    rows = admin("audit", "--subject", name, "--since", "1h").table
    assert [(row["ACTION"], row["REASON"]) for row in rows] == [
        ("subject.delete", "no longer used"),
        ("version.register", ""),
    ]
    assert len(admin("audit", "--subject", name, "--export", "csv").out.splitlines()) == 3


def test_settings_and_webhooks(tmp_path):
    with Secured() as server:
        cli = Cli(tmp_path)
        cli.env |= {"SCHEMARY_USER": "admin", "SCHEMARY_PASS": ADMIN_PASSWORD}
        at = "--api-urls", server.url
        cli("cluster", "config", "set", "enable_schema_id_validation", "redpanda", *at)
        assert cli("cluster", "config", "get", "enable_schema_id_validation", *at).out == "redpanda\n"
        cli("cluster", "config", "set", "schema_registry_replay_on_startup=true", *at)
        assert (
            "always loads"
            in cli("cluster", "config", "set", "schema_registry_replay_on_startup", "false", *at, code=1).err
        )
        cli.env["SCHEMARY_REGISTRY_HOSTS"] = server.url
        assert cli("webhook", "create", "ci", f"{server.url}/hook", "--action", "incident.").out.startswith("whsec_")
        assert [row["ORIGIN"] for row in cli("webhook", "list").table] == [server.url]
        cli("webhook", "delete", "ci")
        assert cli("webhook", "list").table == []


@pytest.mark.parametrize("kafkas", [("--subsystem", "kafka"), ("--topic", "orders"), ("--cluster",)])
def test_a_command_for_kafkas_rules_leaves_the_registrys_alone(admin, name, kafkas):
    who = "--allow-principal", name
    admin("security", "acl", "create", *who, "--operation", "read", "--registry-global")
    assert "Kafka's" in admin("security", "acl", "delete", *who, *kafkas, "--no-confirm", code=2).err
    assert len(admin("security", "acl", "describe", *who, "--subsystem", "kafka,registry").table) == 1


def test_a_password_comes_from_a_pipe_and_rpks_older_flags_work(admin, secured, name):
    assert "stdin" in admin("security", "user", "create", name, code=2).err
    elsewhere = {"SCHEMARY_REGISTRY_HOSTS": f"127.0.0.1:{free_port()}"}
    admin("security", "user", "create", name, "--api-urls", secured.url, input="\ufeffa b\r\n", env=elsewhere)
    as_user = "--user", name, "--password", "a b"
    token = admin("security", "token", "create", "--expires-in", "1h30m", "--format", "json", *as_user).json
    assert (token["user"], round((token["expires_at"] - token["created_at"]) / 60_000)) == (name, 90)
