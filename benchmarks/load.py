"""Requests a second for each workload, beside what nginx answers on the same core. Needs Linux, wrk and nginx.

Starts a Schemary of its own on one core, unless --url names a registry on this machine. That one is left with
thousands of subjects.
"""

import argparse
import os
import secrets
import shutil
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from urllib.parse import urlsplit

from benchmarks import wrk
from benchmarks.workloads import WORKLOADS, Seeds
from schemary.runtime.loopback import is_loopback
from schemary.testing import RegistryProcess
from tests.support.kafka import Broker
from tests.support.postgres import Postgres
from tests.support.security import Secured, acl
from tests.support.server import Http


@contextmanager
def first_core():
    """Processes that start meanwhile keep to it."""
    os.sched_setaffinity(0, wrk.CORES[:1])
    try:
        yield
    finally:
        os.sched_setaffinity(0, wrk.CORES[-1:])


def store_url(stack, store):
    if store == "postgres":
        return stack.enter_context(Postgres()).new_database()
    return f"kafka://{stack.enter_context(Broker()).address}" if store == "kafka" else store


def own_registry(stack, options, prefix):
    store = store_url(stack, options.store)
    with first_core():
        server = stack.enter_context((Secured if options.auth else RegistryProcess)(store=store))
    if not options.auth:
        return Http(server.url)
    others = [acl("bench", "READ", f"team-{n}", pattern=("LITERAL", "PREFIXED")[n % 2]) for n in range(999)]
    return server.user("bench", acl("bench", "ALL", prefix, pattern="PREFIXED"), *others)


def measure(api, seeds, workload, seconds):
    def load(chosen, requests, duration):
        return wrk.run(api.url, requests, chosen.connections, duration, api.headers)

    requests = workload.requests(seeds)
    load(workload, requests, 1)
    with ThreadPoolExecutor(1) as pool:
        if other := WORKLOADS.get(workload.beside):
            pool.submit(load, other, other.requests(seeds), seconds)
        return load(workload, requests, seconds)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--url", help="a registry that is already running")
    parser.add_argument("--store", help="a store's URL, or postgres or kafka for a throwaway one; by default, SQLite")
    parser.add_argument("--auth", action="store_true", help="start it with Basic sign-in and 1,000 rules")
    parser.add_argument("--seconds", type=int, default=3)
    parser.add_argument("--only", nargs="+", choices=WORKLOADS, default=WORKLOADS, metavar="WORKLOAD")
    options = parser.parse_args()
    if not (shutil.which("wrk") and shutil.which("nginx")):
        parser.error("this needs wrk and nginx; on Debian: apt-get install wrk nginx-light")
    if options.url and not is_loopback(urlsplit(options.url).hostname or ""):
        parser.error("the registry has to be on loopback")
    with wrk.nginx() as url:
        limit = wrk.run(url, [("GET", "/", None)], 64, options.seconds, {}).rate
    print(f"{'nginx':22}{limit:10,.0f}/s")
    with ExitStack() as stack:
        prefix = f"B{secrets.token_hex(3)}"
        api = Http(options.url) if options.url else own_registry(stack, options, prefix)
        seeds, is_schemary = Seeds(api, prefix), api.send("GET", "/api/v1/me").status == 200
        for name in options.only:
            if is_schemary or not WORKLOADS[name].own:
                rate, p99, failed = measure(api, seeds, WORKLOADS[name], options.seconds)
                failures = f"  {failed:.0f} FAILED" if failed else ""
                print(
                    f"{name:22}{rate:10,.1f}/s {rate / limit:8.2%} of nginx   p99 {p99:7.1f} ms{failures}", flush=True
                )


if __name__ == "__main__":
    main()
