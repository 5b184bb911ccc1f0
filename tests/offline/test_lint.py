import json
import os
import subprocess
from pathlib import Path
from xml.etree import ElementTree

import pytest

from tests.support.offline import proto, record, run, write

NULLABLE = record(note=["null", "string"])


def commit():
    for arguments in (["init", "-q"], ["add", "-A"], ["commit", "-qm", "Schemas"]):
        subprocess.run(["git", "-c", "user.name=a", "-c", "user.email=a@example.com", *arguments], check=True)


def reported(*arguments):
    data = json.loads(run("lint", "--format", "json", *arguments).stdout)
    return [[(each["position"]["file"], each["kind"]) for each in data[key]] for key in ("findings", "warnings")]


def test_a_finding_has_its_place_and_fails_the_command():
    write("order.avsc", NULLABLE)
    write("clean.avsc", record("Clean", id="int"))
    result = run("lint")
    assert result.exit_code == 1
    assert "order.avsc:5:5: error at Order.note  NULLABLE_FIELD_WITHOUT_DEFAULT" in result.stdout
    assert "clean.avsc" not in result.stdout
    assert "compatible" not in result.stdout
    assert run("lint", "clean.avsc").exit_code == 0


def test_warnings_fail_only_when_asked_to():
    write("order.avsc", NULLABLE)
    assert run("lint", "--severity", "LINT=warning").exit_code == 0
    assert run("lint", "--severity", "LINT=warning", "--fail-on-warning").exit_code == 1


def test_it_writes_the_formats_of_check():
    write("order.avsc", NULLABLE)
    assert "::error file=order.avsc,line=5,col=5," in run("lint", "--format", "github").stdout
    [result] = json.loads(run("lint", "--format", "sarif").stdout)["runs"][0]["results"]
    assert result["ruleId"] == "NULLABLE_FIELD_WITHOUT_DEFAULT"
    assert len(ElementTree.fromstring(run("lint", "--format", "junit").stdout).findall(".//failure")) == 1


def test_an_unusable_file_is_named_and_the_others_are_linted():
    write("order.avsc", NULLABLE)
    write("broken.avsc", "{")
    result = run("lint")
    assert result.exit_code == 2
    assert "broken.avsc:1:2" in result.stderr
    assert "Order.note" in result.stdout
    assert run("lint", "absent").exit_code == 2


def test_an_imported_schema_is_reported_once_and_a_dependency_never():
    write("common.proto", proto("enum Kind { CARD = 0; }"))
    write("vendor/theirs.proto", proto("enum Level { LOW = 0; }"))
    write("build/copy.proto", proto("enum Copy { ONE = 0; }"))
    write(".gitignore", "build/\n")
    for name in "AB":
        body = f"message {name} {{ Kind kind = 1; Level level = 2; }}"
        write(f"{name}.proto", proto(body, "common.proto", "vendor/theirs.proto"))
    commit()
    assert reported() == [[("common.proto", "ZERO_CONSTANT_HAS_MEANING")], []]
    assert reported("A.proto") == [[], []]
    assert reported("vendor") == [[("vendor/theirs.proto", "ZERO_CONSTANT_HAS_MEANING")], []]


def test_what_the_manifest_or_buf_leaves_out_is_linted_only_by_name():
    for name in ("own", "deps", "old", "proto/kept", "proto/copied"):
        write(f"{name}/e.proto", proto("enum Kind { CARD = 0; }"))
    write("schemary.yaml", "include: ['own/**']\nexclude: ['old/**']\ndependencies: [deps]\n")
    write("buf.yaml", "version: v2\nmodules: [{path: proto, excludes: [proto/copied]}]\n")
    assert [file for file, _ in reported()[0]] == ["own/e.proto", "proto/kept/e.proto"]
    assert run("lint", "deps/e.proto").exit_code == 1


def test_a_schema_in_yaml_is_reported_on_its_own_line():
    write("order.yaml", "$schema: http://json-schema.org/draft-07/schema#\nitems:\n  properties:\n    id: {}\n")
    assert "order.yaml:2:1: error at #/items  OPEN_OBJECT" in run("lint", "--fix").stdout


def test_avro_idl_is_linted_on_its_own_lines_and_is_not_edited():
    write("kind.avdl", "enum Kind { UNKNOWN, CARD }\n")
    text = 'import idl "kind.avdl";\nrecord Order {\n  Kind kind;\n  union { null, string } note;\n}\n'
    write("order.avdl", text)
    assert reported("--fix") == [
        [("kind.avdl", "ENUM_WITHOUT_DEFAULT"), ("order.avdl", "NULLABLE_FIELD_WITHOUT_DEFAULT")],
        [],
    ]
    assert "order.avdl:4:" in run("lint", "order.avdl").stdout
    assert "Kind" not in run("lint", "order.avdl").stdout
    assert Path("order.avdl").read_text() == text


def test_the_manifest_sets_severities_and_owners_and_its_older_versions_are_history():
    for name in ("v1", "v2", "other"):
        write(f"{name}.avsc", NULLABLE)
    write(
        "schemary.yaml",
        """config: {severities: {OWNER_MISSING: error}}
subjects:
  orders-value:
    config: {severities: {LINT: warning}}
    versions: [v1.avsc, {file: v2.avsc, metadata: {properties: {owner: shop}}}]
""",
    )
    assert reported() == [
        [("other.avsc", "OWNER_MISSING"), ("other.avsc", "NULLABLE_FIELD_WITHOUT_DEFAULT")],
        [("v2.avsc", "NULLABLE_FIELD_WITHOUT_DEFAULT")],
    ]
    assert reported("--severity", "LINT=off,OWNER_MISSING=off") == [[], []]


def test_against_a_commit_only_what_changed_is_linted_and_only_what_is_new_fails():
    write("order.avsc", NULLABLE)
    write("m.proto", proto("enum Kind { CARD = 0; }\nmessage M { int32 a = 1; int32 b = 2; }"))
    commit()
    assert run("lint", "--against", "HEAD").exit_code == 0
    write("m.proto", proto("enum Kind { CARD = 0; }\nmessage M { int32 a = 1; }"))
    assert reported("--against", "HEAD") == [
        [("m.proto", "NUMBER_NOT_RESERVED")],
        [("m.proto", "ZERO_CONSTANT_HAS_MEANING")],
    ]


PROTO = """syntax = "proto3";
// An order.
message M {
\tint32 kept = 1; // Stays.
%s}
"""
AVRO = """/* Licence. */
{"type": "record", "name": "Order", "fields": [
  {"name": "note", "type": ["null", "string"]%s}, // Optional.
  {"name": "late", "type": ["string", "null"]}
]}
"""
SAVED_AS = {
    "plain": lambda text: text,
    "windows": lambda text: "\ufeff" + text.replace("\n", "\r\n"),
    "mixed": lambda text: text.replace("\n", "\r\n").replace("An order.\r\n", "An order.\n"),
}


@pytest.mark.parametrize("saved", SAVED_AS.values(), ids=SAVED_AS)
def test_fix_makes_the_definite_edits_and_changes_no_other_byte(saved):
    write("m.proto", saved(PROTO % "\tint32 gone = 2;\n\tint32 too = 3;\n\tint32 old_name = 4 [deprecated = true];\n"))
    commit()
    write("m.proto", saved(PROTO % "\tint32 name = 4 [deprecated = true];\n"))
    write("order.avsc", saved(AVRO % "")).chmod(0o640)
    result = run("lint", "--against", "HEAD", "--fix", "--format", "json")
    assert [each["path"] for each in json.loads(result.stdout)["findings"]] == ["Order.late"]
    assert result.stderr.count("Fixed ") == 4
    mended = '\tint32 name = 4 [json_name = "oldName", deprecated = true];\n\treserved 2;\n\treserved 3;\n'
    assert Path("m.proto").read_bytes().decode() == saved(PROTO % mended)
    assert Path("order.avsc").read_bytes().decode() == saved(AVRO % ', "default": null')
    assert Path("order.avsc").stat().st_mode & 0o777 == 0o640
    assert sorted(os.listdir()) == [".git", "m.proto", "order.avsc"]


def test_fix_does_not_turn_a_refused_rename_into_silent_loss():
    write("order.avsc", record(note=["null", "string"]))
    commit()
    before = write("order.avsc", record(remark=["null", "string"])).read_bytes()
    assert run("lint", "--against", "HEAD", "--fix").exit_code == 1
    assert Path("order.avsc").read_bytes() == before


def test_fix_makes_no_edit_that_protoc_would_refuse():
    earlier = "optional int32 a = 1; optional int32 b = 9; optional int32 c_d = 10;"
    write("m.proto", f'syntax = "proto2";\nmessage M {{ {earlier} }}')
    commit()
    text = 'syntax = "proto2";\nmessage M { extensions 1 to 5; optional int32 e = 10; optional int32 cD = 11; %s}'
    write("m.proto", text % "")
    assert run("lint", "--against", "HEAD", "--fix").exit_code == 1
    assert Path("m.proto").read_text() == text % "reserved 9; "


@pytest.mark.parametrize("saved", SAVED_AS.values(), ids=SAVED_AS)
def test_check_fixes_the_candidate_and_checks_it_again(saved):
    earlier = write("v1.proto", saved(PROTO % "\tint32 count = 2;\n")).read_bytes()
    write("v2.proto", saved(PROTO % "\tstring count = 2;\n"))
    result = run("check", "v1.proto", "v2.proto", "--fix")
    assert result.exit_code == 0
    assert "Fixed v2.proto: FIELD_SCALAR_KIND_CHANGED at #/M/2" in result.stderr
    assert Path("v2.proto").read_bytes() == Path("v1.proto").read_bytes() == earlier


def test_check_fixes_what_differs_from_a_commit_and_reports_what_it_cannot():
    write("order.avsc", record(id="int"))
    write("line.json", {"type": "array", "not": {"maxItems": 0}})
    commit()
    write("order.avsc", record(id="int", note=["null", "string"]))
    write("line.json", record("Line"))
    result = run("check", "--against", "HEAD", "--fix", "--format", "json")
    assert result.exit_code == 1
    assert [each["kind"] for each in json.loads(result.stdout)["findings"]] == ["SCHEMA_TYPE_CHANGED"]
    assert json.loads(Path("order.avsc").read_text()) == record(id="int", note=(["null", "string"], None))
