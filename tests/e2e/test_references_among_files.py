"""Every command that reads schema files finds the same file for a reference."""

import json

import pytest

from tests.support.cli import Cli
from tests.support.offline import proto, record, run, write

MONEY = proto("message Money { int64 units = 1; }")
ORDER = proto("message Order { Money total = 1; }", "common/money.proto")
JSON_MONEY = {"$id": "https://example.com/money", "type": "object", "properties": {"units": {"type": "integer"}}}


def json_order(reference):
    return {"type": "object", "properties": {"total": {"$ref": reference}}, "required": ["total"]}


LAYOUTS = {
    "Avro, by name": ("cash.avsc", record("Money", units="long"), "order.avsc", record(total="Money")),
    "Avro, by namespace": (
        "acme/Money.avsc",
        record("acme.Money", units="long"),
        "shop/order.avsc",
        record(total="acme.Money"),
    ),
    "Protobuf, from a folder above": ("protos/common/money.proto", MONEY, "protos/shop/order.proto", ORDER),
    "JSON, by path": ("common/money.json", JSON_MONEY, "shop/order.json", json_order("../common/money.json")),
    "JSON, by $id": ("cash.json", JSON_MONEY, "order.json", json_order("https://example.com/money")),
    "JSON, by the URL's end": ("v1/m.json", JSON_MONEY, "order.json", json_order("https://example.com/v1/m.json")),
}


@pytest.fixture
def command(api, name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    options = "--ignore-profile", "-X", f"registry.hosts={api.url}", "--schema-context", f".{name}"
    return lambda *arguments: run(*arguments, *options)


def references(api, name, subject):
    return [
        (each["subject"], each["version"]) for each in api.get(f"/subjects/:.{name}:{subject}/versions/1")["references"]
    ]


@pytest.mark.parametrize("layout", LAYOUTS)
def test_check_sample_apply_and_create_find_the_same_file(api, name, command, layout):
    shared, order = (write(f"repo/{path}", text) for path, text in (LAYOUTS[layout][:2], LAYOUTS[layout][2:]))
    money = shared.name if shared.suffix == ".proto" else shared.stem
    files = {money: shared, "order": order}
    write("repo/schemary.yaml", {"subjects": {s: {"versions": [str(f.relative_to("repo"))]} for s, f in files.items()}})

    assert run("check", order, order).exit_code == run("diff", order, order).exit_code == 0
    assert "total" in json.loads(run("sample", order).stdout)
    assert command("apply", "repo").exit_code == 0
    assert command("registry", "schema", "check-compatibility", "order", "--schema", order).exit_code == 0
    assert command("registry", "schema", "create", "copy", "--schema", order).exit_code == 0
    assert references(api, name, "order") == references(api, name, "copy") == [(money, 1)]


def test_a_vendored_file_is_found_by_the_end_of_its_path(api, name, command):
    write("repo/vendor/common/money.proto", MONEY)
    order = write("repo/shop/order-value.proto", ORDER)
    assert run("check", order, order, "-I", "repo").exit_code == 0
    assert command("apply", "repo").exit_code == 0
    assert references(api, name, "shop%2Forder-value") == [("vendor/common/money.proto", 1)]


def test_two_files_with_an_equal_claim_are_named(api, tmp_path, command):
    for folder in ("a", "b"):
        write(f"repo/{folder}/common/money.proto", MONEY)
    order = write("repo/order.proto", ORDER)
    for arguments in (("check", order, order, "-I", "repo"), ("plan", "repo")):
        result = Cli(tmp_path, api.url)(*arguments, code=None)
        assert result.code
        assert "both repo/a/common/money.proto and repo/b/common/money.proto" in result.err


def test_create_refers_to_the_version_that_the_file_holds_and_not_the_latest(api, name, tmp_path, command):
    old, new = record("Money", units="long"), record("Money", units="long", nanos=("int", 0))
    for schema in (old, new):
        api.register(f":.{name}:Money", json.dumps(schema))
    write("money.avsc", old)
    write("order.avsc", record(total="Money"))
    assert command("registry", "schema", "create", "order", "--schema", "order.avsc").exit_code == 0
    assert references(api, name, "order") == [("Money", 1)]

    write("money.avsc", record("Money", units="string"))
    create = "registry", "schema", "create", f":.{name}:other", "--schema", "order.avsc"
    result = Cli(tmp_path, api.url)(*create, code=1)
    assert "money.avsc is not a version of 'Money' or 'money'" in result.err
