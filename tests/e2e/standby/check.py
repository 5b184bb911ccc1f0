"""Runs clients against a primary and its standby under faults: `python -m tests.e2e.standby.check`.

Clients use whichever site takes writes. Their history has to be linearizable through crashes, cut links and planned
switches. A disaster loses writes by design, so a new term begins after each, with subjects of its own. Across all
terms, both sites and every context, no ID may have two schemas.
"""

import argparse
import itertools
import random
import sys
import tempfile
import time
import uuid
from collections import Counter, defaultdict
from contextlib import ExitStack
from functools import partial
from pathlib import Path

from tests.e2e.cluster.check import Report, printed
from tests.e2e.cluster.history import UNKNOWN, Schema, violations
from tests.e2e.cluster.workload import Workload, text_of
from tests.support.kafka import Broker
from tests.support.postgres import Postgres
from tests.support.services import eventually
from tests.support.standby import Sites, backup_items

_REFUSAL = "read-only standby"
_SUBJECTS_PER_TERM = 10_000


class Run:
    def __init__(self, sites, new_stores, seed):
        """`new_stores` has, for each site, what makes an empty store, or None for SQLite."""
        self.chance, self._seed, self._folder = random.Random(seed), seed, sites.folder
        makers = [new or (lambda: f"sqlite:///{sites.folder}/{uuid.uuid4().hex}.db") for new in new_stores]
        self.primary = sites.add(store=makers[0]())
        self.standby = sites.add(store=makers[1](), following=self.primary)
        self.new_store = dict(zip((self.primary, self.standby), makers, strict=True))
        self.terms, self.told, self.surprises = [[]], [], []
        self._numbers, self._files = itertools.count(), itertools.count()
        self.standby.reaches("following")

    def new_file(self):
        return self._folder / f"{next(self._files)}.backup"

    def work(self, operations, fault=lambda: None):
        """Clients run before, during and after the fault, and then the primary has the last word."""
        first = next(self._numbers) * _SUBJECTS_PER_TERM
        ports = [self.primary.port]
        workload = Workload(ports, seed=f"{self._seed}/{first}", clients=4, first_subject=first)
        with workload:
            eventually(partial(workload.has_reached, operations // 2), "the clients")
            fault()
            if ports == [self.primary.port]:
                eventually(partial(workload.has_reached, workload.answered + operations // 2), "the clients")
        # After a planned switch, that is the other site: it has to know each write that the old one acknowledged.
        ports[:] = [self.primary.port]
        workload.read_everything()
        self.terms[-1] += workload.history
        self.surprises += [surprise for surprise in workload.surprises if _REFUSAL not in surprise]

    def register_everywhere(self, site):
        """New schemas in the default context, in one that is old, and in one that the other site has never seen."""
        for context in ("", ":.old:", f":.term{len(self.terms)}:"):
            number = next(self._numbers)
            schema = Schema(0, 10**9 + number)
            self.told.append((context, site.api.register(f"{context}n{number}", text_of(schema))["id"], schema))

    def switch(self):
        self.primary, self.standby = self.standby, self.primary

    def rejoin(self):
        self.standby.kill()
        self.standby.follow(self.primary).start()
        self.standby.cli("standby", "rejoin", "--save", self.new_file())
        self.standby.reaches("following")

    def require_equal_rows(self):
        self.register_everywhere(self.primary)
        self.standby.has(f"/schemas/ids/{self.told[-1][1]}?subject={self.told[-1][0]}")
        files = self.new_file(), self.new_file()
        for site, file in zip((self.primary, self.standby), files, strict=True):
            site.cli("backup", file)
        if backup_items(files[0])[1] != backup_items(files[1])[1]:
            self.surprises.append("The standby's rows differ from the primary's")


def kill_primary(run, operations):
    run.work(operations, lambda: (run.primary.kill(), run.primary.start()))


def kill_standby(run, operations):
    run.work(operations, lambda: (run.standby.kill(), run.standby.start()))


def cut_link(run, operations):
    def cut():
        run.chance.choice([run.primary.link.refuse, run.primary.link.stall, run.primary.link.hold_replies])()
        time.sleep(run.chance.uniform(0.2, 1))
        run.primary.link.reset()

    run.work(operations, cut)


def planned_switch(run, operations):
    run.work(operations, lambda: (run.standby.promote(planned=True), run.switch()))
    run.rejoin()


def promote_while_the_primary_goes_on(run, operations):
    run.primary.link.refuse()
    run.work(operations, run.standby.promote)
    run.terms.append([])
    for site in (run.primary, run.standby):
        run.register_everywhere(site)
    run.switch()
    run.work(operations)
    run.standby.link.heal()
    run.rejoin()


def restore_the_primary_then_promote(run, operations):
    _restore_the_primary(run, operations)
    run.standby.promote()
    run.terms.append([])
    run.register_everywhere(run.standby)
    run.switch()
    run.rejoin()


def restore_the_primary_then_rejoin_it(run, operations):
    _restore_the_primary(run, operations)
    run.rejoin()


def _restore_the_primary(run, operations):
    """From a backup that lacks what the clients did next, onto an empty store."""
    primary, backup = run.primary, run.new_file()
    primary.cli("backup", backup)
    run.work(operations)
    run.register_everywhere(primary)
    primary.kill()
    primary.store, primary.arguments = run.new_store[primary](), primary.own_arguments
    primary.cli("restore", backup, "--store", primary.store)
    primary.start()
    run.standby.reaches("stopped")
    run.terms.append([])
    run.register_everywhere(primary)
    run.work(operations)


FAULTS = (
    kill_primary,
    kill_standby,
    cut_link,
    planned_switch,
    promote_while_the_primary_goes_on,
    restore_the_primary_then_promote,
    restore_the_primary_then_rejoin_it,
)


def judge(terms, told):
    found = [violation for history in terms for violation in violations(history)]
    registered = [one for history in terms for one in history if one.kind == "register"]
    schemas = defaultdict(set)
    for context, id, schema in [*told, *(("", one.outcome, one.argument) for one in registered)]:
        if isinstance(id, int):
            schemas[context, id].add(schema)
    return found + [f"ID {key} has two schemas: {sorted(seen)}" for key, seen in schemas.items() if len(seen) > 1]


def check(folder, new_stores, *, faults, operations, seed):
    struck = Counter()
    with Sites(folder) as sites:
        run = Run(sites, new_stores, seed)
        order = [fault for _ in range(faults) for fault in run.chance.sample(FAULTS, len(FAULTS))]
        for fault in order[:faults]:
            fault(run, operations // faults)
            run.standby.reaches("following")
            struck[fault.__name__] += 1
        run.require_equal_rows()
        run.surprises += [site.output()[-3000:] for site in (run.primary, run.standby) if "Traceback" in site.output()]
    history = [one for term in run.terms for one in term]
    answered = Counter(one.kind for one in history if one.outcome != UNKNOWN)
    return Report(answered, len(history) - answered.total(), struck, judge(run.terms, run.told), run.surprises)


def _store_maker(stack, kind):
    if kind == "postgres":
        return stack.enter_context(Postgres()).new_database
    if kind == "kafka":
        broker = stack.enter_context(Broker())
        return lambda: f"kafka://{broker.address}/{uuid.uuid4().hex}"
    return None


def main():
    parser = argparse.ArgumentParser(prog="python -m tests.e2e.standby.check", description=__doc__)
    parser.add_argument("stores", nargs=2, choices=["sqlite", "postgres", "kafka"])
    parser.add_argument("--operations", type=int, default=30_000, help="about the least number to be answered")
    parser.add_argument("--faults", type=int, default=28)
    parser.add_argument("--seed", type=int, default=1)
    options = vars(parser.parse_args())
    began = time.monotonic()
    with ExitStack() as stack:
        makers = [_store_maker(stack, kind) for kind in options.pop("stores")]
        report = check(Path(stack.enter_context(tempfile.TemporaryDirectory())), makers, **options)
    return printed(report, began)


if __name__ == "__main__":
    sys.exit(main())
