"""What `--fix` writes, on random changes, judged by protoc and by Apache's Avro library."""

import json
from pathlib import Path
from tempfile import TemporaryDirectory

import avro.schema
import pytest
from avro.compatibility import ReaderWriterCompatibilityChecker, SchemaCompatibilityType
from hypothesis import given, reject

import schemary
from schemary.formats.errors import InvalidSchema
from schemary.formats.lint.linter import rules_in_force
from schemary.offline.checking import read
from schemary.offline.linting import fix_lint
from schemary.offline.loader import Loader
from tests.support import avro_schemas, proto_schemas
from tests.support.offline import run, write
from tests.support.properties import RANDOMS, examples
from tests.support.protoc import compile_set

SHARED = f"{proto_schemas.PACKAGE}/shared.proto"


def lint_fixed(old, new):
    earlier, source = (read(Loader(), path).source for path in (old, new))
    return fix_lint(new, source, earlier, rules_in_force({}, source.format, default="error"), owned=False)


def faults(old, new, level):
    verdict = schemary.check(old, new, level=level)
    return {(each.kind, each.path) for found in verdict.findings + verdict.warnings for each in (found, *found.also)}


def without_null_defaults(data):
    if isinstance(data, list):
        return [without_null_defaults(item) for item in data]
    if not isinstance(data, dict):
        return data
    is_enum = data.get("type") == "enum"
    kept = {key: value for key, value in data.items() if key != "default" or not (is_enum or value is None)}
    return {key: value if key == "default" else without_null_defaults(value) for key, value in kept.items()}


def with_unknown(data):
    return json.loads(json.dumps(data).replace('"symbols": [', '"symbols": ["UNRECOGNIZED", '))


def apache_reads(reader, writer):
    schemas = (avro.schema.parse(avro_schemas.parse(each).render("resolved")) for each in (reader, writer))
    result = ReaderWriterCompatibilityChecker().get_compatibility(*schemas)
    return result.compatibility is SchemaCompatibilityType.compatible


def write_protos(folder, random):
    before = proto_schemas.new_schema(random)
    edits = random.choice([None, [proto_schemas.remove_field], [proto_schemas.rename_field]])
    for name, schema in (("old", before), ("new", proto_schemas.edited(random, before, edits))):
        main, shared = proto_schemas.texts(schema)
        write(Path(folder, name, SHARED), shared)
        yield write(Path(folder, name, "main.proto"), main)


def descriptor(path):
    """As protoc compiles it, less what a fix may add."""
    compiled = compile_set(path.read_text(), {SHARED: (path.parent / SHARED).read_text()})
    if compiled is None:
        return None
    pending = [*compiled.file[-1].message_type, *compiled.file[-1].enum_type]
    for declared in pending:
        declared.ClearField("reserved_range")
        for field in getattr(declared, "field", ()):
            field.ClearField("json_name")
        pending += [*getattr(declared, "nested_type", ()), *getattr(declared, "enum_type", ())]
    return compiled


@pytest.mark.filterwarnings("ignore::avro.errors.AvroWarning")
@examples(30)
@given(avro_schemas.changes(logical=False))
def test_lint_adds_only_defaults_to_avro_and_no_fault(change):
    earlier, candidate = (with_unknown(each) for each in (change.before, without_null_defaults(change.after)))
    try:
        avro_schemas.parse(candidate)
    except InvalidSchema:
        # A record's default relied on one that was taken out.
        reject()
    with TemporaryDirectory() as folder:
        old, new = write(Path(folder, "old/a.avsc"), earlier), write(Path(folder, "new/a.avsc"), candidate)
        before = faults(old, new, "FULL")
        made = lint_fixed(old, new)
        result = json.loads(new.read_text())
        assert (result != candidate) == bool(made)
        assert without_null_defaults(result) == candidate
        assert apache_reads(result, candidate)
        assert apache_reads(candidate, result)
        assert faults(old, new, "FULL") <= before
        assert not lint_fixed(old, new)


@examples(25)
@given(RANDOMS)
def test_lint_adds_only_reservations_and_json_names_to_protobuf_and_no_fault(random):
    with TemporaryDirectory() as folder:
        old, new = write_protos(folder, random)
        compiled, before = descriptor(new), faults(old, new, "FULL")
        lint_fixed(old, new)
        assert descriptor(new) == compiled
        assert faults(old, new, "FULL") <= before
        assert not lint_fixed(old, new)


@examples(25)
@given(RANDOMS)
def test_check_writes_a_file_only_if_it_compiles_and_has_fewer_faults(random):
    level = random.choice(["BACKWARD", "FORWARD", "FULL"])
    with TemporaryDirectory() as folder:
        old, new = write_protos(folder, random)
        text, compiled, before = new.read_text(), descriptor(new), faults(old, new, level)
        result = run("check", old, new, "--level", level, "--fix")
        assert result.exit_code == (not schemary.check(old, new, level=level))
        if new.read_text() != text:
            assert faults(old, new, level) < before
            assert descriptor(new) or not compiled
