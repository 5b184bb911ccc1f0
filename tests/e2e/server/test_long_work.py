"""Work that a server does in steps, so that it holds up no read, gives the same result as it would at once."""

import gc
import subprocess
import sys
from hashlib import sha256

import pytest

from schemary.formats.source import Source
from schemary.testing import RegistryProcess
from tests.support.server import Http, record

APICURIO = "/apis/registry/v3"

FROZEN_CYCLES = """
import asyncio, gc, types, weakref
from schemary.server.jobs import garbage

class Cycle:
    def __init__(self):
        self.own = self

async def main():
    gc.disable()
    garbage._STEP_SECONDS, garbage._LONG_SECONDS, garbage._CACHES_BLOCKS = 0, -1, 0
    cycle = Cycle()
    alive = weakref.ref(cycle)
    job = asyncio.create_task(garbage.collect_garbage(types.SimpleNamespace(loaded=True)))
    await asyncio.sleep(0.05)
    del cycle
    gc.collect()
    print("frozen" if alive() else "freed")
    for _ in range(500):
        more = [Cycle() for _ in range(10_000)]
        await asyncio.sleep(0.001)
        if not alive():
            print("freed")
            break

asyncio.run(main())
"""


def test_cycles_that_were_frozen_are_freed_once_they_pile_up():
    done = subprocess.run([sys.executable, "-c", FROZEN_CYCLES], capture_output=True, text=True, check=True)
    assert done.stdout.split() == ["frozen", "freed"]


@pytest.mark.parametrize(
    ("format", "text"),
    [
        ("AVRO", record("R", "id", optional=["NAME"])),
        ("JSON", '{"properties": {"id": {"$ref": "#/$defs/a"}, "NAME": {}}, "$defs": {"a": {"type": "string"}}}'),
        ("PROTOBUF", 'syntax = "proto3"; message R { message A { int32 id = 1; } A a = 1; string NAME = 2; }'),
    ],
)
def test_a_schema_that_is_not_recursive_is_freed_without_the_cycle_collector(format, text):
    def revise():
        first = Source(format, text).validate()
        for name in ("second", "third"):
            revision = first.revised(text.replace("NAME", name), {})
            assert revision.text != first.text
            revision.compare(first, "BACKWARD")

    revise()
    gc.collect()
    revise()
    assert gc.collect() == 0


def test_first_reads_by_global_id_and_hash_wait_for_their_indexes():
    with RegistryProcess() as server:
        api = Http(server.url)
        for number in range(1, 121):
            api.register(f"s{number}", record(f"R{number}"))
        text = api.get("/schemas/ids/7")["schema"]
        assert api.send("GET", f"{APICURIO}/ids/globalIds/7").text == text
        assert api.send("GET", f"{APICURIO}/ids/contentHashes/{sha256(text.encode()).hexdigest()}").text == text
        assert api.send("GET", f"{APICURIO}/ids/contentHashes/{'0' * 64}").status == 404


def test_a_large_report_of_usage_says_which_of_its_topics_were_put_off():
    def report(sequence, *topics):
        run = [["value", "id", 1], sequence, sequence, 1]
        partitions = [{"partition": number, "runs": [run]} for number in range(200)]
        told = [{"cluster": "a", "topic": topic, "partitions": partitions} for topic in topics]
        return api.ok(
            "POST", "/api/v1/usage/reports", {"stamp": {"reporter": "r", "sequence": sequence}, "topics": told}
        )

    with RegistryProcess() as server:
        api = Http(server.url)
        api.register("busy-value", record("R"))
        assert any(report(sequence, "busy") for sequence in range(50))
        assert report(50, "first", "second", "busy", "last") == {"later": [2]}
        assert api.get("/api/v1/usage/reports?cluster=a") == ["busy", "first", "last", "second"]
