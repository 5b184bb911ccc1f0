"""Clients behind a reverse proxy: whose address counts, and how fast passwords can be guessed."""

import asyncio
import http.client
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest
from argon2 import PasswordHasher

from schemary.web.auth.passwords import Passwords
from schemary.web.auth.proxies import Client
from tests.support.security import Secured, acl, basic
from tests.support.server import Http, record


def via(address):
    return {"X-Forwarded-For": address}


def status(server, headers):
    return Http(server.url, headers).send("GET", "/api/v1/me").status


def timed(connection, headers):
    began = time.monotonic()
    connection.request("GET", "/api/v1/me", headers=headers)
    response = connection.getresponse()
    response.read()
    return response.status, time.monotonic() - began


def connect(server):
    return closing(http.client.HTTPConnection("127.0.0.1", server.port, timeout=60))


@pytest.fixture(scope="module")
def proxied():
    with Secured("--trusted-proxies", "127.0.0.1,10.1.0.0/16") as server:
        yield server


@pytest.mark.parametrize(
    ("header", "client"),
    [
        ("192.0.2.7", "192.0.2.7"),
        ("198.51.100.1, 192.0.2.7, 10.1.2.3", "192.0.2.7"),
        ("192.0.2.7:51000", "192.0.2.7"),
        ("[2001:DB8:0::1]:443", "2001:db8::1"),
        ("::ffff:192.0.2.7", "192.0.2.7"),
        ("192.0.2.7, unknown", "127.0.0.1"),
    ],
)
def test_the_audit_log_has_the_nearest_address_that_is_no_trusted_proxy(proxied, name, header, client):
    proxied.admin.ok("POST", f"/subjects/{name}/versions", {"schema": record("R")}, via(header))
    assert proxied.admin.get(f"/api/v1/audit?subject={name}")["entries"][0]["host"] == client


def test_an_acl_goes_by_the_forwarded_address_only_from_a_trusted_proxy(proxied, secured, name):
    for server, expected in ((proxied, [200, 403]), (secured, [403, 403])):
        user = server.user(name, acl(name, "READ", name, host="192.0.2.7"))
        server.admin.register(name, record("R"))
        path = f"/subjects/{name}/versions"
        assert [user.send("GET", path, None, via(host)).status for host in ("192.0.2.7", "192.0.2.8")] == expected


def test_a_trusted_proxy_has_to_be_an_address(sqlite_url):
    command = [sys.executable, "-m", "schemary", "serve", "--store", sqlite_url, "--trusted-proxies", "nginx"]
    assert "'nginx'" in subprocess.run(command, capture_output=True, text=True, timeout=60).stderr


@pytest.mark.parametrize("server", ["proxied", "secured"])
def test_a_guesser_behind_a_proxy_learns_nothing_and_stops_no_producer(request, server, name):
    server = request.getfixturevalue(server)
    server.user(name)
    assert status(server, basic(name) | via("192.0.2.1")) == 200
    guesses = [f"guess {n}" for n in range(6)] + [None]
    # The guesser claims the producer's address, and the proxy appends the true one.
    found = [status(server, basic(name, guess) | via("192.0.2.1, 192.0.2.66")) for guess in guesses]
    assert found == [401] * 5 + [429, 429]
    assert [status(server, basic(name) | via(producer)) for producer in ("192.0.2.1", "192.0.2.2")] == [200, 200]


def test_made_up_addresses_buy_few_tries(secured, name):
    secured.user(name)
    found = [status(secured, basic(name, f"guess {n}") | via(f"192.0.2.{n}")) for n in range(40)]
    assert found == [401] * 30 + [429] * 10


def test_at_a_producers_own_address_guesses_take_turns_and_the_producer_goes_on(secured, name):
    secured.user(name)
    with connect(secured) as producer, connect(secured) as guesser:
        assert timed(producer, basic(name))[0] == timed(guesser, basic(name))[0] == 200
        assert [timed(guesser, basic(name, f"guess {n}"))[0] for n in range(5)] == [401] * 5
        began = time.monotonic()
        with ThreadPoolExecutor(10) as pool:
            assert set(pool.map(lambda n: status(secured, basic(name, f"more {n}")), range(10))) == {429}
        assert time.monotonic() - began > 1.9
        # A right guess is no quicker than a wrong one, even on a connection that once authenticated.
        code, seconds = timed(guesser, basic(name))
        assert (code, seconds > 0.15) == (200, True)
        assert timed(producer, basic(name))[0] == status(secured, basic(name)) == 200


def test_a_flood_of_guesses_is_refused_unread_while_open_connections_go_on():
    async def flood():
        passwords = Passwords()
        stored = await passwords.hash("right")
        assert await passwords.match("u", "right", stored, Client("192.0.2.1", 1))
        guesses = [*map(str, range(100)), "right"]
        tasks = [asyncio.create_task(passwords.match("u", each, stored, Client("192.0.2.1", 2))) for each in guesses]
        await asyncio.sleep(0)
        assert {task.exception().status for task in tasks[70:]} == {429}
        tries = passwords.tries_of("u", Client("192.0.2.1"))
        assert (tries.admits(1), tries.admits(2)) == (True, False)

    asyncio.run(flood())


def test_a_crowd_with_right_passwords_is_not_taken_for_guessers():
    async def crowd():
        passwords, stored = Passwords(), PasswordHasher(1, 8, 1).hash("right")
        users = [passwords.match(f"u{n}", "right", stored, Client("192.0.2.1")) for n in range(600)]
        replicas = [passwords.match("u", "right", stored, Client("192.0.2.1", 0, f"10.0.0.{n}")) for n in range(200)]
        assert all(await asyncio.gather(*users, *replicas))

    asyncio.run(crowd())
