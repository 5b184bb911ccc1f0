"""A new version's delay to a standby, and what following costs the primary's reads. Needs Linux and wrk."""

import argparse
import asyncio
import http.client
import itertools
import os
import random
import signal
import tempfile
import threading
import time
from contextlib import ExitStack, contextmanager
from pathlib import Path
from statistics import median, quantiles

from benchmarks import wrk
from benchmarks.load import first_core
from benchmarks.scale import fill, spread
from benchmarks.workloads import READS
from tests.support.server import record
from tests.support.services import eventually
from tests.support.standby import Site

NUMBERS = itertools.count()


def register(primary):
    number = next(NUMBERS)
    return primary.api.register(f"new-{number}", record(f"New{number}", "id"))["id"]


def delays(primary, standby, count):
    """From the primary's acknowledgement until the standby serves the ID, in milliseconds."""
    connection = http.client.HTTPConnection("127.0.0.1", standby.port)
    for _ in range(count):
        time.sleep(random.uniform(0, 0.04))
        id, began = register(primary), time.perf_counter()
        while True:
            connection.request("GET", f"/schemas/ids/{id}")
            with connection.getresponse() as response:
                response.read()
            if response.status == 200:
                break
            time.sleep(0.001)
        yield (time.perf_counter() - began) * 1000
    connection.close()


def cpu_seconds(pid):
    """Of a process and all below it."""
    tasks = list(Path(f"/proc/{pid}/task").iterdir())
    children = [int(child) for task in tasks for child in (task / "children").read_text().split()]
    own = sum(int((task / "schedstat").read_text().split()[0]) for task in tasks) / 1e9
    return own + sum(map(cpu_seconds, children))


@contextmanager
def paused(site):
    os.killpg(site.process.pid, signal.SIGSTOP)
    try:
        yield
    finally:
        os.killpg(site.process.pid, signal.SIGCONT)


@contextmanager
def writing(primary, rate):
    done = threading.Event()

    def write():
        while rate and not done.wait(1 / rate):
            register(primary)

    thread = threading.Thread(target=write)
    thread.start()
    yield
    done.set()
    thread.join()


def cpu_share(primary, writes, seconds):
    """Of one core, with no reads."""
    with writing(primary, writes):
        before = cpu_seconds(primary.process.pid)
        time.sleep(seconds)
        return (cpu_seconds(primary.process.pid) - before) / seconds


def reads_per_cpu_second(primary, reads, writes, seconds):
    with writing(primary, writes):
        before = cpu_seconds(primary.process.pid)
        result = wrk.run(primary.url, reads, 64, seconds, {})
        assert not result.failed
        return result.rate * seconds / (cpu_seconds(primary.process.pid) - before)


def paired(standby, measure, rounds):
    """With the standby and without, in turns, since a machine's speed drifts."""

    def followed():
        eventually(lambda: standby.status["lag_seconds"] == 0, "the standby")
        return measure()

    def alone():
        with paused(standby):
            return measure()

    for number in range(rounds):
        yield (followed(), alone()) if number % 2 else (alone(), followed())[::-1]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--versions", type=int, default=100_000)
    parser.add_argument("--samples", type=int, default=500)
    parser.add_argument("--rounds", type=int, default=21)
    parser.add_argument("--seconds", type=int, default=1)
    parser.add_argument("--writes", type=int, nargs="*", default=[0, 10], help="registrations a second during reads")
    options = parser.parse_args()
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        primary = Site(folder)
        asyncio.run(fill(primary.store, options.versions))
        with first_core():
            stack.enter_context(primary)
        began = time.monotonic()
        standby = stack.enter_context(Site(folder, "--standby-of", primary.url))
        standby.reaches("following")
        print(f"First copy of {options.versions:,} versions: {time.monotonic() - began:.1f} s", flush=True)
        taken = list(delays(primary, standby, options.samples))
        p99 = quantiles(taken, n=100, method="inclusive")[98]
        print(f"Delay: median {median(taken):.0f} ms, p99 {p99:.0f} ms, most {max(taken):.0f} ms")
        reads = spread(READS["by-id"], options.versions)[:10_000]
        for rate in options.writes:
            shares = paired(standby, lambda rate=rate: cpu_share(primary, rate, options.seconds), 3)
            print(
                f"{rate} writes/s: following takes {median(on - off for on, off in shares):.2%} of a core", flush=True
            )
            rates = paired(
                standby, lambda rate=rate: reads_per_cpu_second(primary, reads, rate, options.seconds), options.rounds
            )
            ratios = sorted(on / off for on, off in rates)
            spread_of = f"{ratios[0]:.1%} to {ratios[-1]:.1%}"
            print(f"{rate} writes/s: reads per CPU second are {median(ratios):.1%} of those without ({spread_of})")


if __name__ == "__main__":
    main()
