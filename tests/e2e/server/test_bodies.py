"""Bodies that are large, many or slow, and clients that do not read their replies."""

import gzip
import http.client
import json
import socket
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress

import pytest

from schemary.testing import RegistryProcess
from tests.support.server import Http

MEGABYTE = 1 << 20
GZIP = {"Content-Encoding": "gzip"}


@pytest.fixture(scope="module")
def strict():
    with RegistryProcess("--max-body-megabytes", "1", "--body-seconds", "1") as server:
        yield server


def padded(size):
    return json.dumps({"schema": '"int"'}).encode().ljust(size)


def wordy(size):
    return json.dumps({"type": "fixed", "name": "F", "size": 1, "doc": "x" * size})


def begin(server, line, *headers):
    """A connection that has sent a request's head."""
    connection = socket.create_connection(("127.0.0.1", server.port), timeout=60)
    connection.sendall("\r\n".join([f"{line} HTTP/1.1", "Host: localhost", *headers, "", ""]).encode())
    return connection


def status(connection):
    return int(connection.recv(12)[-3:])


@pytest.mark.parametrize(("pack", "headers"), [(bytes, {}), (gzip.compress, GZIP)], ids=["plain", "gzip"])
def test_a_body_may_have_16_megabytes(api, name, pack, headers):
    within, past = (pack(padded(16 * MEGABYTE + more)) for more in (0, 1))
    assert api.send("POST", f"/subjects/{name}/versions", within, headers).status == 200
    answer = api.send("POST", f"/subjects/{name}/versions", past, headers)
    assert answer.status == 413
    assert "--max-body-megabytes" in answer.text


@pytest.mark.parametrize("damage", [lambda data: data[:-1], lambda data: data + b"x", lambda data: data[1:]])
def test_damaged_gzip_is_refused(api, damage):
    answer = api.send("POST", "/subjects/s", damage(gzip.compress(padded(3 * MEGABYTE))), GZIP)
    assert answer.status == 400
    assert "gzip" in answer.text


@pytest.mark.parametrize(("size", "expected"), [(MEGABYTE, 200), (MEGABYTE + 1, 413), (4 * MEGABYTE, 413)])
def test_the_limit_holds_for_a_body_of_unstated_length(strict, size, expected):
    connection = http.client.HTTPConnection("127.0.0.1", strict.port, timeout=60)
    connection.request("POST", "/subjects/s/versions", iter([padded(size)]))
    assert connection.getresponse().status == expected
    connection.close()


@pytest.mark.parametrize(
    ("size", "headers"), [(MEGABYTE + 1, []), (10**12, []), (MEGABYTE + 1, ["Expect: 100-continue"])]
)
def test_a_body_announced_as_too_large_is_refused_before_it_is_sent(strict, size, headers):
    with begin(strict, "POST /subjects/s", f"Content-Length: {size}", *headers) as connection:
        assert status(connection) == 413


def test_a_length_may_have_any_number_of_leading_zeros(api, name):
    assert (
        api.send("POST", f"/subjects/{name}/versions", padded(50), {"Content-Length": "50".zfill(5000)}).status == 200
    )


@pytest.mark.parametrize(("size", "expected"), [(400_000, 200), (900_000, 431)])
def test_headers_may_have_about_400_kilobytes(strict, size, expected):
    with socket.create_connection(("127.0.0.1", strict.port), timeout=60) as connection:
        with suppress(ConnectionError):
            connection.sendall(b"GET /subjects HTTP/1.1\r\nHost: localhost\r\nX: %s\r\n\r\n" % (b"x" * size))
        assert status(connection) == expected


def test_a_body_may_dawdle_but_not_past_its_time(schemary_session_registry, strict):
    def dawdle(server, rest):
        with begin(server, "POST /compatibility/subjects/none/versions", "Content-Length: 100") as connection:
            connection.sendall(padded(100)[:1])
            time.sleep(1.1)
            connection.sendall(rest)
            return status(connection)

    assert dawdle(schemary_session_registry, padded(100)[1:]) == 200
    assert dawdle(strict, b"") == 408


def test_large_requests_share_256_megabytes_and_small_ones_need_none(schemary_registry):
    def send(body, headers=None):
        return Http(schemary_registry.url).send("POST", "/subjects/s/versions", body, headers)

    def nearly_send():
        length = f"Content-Length: {16 * MEGABYTE}"
        connection = stack.enter_context(begin(schemary_registry, "POST /subjects/s/versions", length))
        connection.sendall(padded(16 * MEGABYTE - 1))
        return connection

    with ExitStack() as stack, ThreadPoolExecutor() as threads:
        first, *_ = (nearly_send() for _ in range(16))
        # The server has to have begun on them all.
        time.sleep(1)
        large = [
            threads.submit(send, padded(16 * MEGABYTE)),
            threads.submit(send, gzip.compress(padded(MEGABYTE)), GZIP),
        ]
        assert send(padded(64 << 10)).status == 200
        assert [(each.result().status, "256 MB" in each.result().text) for each in large] == [(503, True)] * 2
        waiting = threads.submit(send, padded(16 * MEGABYTE))
        first.sendall(b" ")
        assert (status(first), waiting.result().status) == (200, 200)


def test_large_replies_share_256_megabytes_and_small_ones_need_none(schemary_registry):
    api = Http(schemary_registry.url)
    large = api.register("large", wordy(15 * MEGABYTE))["schema"]
    api.register("small", wordy(500_000))
    with ExitStack() as stack:
        unread = (stack.enter_context(begin(schemary_registry, "GET /schemas/ids/1")) for _ in range(17))
        assert list(map(status, unread)) == [200] * 17
        assert "256 MB" in api.send("GET", "/schemas/ids/1").text
        assert api.send("GET", "/schemas/ids/2").status == 200
        assert api.register("again", large)["id"] == 1
    answer = api.send("GET", "/schemas/ids/1", headers={"Accept": "application/json"})
    assert (answer.json["schema"], answer.headers["Content-Type"]) == (large, "application/json")
    assert api.send("HEAD", "/schemas/ids/1").headers["Content-Length"] == str(len(answer.text))


@pytest.mark.parametrize("method", ["GET", "POST"])
def test_a_crowd_that_needs_more_than_the_room_is_served_in_turn(empty_api, name, method):
    api = empty_api

    def ask(_):
        return api.send(method, *request).status

    body = json.dumps({"schema": wordy(8 * MEGABYTE)}).encode()
    api.ok("POST", f"/subjects/{name}/versions", body)
    request = [f"/subjects/{name}/versions/1"] if method == "GET" else [f"/subjects/{name}", body]
    with ThreadPoolExecutor(50) as threads:
        assert set(threads.map(ask, range(50))) == {200}


@pytest.mark.skipif(sys.platform != "linux", reason="Only Linux drops such a client")
def test_a_client_that_reads_nothing_is_dropped(strict):
    def keep_asking():
        for _ in range(300):
            client.sendall(b"GET /subjects/big/versions/1 HTTP/1.1\r\nHost: localhost\r\n\r\n")
            time.sleep(0.1)

    Http(strict.url).register("big", wordy(10**6))
    with socket.create_connection(("127.0.0.1", strict.port)) as client, pytest.raises(ConnectionError):
        keep_asking()
