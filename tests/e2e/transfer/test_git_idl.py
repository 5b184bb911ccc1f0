"""Avro IDL in a registry: `apply`, `pull` and `schema create`."""

import json

import pytest

from tests.support.cli import Cli
from tests.support.offline import write

SHOP = """\
@namespace("shop") protocol Shop {
  import idl "money.avdl";
  record Order { Money total; }
  record Refund { Money back; }
}
"""
MONEY = "namespace shop;\nrecord Money { long cents; }\n"


@pytest.fixture
def cli(tmp_path, api, name):
    write(tmp_path / "s/shop.avdl", SHOP), write(tmp_path / "s/money.avdl", MONEY)
    cli = Cli(tmp_path, api.url)
    cli.env["SCHEMARY_REGISTRY_CONTEXT"] = f".{name}"
    return cli


def type_of(cli, subject):
    return cli("sr", "schema", "get", subject, "--schema-version", "latest", "--print-schema").json["name"]


def test_each_record_is_a_subject_and_a_break_is_shown_in_the_idl(cli):
    cli("apply", "s")
    assert cli("sr", "subject", "list").out.split() == ["shop.Money", "shop.Order", "shop.Refund"]
    assert cli("plan", "s", "--format", "json").json["steps"] == []
    write(cli.folder / "s/money.avdl", MONEY.replace("long", "string"))
    assert "s/money.avdl:2:16: error" in cli("plan", "s", code=1).out


def test_an_entry_names_its_type(cli):
    write(cli.folder / "s/schemary.yaml", {"subjects": {"refunds-value": {"versions": ["shop.avdl"]}}})
    assert "choose one with `name`" in cli("apply", "s", code=None).err
    entry = {"file": "shop.avdl", "name": "Refund"}
    write(cli.folder / "s/schemary.yaml", {"subjects": {"refunds-value": {"versions": [entry]}}})
    cli("apply", "s")
    assert type_of(cli, "refunds-value") == "Refund"


def test_plan_reads_no_import_outside_its_folder(cli):
    write(cli.folder / "money.avdl", MONEY)
    write(cli.folder / "s/shop.avdl", SHOP.replace("money", "../money"))
    assert "which is outside" in cli("plan", "s", code=None).err


def test_pull_never_replaces_idl(cli):
    cli("apply", "s")
    cli("pull", "s")
    assert not list(cli.folder.rglob("*.avsc"))
    edited = write(cli.folder / "s/shop.avdl", SHOP.replace("Money back;", "Money back; int? more = null;"))
    text = edited.read_text()
    assert "changes that the registry lacks" in cli("pull", "s", code=1).err
    cli("pull", "s", "--force")
    assert edited.read_text() == text


def test_create_registers_one_type_and_shows_a_refusal_in_the_idl(cli):
    create = "sr", "schema", "create", "--schema", "s/shop.avdl"
    assert "choose one with --name" in cli(*create, "orders-value", code=1).err
    cli(*create, "orders-value", "--name", "Order"), cli(*create, "events-shop.Refund")
    assert (type_of(cli, "orders-value"), type_of(cli, "events-shop.Refund")) == ("Order", "Refund")
    write(cli.folder / "s/shop.avdl", SHOP.replace("Money total;", "Money total; int tax;"))
    assert "s/shop.avdl:3:35: error" in cli(*create, "orders-value", "--name", "Order", code=1).err
    cli("sr", "schema", "create", "money", "--schema", "-", "--type", "avdl", input=MONEY)
    assert json.loads(cli("sample", "money@1").out) == {"cents": 1999}
