"""What declared consumers add to a compatibility check, in CPU time of the serving process and of its workers."""

import argparse
import json
import random
from itertools import count
from pathlib import Path

from benchmarks.console import processor_time
from benchmarks.inputs import WRITERS, body
from schemary.api.confluent import SchemaRequest
from schemary.api.consumers import ReaderRequest
from schemary.client.consumers import declare_consumer
from schemary.client.http import HttpTransport
from schemary.client.registry import RegistryClient
from schemary.testing import RegistryProcess

FIELDS, FIELDS_READ = 50, 5


def reader(format, chance):
    text = WRITERS[format]("Order", FIELDS, ())
    if format == "PROTOBUF":
        lines = text.splitlines()
        fields = [line for line in lines if line.startswith("  ") and line.endswith(";")]
        dropped = set(fields) - set(chance.sample(fields, FIELDS_READ))
        return "\n".join(line for line in lines if line not in dropped and "//" not in line)
    schema = json.loads(text)
    if format == "AVRO":
        return json.dumps(schema | {"fields": chance.sample(schema["fields"], FIELDS_READ)})
    return json.dumps(
        {"type": "object", "properties": dict(chance.sample([*schema["properties"].items()], FIELDS_READ))}
    )


def serving_time(server):
    """In milliseconds. The serving process is a child of the one that was started, and the workers are its own."""
    children = Path(f"/proc/{server.process.pid}/task/{server.process.pid}/children").read_text().split()
    files = (file for child in children for file in Path(f"/proc/{child}/task").glob("*/schedstat"))
    return sum(int(file.read_text().split()[0]) for file in files) / 1e6


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--consumers", type=int, nargs="*", default=[0, 3, 200])
    parser.add_argument("--checks", type=int, default=50)
    arguments, fresh, chance = parser.parse_args(), count(), random.Random(1)
    print("Milliseconds a check: a new schema in the serving process and in all, then the same schema again")
    with RegistryProcess() as server, RegistryClient(HttpTransport([server.url])) as client:

        def check(subject, format, number):
            route = f"/compatibility/subjects/{subject}/versions"
            assert client.call("POST", route, dict, body=body(format, "Order", FIELDS, f"new_{number}"))[
                "is_compatible"
            ]

        for format in WRITERS:
            for consumers in arguments.consumers:
                subject = f"{format}-{consumers}"
                client.register(subject, SchemaRequest(WRITERS[format]("Order", FIELDS, ()), format))
                for number in range(consumers):
                    declare_consumer(client, subject, f"c{number}", ReaderRequest(reader(format, chance), format))
                check(subject, format, "first")
                serving, total = serving_time(server), processor_time([server])
                for _ in range(arguments.checks):
                    check(subject, format, next(fresh))
                between, total = serving_time(server), processor_time([server]) - total
                for _ in range(arguments.checks):
                    check(subject, format, "first")
                times = between - serving, total, serving_time(server) - between
                print(f"{format:9}{consumers:4} consumers", *(f"{each / arguments.checks:7.2f}" for each in times))


if __name__ == "__main__":
    main()
