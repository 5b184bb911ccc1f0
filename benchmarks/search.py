"""Searches by tag, owner and field among many subjects, and how long they hold up a read by ID."""

import argparse
import asyncio
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor

from benchmarks.console import fill, processor_time
from schemary.model.contracts import Metadata
from tests.support.security import Secured

SEARCHES = (
    "?owner=team7",
    "/fields?tag=PII&encrypted=false",
    "?tag=PII",
    "/fields?field=extra_77",
)


def measure(server, search):
    """Its time, the processor's, and the longest wait of a read by ID meanwhile, all in milliseconds."""
    used, began, longest = processor_time([server]), time.perf_counter(), 0
    with ThreadPoolExecutor(1) as thread:
        reply = thread.submit(server.admin.get, f"/api/v1/search{search}")
        while not reply.done():
            asked = time.perf_counter()
            server.admin.get("/schemas/ids/1")
            longest = max(longest, time.perf_counter() - asked)
            time.sleep(0.02)
    elapsed, spent = time.perf_counter() - began, processor_time([server]) - used
    return f"{reply.result()['total']:8}{elapsed * 1000:8.0f}{spent:8}{longest * 1000:6.0f}"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--subjects", type=int, default=50_000)
    parser.add_argument("--tagged-every", type=int, default=10)
    options = parser.parse_args()

    def metadata(id):
        tags = None if id % options.tagged_every else {"**.extra_*": ["PII"]}
        return Metadata(tags, {"owner": f"team{id % 40}"})

    with tempfile.TemporaryDirectory() as folder:
        store = f"sqlite:///{folder}/search.db"
        asyncio.run(fill(store, options.subjects, metadata))
        with Secured(store=store) as server:
            server.admin.get("/schemas/ids/1")
            print(f"{'Milliseconds':<34}" + " matches   first     CPU  wait" + " matches   again     CPU  wait")
            for search in SEARCHES:
                print(f"{search:<34}{measure(server, search)}{measure(server, search)}", flush=True)


if __name__ == "__main__":
    main()
