"""Role members, new ACLs and Check access say and store what real requests then meet."""

import pytest

from tests.support.security import Issuer, Secured, acl, bearer
from tests.support.server import Http, record


@pytest.fixture(scope="module")
def issuer():
    with Issuer() as issuer:
        yield issuer


def check(browser, fields):
    browser.open("/admin/acls")
    browser.click("Check access")
    browser.fill(fields)
    browser.click("Check")
    return browser.page.locator("#ruling .note").inner_text()


def test_members_are_the_same_however_they_are_spelled_and_commas_part_them(admin, console, name):
    console.admin.ok("POST", "/api/v1/roles", {"name": name, "members": ["User:alice", "Group:Sales, EMEA"]})
    admin.open(f"/admin/roles?q={name}")
    admin.click("Edit members")
    admin.fill({"Members": "user:alice\nGroup:Sales, EMEA\nbob, carol\ngroup:CN=a,OU=b, user:dan"})
    admin.submit("Save")
    groups, users = ["Group:CN=a,OU=b", "Group:Sales, EMEA"], ["User:alice", "User:bob", "User:carol", "User:dan"]
    assert console.admin.get(f"/api/v1/roles/{name}")["members"] == groups + users
    assert console.admin.ok("POST", f"/api/v1/roles/{name}/members", {"remove": ["bob,dan", *groups]})["members"] == [
        "User:alice",
        "User:carol",
    ]
    for nobody in ("Group:*", "team-*", "User: erin", "User:admin, erin"):
        assert console.admin.send("POST", f"/api/v1/roles/{name}/members", {"add": [nobody]}).status == 400


def test_an_acl_that_would_match_nothing_is_refused_with_the_way_to_write_it(admin, console, name):
    console.admin.ok("POST", "/api/v1/roles", {"name": name})
    before = console.admin.get("/security/acls")
    admin.open("/admin/acls#new")
    for principal, resource, match, advice in (
        ("ann", "*", "PREFIXED", "use LITERAL *"),
        ("ann", "team-a.*", "LITERAL", "begin with 'team-a.'"),
        ("ann", "team-a.*", "PREFIXED", "begin with 'team-a.'"),
        (name, "a", "LITERAL", f"Write RedpandaRole:{name}"),
        ("ann, bob", "a", "LITERAL", "An ACL has one principal"),
    ):
        admin.fill({"Principal": principal, "Permission": "DENY", "Name": resource, "Match": match, "READ": True})
        admin.click("Create")
        admin.sees(advice)
    assert console.admin.send("POST", "/security/acls", [acl("ann", "READ", "a", host="0.0.0.0")]).status == 400
    assert console.admin.get("/security/acls") == before


def test_check_access_agrees_on_aliases_the_local_connection_and_deleted_users(admin, console, name):
    alias, everyone = f"{name}-alias", acl("User:*", "READ", f"{name}-open")
    user = console.user(name, acl(name, "READ", alias), everyone)
    console.admin.register(f"{name}-hidden", record("R"))
    console.admin.ok("PUT", f"/config/{alias}", {"alias": f"{name}-hidden"})
    assert user.send("GET", f"/subjects/{alias}/versions/1").status == 403
    assert check(admin, {"Principal": name, "Name": alias}).startswith("Denied.")
    assert "hidden" not in user.send("GET", f"/api/v1/access?operation=read&resource={alias}").text
    viewing = {"Principal": name, "Operation": "DESCRIBE", "On": "CONNECTION", "Name": "local"}
    assert check(admin, viewing).startswith("Allowed.")
    assert check(admin, {"Principal": name, "Name": f"{name}-open"}).startswith("Allowed.")
    console.admin.ok("DELETE", f"/api/v1/users/{name}")
    assert check(admin, {"Principal": name, "Name": f"{name}-open"}).startswith("Denied. There is no user")
    console.admin.ok("DELETE", "/security/acls", [everyone])


def test_an_answer_goes_when_its_question_changes(admin):
    assert check(admin, {"Principal": "admin", "Name": "a"}).startswith("Allowed.")
    admin.fill({"Principal": "another"})
    assert admin.page.locator("#ruling").inner_text() == ""
    admin.open("/connections/second/edit")
    admin.click("Test connection")
    admin.sees("The registry answered")
    admin.page.locator("[name=registry_user]").fill("another")
    assert admin.page.locator("#registry-outcome").inner_text() == ""


def test_check_access_counts_single_sign_on_groups(browse, issuer):
    with Secured(*issuer.arguments, auth="basic,oidc") as server:
        server.allow(acl("RedpandaRole:sales", "READ", "a"))
        server.admin.register("a", record("R"))
        browser = browse(server.url).sign_in("admin")
        for group in ("sales", "root", "others"):
            real = Http(server.url, bearer(issuer.token("ada", groups=[group]))).send("GET", "/subjects/a/versions/1")
            assert (real.status == 200) == (group != "others")
            for who in ({"Principal": "ada", "Groups": group}, {"Principal": f"Group:{group}"}):
                assert check(browser, who | {"Name": "a"}).startswith("Allowed." if real.status == 200 else "Denied.")


def test_by_acls_includes_those_of_the_users_roles(admin, console, name):
    console.admin.ok("POST", "/api/v1/roles", {"name": f"{name}-team", "members": [name]})
    console.user(name, acl(name, "READ", name), acl(f"Role:{name}-team", "WRITE", name), acl(f"{name}2", "ALL", name))
    admin.open(f"/admin/users?q={name}")
    admin.sees(f"Role {name}-team")
    admin.submit("By ACLs")
    assert [row[0] for row in admin.rows if name in row[0]] == [f"RedpandaRole:{name}-team", f"User:{name}"]
