"""`check --against` on a large tree, beside `buf breaking` if `buf` is on the PATH, and `plan` on many subjects."""

import argparse
import json
import resource
import shutil
import statistics
import subprocess
import tempfile
import time
from pathlib import Path

from benchmarks.workloads import Seeds
from schemary.testing import RegistryProcess
from tests.support.cli import PROGRAM, Cli
from tests.support.offline import write
from tests.support.server import Http

FIELDS = 12


def proto(number):
    fields = "".join(f"  string field_{n} = {n};\n" for n in range(1, FIELDS))
    head = f'syntax = "proto3";\npackage team{number % 40}.v1;\nimport "common/money.proto";\n'
    return f"{head}message Event{number} {{\n{fields}  common.Money total = {FIELDS};\n}}\n"


def avro(number, last="string"):
    fields = [{"name": f"field_{n}", "type": "string"} for n in range(1, FIELDS)] + [{"name": "total", "type": last}]
    return {"type": "record", "name": f"Event{number}", "fields": fields}


def measure(commands, folder, runs, env=None):
    """Prints medians of runs that alternate. CPU time includes Git's, and not a server's."""
    times = {label: [] for label in commands}
    for _ in range(runs):
        for label, (command, expected) in commands.items():
            began, cpu = time.perf_counter(), sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
            done = subprocess.run(command, cwd=folder, env=env, capture_output=True, text=True)
            used = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - cpu
            times[label].append((time.perf_counter() - began, used))
            assert expected in done.stdout, done.stdout + done.stderr
    for label, pairs in times.items():
        wall, cpu = map(statistics.median, zip(*pairs, strict=True))
        print(f"{label:44} {wall:7.2f} s {cpu:7.2f} s of CPU", flush=True)


def commit(folder):
    for arguments in (["init"], ["add", "."], ["commit", "-m", "Add schemas"]):
        settings = ["-c", "user.name=benchmark", "-c", "user.email=benchmark@example.com", "-c", "gc.auto=0"]
        subprocess.run(["git", *settings, *arguments], cwd=folder, check=True, capture_output=True)


def check_protobuf(folder, count):
    write(folder / "common/money.proto", 'syntax = "proto3";\npackage common;\nmessage Money { int64 units = 1; }\n')
    for number in range(1, count):
        write(folder / f"team{number % 40}/v1/event{number}.proto", proto(number))
    write(folder / "buf.yaml", "version: v2\n")
    write(folder / "schemary.yaml", {"include": ["**/*.proto"]})
    commit(folder)
    write(folder / "team1/v1/event1.proto", proto(1).replace("string field_1 ", "int32 field_1 "))
    commands = {f"check --against, {count:,} Protobuf files": ([PROGRAM, "check", "--against", "HEAD"], "field_1")}
    if shutil.which("buf"):
        commands["buf breaking"] = ["buf", "breaking", "--against", ".git#ref=HEAD"], "field_1"
    measure(commands, folder, runs=5)


def check_avro(folder, count):
    write(folder / "common/Money.avsc", {"type": "fixed", "name": "Money", "size": 8})
    for number in range(1, count):
        write(folder / f"team{number % 40}/Event{number}.avsc", avro(number, "Money"))
    write(folder / "schemary.yaml", {"include": ["**/*.avsc"]})
    commit(folder)
    write(folder / "team1/Event1.avsc", json.dumps(avro(1, "Money")).replace("string", "int", 1))
    measure({f"check --against, {count:,} Avro files": ([PROGRAM, "check", "--against", "HEAD"], "field_1")}, folder, 5)


def plan(folder, count):
    with RegistryProcess() as server:
        requests = {f"event{number}-value": {"schema": json.dumps(avro(number))} for number in range(count)}
        Seeds(Http(server.url), "").register_all(requests)
        cli = Cli(folder, server.url)
        cli("pull", "pulled")
        shutil.copytree(folder / "pulled/schemas", folder / "globs")
        write(folder / "globs/schemary.yaml", {"include": ["*.avsc"]})
        commands = {
            f"plan, {count:,} subjects, {name}": ([PROGRAM, "plan", name], "No changes.")
            for name in ("pulled", "globs")
        }
        measure(commands, folder, runs=3, env=cli.env)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--files", type=int, default=2_000)
    parser.add_argument("--subjects", type=int, default=50_000)
    options = parser.parse_args()
    for job, count in ((check_protobuf, options.files), (check_avro, options.files), (plan, options.subjects)):
        if count:
            with tempfile.TemporaryDirectory() as folder:
                job(Path(folder), count)


if __name__ == "__main__":
    main()
