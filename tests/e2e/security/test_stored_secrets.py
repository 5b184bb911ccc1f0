"""Sensitive metadata and rules' secrets: encrypted at rest, and whole for the clients that read them."""

import gzip
import subprocess
import sys
from pathlib import Path

import pytest

from schemary.testing import RegistryProcess, free_port
from tests.e2e.upgrade.samples import Sample
from tests.support.cli import Cli
from tests.support.security import Secured
from tests.support.server import Http, record
from tests.support.services import eventually, listening

METADATA = {"properties": {"key": "hunter2-a", "like": "encrypted:no", "owner": "billing"}, "sensitive": ["key"]}
RULES = {"domainRules": [{"name": "r", "type": "ENCRYPT", "params": {"client.secret": "hunter2-b"}}]}
CONFIG = {"defaultMetadata": {"properties": {"pin": "hunter2-c"}}, "overrideMetadata": {"sensitive": ["pin"]}}


def fill(server):
    api = Http(server.url)
    api.register("s", record("R"), metadata=METADATA, ruleSet=RULES)
    api.ok("PUT", "/config/t", CONFIG | {"overrideRuleSet": RULES})
    assert all(f"hunter2-{letter}" in str(answers(server)) for letter in "abc")
    return answers(server)


def answers(server):
    api, schema = Http(server.url), {"schema": record("R"), "metadata": METADATA, "ruleSet": RULES}
    return api.get("/subjects/s/versions/1"), api.get("/config/t"), api.ok("POST", "/subjects/s", schema)


def on_disk(url):
    file = Path(url.removeprefix("sqlite:///"))
    return b"".join(each.read_bytes() for each in file.parent.glob(f"{file.name}*"))


def key_of(url):
    return Path(url.removeprefix("sqlite:///") + ".key")


@pytest.fixture
def other_key(tmp_path):
    (tmp_path / "other").write_text("k" * 40)
    return "--secret-key-file", str(tmp_path / "other")


def test_no_secret_is_in_the_store_or_a_backup_and_clients_get_them_all(sqlite_url, tmp_path, other_key):
    cli, copy = Cli(tmp_path), f"sqlite:///{tmp_path}/copy.db"
    with RegistryProcess(store=sqlite_url) as server:
        before = fill(server)
        cli("backup", tmp_path / "served", "-X", f"registry.hosts={server.url}")
        assert b"billing" in on_disk(sqlite_url)
        assert b"hunter2" not in on_disk(sqlite_url)
    cli("backup", tmp_path / "direct", "--store", sqlite_url)
    cli("restore", tmp_path / "direct", "--store", copy)
    for name in ("served", "direct"):
        assert b"hunter2" not in gzip.decompress((tmp_path / name).read_bytes())
    with RegistryProcess("--secret-key-file", str(key_of(sqlite_url)), store=copy) as server:
        assert answers(server) == before
    # The key beside the store still decrypts after another is configured.
    with RegistryProcess(*other_key, store=sqlite_url) as server:
        assert answers(server) == before


def test_a_restore_without_the_key_says_so_and_resumes_with_it(sqlite_url, tmp_path):
    cli = Cli(tmp_path)
    with RegistryProcess(store=sqlite_url) as server:
        before = fill(server)
    cli("backup", tmp_path / "backup", "--store", sqlite_url)
    with RegistryProcess() as server:
        command = "restore", str(tmp_path / "backup"), "-X", f"registry.hosts={server.url}"
        ended = subprocess.run([sys.executable, "-m", "schemary", *command], capture_output=True, text=True)
        assert (ended.returncode, "--secret-key-file" in ended.stderr) == (1, True)
        server.stop()
        server.arguments, server.ready = ("--secret-key-file", str(key_of(sqlite_url))), lambda: listening(server.port)
        server.start()
        cli(*command)
        assert answers(server) == before


def test_a_missing_or_wrong_key_stops_the_node_and_loses_nothing(sqlite_url, tmp_path, other_key):
    with RegistryProcess(store=sqlite_url) as server:
        before = fill(server)
    kept = key_of(sqlite_url).rename(tmp_path / "kept")
    for arguments, cause in (((), "does not have"), (other_key, "another key")):
        command = [sys.executable, "-m", "schemary", "serve", "--store", sqlite_url, "--port", str(free_port())]
        ended = subprocess.run([*command, *arguments], capture_output=True, text=True, timeout=60)
        assert ended.returncode == 1
        assert cause in ended.stderr
    with RegistryProcess("--secret-key-lost", store=sqlite_url) as server:
        properties = Http(server.url).get("/subjects/s/versions/1")["metadata"]["properties"]
        assert (properties["key"], properties["owner"]) == ("", "billing")
    assert not key_of(sqlite_url).exists()
    with RegistryProcess("--secret-key-file", str(kept), store=sqlite_url) as server:
        assert answers(server) == before


def test_what_the_last_release_stored_in_the_clear_leaves_the_file(sqlite_url):
    sample = Sample("0.2.0")
    sample.load("sqlite", sqlite_url)
    assert b"s3cret" in on_disk(sqlite_url)
    with Secured(*sample.arguments, store=sqlite_url) as server:
        before = server.admin.get("/schemas")
        eventually(lambda: "now encrypted" in server.output(), "the migration")
        assert b"s3cret" not in on_disk(sqlite_url)
        server.stop()
        server.start()
        assert server.admin.get("/schemas") == before
        assert "s3cret" in str(before)


def test_a_registry_works_before_it_has_a_key_and_encrypts_once_it_has(store_url, other_key, open_node):
    with RegistryProcess(store=store_url) as server:
        before = fill(server)
        if not store_url.startswith("sqlite"):
            eventually(lambda: "stored unencrypted" in server.output(), "the warning")
    with RegistryProcess(*other_key, store=store_url) as server:
        eventually(lambda: "hunter2" not in str(open_node(store_url).catch_up()), "the migration")
        server.stop()
        server.start()
        assert answers(server) == before
