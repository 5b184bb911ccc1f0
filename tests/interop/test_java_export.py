"""What `export` writes, as Java's Avro reads it."""

import json
from pathlib import Path

from tests.support.cli import Cli
from tests.support.java import JavaProgram
from tests.support.offline import record


def test_java_parses_an_exported_schema_whose_references_share_types(api, name, tmp_path):
    def register(schema, *used):
        references = [{"name": each, "subject": f"{name}-{each}", "version": 1} for each in used]
        body = {"schema": json.dumps(schema), "references": references}
        api.ok("POST", f"/subjects/{name}-{schema['name']}/versions", body)

    currency = {"name": "a.Currency", "type": "enum", "symbols": ["EUR"]}
    register(record("a.Money", currency=currency))
    register(record("b.Line", price="a.Money"), "a.Money")
    register(record("c.Order", currency="a.Currency", line="b.Line", total="a.Money"), "a.Money", "b.Line")
    path = tmp_path / Cli(tmp_path, api.url)("export", f"{name}-c.Order").out.strip()
    line = record("b.Line", price=record("a.Money", currency="a.Currency"))
    parsed = JavaProgram(Path(__file__).with_name("AvroFile.java"))(path)
    assert json.loads(parsed) == record("c.Order", currency=currency, line=line, total="a.Money")
