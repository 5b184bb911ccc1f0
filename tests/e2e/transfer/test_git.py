import json
import os
from pathlib import Path

import pytest
import yaml

from schemary.api.confluent import ConfigBody, SchemaRequest
from schemary.client.http import HttpTransport
from schemary.client.registry import RegistryClient
from schemary.errors import SchemaryError
from schemary.model.contracts import Metadata, Reference
from schemary.testing import RegistryProcess
from tests.support.offline import proto, record, run, write

V1, V2 = record(id="long"), record(id="long", currency=("string", "EUR"))
BREAKING = record(id="long", total="double")
MONEY = proto("message Money { int64 units = 1; }")
ORDER = proto("message Order { Money total = 1; }", "common/money.proto")


class Side:
    """A registry, or one context of it."""

    def __init__(self, url, context=None):
        self.client = RegistryClient(HttpTransport(url))
        self.prefix = f":{context}:" if context else ""
        self.options = ["-X", f"registry.hosts={url}", *(["--schema-context", context] if context else [])]

    def __call__(self, command, *options):
        return run(command, "repo", *options, *self.options)

    def register(self, subject, schema, type=None, **fields):
        text = schema if isinstance(schema, str) else json.dumps(schema)
        self.client.register(self.prefix + subject, SchemaRequest(text, type, **fields))

    def level(self, subject, level):
        self.client.set_config(self.prefix + subject, ConfigBody(compatibility=level))

    def steps(self, *options):
        steps = json.loads(self("plan", "--format", "json", *options).stdout)["steps"]
        return [(step["action"], step["subject"].removeprefix(self.prefix), step.get("version")) for step in steps]

    def contents(self):
        return {
            (each.subject.removeprefix(self.prefix), each.version): (
                each.schema,
                [(reference.name, reference.version) for reference in each.references],
                each.metadata,
            )
            for each in self.client.schemas(prefix=self.prefix or ":*:")
        }


@pytest.fixture(scope="module")
def url():
    with RegistryProcess() as registry:
        yield registry.url


@pytest.fixture(autouse=True)
def in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("SCHEMARY_PROFILES", str(tmp_path / "profiles.yaml"))


@pytest.fixture
def source(url, tmp_path):
    return Side(url, f".from-{tmp_path.name}")


@pytest.fixture
def target(url, tmp_path):
    return Side(url, f".to-{tmp_path.name}")


def with_references(side):
    side.register("money", MONEY, "PROTOBUF")
    side.register("a-order", ORDER, "PROTOBUF", references=(Reference("common/money.proto", "money", 1),))


def edit_manifest(change):
    manifest = yaml.safe_load(Path("repo/schemary.yaml").read_text())
    change(manifest["subjects"])
    write("repo/schemary.yaml", yaml.safe_dump(manifest))


def test_a_pulled_registry_needs_no_change_and_rebuilds_an_empty_one():
    with RegistryProcess() as one, RegistryProcess() as other:
        source, target = Side(one.url), Side(other.url)
        with_references(source)
        source.register("money", proto("message Money { int64 units = 1; int32 nanos = 2; }"), "PROTOBUF")
        source.register(":.staging:orders", V1, metadata=Metadata(properties={"owner": "no"}))
        source.register("1.10", '{"type":"number","maximum":1.10}', "JSON")
        source.level("orders", "NONE")
        source.register("orders", V1), source.register("orders", BREAKING)
        source.level("orders", "FULL")
        source.client.set_config(None, ConfigBody(compatibility="FORWARD"))
        source("pull")
        assert source("plan", "--prune").stdout == "No changes.\n"
        assert target("apply").exit_code == 0
        assert target.contents() == source.contents()
        assert (target.client.level(), target.client.level("orders")) == ("FORWARD", "FULL")
        assert target("plan", "--prune").stdout == "No changes.\n"


def test_any_subject_name_gets_a_file_of_its_own_inside_the_folder(source, target):
    names = ["../../up", "/etc/x", "a:b", "Case", "case", "d/X", "D/y", "f", "f.avsc", "f.avsc/g", ".git/config", "nul"]
    names += ["é", "e\u0301", "x" * 250, "a\\b", "no", "..", "a//b", "<<", "1e3"]
    for number, name in enumerate(names):
        source.register(name, record(f"R{number}"))
    source("pull")
    files = [path.as_posix() for path in Path().rglob("*") if path.is_file() and path.name != "schemary.yaml"]
    assert len({file.lower() for file in files}) == len(names)
    assert all(file.startswith("repo/schemas/") and file.isascii() and "/." not in file for file in files)
    target("apply")
    assert target.contents() == source.contents()


def test_an_edited_file_becomes_the_next_version(source):
    source.register("orders", V1)
    source("pull")
    write("repo/schemas/orders.avsc", V2)
    assert source.steps() == [("register", "orders", 2)]
    source("apply")
    assert source.steps("--prune") == []
    source("pull")
    assert json.loads(Path("repo/history/orders.v1.avsc").read_text()) == V1


def test_an_incompatible_edit_is_explained_and_nothing_is_applied(source, target):
    source.register("a", V1), source.register("orders", V1), source.register("orders", V2)
    source("pull")
    write("repo/schemas/a.avsc", V2), write("repo/schemas/orders.avsc", BREAKING)
    before = source.contents()
    for side in (source, target):
        result = side("plan")
        assert result.exit_code == 1
        assert "READER_FIELD_MISSING_DEFAULT_VALUE" in result.stdout
    with pytest.raises(SchemaryError, match="Nothing was changed"):
        source("apply")
    assert source.contents() == before
    edit_manifest(lambda subjects: subjects["orders"].update(config={"compatibility": "none"}))
    source("apply", "--allow-weakening")
    assert ("orders", 3) in source.contents()


def test_pulled_history_is_checked_where_the_subject_already_has_versions(source, target):
    source.level("orders", "NONE")
    source.register("orders", V1), source.register("orders", BREAKING)
    source.client.delete_config(source.prefix + "orders")
    source("pull")
    target.register("orders", V1)
    assert target("plan").exit_code == 1


def test_a_folder_with_no_manifest_gets_its_references_from_imports(target):
    write("repo/a-value.proto", ORDER), write("repo/common/money.proto", MONEY)
    write("repo/b-value.avsc", record(total="acme.Money")), write("repo/z.avsc", record("acme.Money", units="long"))
    (
        write("repo/c-value.json", {"type": "array", "items": {"$ref": "y.json"}}),
        write("repo/y.json", {"const": 1, "$schema": "http://json-schema.org/draft-07/schema#"}),
    )
    target("apply")
    references = {subject: found[1] for (subject, _), found in target.contents().items() if found[1]}
    assert references == {
        "a-value": [("common/money.proto", 1)],
        "b-value": [("acme.Money", 1)],
        "c-value": [("y.json", 1)],
    }
    assert target.steps() == []
    write("repo/common/money.proto", proto("message Money { int64 units = 1; int32 nanos = 2; }"))
    assert target.steps() == [("register", "common/money.proto", 2), ("register", "a-value", 2)]
    with pytest.raises(SchemaryError, match="--prune needs"):
        target("apply", "--prune")


def test_references_follow_versions_that_are_numbered_differently(source, target):
    source.register("money", proto("message Money {}"), "PROTOBUF"), source.register("money", MONEY, "PROTOBUF")
    source.register("order", ORDER, "PROTOBUF", references=(Reference("common/money.proto", "money", 2),))
    source.client.delete_version(source.prefix + "money", 1)
    source("pull"), target("apply")
    assert target.contents()["order", 1][1] == [("common/money.proto", 1)]
    assert target.steps("--prune") == []


def test_nothing_is_deleted_without_prune_and_then_referrers_go_first(source):
    source.register("orders", V1)
    source("pull")
    with_references(source)
    source("apply")
    source.register("orders", V2)
    assert len(source.contents()) == 4
    source("apply", "--prune")
    assert list(source.contents()) == [("orders", 1)]


def test_prune_spares_what_is_referred_to_and_what_lies_outside_the_prefix(source):
    with_references(source), source.register("other", V1)
    source("pull")
    edit_manifest(lambda subjects: subjects.pop("money"))
    assert source.steps("--prune") == []
    source("pull", "--prefix", "a-", "--force")
    assert source.steps("--prune") == []


def test_pull_keeps_edits_and_other_files(source):
    source.register("orders", V1), source.register("gone", V1)
    source("pull")
    write("repo/README.md", "Ours"), write("repo/schemas/orders.avsc", V2)
    source.client.delete_subject(source.prefix + "gone")
    with pytest.raises(SchemaryError, match="changes that the registry lacks"):
        source("pull")
    source("pull", "--force")
    assert {path.name for path in Path("repo").rglob("*.*")} == {"README.md", "schemary.yaml", "orders.avsc"}


def test_a_checkout_with_crlf_and_a_bom_needs_no_change(source):
    with_references(source), source.register("orders", V1)
    source("pull")
    for path in Path("repo").rglob("*.*"):
        path.write_bytes(b"\xef\xbb\xbf" + path.read_bytes().replace(b"\n", b"\r\n"))
    assert source.steps() == []


def test_sensitive_properties_stay_out_of_the_files_and_in_the_registry(source):
    source.register("orders", V1, metadata=Metadata(properties={"key": "hunter2", "a": "b"}, sensitive=["key"]))
    source("pull")
    assert "hunter2" not in Path("repo/schemary.yaml").read_text()
    assert source.steps() == []
    write("repo/schemas/orders.avsc", V2)
    source("apply")
    assert source.contents()["orders", 2][2] == source.contents()["orders", 1][2]
    assert source.steps() == []


def test_references_go_100_deep(target):
    def add(number):
        write(f"repo/{number}.proto", proto(f"message N{number} {{}}", *([f"{number - 1}.proto"] if number else [])))

    for number in range(101):
        add(number)
    assert target("apply").exit_code == 0
    add(101)
    with pytest.raises(SchemaryError, match=r"101\.proto.*more than 100 deep"):
        target("plan")


def test_a_manifest_may_be_larger_than_a_schema_file_but_not_than_256_mb(target):
    write("repo/a.avsc", V1)
    manifest = write("repo/schemary.yaml", "subjects: {a: {versions: [a.avsc]}}\n#".ljust(17 << 20))
    assert target.steps() == [("register", "a", 1)]
    os.truncate(manifest, (256 << 20) + 1)
    with pytest.raises(SchemaryError, match="limit of 256 MB"):
        target("plan")


def test_a_lost_final_newline_is_no_edit(source):
    source.register("orders", V1), source.register("other", V1)
    source("pull")
    file = Path("repo/schemas/orders.avsc")
    file.write_text(file.read_text().rstrip())
    source.client.delete_subject(f"{source.prefix}orders")
    assert "1 removed" in source("pull").stdout


def test_files_that_print_alike_are_one_version_and_numbers_follow_soft_deleted_ones(target):
    target.register("orders", record("Old"))
    target.client.delete_subject(f"{target.prefix}orders")
    write("repo/1.avsc", V1), write("repo/1-again.avsc", json.dumps(V1, sort_keys=True)), write("repo/2.avsc", V2)
    write("repo/schemary.yaml", "subjects: {orders: {versions: [1.avsc, 1-again.avsc, 2.avsc]}}")
    assert target.steps() == [("register", "orders", 2), ("register", "orders", 3)]
    target("apply")
    assert target.steps() == []


def test_history_cannot_be_rewritten(source):
    source.register("orders", V1), source.register("orders", V2)
    source("pull")
    write("repo/history/orders.v1.avsc", record(id="int"))
    with pytest.raises(SchemaryError, match="History cannot be rewritten"):
        source("plan")


@pytest.mark.parametrize(
    ("manifest", "cause"),
    [
        ("subjects: {a: {versions: [../outside.avsc]}}", "not inside"),
        ("subjects: {a: {versions: [link.avsc]}}", "not inside"),
        ("subjects: {a: {versions: [gone.avsc]}}", "cannot be read"),
        ("subjects: {a: {versions: [a.avsc]}, a: {versions: [a.avsc]}}", "appears twice"),
        ("subjects: {a: {version: [a.avsc]}}", "unknown field"),
        ("subjects: {a: {versions: [{file: a.avsc, ruleSet: {domainrules: []}}]}}", "'domainrules' is none of"),
        ("subjects: {a: {versions: [a.avsc], config: {defaultMetadata: {tag: {}}}}}", "'tag' is none of"),
        ("subjects: {a: {versions: [a.avsc], config: {compatibility: SOME}}}", "the levels are"),
        ("subjects: {a: {versions: [a.avsc]}, b: {versions: [b.avsc]}}", "cycle"),
        ("subjects: {a: {versions: [a.avsc]}}", "no subject provides"),
        ("subjects: {':.context:': {versions: [a.avsc]}}", "not valid as a subject"),
        (
            "subjects: {a: {versions: [{file: a.avsc, references: [{name: B, subject: b, version: -1}]}]}}",
            "a.avsc: has",
        ),
        ("subjects: " + "[" * 1000, "nest"),
        ("subjects: {a: \n", r"schemary.yaml:\d"),
        ("", "schemary.yaml: is empty"),
        ("subjects: {a: {versions: [empty.avsc]}}", "empty.avsc: is empty"),
    ],
    ids=range(16),
)
def test_a_faulty_manifest_is_refused_with_the_cause(target, manifest, cause):
    write("repo/schemary.yaml", manifest)
    write("repo/a.avsc", record("A", b="B"))
    write("repo/b.avsc", record("B", a="A"))
    write("repo/empty.avsc", "")
    Path("repo/link.avsc").symlink_to(write("outside.avsc", V1).absolute())
    with pytest.raises(SchemaryError, match=cause):
        target("plan")
