"""The console's list, search, remote first page and diff: the server's answer, and the paint in Chromium."""

import argparse
import asyncio
import random
import tempfile
import time
from pathlib import Path

from benchmarks.inputs import WORDS, WRITERS, avro
from schemary.model.contracts import guid_of
from schemary.registry.engine.rows import to_record
from schemary.registry.engine.schema_rows import Content, Counters, Version
from schemary.store.log import START
from schemary.store.urls import store_at
from tests.support.browser import Browser, launched
from tests.support.certificates import Authority
from tests.support.consoles import Second, Visitor
from tests.support.security import Secured, SecuredWithTls, acl

LIST = "/c/local/subjects"
PAINTED = "new Promise(done => requestAnimationFrame(() => setTimeout(() => done(performance.now()))))"
LINES_A_FIELD = 6


async def fill(url, count, metadata=lambda id: None):
    """A subject a schema, of each format in turn, written straight to the store."""
    chance, store, rows = random.Random(1), store_at(url), [Counters(".", count, count)]
    templates = [(format, write("NAME", 12, ("EXTRA",))) for format, write in WRITERS.items()]
    for id in range(1, count + 1):
        format, template = templates[id % len(templates)]
        text = template.replace("NAME", f"R{id}").replace("EXTRA", f"extra_{id}")
        rows.append(Content(".", id, guid_of(text, (), metadata(id), None), format, text, (), metadata(id)))
        rows.append(Version(f"team{id % 40}.{chance.choice(WORDS)}-{id}-value", 1, id, id, "1", 0, 0, "bench"))
    await store.open()
    await store.append(START, [to_record((row.table, row.key, row)) for row in rows])
    await store.close()


def processor_time(servers):
    """In milliseconds, of every process of these servers. A busy machine changes it little."""
    ticks, leaders = 0, [str(server.process.pid) for server in servers]
    for file in Path("/proc").glob("[0-9]*/stat"):
        try:
            fields = file.read_text().rpartition(")")[2].split()
        except OSError:
            continue
        ticks += int(fields[11]) + int(fields[12]) if fields[3] in leaders else 0
    return ticks * 10


def measure(label, path, visitor, browser, servers):
    """The first request is the one that finds the caches cold."""
    line = f"{label:<28}"
    for _ in range(2):
        used, began = processor_time(servers), time.perf_counter()
        assert visitor.get(path).status == 200
        line += f"{(time.perf_counter() - began) * 1000:7.0f}{processor_time(servers) - used:6}"
    print(f"{line}{browser.open(path).evaluate(PAINTED):9.0f}", flush=True)


def register_long_versions(server, lines):
    text = avro("Long", lines // LINES_A_FIELD, ())
    server.admin.ok("PUT", "/config/long", {"compatibility": "NONE"})
    for version in (text, text.replace("The price", "A price"), text.replace("_", "_x")):
        server.admin.register("long", version)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--subjects", type=int, default=20_000)
    parser.add_argument("--remote-subjects", type=int, default=2000)
    parser.add_argument("--lines", type=int, default=5000)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        here, there, ca = f"sqlite:///{folder}/here.db", f"sqlite:///{folder}/there.db", Authority(Path(folder))
        asyncio.run(fill(here, options.subjects))
        asyncio.run(fill(there, options.remote_subjects))
        with Secured(store=here) as own, SecuredWithTls(ca, store=there) as remote, launched() as chromium:
            own.user("reader", acl("reader", "READ", "team", pattern="PREFIXED"))
            register_long_versions(own, options.lines)
            users = {
                name: (Visitor(own.url, name), Browser(chromium, own.url).sign_in(name)) for name in ("admin", "reader")
            }
            users["admin"][0].connect("remote", remote.url, **Second(remote.url, ca, None).fields)
            print(f"{'Milliseconds':<28}  first   CPU  again   CPU  painted")
            for label, path, user in (
                ("List", LIST, "admin"),
                ("Search, word in every schema", f"{LIST}?q=string", "admin"),
                ("Search, field in every one", f"{LIST}?q=extra_", "admin"),
                ("Search, rare field", f"{LIST}?q=extra_777", "admin"),
                ("Search, name", f"{LIST}?q=team7.", "admin"),
                ("Search, ID", f"{LIST}?q=1234", "admin"),
                ("List, under ACLs", LIST, "reader"),
                ("Search, under ACLs", f"{LIST}?q=extra_", "reader"),
                ("Remote first page", "/c/remote/subjects", "admin"),
                ("Diff, a few fields", f"{LIST}/long/compare?from=1&version=2", "admin"),
                ("Diff, every field", f"{LIST}/long/compare?from=1&version=3&whole=1", "admin"),
            ):
                measure(label, path, *users[user], (own, remote))
            # Opening the list has the field names read ahead. This search comes with no page before it.
            own.stop()
            own.start().admin.get("/config")
            measure("Search, straight after start", f"{LIST}?q=string", *users["admin"], (own, remote))


if __name__ == "__main__":
    main()
