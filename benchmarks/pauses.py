"""How long reads by ID wait while large schemas are checked and registered as fast as the server can take them.

Each scenario has a new server, on a copy of one store, and adds some long work to that load. Needs Linux and wrk.
"""

import argparse
import asyncio
import shutil
import signal
import tempfile
import time
from contextlib import ExitStack, closing
from functools import partial
from http.client import HTTPConnection
from pathlib import Path
from urllib.parse import urlsplit

import msgspec

from benchmarks import wrk
from benchmarks.inputs import WORDS, WRITERS, body
from benchmarks.scale import megabytes
from benchmarks.steady_reads import steady_reads
from benchmarks.workloads import LARGE, Seeds, checks, registrations
from schemary.model.contracts import Metadata, guid_of
from schemary.registry.engine.audit_entry import AuditEntry
from schemary.registry.engine.rows import to_record
from schemary.registry.engine.schema_rows import Content, Counters, Version
from schemary.store.log import START
from schemary.store.urls import store_at
from schemary.testing import RegistryProcess
from tests.support.server import Http

VERSIONS = 62_000
CONNECTIONS = 8
WARM_UP_SECONDS = 2
MAINTENANCE_SECONDS = 3
APICURIO = "/apis/registry/v3"


async def fill(path):
    """A subject for each version, as that makes the most objects. A tenth have a tagged field, all an audit entry."""
    store, position, now = store_at(f"sqlite:///{path}"), START, time.time_ns() // 1_000_000
    templates = [(format, write("NAME", 12, ("EXTRA",))) for format, write in WRITERS.items()]
    await store.open()
    for first in range(1, VERSIONS + 1, 2000):
        rows, entries = [Counters(".", VERSIONS, VERSIONS)], []
        for id in range(first, min(first + 2000, VERSIONS + 1)):
            format, template = templates[id % len(templates)]
            text = template.replace("NAME", f"R{id}").replace("EXTRA", f"extra_{id}")
            subject = f"team{id % 40}.{WORDS[id % len(WORDS)]}-{id}-value"
            metadata = None if id % 10 else Metadata({"**.extra_*": ["PII"]})
            rows.append(Content(".", id, guid_of(text, (), metadata, None), format, text, (), metadata))
            rows.append(Version(subject, 1, id, id, "1", 0, now, "bench"))
            entries.append(AuditEntry(now, "bench", "127.0.0.1", "version.register", subject, after={"id": id}))
        records = [to_record((row.table, row.key, row)) for row in rows]
        position = await store.append(position, records, [msgspec.json.encode(entry) for entry in entries])
    await store.close()


def mixed_load(api):
    """Half are checks. The rest make new subjects, and new versions, which keep replacing what the caches hold."""
    seeds, requests = Seeds(api, "Large"), []
    for format in WRITERS:
        requests += checks(format, LARGE, seeds) + registrations(format, LARGE, seeds) * 10
        for name in (f"Changing{format}{number}" for number in range(10)):
            # A closed JSON Schema cannot lose the field that the version before it added.
            changed = (f"{name}{wrk.FRESH}", LARGE) if format == "JSON" else (name, LARGE, f"f{wrk.FRESH}")
            requests.append(("POST", f"/subjects/{name}/versions", body(format, *changed)))
    return requests


def wait(api, seconds):
    time.sleep(seconds)


def download(paths, api, seconds):
    """Again and again, until the time is up."""
    end = time.monotonic() + seconds
    while time.monotonic() < end:
        for path in paths:
            with closing(HTTPConnection(urlsplit(api.url).netloc)) as connection:
                connection.request("GET", path)
                reply = connection.getresponse()
                assert reply.status == 200
                while reply.read(1 << 16):
                    pass


def text_search(api, seconds):
    assert api.get("/api/v1/search?q=extra_777")["total"]
    # The server goes on to read the field names of every subject.
    time.sleep(seconds / 2)


def field_search(api, seconds):
    assert api.get("/api/v1/search/fields?tag=PII")["total"]


def apicurio_search(api, seconds):
    text = api.send("GET", f"{APICURIO}/ids/globalIds/{VERSIONS}").text
    assert api.ok("POST", f"{APICURIO}/search/versions", text.encode())["count"]
    assert api.get(f"{APICURIO}/search/artifacts?name=*-value&orderby=name")["count"] == VERSIONS


def maintenance(api, seconds):
    api.ok("POST", "/subjects/passing/versions", body("AVRO", "Passing"))
    api.purge("passing")
    time.sleep(max(seconds, 2 * MAINTENANCE_SECONDS))


SCENARIOS = {
    "load": wait,
    "backup": partial(download, ["/api/v1/backup"]),
    "audit-export": partial(download, ["/api/v1/audit/export?format=jsonl", "/api/v1/audit/export?format=csv"]),
    "text-search": text_search,
    "field-search": field_search,
    "apicurio-search": apicurio_search,
    "maintenance": maintenance,
}


def measure(name, seeded, seconds):
    with ExitStack() as stack:
        copy = shutil.copy(seeded, stack.enter_context(tempfile.TemporaryDirectory()))
        often = ["--maintenance-seconds", str(MAINTENANCE_SECONDS)] if name == "maintenance" else []
        server = stack.enter_context(RegistryProcess(*often, store=f"sqlite:///{copy}"))
        api = Http(server.url)
        load = stack.enter_context(wrk.started(server.url, mixed_load(api), CONNECTIONS, 600, {}))
        time.sleep(WARM_UP_SECONDS)
        with steady_reads(server.port, VERSIONS) as latencies:
            SCENARIOS[name](api, seconds)
        load.send_signal(signal.SIGINT)
        rate, _, failed = wrk.result_of(load)
        figures = (latencies[int(share * (len(latencies) - 1))] for share in (0.5, 0.99, 0.999, 1))
        line = f"{name:16}{len(latencies):8,}" + "".join(f"{figure * 1000:8.1f}" for figure in figures)
        line += f"{rate:8,.0f}{megabytes(server.process.pid):8,.0f}"
        print(line + (f"  {failed:.0f} FAILED" if failed else ""), flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=SCENARIOS, default=SCENARIOS, metavar="SCENARIO")
    parser.add_argument("--seconds", type=int, default=10, help="for each scenario, but a search takes its own time")
    parser.add_argument("--seeded", type=Path, help="an SQLite file to start from, which is made if it is missing")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        seeded = options.seeded or Path(folder, "seeded.db")
        if not seeded.exists():
            asyncio.run(fill(seeded.absolute()))
        titles = "reads", "median", "99%", "99.9%", "worst", "load/s", "MB"
        print(f"{'Milliseconds':16}" + "".join(f"{title:>8}" for title in titles))
        for name in options.only:
            measure(name, seeded, options.seconds)


if __name__ == "__main__":
    main()
