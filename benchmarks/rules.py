"""Records for each CPU second of `topic produce` and `consume`, without rules and with them, start-up included."""

import json
import resource
import sys
import tempfile
from pathlib import Path

from schemary.testing import RegistryProcess
from tests.support.cli import Cli
from tests.support.contracts import LOCAL_SECRET, encrypting, rule
from tests.support.kafka import Broker
from tests.support.server import Http, record

FIELDS = [f"field_{n}" for n in range(10)]
SCHEMAS = {
    "AVRO": record("Event", *FIELDS),
    "PROTOBUF": 'syntax = "proto3"; message Event {'
    + "".join(f" string {f} = {n + 1};" for n, f in enumerate(FIELDS))
    + " }",
    "JSON": json.dumps({"type": "object", "properties": {field: {"type": "string"} for field in FIELDS}}),
}
_KMS = {"kms.type": "local-kms", "kms.key.id": "unused"}
_CLAUSES = "size(message.field_0) == 19 && message.field_1.startsWith('0') && message.field_2 != ''"
RULES = {
    "no rules": None,
    "condition": {"domainRules": [rule("CEL", _CLAUSES, "CONDITION")]},
    "two fields": encrypting("kek", params=_KMS),
    "payload": encrypting("kek", payload=True, params=_KMS),
}


def cpu_seconds(cli, *arguments, **options):
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    cli("topic", *arguments, env={"LOCAL_SECRET": LOCAL_SECRET}, **options)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def main(count=100_000):
    lines = "".join(json.dumps(dict.fromkeys(FIELDS, f"{n:019}")) + "\n" for n in range(count)).encode()
    tags = {"tags": {f"**.{field}": ["PII"] for field in FIELDS[-2:]}}
    topics = {(format, name): f"{format}-{name.replace(' ', '-')}" for format in SCHEMAS for name in RULES}
    with tempfile.TemporaryDirectory() as folder, RegistryProcess() as server, Broker() as broker:
        cli, api = Cli(Path(folder), server.url, broker.address), Http(server.url)
        cli("topic", "create", *topics.values())
        for (format, name), topic in topics.items():
            api.register(f"{topic}-value", SCHEMAS[format], schemaType=format, metadata=tags, ruleSet=RULES[name])
            produce = cpu_seconds(cli, "produce", topic, "--schema-id", "topic", input=lines)
            consume = cpu_seconds(cli, "consume", topic, "--use-schema-registry", "-n", count, "-f", r"%v\n")
            print(f"{format:9} {name:11} produce {count / produce:8,.0f}   consume {count / consume:8,.0f}")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
