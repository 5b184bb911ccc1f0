"""How findings are reported, whatever their format: severities, positions, and one for each edit."""

import json
import subprocess

import pytest

import schemary
from tests.support.offline import proto, record, run, write

MISSING = "READER_FIELD_MISSING_DEFAULT_VALUE"
OLD, NEW = record(id="long"), record(id="long", currency="string")


def kinds(findings):
    return [finding.kind for finding in findings]


@pytest.mark.parametrize(
    ("severity", "errors", "warnings"), [("error", [MISSING], []), ("Warning", [], [MISSING]), ("off", [], [])]
)
def test_a_kind_can_be_an_error_a_warning_or_off(severity, errors, warnings):
    verdict = schemary.check(OLD, NEW, severities={MISSING.lower(): severity})
    assert (bool(verdict), kinds(verdict.findings), kinds(verdict.warnings)) == (not errors, errors, warnings)


def test_a_warning_fails_a_check_only_if_asked_to():
    files = write("old.avsc", record(id="long")), write("new.avsc", record(id="float"))
    assert "warning at id  PRECISION_LOST" in run("check", *files).stdout
    flags = [[], ["--fail-on-warning"], ["--severity", "PRECISION_LOST=error"]]
    flags.append(["--fail-on-warning", "--severity", "TYPE_MISMATCH=error,PRECISION_LOST=off"])
    assert [run("check", *files, *each).exit_code for each in flags] == [0, 1, 1, 0]


@pytest.mark.parametrize(
    ("given", "cause"),
    [
        ("PRECISON_LOST=off", "Did you mean PRECISION_LOST?"),
        ("PRECISION_LOST=fatal", "error, warning or off"),
        ("PRECISION_LOST", "KIND=error"),
        ("UNDECIDED=off", "always an error"),
        ("=off", "not a kind"),
    ],
)
def test_a_severity_that_cannot_be_set_is_refused_with_the_cause(given, cause):
    result = run("check", write("old.avsc", OLD), write("new.avsc", NEW), "--severity", given)
    assert result.exit_code == 2
    assert cause in result.stderr


@pytest.mark.parametrize(
    ("kind", "old", "new"),
    [
        ("NAME_MISMATCH", record("A", id="string"), record("B", id="long")),
        (MISSING, record(id="string"), record(currency="string", id="long")),
        (
            "PACKAGE_CHANGED",
            proto("package a; message M { string id = 1; }"),
            proto("package b; message M { int32 id = 1; }"),
        ),
        (
            "TYPE_NARROWED",
            {"type": ["string", "null"], "maxLength": 9},
            {"type": "string", "maxLength": 5},
        ),
    ],
)
def test_a_kind_that_is_off_hides_no_other_error(kind, old, new):
    type = "PROTOBUF" if isinstance(old, str) else "AVRO" if "fields" in old else "JSON"
    assert kind in kinds(schemary.check(old, new, type=type).findings)
    assert not schemary.check(old, new, type=type, severities={kind: "off"})


def test_a_refusal_says_so_only_if_lenient_would_pass_it():
    old = write("old.proto", proto("message M {\n  int64 narrowed = 1;\n  string retyped = 2;\n}"))
    new = write("new.proto", proto("message M {\n  int32 narrowed = 1;\n  int32 retyped = 2;\n}"))
    marks = {finding.position.line: finding.passes_if_lenient for finding in schemary.check(old, new).findings}
    assert marks == {3: True, 4: False}
    assert " ".join(run("check", old, new).stdout.split()).count("LENIENT") == 1
    kept = schemary.check(old, new, severities={"FIELD_TYPE_NARROWED": "error"})
    assert [finding.passes_if_lenient for finding in kept.findings] == [False, False]


EDITS = {
    ".avsc": (
        '// Money.\n{"type": "record", "name": "Money", "fields": [\n\n\t{"name": "units", "type": "TYPE"}]}',
        lambda name: record(name, **{name.lower(): "Money"}),
        ("string", "long"),
    ),
    ".proto": (
        'syntax = "proto3";\n// Money.\nmessage Money {\n\tTYPE units = 1; }',
        lambda name: proto(f"message {name} {{ Money {name.lower()} = 1; }}", "money.proto"),
        ("string", "int64"),
    ),
    ".json": (
        '{"type": "object",\n"properties": {\n\n\t"units": {"type": "TYPE"}}}',
        lambda name: {"type": "object", "properties": {name.lower(): {"$ref": "money.json"}}},
        ("string", "integer"),
    ),
}


@pytest.mark.parametrize("extension", EDITS)
def test_one_edit_of_a_common_file_is_one_finding_on_its_line(extension):
    common, importer, (before, after) = EDITS[extension]
    importers = [str(write(f"s/{name.lower()}{extension}", importer(name))) for name in ("Cart", "Order", "Refund")]
    money = write(f"s/money{extension}", common.replace("TYPE", before))
    for command in ("init -q", "add .", "-c user.name=n -c user.email=n@example.com commit -qm first"):
        subprocess.run(["git", *command.split()], check=True)
    write(money, common.replace("TYPE", after))
    arguments = "check", "--against", "HEAD", "--level", "FULL", "--format"

    [finding] = json.loads(run(*arguments, "json").stdout)["findings"]
    assert (finding["file"], finding["position"]["file"], finding["position"]["line"]) == (str(money), str(money), 4)
    assert finding["importers"] == importers
    assert {each["direction"] for each in (finding, *finding["also"])} == {"backward", "forward"}

    lines = run(*arguments, "github").stdout.splitlines()
    [annotation] = [line for line in lines if line.startswith("::")]
    assert annotation.startswith(f"::error file={money},line=4,col=")
    assert sum(f"{money}:4:" in line for line in lines) == 1
    assert lines[-1] == "Found 1 breaking change in 1 file. Not compatible: 4 of 4 schemas."


def test_two_edits_in_one_place_stay_two_findings():
    old, new = proto("message M { string a = 1; string b = 2; }"), proto("message M { int32 a = 1; int32 b = 2; }")
    assert len(schemary.check(old, new, level="FULL").findings) == 2
    old, new = ({"type": "object", "required": names} for names in ([], ["a", "b"]))
    assert len(schemary.check(old, new, level="FULL").findings) == 2


def test_findings_that_are_off_cannot_use_up_a_formats_limit_and_hide_an_error():
    def api(most, last):
        schemas = {f"S{n:03}": {"type": "string", "maxLength": most + n} for n in range(120)} | {"Z": {"type": last}}
        bodies = {name: {"content": {"application/json": {"schema": schema}}} for name, schema in schemas.items()}
        responses = {"204": {"description": "Done"}}
        paths = {f"/{name}": {"post": {"requestBody": body, "responses": responses}} for name, body in bodies.items()}
        return {"openapi": "3.0.3", "info": {"title": "Shop", "version": "1"}, "paths": paths}

    assert not schemary.check(api(9, "string"), api(5, "integer"), severities={"MAX_LENGTH_DECREASED": "off"})
