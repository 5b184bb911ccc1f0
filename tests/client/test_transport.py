import ssl
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import nullcontext, suppress
from urllib.parse import parse_qs, urlsplit

import pytest

from schemary.client.errors import BadReply, BadSettings, Denied, NotFound, Unavailable, Unreachable
from schemary.client.http import HttpTransport
from schemary.client.registry import RegistryClient
from schemary.client.tls import Tls
from schemary.testing import free_port
from tests.support.certificates import Authority
from tests.support.stub import Stub


def client(*hosts, **settings):
    return RegistryClient(HttpTransport(hosts, **settings))


def test_requests_share_one_connection():
    with Stub(lambda _: ["a"]) as stub, client(stub.address) as registry:
        assert [registry.subjects() for _ in range(3)] == [["a"]] * 3
    assert len({request["peer"] for request in stub.requests}) == 1


def test_threads_get_their_own_answers():
    with Stub(lambda request: [int(request.path.split("/")[2])]) as stub, client(stub.address) as registry:
        with ThreadPoolExecutor(8) as pool:
            answers = list(pool.map(lambda n: registry.versions(str(n)), range(200)))
        assert answers == [[n] for n in range(200)]


def test_a_connection_that_the_server_closed_is_not_reused():
    def answer_and_close(request):
        request.close_connection = True
        return [1]

    with Stub(answer_and_close) as stub, client(stub.address) as registry:
        registry.versions("a")
        time.sleep(0.1)
        assert registry.delete_subject("a") == [1]


def test_the_next_host_takes_over_and_is_then_preferred():
    with Stub(lambda _: (503, {})) as sick, Stub(lambda _: ["a"]) as well:
        registry = client(f"127.0.0.1:{free_port()}", sick.address, well.address)
        assert registry.subjects() == registry.subjects() == ["a"]
    assert (len(sick.requests), len(well.requests)) == (1, 2)


def test_a_delete_that_may_have_arrived_is_not_sent_again():
    with Stub(lambda _: None) as mute, Stub(lambda _: 1) as other:
        with pytest.raises(Unreachable, match="may or may not"):
            client(mute.address, other.address).delete_version("a", "latest")
        assert (len(mute.requests), len(other.requests)) == (1, 0)


def test_an_outage_names_each_host_and_no_secret():
    first, second = free_port(), free_port()
    with pytest.raises(Unreachable, match=f"{first} .connection refused.*{second}") as caught:
        client(f"http://ana:hunter2@127.0.0.1:{first}", f"127.0.0.1:{second}").subjects()
    assert "hunter2" not in str(caught.value)


def test_a_silent_server_times_out():
    with Stub(lambda _: time.sleep(0.5)) as stub, pytest.raises(Unreachable, match="timed out"):
        client(stub.address, timeout=0.1).subjects()


@pytest.mark.parametrize("start", [b"HTTP/1.1 200 OK\r\nx: ", b"HTTP/1.1 200 OK\r\n\r\n"], ids=["headers", "body"])
def test_a_reply_that_trickles_times_out(start):
    def trickle(request):
        with suppress(ConnectionError):
            request.wfile.write(start)
            for _ in range(1000):
                request.wfile.write(b" ")
                time.sleep(0.01)

    with Stub(trickle) as stub, pytest.raises(Unreachable, match="timed out"):
        client(stub.address, timeout=0.15).subjects()


@pytest.mark.parametrize("over", [0, 1])
def test_a_reply_may_be_as_large_as_the_limit(over):
    refusal = pytest.raises(BadReply, match="larger than 1,000 bytes")
    with Stub(lambda _: b"[]".ljust(1000 + over)) as stub, refusal if over else nullcontext():
        assert client(stub.address, max_reply=1000).subjects() == []


def test_a_redirect_is_not_followed():
    with Stub(lambda _: []) as elsewhere:
        location = {"location": f"http://{elsewhere.address}/subjects"}
        with Stub(lambda _: (307, b"", location)) as stub, pytest.raises(BadReply, match="redirects"):
            client(stub.address, token="secret").subjects()
    assert elsewhere.requests == []


@pytest.mark.parametrize(
    ("reply", "error", "text"),
    [
        ((404, {"error_code": 40401, "message": "Subject 'a' not found."}), NotFound, "'a' not found"),
        ((401, b"<html>"), Denied, "401"),
        ((500, {"title": "Out of order"}), Unavailable, "Out of order"),
        (b"<html>", BadReply, "not what a schema registry sends"),
        ({"a": 1}, BadReply, "array"),
    ],
)
def test_failures_are_typed(reply, error, text):
    with Stub(lambda _: reply) as stub, pytest.raises(error, match=text):
        client(stub.address).subjects()


def test_a_reply_cut_short_is_not_taken_for_a_whole_one():
    def cut(request):
        request.close_connection = True
        return 200, b"12", {"content-length": 3}

    with Stub(cut) as stub, pytest.raises(Unreachable):
        client(stub.address).delete_version("a", 123)


def test_credentials_reasons_and_the_path_prefix_are_sent():
    with Stub(lambda _: []) as stub:
        client(f"http://{stub.address}/apis/ccompat/v7/", user="a", password="b").versions("x/y ü")
        client(stub.address, token="t", headers={"X-Key": "k"}).because("é\n").uploading().subjects()
    basic, bearer = stub.requests
    assert basic["path"] == "/apis/ccompat/v7/subjects/x%2Fy%20%C3%BC/versions"
    assert basic["headers"]["authorization"] == "Basic YTpi"
    names = "authorization", "x-key", "x-schemary-reason", "x-schemary-upload"
    assert [bearer["headers"][name] for name in names] == ["Bearer t", "k", "%C3%A9%0A", "true"]


@pytest.mark.parametrize("address", ["", "ftp://h", "h:port", "h:99999", "http://", "a b", "[::1"])
def test_a_bad_address_is_refused(address):
    with pytest.raises(BadSettings):
        client(address)


@pytest.mark.parametrize("headers", [{"a": "b\r\nc: d"}, {"a b": "c"}, {"Content-Length": "0"}])
def test_a_header_cannot_break_the_request(headers):
    with pytest.raises(BadSettings):
        client("127.0.0.1", headers=headers)


@pytest.mark.parametrize("count", [999, 1000, 2500])
@pytest.mark.parametrize("page", [1000, 250, None])
def test_listings_are_whole_whether_the_registry_pages_or_not(count, page):
    names = [f"s{n}" for n in range(count)]

    def answer(request):
        offset = int(parse_qs(urlsplit(request.path).query).get("offset", [0])[0])
        return names[offset : offset + page] if page else names

    with Stub(answer) as stub:
        assert client(stub.address).subjects() == names


@pytest.mark.parametrize("over", [0, 1])
def test_a_listing_that_goes_on_past_the_limit_is_refused(over, monkeypatch):
    monkeypatch.setattr("schemary.client.base._LONGEST_LISTING", 300)

    def answer(request):
        offset = int(parse_qs(urlsplit(request.path).query).get("offset", [0])[0])
        return [{"id": id} for id in range(300 + over)[offset : offset + 100]]

    with Stub(answer) as stub, pytest.raises(BadReply, match="past 300 entries") if over else nullcontext():
        assert len(list(client(stub.address).schemas())) == 300


@pytest.mark.parametrize("over", [0, 1])
def test_references_may_nest_100_deep(over):
    def answer(request):
        below = int(request.path.split("/")[2]) - 1
        return {"schema": "{}", "references": [{"name": "a", "subject": str(below), "version": 1}] * (below >= 0)}

    refusal = pytest.raises(BadReply, match="more than 100 deep")
    with Stub(answer) as stub, client(stub.address) as registry, refusal if over else nullcontext():
        assert registry.source(registry.version(str(100 + over))).depth == 100


def test_references_that_form_a_cycle_are_refused():
    looping = {"subject": "a", "schema": "{}", "references": [{"name": "a", "subject": "a", "version": 1}]}
    with Stub(lambda _: looping) as stub, client(stub.address) as registry, pytest.raises(BadReply, match="cycle"):
        registry.source(registry.version("a"))


def test_mutual_tls_takes_files_or_text(tmp_path):
    ca = Authority(tmp_path)
    cert, key = ca.issue("client", passphrase="open")
    server = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    server.load_cert_chain(*ca.issue("registry"))
    server.load_verify_locations(ca.cert)
    server.verify_mode = ssl.CERT_REQUIRED
    pasted = ["\ufeff" + file.read_text().replace("\n", "\r\n") for file in (ca.cert, cert, key)]

    with Stub(lambda _: ["a"], tls=server) as stub:
        for tls in (Tls(ca.cert, cert, key, "open"), Tls(*pasted, "open")):
            assert client(stub.address, tls=tls).subjects() == ["a"]
        with pytest.raises(Unreachable, match="not trusted"):
            client(stub.address, tls=Tls(None, cert, key, "open")).subjects()
        with pytest.raises(Unreachable):
            client(stub.address, tls=Tls(ca.cert)).subjects()
        with pytest.raises(BadSettings, match="passphrase"):
            client(stub.address, tls=Tls(ca.cert, cert, key))
        with pytest.raises(BadSettings, match="CA certificate"):
            client(stub.address, tls=Tls(str(ca.cert)))
