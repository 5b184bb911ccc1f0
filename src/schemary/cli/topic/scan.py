"""Scanning topics from the command line, and telling the registry as the scan goes."""

import secrets
from collections.abc import Mapping, Sequence
from contextlib import closing, suppress
from functools import partial
from itertools import count

from schemary.api.telemetry import Stamp
from schemary.api.topics import check_topic_name
from schemary.api.usage import UsageReport
from schemary.cli.connection import Connection
from schemary.cli.output import note, printable
from schemary.client.errors import Conflict
from schemary.client.usage import UsageClient
from schemary.kafka.clients import KafkaFailure
from schemary.kafka.describing import Positions
from schemary.records.scanning import Scanner, TopicScan
from schemary.runtime.garbage_collection import collect_less_often
from schemary.runtime.wording import counted

_REPORT_SECONDS = 20
"""An interrupted scan loses no more than this."""
_ATTEMPTS = 3


def scan_topics(settings: Connection, topics: Sequence[str], *, again: bool) -> str:
    """Returns the cluster's ID."""
    for topic in topics:
        check_topic_name(topic)
    collect_less_often()
    with closing(Scanner(settings.kafka_config())) as scanner:
        session = _Session(settings, scanner)
        for topic in topics:
            # A watch on the same topic can get its report in first.
            for _ in range(_ATTEMPTS - 1):
                with suppress(Conflict):
                    session.scan(topic, again=again)
                    break
            else:
                session.scan(topic, again=again)
        return scanner.cluster


class _Session:
    def __init__(self, settings: Connection, scanner: Scanner) -> None:
        self._usage, self._scanner = UsageClient(settings.registry()), scanner
        self._context = settings.context
        self._stamps = map(partial(Stamp, secrets.token_hex(6)), count())
        self._positions: Mapping[str, Positions] | None = None
        try:
            self._positions = scanner.positions()
        except KafkaFailure as error:
            note(f"Consumer groups are left out: {printable(str(error))}")

    def scan(self, topic: str, *, again: bool) -> None:
        progress = self._usage.progress(self._scanner.cluster, topic)
        context = self._context or progress.context
        scan = TopicScan(self._scanner, topic, progress)
        if not scan.look():
            if not progress.scanned_to:
                raise KafkaFailure(f"There is no topic {topic!r}.")
            self._report(topic, scan, context)
            note(f"Topic {topic} was deleted, so what was known of it is dropped.")
            return
        if again or scan.tally.compacted or context != progress.context:
            scan.begin_again()
            scan.look()
        if self._positions is not None:
            scan.note_groups(self._positions)
        while True:
            scan.read(seconds=_REPORT_SECONDS)
            self._report(topic, scan, context)
            read = f"Read {counted(scan.records, 'record')} of {topic}"
            note(f"{read}." if scan.finished else f"{read} so far.")
            if scan.finished:
                return

    def _report(self, topic: str, scan: TopicScan, context: str) -> None:
        report = scan.tally.report(self._scanner.cluster, topic, context)
        self._usage.report(UsageReport(next(self._stamps), [report], at_once=True))
        scan.reported()
