"""Runs clients against three nodes under faults, then judges the history: `python -m tests.e2e.cluster.check`."""

import argparse
import random
import sys
import tempfile
import time
from collections import Counter
from contextlib import ExitStack
from functools import partial
from typing import NamedTuple

from tests.e2e.cluster.faults import BREAKAGES, Cluster
from tests.e2e.cluster.history import UNKNOWN, violations
from tests.e2e.cluster.workload import Workload
from tests.support.kafka import Broker
from tests.support.postgres import Postgres
from tests.support.services import eventually


class Report(NamedTuple):
    answered: Counter
    unanswered: int
    faults: Counter
    violations: list[str]
    surprises: list[str]
    """Replies that no fault excuses, such as a 500."""


def check(url, service, *, operations, faults, seed, longest_fault=7.0, broken=None, clients=9):
    """The seed fixes the faults and the clients' choices, but not how they interleave."""
    chance, struck = random.Random(seed), Counter()
    with Cluster(url, service, broken=broken) as cluster:
        cluster.start()
        kinds = chance.sample(cluster.faults, len(cluster.faults))
        with Workload([node.port for node in cluster.nodes], seed=seed, clients=clients) as workload:
            for number in range(faults + 1):
                # Each fault finds the clients at work, and is followed by their share of the operations.
                due = workload.answered + operations // (faults + 1) + 1
                eventually(partial(workload.has_reached, due), "the clients", seconds=900)
                if number < faults:
                    fault = kinds[number % len(kinds)]
                    fault(chance.randrange(3), longest_fault * chance.uniform(0.2, 1) ** 2)
                    struck[fault.__name__] += 1
        cluster.settle()
        # One node's last word comes from a replay alone.
        cluster.kill_node(0, 0)
        workload.read_everything()
        workload.surprises += [node.output()[-3000:] for node in cluster.nodes if "Traceback" in node.output()]
    answered = Counter(one.kind for one in workload.history if one.outcome != UNKNOWN)
    unanswered = len(workload.history) - answered.total()
    return Report(answered, unanswered, struck, violations(workload.history), workload.surprises)


def _start_store(stack, kind, broker_command):
    if kind == "postgres":
        postgres = stack.enter_context(Postgres())
        return postgres.new_database(), postgres
    if kind == "kafka":
        broker = stack.enter_context(Broker(broker_command))
        return f"kafka://{broker.address}/_schemas", broker
    return f"sqlite:///{stack.enter_context(tempfile.TemporaryDirectory())}/registry.db", None


def main():
    parser = argparse.ArgumentParser(prog="python -m tests.e2e.cluster.check", description=__doc__)
    parser.add_argument("store", choices=["sqlite", "postgres", "kafka"])
    parser.add_argument("--operations", type=int, default=50_000, help="the least number to be answered")
    parser.add_argument("--faults", type=int, default=30)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--broken", choices=BREAKAGES, help="plant a fault in the store")
    parser.add_argument("--broker", help="a command that runs a broker, with {folder}, {port} and {spare_port} in it")
    options = vars(parser.parse_args())
    began = time.monotonic()
    with ExitStack() as stack:
        report = check(*_start_store(stack, options.pop("store"), options.pop("broker")), **options)
    return printed(report, began)


def printed(report, began):
    """Returns the exit code."""
    print(f"{report.answered.total():,} operations answered: {dict(report.answered.most_common())}")
    print(f"{report.unanswered:,} writes unanswered, in {time.monotonic() - began:.0f} s")
    print(f"{report.faults.total()} faults: {dict(report.faults)}")
    for title, lines in (("violations", report.violations), ("surprises", report.surprises)):
        print(f"{len(lines)} {title}", *lines[:5], sep="\n  ")
    return 1 if report.violations or report.surprises else 0


if __name__ == "__main__":
    sys.exit(main())
