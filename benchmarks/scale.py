"""Start-up, memory and speed with many versions stored, and memory under a long mixed load. Needs Linux and wrk."""

import argparse
import asyncio
import random
import time
from contextlib import ExitStack
from pathlib import Path
from statistics import median

from benchmarks import wrk
from benchmarks.inputs import avro, body
from benchmarks.load import first_core
from benchmarks.workloads import READS, WORKLOADS, Seeds
from schemary.model.contracts import guid_of
from schemary.registry.engine.rows import to_record
from schemary.registry.engine.schema_rows import Content, Counters, Version
from schemary.store.log import START
from schemary.store.urls import store_at
from schemary.testing import RegistryProcess
from tests.support.server import Http

VERSIONS_EACH = 10
STARTS = 3
ROUNDS = 11


async def fill(url, count):
    """Rows written straight to the store, since registering a million schemas would take most of the run."""
    store, position = store_at(url), START
    template = avro("NAME", 11, ()).replace(", ", ",").replace(": ", ":")
    await store.open()
    for first in range(0, count, 5000):
        rows = [Counters(".", count, count)]
        for id in range(first + 1, min(first + 5000, count) + 1):
            subject, place = divmod(id - 1, VERSIONS_EACH)
            text = template.replace("NAME", f"R{id}")
            rows.append(Content(".", id, guid_of(text, (), None, None), "AVRO", text))
            rows.append(Version(f"subject-{subject}", place + 1, id, id, str(place + 1), place, 0, "bench"))
        position = await store.append(position, [to_record((row.table, row.key, row)) for row in rows])
    await store.close()


def megabytes(pid):
    """Resident, for a process and all below it."""
    children = [
        int(child) for file in Path(f"/proc/{pid}/task").glob("*/children") for child in file.read_text().split()
    ]
    return int(Path(f"/proc/{pid}/statm").read_text().split()[1]) * 4096 / 1e6 + sum(map(megabytes, children))


def started(stack, count):
    """A server that holds `count` versions. Prints the time to its first answer, and its memory then."""
    server = RegistryProcess()
    stack.callback(server.close)
    asyncio.run(fill(server.store, count))
    times = []
    for _ in range(STARTS):
        server.stop()
        began = time.monotonic()
        with first_core():
            Http(server.start().url).get(f"/schemas/ids/{count}")
        times.append(time.monotonic() - began)
    print(f"{count:>9,} versions: start {median(times):5.2f} s, {megabytes(server.process.pid):5.0f} MB", flush=True)
    return server


def spread(path, count):
    """Reads of versions that are drawn from all that are stored."""
    places = (random.randrange(count) for _ in range(100_000))
    return [("GET", path.format(id=place + 1, subject=f"subject-{place // VERSIONS_EACH}"), None) for place in places]


def compare(counts, seconds):
    """The servers take turns, and each is compared with the first in the same round, since a machine's speed drifts."""
    new = [("POST", f"/subjects/new-{wrk.FRESH}/versions", body("AVRO", f"N{wrk.FRESH}"))]
    with ExitStack() as stack:
        urls = {count: started(stack, count).url for count in counts}
        for name in (*READS, "register"):
            loads = {count: (spread(READS[name], count), 64) if name in READS else (new, 16) for count in counts}
            rounds = [[wrk.run(urls[count], *loads[count], seconds, {}) for count in counts] for _ in range(ROUNDS)]
            line = f"{name:16}"
            for results in zip(*rounds, strict=True):
                share = median(result.rate / turn[0].rate for result, turn in zip(results, rounds, strict=True))
                line += f"{median(result.rate for result in results):10,.0f}/s {share:4.0%}"
                line += " WITH FAILURES" if any(result.failed for result in results) else ""
            print(line, flush=True)


def soak(minutes):
    """Everything that is registered is purged again, so the state stays the same size, but for the retired IDs."""
    with RegistryProcess() as server:
        api, purged = Http(server.url), 0
        seeds = Seeds(api, "Soak")
        names = "by-id", "latest", "lookup", "check-avro", "check-json", "check-protobuf", "explain"
        requests = [request for name in names for request in WORKLOADS[name].requests(seeds)[:200]]
        for minute in range(1, minutes + 1):
            end = time.monotonic() + 60
            while time.monotonic() < end:
                assert not wrk.run(server.url, requests, 16, 4, {}).failed
                for name in (f"Passing{purged + number}" for number in range(100)):
                    seeds.register(name, body("AVRO", name))
                    api.purge(name)
                purged += 100
            print(f"minute {minute:2}: {megabytes(server.process.pid):.0f} MB, {purged:,} IDs retired", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--versions", type=int, nargs="*", default=[1000, 100_000, 1_000_000])
    parser.add_argument("--seconds", type=int, default=1)
    parser.add_argument("--soak-minutes", type=int, default=0)
    options = parser.parse_args()
    if options.versions:
        compare(options.versions, options.seconds)
    if options.soak_minutes:
        soak(options.soak_minutes)


if __name__ == "__main__":
    main()
