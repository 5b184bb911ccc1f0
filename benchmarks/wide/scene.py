"""A registry with some of everything, and the files, commands and pages of someone who uses it."""

import time
from concurrent.futures import ThreadPoolExecutor
from itertools import count

from anyio.from_thread import start_blocking_portal
from mcp import Client, StdioServerParameters

from benchmarks.wide.schemas import WRITERS, avro_idl
from schemary.formats.table import FORMATS
from schemary.testing import RegistryProcess
from tests.support.cli import PROGRAM, Cli
from tests.support.consoles import Visitor
from tests.support.keys import new_dek, new_kek
from tests.support.server import Http

USUAL = {"subjects": 1000, "fields": 100, "versions": 20, "consumers": 20, "rules": 10, "deks": 500, "topics": 50}
PARTITIONS = 12


def subject_of(format):
    return f"{format.lower()}-value"


class Scene:
    """`scale` multiplies every number in `USUAL`."""

    def __init__(self, stack, folder, scale):
        self.stack, self.folder, self.servers, self.fresh = stack, folder, [], count()
        self.size = {name: max(round(usual * scale), 1) for name, usual in USUAL.items()}
        self.api = self.new_registry()
        self.cli, self.visitor = Cli(folder, self.api.url), Visitor(self.api.url)
        self.added = [f"added_{number}" for number in range(self.size["versions"] - 1)]
        ids = {format: self._fill_history(format) for format in WRITERS}
        self._each(self._add_subject, "subjects")
        new_kek(self.api, "payments")
        self._each(lambda number: new_dek(self.api, "payments", f"other{number}-value"), "deks")
        self._each(lambda number: self._report_usage(f"topic{number}" if number else "avro", ids["AVRO"]), "topics")
        self._report_violations()
        portal = stack.enter_context(start_blocking_portal())
        agent = StdioServerParameters(command=PROGRAM, args=["mcp", "--folder", str(folder)], env=self.cli.env)
        self._portal, self._agent = portal, stack.enter_context(portal.wrap_async_context_manager(Client(agent)))

    def new_registry(self):
        self.servers.append(self.stack.enter_context(RegistryProcess()))
        return Http(self.servers[-1].url)

    def text(self, format, *, breaking=False):
        """A next version that nothing has seen yet."""
        text = WRITERS[format](self.size["fields"], [*self.added, f"new_{next(self.fresh)}"])
        return text.replace("string", "bool" if format == "PROTOBUF" else "boolean", 1) if breaking else text

    def request(self, format, **how):
        return {"schemaType": format, "schema": self.text(format, **how)}

    def reader(self, format, number=0):
        return WRITERS[format](self.size["fields"], only=number)

    def rules(self):
        condition = {"kind": "CONDITION", "mode": "WRITE", "type": "CEL"}
        expressions = (f"message.age >= {next(self.fresh)} && size(message.email) < 99" for _ in count())
        return [condition | {"name": f"r{number}", "expr": next(expressions)} for number in range(self.size["rules"])]

    def file(self, format, text):
        path = self.folder / f"schema{next(self.fresh)}{FORMATS[format].extensions[0]}"
        path.write_text(text)
        return path

    def idl_file(self, *added):
        path = self.folder / f"schema{next(self.fresh)}.avdl"
        path.write_text(avro_idl(self.size["fields"], added))
        return path

    def page(self, path, **form):
        answer = self.visitor.post(path, **form) if form else self.visitor.get(path)
        assert answer.status == 200, answer.text

    def tool(self, name, **arguments):
        result = self._portal.call(self._agent.call_tool, name, arguments)
        assert not result.is_error, result.content

    def _each(self, job, things):
        with ThreadPoolExecutor(8) as pool:
            list(pool.map(job, range(self.size[things])))

    def _fill_history(self, format):
        subject, ids = subject_of(format), []
        for version in range(self.size["versions"]):
            text = WRITERS[format](self.size["fields"], self.added[:version])
            ids.append(self.api.register(subject, text, schemaType=format, metadata={"tags": {"**.email": ["PII"]}}))
        for number in range(self.size["consumers"]):
            declaration = {"schemaType": format, "schema": self.reader(format, number), "owner": f"team{number}"}
            self.api.ok("PUT", f"/api/v1/subjects/{subject}/consumers/reader{number}", declaration)
        return [each["id"] for each in ids]

    def _add_subject(self, number):
        format = list(WRITERS)[number % len(WRITERS)]
        tags = {} if number % 10 else {"tags": {"**.email": ["PII"]}}
        metadata = {"properties": {"owner": f"team{number % 40}"}} | tags
        text = WRITERS[format](10, [f"own_{number}"])
        self.api.register(f"other{number}-value", text, schemaType=format, metadata=metadata)

    def _report_usage(self, topic, ids):
        runs = [[["value", "id", id], 100 * at, 100 * at + 99, 100] for at, id in enumerate(ids[-20:])]
        partitions = [{"partition": n, "start": 0, "end": 100 * len(runs), "runs": runs} for n in range(PARTITIONS)]
        told = {"cluster": "c", "topic": topic, "compacted": False, "partitions": partitions}
        report = {"stamp": {"reporter": topic, "sequence": 1}, "topics": [told], "atOnce": True}
        assert not self.api.ok("POST", "/api/v1/usage/reports", report).get("later")

    def _report_violations(self):
        now = time.time_ns() // 1_000_000
        counts = {"records": 9, "refused": 9, "batches": 1, "firstSeen": now, "lastSeen": now, "example": "No ID."}
        cause = {"principal": None, "reason": "no-id", "rule": None}
        found = [["avro", {"clientId": f"app{n}"} | cause | counts] for n in range(self.size["consumers"])]
        self.api.ok("PATCH", "/api/v1/topics/avro", {"settings": {"redpanda.value.schema.id.validation": "true"}})
        self.api.ok("POST", "/api/v1/violations", {"stamp": {"reporter": "g", "sequence": 1}, "violations": found})
