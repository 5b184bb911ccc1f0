import json
import subprocess
import sys
from functools import partial
from pathlib import Path

import pytest

import schemary
from schemary.offline import checking
from schemary.runtime import isolation
from tests.support.cli import Cli
from tests.support.offline import proto, record, run, write

OLD, NEW = record(id="long"), record(id="long", currency="string")
PAIRS = {
    ".avsc": (OLD, NEW),
    ".json": tuple({"type": "object", "properties": {"id": {"type": type}}} for type in ("string", "integer")),
    ".proto": (proto("message A { string id = 1; }"), proto("message A { int32 id = 1; }")),
}


def verdict(*arguments):
    return json.loads(run("check", *arguments, "--format", "json").stdout)


def test_the_exit_code_follows_the_level():
    old, new = write("old.avsc", OLD), write("new.avsc", NEW)
    codes = {level: run("check", old, new, "--level", level).exit_code for level in ("backward", "FORWARD", "FULL")}
    assert codes == {"backward": 1, "FORWARD": 0, "FULL": 1}
    assert verdict(old, old) == {"is_compatible": True, "findings": [], "warnings": []}


def test_only_a_transitive_level_looks_past_the_latest_version():
    files = write("1.avsc", OLD), write("2.avsc", record(id="long", currency=("string", "EUR"))), write("3.avsc", NEW)
    assert verdict(*files)["is_compatible"]
    assert [finding["version"] for finding in verdict(*files, "--level", "BACKWARD_TRANSITIVE")["findings"]] == [1]


@pytest.mark.parametrize("extension", PAIRS)
def test_a_bom_crlf_and_an_upper_case_extension_change_nothing(extension):
    clean = [write(f"{n}{extension}", schema) for n, schema in enumerate(PAIRS[extension])]
    saved = [
        write(f"w/{file.name.upper()}", b"\xef\xbb\xbf" + file.read_bytes().replace(b"\n", b"\r\n")) for file in clean
    ]
    [expected], [found] = verdict(*clean)["findings"], verdict(*saved)["findings"]
    assert "example" in expected
    assert json.dumps(found).replace(str(saved[1]), str(clean[1])) == json.dumps(expected)


@pytest.mark.parametrize("extension", PAIRS)
def test_the_content_gives_the_type_when_the_extension_does_not(extension):
    names = ("a.json", "b.json") if extension == ".avsc" else ("a", "b")
    by_extension = verdict(*(write(f"{n}{extension}", schema) for n, schema in enumerate(PAIRS[extension])))
    by_content = verdict(*map(write, names, PAIRS[extension]))
    assert by_content["findings"][0]["message"] == by_extension["findings"][0]["message"]


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("gone.avsc", None, "gone.avsc: cannot be read"),
        ("empty.avsc", "", "is empty"),
        ("cut.avsc", '{\n  "type": "record",\n  ]', "cut.avsc:3:"),
        ("wide.avsc", json.dumps(OLD).encode("utf-16"), "not UTF-8"),
        ("notes.txt", "Dear all", "give --type"),
        ("order.avdl", "protocol P {}", "declares no type"),
        ("typo.avsc", record(id="lnog"), "lnog"),
        ("deep.json", "[" * 100_000, "deep.json"),
        ("lost.proto", proto("", "nowhere.proto"), "nowhere.proto"),
        ("self.proto", proto("", "self.proto"), "cycle"),
    ],
    ids=lambda value: value if isinstance(value, str) and len(value) < 20 else "",
)
def test_unusable_input_exits_2_and_names_the_cause(name, content, cause):
    if content is not None:
        write(name, content)
    result = run("check", write("old.avsc", OLD), name)
    assert (result.exit_code, result.stdout) == (2, "")
    assert cause in result.stderr


def test_a_comment_ends_at_a_lone_carriage_return():
    old, new = (f"// An order.\n{text}".replace("\n", "\r") for text in PAIRS[".proto"])
    assert not verdict(write("old.proto", old), write("new.proto", new))["is_compatible"]


def test_each_side_finds_its_own_imports_above_it():
    for side, type in (("old", "string"), ("new", "int32")):
        write(f"{side}/acme/common/money.proto", proto(f"message Money {{ {type} units = 1; }}"))
        write(f"{side}/acme/shop/order.proto", proto("message Order { Money total = 1; }", "acme/common/money.proto"))
    assert run("check", "old/acme/shop/order.proto", "new/acme/shop/order.proto").exit_code == 1


def test_an_avro_type_is_found_by_its_declared_name():
    write("lib/deep/any-name.avsc", record("Money", units="long") | {"namespace": "acme"})
    order = write("order.avsc", record(total="acme.Money"))
    assert run("sample", order).exit_code == 2
    assert list(json.loads(run("sample", order, "-I", "lib").stdout)["total"]) == ["units"]
    write("lib/rival.avsc", record("acme.Money", cents="long"))
    assert "both" in run("sample", order, "-I", "lib").stderr


def test_an_avro_type_is_found_at_its_namespaces_path():
    write("avro/acme/common/Money.avsc", record("acme.common.Money", units="long"))
    order = write("avro/acme/shop/Order.avsc", record(total="acme.common.Money"))
    assert list(json.loads(run("sample", order).stdout)["total"]) == ["units"]


def test_an_avro_file_that_opens_with_a_comment_still_declares_its_type():
    write("shared.avsc", "/* Licence */\n" + json.dumps(record("Money", units="long")))
    assert list(json.loads(run("sample", write("order.avsc", record(total="Money"))).stdout)["total"]) == ["units"]


def test_a_dash_is_stdin():
    ran = Cli(Path())("check", "-", write("new.avsc", NEW), input=json.dumps(OLD), code=1)
    assert "currency" in ran.out


@pytest.mark.parametrize("ref", ["lib/money.json", "https://acme.example/v1/lib/money.json", "urn:acme:money"])
def test_a_json_reference_is_found_by_path_or_id(ref):
    write("lib/money.json", {"$id": "urn:acme:money", "const": 42})
    order = write("order.json", {"type": "object", "properties": {"total": {"$ref": ref}}, "required": ["total"]})
    assert json.loads(run("sample", order, "-I", "lib").stdout) == {"total": 42}


def test_a_fault_in_an_import_is_reported_against_that_file():
    write("money.proto", proto("message Money { int32 units = ; }"))
    order = write("order.proto", proto("message Order { Money total = 1; }", "money.proto"))
    assert "money.proto:2:" in run("check", order, order).stderr


def test_a_schema_built_to_be_slow_gets_an_answer_within_the_limit(monkeypatch):
    monkeypatch.setattr(isolation, "run_isolated", partial(isolation.run_isolated, seconds=1))

    def slow(least):
        def choices(n):
            properties = [{f"a{n}": {"minimum": least}}, {f"b{n}": {"type": "string"}}]
            return [*({"properties": each} for each in properties), {"required": [f"c{n + least}"]}]

        return {"allOf": [{"oneOf": choices(n)} for n in range(25)]}

    result = verdict(write("old.json", slow(0)), write("new.json", slow(1)))
    assert not result["is_compatible"]
    assert all("limit of 1 s" in each["message"] for each in result["findings"] if each["path"] == "")


def test_a_comparison_that_is_stopped_is_a_refusal(monkeypatch):
    monkeypatch.setattr(isolation, "run_isolated", partial(isolation.run_isolated, seconds=0.001))
    monkeypatch.setattr(checking, "INLINE_CHARACTERS", 0)
    wide = record(**{f"f{n}": "long" for n in range(20_000)})
    [finding] = verdict(write("old.avsc", OLD), write("new.avsc", wide))["findings"]
    assert finding["kind"] == "UNDECIDED"
    assert "limit of 0.001 s" in finding["message"]


def test_formats_that_describe_no_records_are_checked_too():
    old, new = write("a.graphql", "type Query { a: Int b: Int }"), write("b.graphql", "type Query { a: Int }")
    assert [finding["path"] for finding in verdict(old, new)["findings"]] == ["Query.b"]
    assert "c.graphql:1:" in run("check", old, write("c.graphql", "type {")).stderr


def test_github_annotations_point_at_the_field():
    old, new = write("old.avsc", OLD), write("a,b.avsc", NEW)
    line = next(n for n, text in enumerate(new.read_text().splitlines(), 1) if "currency" in text)
    output = run("check", old, new, "--format", "github").stdout
    assert f"\n::error file=a%2Cb.avsc,line={line - 1},col=5,title=READER_FIELD_MISSING_DEFAULT_VALUE::" in output


@pytest.mark.parametrize("format", ["text", "json", "github"])
def test_a_schemas_text_cannot_command_a_terminal_or_a_workflow(format):
    name = "\x1b]0;title\x07\x9b2J\n::add-mask::x ##[warning]y " + "word " * 12 + "::stop-commands::z " * 12
    old, new = ({"type": "object", "required": required} for required in ([], [name]))
    result = run("check", write("old.json", old), write("new.json", new), "--format", format)
    assert result.exit_code == 1
    assert all(line.isprintable() for line in result.stdout.split("\n"))
    lines = [line.strip() for line in result.stdout.split("\n") if not line.startswith("::error file=new.json")]
    assert not [line for line in lines if line.startswith("::") or "##[" in line]
    if format == "json":
        assert "##[warning]" in json.loads(result.stdout)["findings"][0]["message"]


def test_colour_is_for_terminals_only():
    files = write("old.avsc", OLD), write("new.avsc", NEW)
    assert "\x1b[" in run("check", *files, color=True).stdout
    assert "\x1b" not in run("check", *files).stdout


def test_diff_lists_changes_by_field():
    old = write("old.avsc", record(id="int", note="string"))
    new = write("new.avsc", record(id="long", currency=("string", "EUR")))
    changes = json.loads(run("diff", old, new, "--format", "json").stdout)["changes"]
    assert [(each["path"], each["change"]) for each in changes] == [
        ("id", "changed"),
        ("note", "removed"),
        ("currency", "added"),
    ]
    assert "int → long" in run("diff", old, new).stdout
    assert [run("diff", old, other, "--exit-code").exit_code for other in (old, new)] == [0, 1]


def test_diff_shows_lines_for_a_change_that_no_field_shows():
    assert "Sale" in run("diff", write("old.avsc", OLD), write("new.avsc", OLD | {"aliases": ["Sale"]})).stdout


def test_the_library_takes_paths_texts_and_data():
    for old, new in ((OLD, NEW), (json.dumps(OLD), json.dumps(NEW)), ("old.avsc", Path("new.avsc"))):
        write("old.avsc", OLD), write("new.avsc", NEW)
        result = schemary.check(old, new)
        assert not result
        assert list(result.findings[0].example.json) == ["id"]
        assert schemary.check(old, new, level="forward")
    with pytest.raises(schemary.SchemaryError, match="SIDEWAYS"):
        schemary.check(OLD, NEW, level="sideways")
    with pytest.raises(schemary.SchemaryError, match="each version as an argument"):
        schemary.check([Path("old.avsc")], NEW)


def test_importing_the_package_and_its_pytest_plugin_loads_no_library():
    program = "import sys, schemary.testing; print({'msgspec', 'click', 'schemary.formats'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", program], text=True) == "set()\n"
