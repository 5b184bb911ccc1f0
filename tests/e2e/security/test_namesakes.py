"""What a deleted name or a replaced password leaves behind: nothing that grants access."""

import pytest

from tests.support.cli import Cli
from tests.support.consoles import Visitor
from tests.support.security import Secured, acl, basic, bearer, password_of
from tests.support.server import Http, record


def status(server, headers):
    return Http(server.url, headers).send("GET", "/api/v1/me").status


def token_of(server, user):
    return bearer(server.admin.ok("POST", "/api/v1/tokens", {"user": user})["token"])


def add_role(server, name, member, *acls):
    server.admin.ok("POST", "/api/v1/roles", {"name": name})
    server.admin.ok("POST", f"/api/v1/roles/{name}/members", {"add": [member]})
    server.allow(*acls)


def test_a_new_user_has_no_grant_of_its_namesake_and_no_deny_is_lifted(secured, name):
    subjects = [f"{name}-{part}" for part in ("own", "role", "all-denied", "all-role-denied", "all-open")]
    for subject in subjects:
        secured.admin.register(subject, record("R"))
    user = secured.user(name, acl(name, "READ", subjects[0]), acl(name, "READ", subjects[2], permission="DENY"))
    role, everyone = f"RedpandaRole:{name}", acl("User:*", "READ", f"{name}-all", pattern="PREFIXED")
    add_role(secured, name, name, acl(role, "READ", subjects[1]), acl(role, "READ", subjects[3], permission="DENY"))
    secured.allow(everyone)
    assert set(user.get("/subjects")) & set(subjects) >= {subjects[0], subjects[1]}
    secured.admin.ok("DELETE", f"/api/v1/users/{name}")
    user = secured.user(name)
    found = [user.send("GET", f"/subjects/{subject}/versions/1").status for subject in subjects]
    roles = user.get("/api/v1/me")["roles"]
    secured.admin.ok("DELETE", "/security/acls", [everyone])
    assert (found, roles) == ([403, 403, 403, 403, 200], [])


def test_a_role_is_deleted_with_its_grants_but_not_while_it_denies(secured, name):
    role = f"RedpandaRole:{name}"
    add_role(secured, name, name, acl(role, "READ", name), denial := acl(role, "WRITE", name, permission="DENY"))
    assert secured.admin.send("DELETE", f"/api/v1/roles/{name}").status == 409
    secured.admin.ok("DELETE", "/security/acls", [denial])
    secured.admin.ok("DELETE", f"/api/v1/roles/{name}")
    assert secured.admin.get(f"/security/acls?principal={role}") == []


def test_a_new_connection_has_no_alert_rule_or_grant_of_its_namesake(secured, name):
    admin, body = secured.admin, {"name": name, "registry": {"address": secured.url}}
    admin.ok("POST", "/api/v1/connections", body)
    denial = acl(name, "WRITE", name, "CONNECTION", permission="DENY")
    user = secured.user(name, acl(name, "DESCRIBE", name, "CONNECTION"), denial)
    assert admin.ok("POST", f"/api/v1/connections/{name}/starter-alert-rules")
    user.get(f"/api/v1/connections/{name}")
    admin.ok("DELETE", f"/api/v1/connections/{name}")
    assert name not in str(admin.get("/api/v1/alert-rules"))
    admin.ok("POST", "/api/v1/connections", body)
    assert user.send("GET", f"/api/v1/connections/{name}").status == 403
    assert admin.get(f"/security/acls?principal=User:{name}") == [denial]
    admin.ok("DELETE", f"/api/v1/connections/{name}")


def test_a_reset_password_ends_tokens_and_sessions(secured, name):
    secured.user(name)
    token, visitor = token_of(secured, name), Visitor(secured.url, name)
    assert (status(secured, token), name in visitor.get("/subjects").text) == (200, True)
    secured.admin.ok("PUT", f"/api/v1/users/{name}/password", {"password": password_of(name)})
    assert status(secured, token) == 401
    assert name not in visitor.get("/sign-in").text


def test_resetting_admins_password_at_start_ends_its_tokens():
    with Secured() as server:
        token = token_of(server, "admin")
        server.stop()
        server.arguments += ("--reset-admin-password",)
        server.start()
        assert (status(server, basic("admin")), status(server, token)) == (200, 401)


def test_a_restore_gives_the_new_admin_no_token_of_the_old_one(tmp_path):
    cli = Cli(tmp_path)
    with Secured() as old, Secured() as new:
        old.user("billing")
        tokens = token_of(old, "admin"), token_of(old, "billing")
        cli("backup", tmp_path / "backup", "--store", old.store)
        cli("restore", tmp_path / "backup", "--store", new.store)
        assert [status(new, token) for token in tokens] == [401, 200]


@pytest.mark.parametrize("current", [None, "", "wrong"])
def test_changing_ones_own_password_needs_the_current_one(secured, name, current):
    user, path = secured.user(name, acl(name, "ALTER", "users", "ADMIN")), f"/api/v1/users/{name}/password"
    for caller in (user, Http(secured.url, token_of(secured, name))):
        assert caller.send("PUT", path, {"password": "new", "current_password": current}).status == 403
    user.ok("PUT", path, {"password": "new", "current_password": password_of(name)})
    assert (status(secured, basic(name)), status(secured, basic(name, "new"))) == (401, 200)


def test_the_command_gives_the_password_that_it_connects_with_as_the_current_one(secured, name, tmp_path):
    secured.user(name)
    options = "-X", f"registry.hosts={secured.url}", "-X", f"user={name}", "-X", f"pass={password_of(name)}"
    Cli(tmp_path)("security", "user", "update", name, "--new-password", "new", *options)
    assert status(secured, basic(name, "new")) == 200
