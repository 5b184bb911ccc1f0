"""What a form may hold, from both sides."""

from urllib.parse import urlencode

from schemary.testing import RegistryProcess
from tests.support.consoles import Visitor
from tests.support.security import password_of
from tests.support.server import Http, record
from tests.support.stub import Stub


def padded(visitor, size, **fields):
    start = urlencode({"csrf": visitor.csrf, **fields, "padding": ""})
    return start.ljust(size, "x").encode()


def outcome(answer, words):
    return answer.status, words in answer.text


def test_a_form_is_as_large_as_any_request_may_be_and_has_5000_fields():
    with RegistryProcess("--max-body-megabytes", "1") as server:
        visitor, path = Visitor(server.url), "/c/local/new-subject"
        assert visitor.get(path, padded(visitor, 2**20, name="a", schema='"int"')).status == 200
        refused = visitor.get(path, padded(visitor, 2**20 + 1, name="b", schema='"int"'))
        assert outcome(refused, "--max-body-megabytes") == (413, True)
        assert visitor.post(path, name="c", schema='"int"', spare=[""] * 4997).status == 200
        assert outcome(visitor.post(path, name="d", schema='"int"', spare=[""] * 4998), "5000 fields") == (400, True)
        assert Http(server.url).get("/subjects") == ["a", "c"]


def test_the_sign_in_form_has_64000_bytes(console, name):
    console.user(name)
    for size, expected in ((64_000, (200, False)), (64_001, (413, True))):
        visitor = Visitor(console.url)
        form = padded(visitor, size, user=name, password=password_of(name))
        assert outcome(visitor.get("/sign-in", form), "larger than 64,000 bytes") == expected


def test_the_51st_session_of_a_user_ends_the_first(console, name):
    token = console.user(name).ok("POST", "/api/v1/tokens", {})["token"]
    visitors = [Visitor(console.url) for _ in range(51)]

    def signed_in():
        return ["Sign out" in visitor.get("/connections").text for visitor in visitors[:2]]

    for visitor in visitors[:50]:
        visitor.ok("/sign-in", user=name, password=token)
    assert signed_in() == [True, True]
    visitors[50].ok("/sign-in", user=name, password=token)
    assert signed_in() == [False, True]


def test_there_are_200_connections_at_most(empty_api):
    visitor, scripted = Visitor(empty_api.url), {"x-console": "1"}
    answers = [visitor.connect(f"c{n}", "", registry_kind="own", headers=scripted) for n in range(201)]
    assert [answer.headers["x-console-problem"] for answer in answers] == [None] * 200 + ["409"]
    assert "200 connections, which is the limit" in answers[-1].text


def test_a_connections_url_certificate_and_secrets_are_limited(console, second, name):
    def forms(past):
        url = f"{second.url}/".ljust(2000 + past, "a")
        yield "2,000 characters", url, {}
        yield "300 kB", second.url, {"registry_ca": second.ca.cert.read_text().ljust(300_000 + past, "#")}
        yield "300 kB together", second.url, {"registry_auth": "bearer", "registry_token": "t" * (300_000 + past)}

    for past, expected in ((0, (200, False)), (1, (400, True))):
        for number, (words, url, fields) in enumerate(forms(past)):
            assert outcome(console.visitor.connect(f"{name}-{past}{number}", url, **fields), words) == expected, words


def test_a_reason_is_kept_whole_or_refused(console, name):
    assert console.visitor.post("/c/local/new-subject", name=name, schema='"int"', reason="é" * 10_001).status == 400
    assert console.admin.send("PUT", f"/config/{name}", {}, {"X-Schemary-Reason": "e" * 10_001}).status == 400
    console.visitor.ok("/c/local/new-subject", name=name, schema='"int"', reason="é" * 10_000)
    assert console.admin.get(f"/api/v1/audit?subject={name}")["entries"][0]["reason"] == "é" * 10_000


def test_findings_for_another_registry_reach_back_to_its_oldest_version(console, name):
    replies = {
        "/subjects/a/versions": list(range(1, 27)),
        "/compatibility/subjects/a/versions": {"is_compatible": False},
        "/config": {"compatibilityLevel": "BACKWARD_TRANSITIVE"},
    }
    with Stub(lambda request: replies.get(request.path.partition("?")[0], (404, {}))) as registry:
        console.visitor.connect(name, registry.url)
        for lacking in (2, 1):
            for number in range(1, 27):
                text = record("R") if number == lacking else record("R", "id")
                replies[f"/subjects/a/versions/{number}"] = {"id": number, "schema": text}
            page = console.visitor.ok(f"/c/{name}/subjects/a/check", schema=record("R", "id"))
            assert ("Not compatible" in page, f"against version {lacking}" in page) == (True, True)
