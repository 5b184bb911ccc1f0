import re
import ssl

import pytest

from schemary.testing import free_port
from tests.support.consoles import Visitor
from tests.support.security import ADMIN_PASSWORD, acl
from tests.support.stub import Stub

LEVEL = {"compatibilityLevel": "FULL"}
SECRETS = {"registry_auth": "bearer", "registry_token": "token-1", "header_name": "X-Key", "header_value": "header-1"}
LEFT_BLANK = SECRETS | {"registry_token": "", "header_value": ""}


def test_a_registry_behind_tls_is_checked_as_it_is_typed_then_tested_saved_and_removed(admin, console, second, name):
    page = admin.open("/new-connection")
    with Stub(lambda request: LEVEL) as plain:
        for address, outcome in [
            (f"https://127.0.0.1:{free_port()}", "Host did not answer"),
            (f"https://{plain.address}", "Check could not run"),
            (second.url, "Certificate does not verify"),
        ]:
            admin.fill({"Name": name, "URL": address})
            admin.sees(outcome)
    assert page.locator("#registry").get_by_label("Skip TLS checks").is_disabled()
    admin.sees("Upload the CA certificate instead")
    page.get_by_label("Load a file: CA certificate").first.set_input_files(second.ca.cert)
    admin.sees("Certificate verified")
    admin.fill({"Authentication": "basic", "User name": "admin", "Password": "not-the-one"})
    admin.click("Test connection")
    admin.sees("password is wrong")
    admin.fill({"Password": ADMIN_PASSWORD})
    admin.click("Test connection")
    admin.sees(re.compile(r"Round trip \d+ ms. Global level BACKWARD"))
    admin.check_accessibility()
    admin.submit("Save connection")
    assert "Stored secrets\npassword" in admin.text
    admin.check_accessibility()

    before = second.client.subjects()
    admin.click("Remove")
    admin.fill({"Reason": "retired"})
    admin.submit("Remove connection")
    assert (name not in [row[0] for row in admin.rows], second.client.subjects()) == (True, before)
    assert console.admin.get("/api/v1/audit?action=connection.delete")["entries"][0]["reason"] == "retired"
    admin.check_accessibility()


def test_what_a_connection_lacks_is_greyed_out_with_the_reason(admin, kafka_brokers, name):
    page = admin.open("/new-connection")
    page.get_by_label("Registry", exact=True).select_option("none")
    admin.fill({"Name": name, "Has a cluster": True, "Brokers": kafka_brokers})
    admin.click("Test connection")
    admin.sees("The cluster answered")
    admin.submit("Save connection")
    assert page.get_by_role("link", name="Subjects").get_attribute("data-tip") == "This connection has no registry."
    admin.open("/c/second/subjects")
    assert "no Kafka cluster" in page.get_by_role("link", name="Messages").get_attribute("data-tip")


def test_the_form_says_when_a_test_is_off_and_when_secrets_will_be_cleared(admin, console, name):
    with Stub(lambda request: LEVEL) as stub:
        console.visitor.connect(name, f"http://{stub.address}", **SECRETS)
        page = admin.open(f"/connections/{name}/edit")
        admin.click("Test connection")
        admin.sees("Global level FULL")
        assert stub.requests[-1]["headers"]["X-Key"] == "header-1"
        admin.fill({"Token": "token-2"})
        admin.sees("One secret is retyped and another is still stored")
        assert page.get_by_role("button", name="Test connection").is_disabled()
        mixed = console.visitor.connect(
            name, f"http://{stub.address}", edit=True, then="/test", **SECRETS | {"header_value": ""}
        )
        assert (mixed.status, "retyped" in mixed.text) == (400, True)
        admin.fill({"Token": "", "URL": f"http://127.0.0.1:{free_port()}"})
        admin.sees("every secret left blank will be cleared")
        assert not page.locator("#connection").evaluate("form => form.checkValidity()")


def test_no_stored_secret_follows_a_changed_address_or_a_redirect(console, name):
    visitor = console.visitor
    with (
        Stub(lambda request: LEVEL) as other,
        Stub(lambda request: (307, {}, {"Location": f"http://{other.address}/"})) as first,
    ):
        visitor.connect(name, f"http://{first.address}", **SECRETS)
        assert "Redirects are not followed" in visitor.ok(f"/connections/{name}/test")
        assert visitor.connect(name, f"http://{first.address}/prefix", edit=True, **LEFT_BLANK).status == 200
        for address in (
            f"http://{other.address}",
            f"https://{first.address}",
            f"http://localhost:{first.server.server_port}",
        ):
            for then in ("", "/test"):
                assert "token again" in visitor.connect(name, address, edit=True, then=then, **LEFT_BLANK).text
        assert other.requests == []
        visitor.connect(name, f"http://{other.address}", edit=True, **LEFT_BLANK | {"registry_token": "token-2"})
        visitor.ok(f"/connections/{name}/test")
        assert {(one["headers"]["Authorization"], one["headers"]["X-Key"]) for one in other.requests} == {
            ("Bearer token-2", None)
        }


@pytest.mark.parametrize("key", ['a "quoted" key', "pin", "401", "message"])
def test_a_secret_that_a_registry_quotes_in_an_error_is_masked(console, name, key):
    fields = {"registry_auth": "basic", "registry_user": "ann", "registry_password": "open sesame"}

    def answer(request):
        return 401, {
            "error_code": 401,
            "message": f"Refused {request.headers['Authorization']} with {request.headers['X-Key']}",
        }

    with Stub(answer) as stub:
        console.visitor.connect(name, stub.url, header_name="X-Key", header_value=key, **fields)
        for page in (console.visitor.post(f"/connections/{name}/test"), console.visitor.get(f"/c/{name}/subjects")):
            assert "Refused Basic ******** with ********" in page.text


def test_a_clusters_password_does_not_follow_other_brokers_or_a_switch_to_plain_text(console, name):
    fields = {"environment": "production", "cluster": 1, "cluster_address": "127.0.0.1:1,127.0.0.1:2", "cluster_tls": 1}
    fields |= {"cluster_auth": "PLAIN", "cluster_user": "ann"}
    console.visitor.ok("/new-connection", name=name, cluster_password="sasl-1", **fields)
    changes = [
        {"cluster_address": "127.0.0.1:2, 127.0.0.1:1"},
        {"cluster_address": "127.0.0.1:1,127.0.0.1:3"},
        {"cluster_tls": ""},
    ]
    assert [console.visitor.post(f"/connections/{name}/edit", **fields | change).status for change in changes] == [
        200,
        400,
        400,
    ]


def test_tls_checks_are_skipped_only_while_the_environment_allows_it(console, second, name):
    visitor, fields = console.visitor, second.fields | {"registry_ca": "", "registry_insecure": 1}
    for then in ("", "/test"):
        assert "Upload the CA" in visitor.connect(name, second.url, then=then, **fields).text
    visitor.ok("/environments", name=name, insecure_tls=1)
    fields["environment"] = name
    visitor.connect(name, second.url, **fields | {"registry_insecure": ""})
    assert "password again" in visitor.connect(name, second.url, edit=True, **fields | {"registry_password": ""}).text
    visitor.connect(name, second.url, edit=True, **fields)
    assert "The registry answered" in visitor.ok(f"/connections/{name}/test")
    visitor.ok(f"/environments/{name}")
    assert "not trusted" in visitor.ok(f"/connections/{name}/test")
    assert visitor.post(f"/environments/{name}/remove").status == 409


def test_a_client_certificate_with_a_passphrase_is_presented_and_its_key_is_never_shown(console, second, name):
    server, client = second.ca.issue(f"{name}-server"), second.ca.issue(name, passphrase="open sesame")
    tls = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH, cafile=second.ca.cert)
    tls.load_cert_chain(*server)
    tls.verify_mode = ssl.CERT_REQUIRED
    both = client.key.read_text() + client.cert.read_text()
    fields = second.fields | {"registry_auth": "certificate", "registry_cert": both, "registry_key": both}
    with Stub(lambda request: LEVEL, tls) as stub:
        address = f"https://{stub.address}"
        assert "passphrase" in console.visitor.connect(name, address, registry_passphrase="wrong", **fields).text
        console.visitor.connect(name, address, registry_passphrase="open sesame", **fields)
        assert "Global level FULL" in console.visitor.ok(f"/connections/{name}/test")
    assert "PRIVATE KEY" not in console.visitor.get(f"/connections/{name}/edit").text


def test_a_connection_is_denied_by_default_and_a_viewer_can_only_test_what_is_saved(console, second, name):
    console.user(name)
    visitor = Visitor(console.url, name)
    assert "second" not in visitor.get("/connections").text
    assert {
        visitor.get(page).status
        for page in ("/c/second/subjects", "/connections/second", "/c/unknown", "/new-connection")
    } == {403}
    console.allow(acl(name, "DESCRIBE", "second", "CONNECTION"))
    assert "The registry answered" in visitor.ok("/connections/second/test")
    with Stub(lambda request: LEVEL) as stub:
        for edit in (True, False):
            for then in ("", "/test"):
                assert visitor.connect("second", f"http://{stub.address}", edit=edit, then=then).status == 403
            assert "needs alter" in visitor.connect("second", second.url, edit=edit, then="/handshake").text
        assert stub.requests == []
    assert visitor.post("/connections/second/remove", reason="x").status == 403
    assert visitor.post("/environments", name="production", insecure_tls=1).status == 403


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ({"registry_address": "127.0.0.1:1"}, "http://"),
        ({"registry_address": "http://127.0.0.1:99999"}, "address"),
        ({"registry_address": "http://ann:hush@127.0.0.1:1"}, "cannot hold credentials"),
        ({"registry_address": "https://127.0.0.1:1", "registry_ca": "/etc/ca.pem"}, "PEM"),
        ({"header_name": "X Key", "header_value": "v"}, "name of a custom header"),
        ({"header_name": "X-Key", "header_value": "a\nb"}, "printable"),
        ({"registry_kind": "none"}, "a registry, a Kafka cluster, or both"),
        ({"cluster": 1, "cluster_address": "kafka://x"}, "HOST:PORT"),
        ({"name": "second"}, "already exists"),
        ({"name": "a/b"}, "letter or digit"),
    ],
)
def test_a_connection_that_could_never_work_is_refused_with_the_cause(console, name, fields, cause):
    good = {
        "name": name,
        "environment": "production",
        "registry_kind": "remote",
        "registry_address": "http://127.0.0.1:1",
    }
    answer = console.visitor.post("/new-connection", **good | fields)
    assert (400 <= answer.status < 500, cause in answer.text) == (True, True), answer.text


def test_a_page_retries_a_rate_limit_and_a_connection_test_reports_it(console, name):
    refusals = []

    def answer(request):
        if refusals:
            return refusals.pop(), {"message": "Slow down"}, {"retry-after": 0}
        return LEVEL | {"mode": "READWRITE"} if request.path.startswith(("/config", "/mode")) else []

    with Stub(answer) as registry:
        console.visitor.connect(name, registry.url)
        refusals.append(429)
        assert console.visitor.get(f"/c/{name}/subjects").status == 200
        assert not refusals
        refusals.append(429)
        assert "Slow down" in console.visitor.ok(f"/connections/{name}/test")
