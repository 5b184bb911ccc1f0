"""`check --against` as a gate: which settings, which history and which importers judge a change."""

import json
from pathlib import Path

import pytest

from tests.offline.test_against import NEW, OLD, commit, git, refused
from tests.support.offline import proto, record, run, write


@pytest.fixture(autouse=True)
def repository(in_empty_folder):
    git("init")


def manifest(file="a.avsc", subject="a", top=None, **config):
    return {"config": top or {}, "subjects": {subject: {"config": config, "versions": [file]}}}


def kinds(*options):
    result = run("check", "--format", "json", "--against", "HEAD", *options)
    return {finding["kind"] for finding in json.loads(result.stdout)["findings"]}


@pytest.mark.parametrize(
    "lowered",
    [
        manifest(compatibility="NONE"),
        manifest(top={"compatibility": "FORWARD"}),
        manifest(subject="renamed", compatibility="NONE"),
        manifest(severities={"READER_FIELD_MISSING_DEFAULT_VALUE": "off"}),
    ],
)
@pytest.mark.parametrize("first", ["s/schemary.yaml", "schemary.yaml", "unrelated.txt"])
def test_a_change_cannot_lower_the_settings_that_judge_it(first, lowered):
    commit({"s/a.avsc": OLD, first: manifest("a.avsc" if first.startswith("s/") else "s/a.avsc")})
    write("s/a.avsc", NEW), write("s/schemary.yaml", lowered)
    assert kinds() == {"SETTINGS_WEAKENED", "READER_FIELD_MISSING_DEFAULT_VALUE"}
    assert kinds("--allow-weakening") == set()


def test_a_change_cannot_start_the_compatibility_group_that_frees_it():
    commit({"a.avsc": OLD, "schemary.yaml": manifest()})
    entry = {"file": "a.avsc", "metadata": {"properties": {"major": "2"}}}
    write("a.avsc", NEW), write("schemary.yaml", manifest(entry, compatibilityGroup="major"))
    assert kinds() == {"SETTINGS_WEAKENED", "READER_FIELD_MISSING_DEFAULT_VALUE"}
    assert kinds("--allow-weakening") == set()


def test_deleting_a_stricter_manifest_weakens_too():
    commit({"s/a.avsc": OLD, "s/schemary.yaml": manifest(compatibility="FULL")})
    git("rm", "s/schemary.yaml")
    assert kinds() == kinds("s/schemary.yaml") == {"SETTINGS_WEAKENED"}


def test_a_file_that_moves_under_a_lower_level_keeps_its_own_for_that_change():
    commit(
        {
            "a.avsc": OLD,
            "lax/b.avsc": record("B"),
            "lax/schemary.yaml": manifest("b.avsc", top={"compatibility": "NONE"}),
        }
    )
    git("mv", "a.avsc", "lax/a.avsc")
    write("lax/a.avsc", NEW)
    assert refused("HEAD") == ["lax/a.avsc"]


def test_new_schemas_may_start_at_any_level():
    commit({"s/a.avsc": OLD, "s/schemary.yaml": manifest()})
    both = manifest()["subjects"] | manifest("b.avsc", "b", compatibility="NONE")["subjects"]
    write("s/b.avsc", record("B")), write("s/schemary.yaml", {"subjects": both})
    write("t/a.avsc", record("T")), write("t/schemary.yaml", manifest(top={"compatibility": "NONE"}))
    assert kinds() == set()


def test_a_transitive_check_reports_old_breaks_only_from_its_baseline_on():
    commit({"a.avsc": record(id="string")})
    git("tag", "v1")
    commit({"a.avsc": OLD})
    git("tag", "v2")
    commit({"a.avsc": record(id="long", currency=("string", "EUR"))})
    write("a.avsc", record(id="long", currency=("string", "EUR"), note=("string", "")))
    transitive = "--level", "BACKWARD_TRANSITIVE"
    assert kinds(*transitive) == kinds(*transitive, "--baseline", "v2") == set()
    assert kinds(*transitive, "--baseline", "v1") == {"TYPE_MISMATCH"}
    write("a.avsc", NEW)
    assert kinds(*transitive) == kinds(*transitive, "--baseline", "v2") == {"READER_FIELD_MISSING_DEFAULT_VALUE"}
    assert kinds(*transitive, "--baseline", "HEAD") == set()


MONEY, CHANGED_MONEY = record("Money", units="long"), record("Money", units="string")
NUMBER, TEXT = ({"$id": "https://example.com/units/v1", "type": type} for type in ("number", "string"))


def referring(to):
    return {"type": "object", "properties": {"total": {"$ref": to}}}


@pytest.mark.parametrize(
    ("files", "edit"),
    [
        (
            {
                "s/order.proto": proto("message Order { Line line = 1; }", "lib/line.proto"),
                "lib/line.proto": proto("message Line { Money price = 1; }", "lib/money.proto"),
                "lib/money.proto": proto("message Money { string units = 1; }"),
            },
            {"lib/money.proto": proto("message Money { int32 units = 1; }")},
        ),
        (
            {"s/order.avsc": record(line="Line"), "lib/x.avsc": record("Line", price="Money"), "lib/y.avsc": MONEY},
            {"lib/y.avsc": CHANGED_MONEY},
        ),
        ({"s/order.json": referring(NUMBER["$id"]), "lib/x.json": NUMBER}, {"lib/x.json": TEXT}),
        ({"s/order.json": referring("../lib/a%20b.json"), "lib/a b.json": NUMBER}, {"lib/a b.json": TEXT}),
        ({"s/order.json": referring("../lib/link.json"), "lib/x.json": NUMBER}, {"lib/x.json": TEXT}),
    ],
)
def test_an_untouched_file_is_checked_however_it_reaches_an_edited_one(files, edit):
    write("lib/notes.txt", "")
    if "link.json" in str(files):
        Path("lib/link.json").symlink_to("x.json")
    commit(files)
    for name, content in edit.items():
        write(name, content)
    assert refused("HEAD", "s", "-I", "lib") == [next(iter(files))]


def test_an_exclusion_counts_only_once_it_is_merged():
    commit({"a.avsc": OLD, "old/b.avsc": record("B"), "schemary.yaml": {"include": ["**/*.avsc"]}})
    excluding = {"schemary.yaml": {"include": ["**/*.avsc"], "exclude": ["old/**"]}}
    write("old/b.avsc", record("B", id="long")), write("schemary.yaml", excluding["schemary.yaml"])
    assert refused("HEAD") == ["old/b.avsc"]
    commit(excluding)
    write("old/b.avsc", record("B", id="string"))
    assert refused("HEAD") == []


def test_a_subject_that_a_glob_brings_cannot_have_its_level_lowered():
    commit({"a.avsc": OLD, "schemary.yaml": {"include": ["*.avsc"]}})
    write("a.avsc", NEW)
    write("schemary.yaml", {"include": ["*.avsc"], "subjects": {"a": {"config": {"compatibility": "NONE"}}}})
    assert kinds() == {"SETTINGS_WEAKENED", "READER_FIELD_MISSING_DEFAULT_VALUE"}


def test_a_manifests_rules_are_checked_against_the_schema():
    def with_rule(expr):
        rule = {"name": "r", "kind": "CONDITION", "mode": "WRITE", "type": "CEL", "expr": expr}
        return manifest({"file": "a.avsc", "ruleSet": {"domainRules": [rule]}})

    aged = {"type": "record", "name": "A", "fields": [{"name": "age", "type": "int"}]}
    commit({"a.avsc": aged, "schemary.yaml": with_rule("message.age >= 18")})
    write("a.avsc", aged | {"fields": []})
    assert kinds() == {"RULE_FIELD_REMOVED"}
    write("a.avsc", aged), write("schemary.yaml", with_rule("message.agee >= 18"))
    assert kinds() == {"RULE_INVALID"}
