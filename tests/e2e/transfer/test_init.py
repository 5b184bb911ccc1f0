"""From a repository as a team has it to a registry, with no edit by hand."""

import json
import subprocess
from pathlib import Path

import pytest
import yaml
from confluent_kafka.schema_registry import SchemaRegistryClient
from confluent_kafka.schema_registry.avro import AvroDeserializer, AvroSerializer
from confluent_kafka.serialization import MessageField, SerializationContext

from schemary.errors import SchemaryError
from tests.support.cli import Cli
from tests.support.offline import proto, record, run, write

DRAFT = "https://json-schema.org/draft/2020-12/schema"
MONEY = proto("package shop; message Money { int64 units = 1; }")
ORDER = proto("package shop; message Order { Money total = 1; }", "shop/money.proto")
RULES = proto("package buf.validate; message Rule { string text = 1; }")
CHECKED = proto("message Checked { buf.validate.Rule rule = 1; }", "buf/validate/validate.proto")
PRICE_YAML = f"""\
# What an item costs.
$schema: {DRAFT}
$id: https://example.com/v1/price
type: object
properties:
  units:
    type: integer
"""


def git(*arguments):
    subprocess.run(["git", "-c", "user.name=a", "-c", "user.email=a", *arguments], check=True, capture_output=True)


class Team:
    def __init__(self, api, context):
        self.api, self.context = api, context

    def has(self, files):
        for name, content in files.items():
            write(name, content)

    def commits(self):
        git("add", "-A")
        git("commit", "-qm", "Change")

    def runs(self, command, *arguments, code=0):
        options = "--ignore-profile", "-X", f"registry.hosts={self.api.url}", "--schema-context", self.context
        result = run(command, ".", *arguments, *options)
        assert result.exit_code == code, (result.output, result.exception)
        return result.output

    def adopts(self, files, *arguments):
        """The subjects that come of it. Neither a second plan nor a pull finds anything to do."""
        self.has(files)
        result = run("init", *arguments)
        assert result.exit_code == 0, (result.output, result.exception)
        self.commits()
        self.runs("apply")
        assert "No changes." in self.runs("plan")
        self.runs("pull")
        assert subprocess.check_output(["git", "status", "--porcelain"]) == b""
        return [name.rpartition(":")[2] for name in self.api.get(f"/subjects?subjectPrefix=:{self.context}:")]

    def latest(self, subject):
        return self.api.get(f"/subjects/:{self.context}:{subject.replace('/', '%2F')}/versions/latest")

    def references(self, subject):
        return [each["name"] for each in self.latest(subject).get("references", [])]


@pytest.fixture
def team(api, name, tmp_path, monkeypatch):
    (tmp_path / "repo").mkdir()
    monkeypatch.chdir(tmp_path / "repo")
    monkeypatch.setenv("BUF_CACHE_DIR", str(tmp_path / "cache"))
    git("init", "-q")
    return Team(api, f".{name}")


def manifest():
    return yaml.safe_load(Path("schemary.yaml").read_text())


def against_head():
    return run("check", "--against", "HEAD", ".")


BUF_FILES = {
    "v2": {"buf.yaml": "version: v2\nmodules:\n- path: api\n  excludes: [api/old]\n"},
    "v1": {"buf.work.yaml": "version: v1\ndirectories: [api]\n", "api/buf.yaml": "build:\n  excludes: [old]\n"},
}


@pytest.mark.parametrize("version", BUF_FILES)
def test_bufs_modules_and_excludes_and_gitignore_are_honoured(team, version):
    files = {"api/shop/money.proto": MONEY, "api/shop/order.proto": ORDER, "api/old/gone.proto": MONEY}
    files |= {".gitignore": "built/\n", "api/built/copy.proto": MONEY, "tools/other.proto": MONEY}
    assert team.adopts(files | BUF_FILES[version]) == ["shop/money.proto", "shop/order.proto"]
    assert (manifest()["roots"], manifest()["exclude"]) == (["api"], ["api/old"])


def test_check_against_takes_the_files_that_plan_takes(team):
    files = {"api/shop/money.proto": MONEY, "api/old/gone.proto": MONEY}
    team.adopts(files | BUF_FILES["v2"])
    write("api/old/gone.proto", MONEY.replace("int64", "string"))
    assert against_head().exit_code == 0
    assert "No changes." in team.runs("plan")
    write("api/shop/money.proto", MONEY.replace("int64", "string"))
    assert against_head().exit_code == 1
    team.runs("plan", code=1)


def test_excluding_a_file_does_not_excuse_the_same_change_to_it(team):
    team.adopts({"a.avsc": record(id="long"), "b.avsc": record(id="long")})
    team.has({"a.avsc": record(id="string"), "schemary.yaml": "include: '*.avsc'\nexclude: a.avsc\n"})
    assert against_head().exit_code == 1


def test_topics_come_from_file_names_maven_and_flags(team):
    plugin = "<artifactId>kafka-schema-registry-maven-plugin</artifactId>"
    subjects = "<subjects><refunds-value>${project.basedir}/avro/refund.avsc</refunds-value></subjects>"
    files = {f"avro/{name}.avsc": record(id="long") for name in ("eu/payments-key", "refund", "order", "other")}
    files["pom.xml"] = f"<project><plugin>{plugin}<configuration>{subjects}</configuration></plugin></project>"
    found = team.adopts(files, "--subject", "orders-value=avro/order.avsc")
    assert found == ["orders-value", "other", "payments-key", "refunds-value"]


def test_namesakes_are_told_apart_and_a_broken_file_is_excluded_with_its_reason(team):
    files = {"a/avro/user.avsc": record(id="long"), "b/avro/user.avsc": record(id="int")}
    assert team.adopts(files | {"a/avro/bad.avsc": record(id="Nothing")}) == list(files)
    assert "- a/avro/bad.avsc  # refers to 'Nothing'" in Path("schemary.yaml").read_text()


def test_each_record_of_avro_idl_is_a_subject(team):
    idl = '@namespace("shop") protocol P { enum Kind { A } record Item { Kind kind; } record Cart { Item item; } }'
    assert team.adopts({"src/avro/shop.avdl": idl}, "--subject", "carts-value=src/avro/shop.avdl") == [
        "carts-value",
        "shop.Cart",
        "shop.Item",
    ]


def test_only_what_is_imported_from_a_vendor_folder_is_registered(team):
    files = {"proto/checked.proto": CHECKED, "third_party/pv/buf/validate/validate.proto": RULES}
    found = team.adopts(files | {"third_party/pv/unused.proto": MONEY})
    assert (found, manifest()["dependencies"]) == (["buf/validate/validate.proto", "checked.proto"], ["third_party/pv"])
    assert run("check", "proto/checked.proto", "proto/checked.proto").exit_code == 0
    team.api.register(
        f":{team.context}:buf%2Fvalidate%2Fvalidate.proto", RULES + "message New {}", schemaType="PROTOBUF"
    )
    assert "No changes." in team.runs("plan")


def test_dependencies_come_from_bufs_cache_at_the_locked_commit(team):
    lock = {"version": "v2", "deps": [{"name": "buf.build/bufbuild/protovalidate", "commit": "c1"}]}
    team.has({"buf.yaml": "version: v2\n", "buf.lock": lock, "checked.proto": CHECKED})
    result = Cli(Path.cwd(), team.api.url)("init", "--dry-run", code=1)
    assert "Run `buf build`" in result.err
    for commit, text in (("c0", "not the locked one"), ("c1", RULES)):
        module = f"../cache/v3/modules/b5/buf.build/bufbuild/protovalidate/{commit}"
        team.has({f"{module}/module.yaml": "", f"{module}/files/buf/validate/validate.proto": text})
    assert team.adopts({}) == ["buf/validate/validate.proto", "checked.proto"]


def test_an_imported_file_needs_no_entry_and_its_edits_are_registered(team):
    team.has({"proto/shop/money.proto": MONEY, "proto/shop/order.proto": ORDER})
    write("schemary.yaml", "roots: proto\nsubjects:\n  orders-value: proto/shop/order.proto\n")
    team.runs("apply")
    write("proto/shop/money.proto", MONEY.replace("}", "int32 nanos = 2; }"))
    team.runs("apply")
    assert team.latest("orders-value")["references"][0]["version"] == 2


def test_an_import_from_outside_the_folder_is_refused(team):
    team.has({"../shop/money.proto": MONEY, "order.proto": ORDER, "schemary.yaml": "include: '*.proto'\n"})
    with pytest.raises(SchemaryError, match="is not inside"):
        team.runs("plan")


def test_yaml_schemas_and_refs_relative_to_an_id_are_read_and_data_is_not(team):
    item = {"$schema": DRAFT, "$id": "https://example.com/v1/item", "properties": {"cost": {"$ref": "price"}}}
    files = {"schemas/money/cost.yaml": PRICE_YAML, "schemas/item.schema.json": item}
    files |= {"schemas/item.example.json": {"$schema": item["$id"], "cost": {}}, "schemas/ci.yaml": "type: object\n"}
    assert team.adopts(files) == ["item", "money/cost"]
    assert json.loads(team.latest("money/cost")["schema"]) == yaml.safe_load(PRICE_YAML)
    assert team.references("item") == ["https://example.com/v1/price"]

    write("schemas/money/cost.yaml", PRICE_YAML.replace("integer", "string"))
    assert "schemas/money/cost.yaml:7" in against_head().output
    assert "schemas/money/cost.yaml:7" in team.runs("plan", code=1)


def test_each_ref_is_registered_under_the_uri_that_validators_resolve_it_to(team):
    def holder(reference):
        return {"type": "object", "properties": {"part": {"$ref": reference}}}

    files = {"order.json": holder("parts/line.json"), "parts/line.json": holder("sku.json")}
    files |= {"parts/sku.json": {"type": "string"}, "price.yaml": PRICE_YAML, "bill.json": holder("price.yaml")}
    files["parts/up.json"] = holder("../order.json")
    team.adopts(files | {"old.json": {"$schema": "https://json-schema.org/draft-07/schema#", "type": "string"}})
    assert team.references("order") == ["parts/line.json", "parts/sku.json"]
    assert {"../order.json", "../parts/line.json", "../parts/sku.json"} <= set(team.references("parts/up"))
    assert json.loads(team.latest("bill")["schema"]) == holder("https://example.com/v1/price")
    assert json.loads(team.latest("old")["schema"])["$schema"] == "http://json-schema.org/draft-07/schema#"


def test_protobuf_is_registered_with_full_names_and_dependencies_first(team):
    cart = proto("package shop; message Cart { map<string, Order> orders = 1; }", "shop/order.proto")
    cart += "service Carts { rpc Price (Cart) returns (Order); }"
    bill = proto("package shop; message Bill { Money paid = 1; Order of = 2; }", "shop/money.proto", "shop/order.proto")
    team.adopts(
        {"shop/money.proto": MONEY, "shop/order.proto": ORDER, "shop/cart.proto": cart, "shop/bill.proto": bill}
    )
    assert 'import "shop/order.proto";\nimport "shop/money.proto";' in team.latest("shop/bill.proto")["schema"]
    assert "map<string, .shop.Order> orders" in team.latest("shop/cart.proto")["schema"]
    assert "Price (.shop.Cart) returns (.shop.Order)" in team.latest("shop/cart.proto")["schema"]
    assert team.references("shop/cart.proto") == ["shop/money.proto", "shop/order.proto"]


def test_a_version_that_holds_the_file_as_written_stays(team):
    team.api.register(f":{team.context}:shop%2Fmoney.proto", MONEY, schemaType="PROTOBUF")
    references = [{"name": "shop/money.proto", "subject": "shop/money.proto", "version": 1}]
    team.api.register(f":{team.context}:shop%2Forder.proto", ORDER, schemaType="PROTOBUF", references=references)
    team.adopts({"shop/money.proto": MONEY, "shop/order.proto": ORDER})
    assert team.latest("shop/order.proto")["version"] == 1


def test_confluents_client_uses_a_type_that_is_declared_inside_a_reference(team):
    currency = {"type": "enum", "name": "Currency", "symbols": ["EUR"]}
    files = {
        "money.avsc": record("Money", currency=currency),
        "orders-value.avsc": record(total="Money", paid="Currency"),
    }
    team.adopts(files)
    client = SchemaRegistryClient({"url": f"{team.api.url}/contexts/{team.context}"})
    settings = {"auto.register.schemas": False, "use.latest.version": True}
    where, order = SerializationContext("orders", MessageField.VALUE), {"total": {"currency": "EUR"}, "paid": "EUR"}
    assert AvroDeserializer(client)(AvroSerializer(client, conf=settings)(order, where), where) == order


def test_pull_keeps_the_globs_and_adds_only_what_they_cannot_say(team):
    team.adopts({"avro/a.avsc": record(id="long"), "avro/b.avsc": record(id="long")})
    before = Path("schemary.yaml").read_text()
    team.api.ok("PUT", f"/config/:{team.context}:", {"compatibility": "FORWARD"})
    team.api.ok("PUT", f"/config/:{team.context}:a", {"compatibility": "FULL"})
    team.api.register(f":{team.context}:b", json.dumps(record(id="long", more=("int", 0))))
    team.runs("pull")
    assert Path("schemary.yaml").read_text().startswith(before.partition("subjects:")[0])
    assert "config" not in manifest()
    assert manifest()["subjects"]["a"] == {"config": {"compatibility": "FULL"}}
    assert manifest()["subjects"]["b"]["versions"][0] == "avro/b.avsc"
    assert "No changes." in team.runs("plan")


def test_a_globbed_subject_keeps_the_metadata_that_the_registry_has(team):
    owner = {"properties": {"owner": "web"}}
    team.api.register(f":{team.context}:a", json.dumps(record(id="long")), metadata=owner)
    team.adopts({"a.avsc": record(id="long", more=("int", 0))})
    assert (team.latest("a")["version"], team.latest("a")["metadata"]["properties"]["owner"]) == (2, "web")


def test_init_replaces_nothing_unasked_and_adds_the_workflow_later(team):
    with pytest.raises(SchemaryError, match="has no Avro"):
        run("init")
    team.has({"a.avsc": record(id="long"), "schemary.yaml": "include: a.avsc\n"})
    with pytest.raises(SchemaryError, match="exists already"):
        run("init")
    assert run("init", "--workflow").exit_code == 0
    assert "pull_request" in Path(".github/workflows/schemary.yml").read_text()
    assert manifest() == {"include": "a.avsc"}


def test_a_type_is_found_inside_the_file_that_declares_it(team):
    currency = {"type": "enum", "name": "Currency", "symbols": ["EUR", "USD"]}
    team.adopts({"money.avsc": record("Money", currency=currency), "order.avsc": record(paid="Currency")})
    assert json.loads(team.latest("order")["schema"])["fields"][0]["type"] == currency
    write("money.avsc", record("Money", currency=currency | {"symbols": ["EUR"]}))
    assert "order.avsc" in against_head().output


def test_an_earlier_version_with_its_types_written_in_outlasts_a_change_to_them(team):
    currency = {"type": "enum", "name": "Currency", "symbols": ["EUR"]}
    fields = {"total": "Money", "paid": "Currency"}
    team.has({"v1.avsc": record(**fields), "v2.avsc": record(**fields, note=("int", 0))})
    write("schemary.yaml", {"subjects": {"money": "money.avsc", "order": {"versions": ["v1.avsc", "v2.avsc"]}}})
    for symbols in (["EUR"], ["EUR", "USD"]):
        write("money.avsc", record("Money", currency=currency | {"symbols": symbols}))
        team.runs("apply")
    assert team.latest("order")["version"] == 3
    assert "No changes." in team.runs("plan")


def test_a_copy_outside_the_roots_is_compared_with_its_own_imports(team):
    team.adopts({"proto/shop/money.proto": MONEY, "proto/shop/order.proto": ORDER})
    team.has({"old/shop/money.proto": MONEY.replace("int64", "string"), "old/shop/order.proto": ORDER})
    assert run("check", "old/shop/order.proto", "proto/shop/order.proto").exit_code == 1


def test_an_emptied_schema_does_not_drop_out_unseen(team):
    team.adopts({"a.json": {"type": "string"}, "b.json": {"type": "string"}})
    write("a.json", "")
    with pytest.raises(SchemaryError, match="is empty"):
        team.runs("plan")


@pytest.mark.parametrize(
    ("file", "left"),
    [("a.json", b"\n"), ("a.json", b'{"type": "obj'), ("a.json", b"\xff{"), ("b.yaml", b""), ("b.yaml", b"\xff")],
)
def test_a_damaged_schema_is_not_pruned(team, file, left):
    in_yaml = "$schema: http://json-schema.org/draft-07/schema#\ntype: string\n"
    team.adopts({"a.json": {"type": "string"}, "b.yaml": in_yaml, "c.json": {"type": "null"}})
    Path(file).write_bytes(left)
    with pytest.raises(SchemaryError, match=file):
        team.runs("apply", "--prune")


def test_indirect_imports_are_added_where_no_order_of_the_direct_ones_can_be_linked(team):
    imports = {"a": "bc", "b": "d", "d": "c", "c": ""}
    team.adopts({f"{name}.proto": proto("", *(f"{each}.proto" for each in uses)) for name, uses in imports.items()})
    assert 'import "b.proto";\nimport "d.proto";\nimport "c.proto";' in team.latest("a.proto")["schema"]
