"""Avro IDL, as Java's `avro-idl` reads it."""

import json
from pathlib import Path

import pytest

from schemary.offline.files import BadFile, Tree
from schemary.offline.idl import read_idl
from tests.support.java import JavaProgram

HERE = Path(__file__).parent
REFUSED = [
    "record A { Missing a; }",
    "record A { int a; long a; }",
    'record A { int a = "one"; }',
    "record A { int a } ",
    "record A { array<int>? a; }",
    "record A { union { int, int } a; }",
    "record A { decimal(2, 3) a; }",
    'record A { @x("y") A? a; }',
    'record A { @aliases(["b"]) int a; }',
    'record A { int @doc("b") a; }',
    'record A { int @order("sideways") a; }',
    'record A { @logicalType("time-millis") date a; }',
    'record A { string a = "\\q"; }',
    "record A { long a = 9223372036854775808; }",
    "record A { int a; } record A { long a; }",
    "record date {}",
    "enum E { A, B, }",
    "enum E { A } = B;",
    "fixed F(-1);",
    'import idl "nowhere.avdl";',
]


@pytest.fixture(scope="module")
def java():
    program = JavaProgram(HERE / "AvroIdl.java")
    return lambda paths: [json.loads(line) for line in program(*paths).splitlines()]


def ours(path):
    try:
        file = read_idl(path, Tree().text(path), tree=Tree())
        file.whole.validate()
    except BadFile:
        return None
    types = {name: json.loads(file.schema(name).text) for name in file.types}
    return {"main": json.loads(file.main.text) if file.states_main else None, "types": types}


def test_each_type_is_the_schema_that_java_writes(java):
    paths = sorted((HERE / "idl").rglob("*.avdl"))
    theirs = java(paths)
    assert len(theirs) == 4
    assert all(theirs)
    assert list(map(ours, paths)) == theirs


def test_what_java_refuses_is_refused(java, tmp_path):
    paths = [tmp_path / f"{number}.avdl" for number in range(len(REFUSED))]
    for path, text in zip(paths, REFUSED, strict=True):
        path.write_text(f"protocol P {{ {text} }}")
    verdicts = zip(REFUSED, java(paths), map(ours, paths), strict=True)
    assert [each for each in verdicts if each[1:] != (None, None)] == []
