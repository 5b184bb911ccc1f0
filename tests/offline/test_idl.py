"""Avro IDL in the commands that need no server."""

import json
from pathlib import Path

import pytest

import schemary
from tests.offline.test_against import commit, git
from tests.support.offline import record, run, write

SHOP = """\
@namespace("shop")
protocol Shop {
  record Order {
    Money total;
    Size size;
  }
  record Refund { Money back; }
  record Money {
    long cents;
  }
  enum Size { S, M }
}
"""


def checked(*arguments):
    """The findings and then the warnings, each as its kind and place."""
    data = json.loads(run("check", "--format", "json", *arguments).stdout)
    return [
        (each["kind"], *(each["position"].get(key) for key in ("file", "line", "column")))
        for each in data["findings"] + data["warnings"]
    ]


def edited(old, new, text=SHOP):
    assert old in text
    return checked(write("old.avdl", text), write("new.avdl", text.replace(old, new)))


def complaint(*arguments):
    result = run(*arguments)
    assert (result.exit_code, result.stdout) == (2, "")
    return result.stderr


@pytest.mark.parametrize(
    ("old", "new", "kind", "line", "column"),
    [
        ("long cents", "string cents", "TYPE_MISMATCH", 9, 5),
        ("long cents;", "long cents; int tax;", "READER_FIELD_MISSING_DEFAULT_VALUE", 9, 21),
        ("Money back", "Size back", "TYPE_MISMATCH", 7, 19),
        ("S, M", "S", "MISSING_ENUM_SYMBOLS", 11, 3),
    ],
)
def test_an_edit_is_found_once_at_its_place_in_the_idl(old, new, kind, line, column):
    assert edited(old, new) == [(kind, "new.avdl", line, column)]


def test_a_fix_is_worded_for_idl_and_has_no_patch_for_json():
    new = SHOP.replace("long cents;", "long cents; int tax;")
    (finding,) = schemary.check(write("old.avdl", SHOP), write("new.avdl", new)).findings
    assert (finding.patch, finding.example.json) == (None, {"cents": 1999})
    assert "= 0" in finding.hint


def test_new_types_and_fields_with_defaults_pass():
    assert edited("long cents;\n  }", "long cents; string? note = null; }\n record Extra { int a; }") == []


def test_a_type_that_is_gone_is_a_warning():
    assert edited("record Refund { Money back; }", "") == [("SCHEMA_DELETED", "new.avdl", None, None)]


def test_a_renamed_type_is_followed_by_its_alias():
    renamed = '@aliases(["Refund"]) record Return { int back; }'
    assert [each[0] for each in edited("record Refund { Money back; }", renamed)] == ["TYPE_MISMATCH"]


@pytest.mark.parametrize("text", ["protocol P { record A { int a; } }", "schema A; record A { int a; } record C {}"])
def test_renaming_the_main_type_breaks(text):
    assert edited("A", "B", text) == [("NAME_MISMATCH", "new.avdl", 1, text.index("record A") + 8)]


def test_a_transitive_check_names_the_version_that_had_the_type():
    texts = ["record A {}", "record A {} record B { int b; }", "record A {} record B { string b; }"]
    paths = [write(f"v{number}.avdl", text) for number, text in enumerate(texts, 1)]
    assert [each.version for each in schemary.check(*paths, level="BACKWARD_TRANSITIVE").findings] == [2]


def test_idl_is_compared_with_the_json_that_it_replaces():
    old = write("old.avsc", record("shop.Money", cents="string"))
    assert checked(old, write("new.avdl", SHOP)) == [("TYPE_MISMATCH", "new.avdl", 9, 5)]
    assert [each[0] for each in checked("new.avdl", old)] == ["TYPE_MISMATCH"]
    other = write("other.avsc", record("Other"))
    assert "none of them is Other" in complaint("check", other, "new.avdl")
    assert "none of them is Other" in complaint("check", "new.avdl", other)


def test_an_edit_to_an_imported_file_is_found_there_against_a_commit():
    git("init")
    order = 'import idl "../common/money.avdl"; import schema "size.avsc"; record Order { Money m; Size s; }'
    size = {"type": "enum", "name": "Size", "symbols": ["S", "M"]}
    commit({"shop/order.avdl": order, "shop/size.avsc": size, "common/money.avdl": "record Money {\n long cents; }"})
    assert "No schema differs" in run("check", "--against", "HEAD").output
    write("common/money.avdl", "record Money {\n int cents; }"), write("shop/size.avsc", size | {"symbols": ["S"]})
    assert checked("--against", "HEAD", "shop/order.avdl") == [
        ("TYPE_MISMATCH", "common/money.avdl", 2, 2),
        ("MISSING_ENUM_SYMBOLS", "shop/size.avsc", 1, 1),
    ]


def test_a_type_that_moves_to_an_imported_file_is_still_compared():
    write("b.avdl", "record B { string b; }")
    moved = edited("record B { int b; }", 'import idl "b.avdl";', "record A {} record B { int b; }")
    assert moved == [("TYPE_MISMATCH", "b.avdl", 1, 12)]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("record A {\n  int a\n}", 'a.avdl:3:1: expected ";", but found "}"'),
        ("record A {\n  Strng a; }", 'a.avdl:2:3: unknown type "Strng"; did you mean "string"?'),
        ('record A {\n  int a = "x"; }', "a.avdl:2:7: the default of a is"),
        ("record A {}\nrecord A { int a; }", "a.avdl:2:1: A is defined twice"),
        ("record A {} /* open", "a.avdl:1:13: this comment is never closed"),
        ('\nimport idl "b.avdl";', "a.avdl:2:12: imports 'b.avdl', which is neither"),
        ("protocol P { record A {}", 'expected "}", but found the end of the file'),
        ("record A { " + "array<" * 50_000, "nested too deeply"),
        ("record A { int a = " + "[" * 50_000, "nested too deeply"),
        ("".join(f"record A{n} {{ A{n + 1} a; }}" for n in range(2000)) + "record A2000 {}", "nested too deeply"),
    ],
    ids=range(10),
)
def test_an_error_has_its_line_and_column(text, cause):
    assert cause in complaint("sample", write("a.avdl", text))


def test_imports_stay_inside_the_project_and_the_folders_given():
    outside = write("outside/b.avdl", "record B {}").absolute()
    write("project/.git/HEAD", "")
    Path("project/link.avdl").symlink_to(outside)
    for name in ("../outside/b.avdl", "link.avdl"):
        write("project/a.avdl", f'import idl "{name}"; record A {{ B b; }}')
        assert "which is outside" in complaint("sample", "project/a.avdl")
        assert run("sample", "project/a.avdl", "-I", "outside").stdout == '{"b": {}}\n'
    write("project/a.avdl", f'import idl "{outside}"; record A {{ B b; }}')
    assert "a.avdl:1:12: imports" in complaint("sample", "project/a.avdl")


def test_files_may_import_each_other_but_not_without_end():
    write("b.avdl", 'import idl "a.avdl"; record B { A? a; }')
    assert run("sample", write("a.avdl", 'import idl "b.avdl"; record A { B b; }')).exit_code == 0
    for number in range(102):
        write(f"{number}.avdl", f'import idl "{number + 1}.avdl";')
    assert "nested more than 100 deep" in complaint("sample", "0.avdl")


def test_a_sample_is_of_the_main_type_or_the_one_named():
    assert "choose one with --message" in complaint("sample", write("shop.avdl", SHOP))
    assert json.loads(run("sample", "shop.avdl", "--message", "Refund").stdout) == {"back": {"cents": 1999}}
    windows = b"\xef\xbb\xbf" + SHOP.replace("record Refund { Money back; }", "").replace("\n", "\r\n").encode()
    assert list(json.loads(run("sample", write("SHOP.AVDL", windows)).stdout)) == ["total", "size"]


def test_diff_lists_each_field_once_under_its_type():
    new = SHOP.replace("long cents", "int cents").replace("record Refund { Money back; }", "")
    result = run("diff", write("old.avdl", SHOP), write("new.avdl", new), "--format", "json")
    assert {(each["path"], each["change"]) for each in json.loads(result.stdout)["changes"]} == {
        ("shop.Money.cents", "changed"),
        ("shop.Refund", "removed"),
        ("shop.Refund.back", "removed"),
    }
