"""`export`, and SUBJECT@VERSION in `diff` and `sample`."""

import json
from functools import partial
from pathlib import Path

import fastavro
import jsonschema
import pytest
from grpc_tools import protoc
from referencing import Registry, Resource
from referencing.jsonschema import DRAFT7

from tests.support.cli import Cli
from tests.support.offline import proto, record, write
from tests.support.protoc import INCLUDES


@pytest.fixture(autouse=True)
def in_empty_folder(tmp_path, monkeypatch):
    (tmp_path / "work").mkdir()
    monkeypatch.chdir(tmp_path / "work")


@pytest.fixture
def register(api, name):
    def registered(subject, schema, type="PROTOBUF", **references):
        """Each reference is its subject, with its name and version."""
        listed = [{"name": path, "subject": target, "version": n} for target, (path, n) in references.items()]
        text = schema if isinstance(schema, str) else json.dumps(schema)
        api.ok(
            "POST", f"/subjects/:.{name}:{subject}/versions", {"schema": text, "schemaType": type, "references": listed}
        )

    return registered


@pytest.fixture
def cli(api, name):
    return partial(Cli(Path.cwd(), api.url), env={"SCHEMARY_REGISTRY_CONTEXT": f".{name}"})


def files():
    return sorted(path.as_posix() for path in Path().rglob("*") if path.is_file())


def compiles(folder, name):
    """With only the files that come with protoc besides."""
    return protoc.main(["protoc", f"-I{folder}", f"-I{INCLUDES[0]}", "-o../set.bin", name]) == 0


def test_protoc_compiles_a_schema_with_its_imports_and_the_built_in_files(register, cli):
    register("unit", proto("package acme; enum Unit { NONE = 0; }"))
    register(
        "money", proto("package acme; message Money { Unit unit = 1; }", "acme/unit.proto"), unit=("acme/unit.proto", 1)
    )
    # A registry lets a file use built-in types, and those of its imports' imports, without importing them.
    body = """package acme; message Order { Money total = 1; Unit unit = 2; google.type.Date day = 3;
        google.protobuf.Timestamp at = 4; confluent.type.Decimal rate = 5 [(confluent.field_meta) = {doc: "x"}]; }"""
    register("orders-value", proto(body, "acme/money.proto", "google/type/date.proto"), money=("acme/money.proto", 1))
    assert cli("export", "orders-value", "-o", "out").out.splitlines()[0] == "out/orders-value.proto"
    assert compiles("out", "orders-value.proto")
    assert not Path("out/google/protobuf").exists()


def test_of_two_versions_of_an_import_the_newer_is_written(register, cli):
    register("unit", proto("message Unit {}"))
    register("money", proto("message Money { Unit unit = 1; }", "unit.proto"), unit=("unit.proto", 1))
    register("unit", proto("message Unit {} message Size {}"))
    order = proto("message Order { Money total = 1; Size size = 2; }", "money.proto", "unit.proto")
    register("order", order, money=("money.proto", 1), unit=("unit.proto", 2))
    assert "several versions" in cli("export", "order").err
    assert compiles(".", "order.proto")


def test_an_avro_schema_is_one_file_that_needs_no_other(register, cli):
    register("money", record("acme.Money", cents="long"), "AVRO")
    register("order", record(net="acme.Money", gross="acme.Money"), "AVRO", money=("acme.Money", 1))
    register("order", record(net="acme.Money"), "AVRO", money=("acme.Money", 1))
    assert cli("export", "order@1", "--name", "avro/Order.avsc").out == "avro/Order.avsc\n"
    schema = fastavro.parse_schema(json.loads(Path("avro/Order.avsc").read_text()))
    assert fastavro.validate({"net": {"cents": 1}, "gross": {"cents": 2}}, schema)


@pytest.mark.parametrize(
    ("address", "written"),
    [
        ("common/money.json", ["common/cents.json", "common/money.json", "order.json"]),
        ("../money.json", ["order.json"]),
        ("https://example.com/money.json", ["order.json"]),
    ],
)
def test_each_ref_of_a_json_schema_leads_to_what_was_written(register, cli, address, written):
    register("cents", {"type": "integer"}, "JSON")
    register("money", {"properties": {"cents": {"$ref": "cents.json"}}}, "JSON", cents=("cents.json", 1))
    register("order", {"properties": {"total": {"$ref": address}}}, "JSON", money=(address, 1))
    cli("export", "order")
    assert files() == written
    resources = [(f"file:///{name}", Resource(json.loads(Path(name).read_text()), DRAFT7)) for name in written]
    validator = jsonschema.Draft7Validator(
        {"$ref": "file:///order.json"}, registry=Registry().with_resources(resources)
    )
    assert [validator.is_valid({"total": {"cents": cents}}) for cents in (1, "1")] == [True, False]


@pytest.mark.parametrize("path", ["../x.proto", "{top}/x.proto", ".git/x.proto", "C:/x.proto", "link/x.proto"])
def test_a_references_name_never_leads_out_of_the_folder(register, cli, tmp_path, path):
    path = path.format(top=tmp_path)
    Path("link").symlink_to(tmp_path)
    register("x", proto("message X {}"))
    register("order", proto("message Order { X x = 1; }", path), x=(path, 1))
    assert "x.proto" in cli("export", "order", "--force", code=1).err
    assert sorted(each.name for each in (*tmp_path.iterdir(), *Path().iterdir())) == ["link", "work"]


@pytest.mark.parametrize(("path", "replaced"), [("x.proto", True), ("README.md", False)])
def test_only_force_replaces_a_file_and_only_a_schema(register, cli, path, replaced):
    register("x", proto("message X {}"))
    register("order", proto("message Order { X x = 1; }", path), x=(path, 1))
    mine = write(path, "mine")
    assert "exists and differs" in cli("export", "order", code=1).err
    assert (files(), mine.read_text()) == ([path], "mine")
    cli("export", "order", "--force", code=0 if replaced else 1)
    assert (mine.read_text() != "mine") == replaced
    if replaced:
        cli("export", "order")


def test_diff_and_sample_take_a_subjects_version(register, cli):
    register("money", record("Money", cents="long"), "AVRO")
    register("order", record(total="Money"), "AVRO", money=("Money", 1))
    register("order", record(total="Money", note=("string", "")), "AVRO", money=("Money", 1))
    assert cli("sample", "order@1").json == {"total": {"cents": 1999}}
    changes = cli("diff", "order@1", "order@latest", "--format", "json").json["changes"]
    assert [(each["path"], each["change"]) for each in changes] == [("note", "added")]
    write("money.avsc", record("Money", cents="long"))
    cli("diff", "order@1", write("order.avsc", record(total="Money")), "--exit-code")
    assert "Did you mean 'order'?" in cli("sample", "ordre@1", code=2).err
    write("order@1", record(flag="boolean"))
    assert list(cli("sample", "order@1").json) == ["flag"]
