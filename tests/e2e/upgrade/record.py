"""Make a release's sample: python -m tests.e2e.upgrade.record RELEASE PYTHON

PYTHON is an interpreter that has that release installed. A sample is made once and never again, since a later release
that cannot open it cannot open its users' data either.
"""

import asyncio
import gzip
import json
import secrets
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from unittest.mock import patch

from schemary.store.log import START
from schemary.store.urls import store_at
from schemary.testing import RegistryProcess
from tests.e2e.upgrade import contents
from tests.e2e.upgrade.samples import STORES, Sample, peer_at
from tests.support import moving
from tests.support.gateway import free_ports
from tests.support.kafka import Broker
from tests.support.postgres import Postgres
from tests.support.security import Secured
from tests.support.server import Http

# Where release 0.2.0 keeps its list of tables.
_LIST_TABLES = "import schemary.server; from schemary.registry.rows import TABLES; print(*TABLES)"


def stored_keys(url):
    async def read():
        store, records = store_at(url), {}
        await store.open()
        await store.read(START, records.update)
        await store.close()
        return sorted(key.decode() for key, value in records.items() if value is not None)

    return asyncio.run(read())


def contend(server, sample):
    """Nodes store a write lease only when one of them keeps losing the race to commit."""

    def write(node):
        for level in ("NONE", "FULL") * 2:
            node.admin.ok("PUT", f"/config/contended-{node.port}", {"compatibility": level})

    with (
        Secured(*sample.arguments, store=server.store) as second,
        Secured(*sample.arguments, store=server.store) as third,
    ):
        while "turn/" not in stored_keys(server.store):
            with ThreadPoolExecutor() as pool:
                list(pool.map(write, [server, second, third]))


def record_store(sample, name, url, postgres):
    port = free_ports()
    arguments = *sample.arguments, "--alert-seconds", "0.2"
    with peer_at(port, lambda _: []) as peer, Secured(*arguments, store=url) as server:
        facts = contents.fill(server, peer.url) | {"peer_port": port}
        contend(server, sample)
        facts["answers"] = contents.answers(server.admin)
        facts["confluent"] = moving.answers(server.admin, times=True)
        facts["audit_log"] = contents.audit_log(server.admin)
    sample.save(name, url, postgres)
    facts["keys"] = stored_keys(url)
    sample.write(f"{name}.facts.json", json.dumps(facts, indent=1).encode())


def record_half_a_restore(sample, url):
    *lines, trailer = map(json.loads, gzip.decompress(sample.backup.read_bytes()).splitlines())
    entries = [line for line in lines[1:] if line[0] == ""]
    rows = lines[1 + len(entries) :]
    with RegistryProcess(*sample.arguments, store=url) as server:
        for start, items in ((0, entries), (len(entries), rows[: len(rows) // 2])):
            part = {"digest": trailer["sha256"], "total": trailer["items"], "start": start, "items": items}
            Http(server.url).ok("POST", "/api/v1/restore", part)
    sample.save("half-restored", url)
    return stored_keys(url)


def main(release, python):
    sample = Sample(release)
    sample.folder.mkdir()
    sample.key_file.write_text(f"only-for-tests-{secrets.token_urlsafe(32)}\n")
    tables = subprocess.check_output([python, "-c", _LIST_TABLES], text=True).split()
    (sample.folder / "tables.txt").write_text("".join(f"{table}\n" for table in sorted(tables)))
    with (
        tempfile.TemporaryDirectory() as folder,
        Postgres() as postgres,
        Broker() as broker,
        patch.object(sys, "executable", python),
    ):
        urls = f"sqlite:///{folder}/registry.db", postgres.new_database(), f"kafka://{broker.address}/registry"
        for name, url in zip(STORES, urls, strict=True):
            record_store(sample, name, url, postgres)
        subprocess.run([python, "-m", "schemary", "backup", sample.backup, "--store", urls[0]], check=True)
        keys = record_half_a_restore(sample, f"sqlite:///{folder}/half.db")
        sample.write("half-restored.facts.json", json.dumps({"keys": keys}, indent=1).encode())


if __name__ == "__main__":
    main(*sys.argv[1:])
