import json
import shlex
import subprocess
from pathlib import Path

import pytest
import yaml

from tests.support.offline import proto, record, run, write

OLD, NEW = record(id="long"), record(id="long", currency="string")


def git(*arguments):
    settings = ["-c", "user.name=test", "-c", "user.email=test@example.com", "-c", "commit.gpgsign=false"]
    subprocess.run(["git", *settings, *arguments], check=True, capture_output=True)


def commit(files):
    for name, content in files.items():
        write(name, content)
    git("add", ".")
    git("commit", "-m", "Change schemas")


def refused(*arguments):
    result = run("check", "--format", "json", "--against", *arguments)
    return [finding["file"] for finding in json.loads(result.stdout)["findings"]]


@pytest.fixture(autouse=True)
def repository(in_empty_folder):
    git("init")


def test_only_changed_schemas_are_checked():
    commit({"s/a.avsc": OLD, "s/b.avsc": OLD, "s/broken.avsc": "{", "package.json": {"name": "x", "type": "module"}})
    assert run("check", "--against", "HEAD").output == "No schema differs from HEAD.\n"
    write("s/a.avsc", NEW), write("s/new.avsc", NEW), write("package.json", {"name": "y", "type": "module"})
    result = run("check", "--against", "HEAD")
    assert result.exit_code == 1
    assert [line.split()[:2] for line in result.stdout.splitlines() if line[:1].strip()] == [
        ["✗", "s/a.avsc"],
        ["✓", "s/new.avsc"],
        ["Found", "1"],
    ]


def test_a_changed_import_counts_for_the_file_that_imports_it(monkeypatch):
    order = proto("message Order { Money total = 1; }", "money.proto")
    commit({"p/order.proto": order, "p/money.proto": proto("message Money { string units = 1; }")})
    write("p/money.proto", proto("message Money { int32 units = 1; }"))
    monkeypatch.chdir("p")
    assert refused("HEAD", "order.proto") == ["order.proto"]


def test_a_moved_file_meets_its_old_self():
    commit({"a.avsc": record(**dict.fromkeys("abcdefgh", "long"))})
    git("mv", "a.avsc", "b.avsc")
    write("b.avsc", record(**dict.fromkeys("abcdefghi", "long")))
    assert refused("HEAD") == ["b.avsc"]


def test_a_transitive_level_reads_the_files_history():
    commit({"a.avsc": OLD})
    commit({"a.avsc": record(id="long", currency=("string", "EUR"))})
    write("a.avsc", NEW)
    assert refused("HEAD") == []
    assert refused("HEAD", "--level", "BACKWARD_TRANSITIVE") == ["a.avsc"]


def test_the_repair_of_a_broken_file_meets_the_last_sound_version():
    commit({"a.avsc": OLD})
    commit({"a.avsc": "{"})
    write("a.avsc", NEW)
    assert refused("HEAD") == ["a.avsc"]


@pytest.mark.parametrize(("arguments", "cause"), [(["nowhere"], "no commit 'nowhere'"), (["HEAD", "x"], "no such")])
def test_an_unknown_ref_or_path_is_unusable_input(arguments, cause):
    result = run("check", "--against", *arguments)
    assert result.exit_code == 2
    assert cause in result.stderr


def test_the_pre_commit_hook_passes_a_first_commit_and_refuses_a_break():
    [hook] = yaml.safe_load(Path(__file__).parents[2].joinpath(".pre-commit-hooks.yaml").read_text())
    command = [*shlex.split(hook["entry"])[1:], write("a.avsc", OLD)]
    assert run(*command).exit_code == 0
    commit({})
    write("a.avsc", NEW)
    assert run(*command).exit_code == 1


def test_references_are_found_anywhere_in_the_folder_checked():
    commit({"s/shop/order.avsc": record(total="Money"), "s/common/money.avsc": record("Money", units="long")})
    write("s/common/money.avsc", record("Money", units="boolean"))
    for paths in [], ["s"]:
        [finding] = json.loads(run("check", "--format", "json", "--against", "HEAD", *paths).stdout)["findings"]
        assert (finding["file"], finding["importers"]) == ("s/common/money.avsc", ["s/shop/order.avsc"])


@pytest.mark.parametrize("hashes", ["sha1", "sha256"])
def test_files_are_found_under_any_name_with_either_kind_of_hash(monkeypatch, hashes):
    git("init", f"--object-format={hashes}", "other")
    monkeypatch.chdir("other")
    names = ["a b/é/deep/order.avsc", "100644 x.avsc", "two\nlines.avsc"]
    commit(dict.fromkeys(names, OLD))
    for name in names:
        write(name, NEW)
    assert len(refused("HEAD")) == len(names)


def manifest(file="s/a.avsc", own=None, **top):
    return {"schemary.yaml": {"subjects": {"a": {"config": own or {}, "versions": [file]}}, **top}}


@pytest.mark.parametrize(
    ("own", "top", "options", "status"),
    [
        ({}, {}, [], 0),
        ({"compatibility": "FULL"}, {}, [], 1),
        ({"normalize": True}, {"compatibility": "FULL"}, [], 1),
        ({"compatibility": "NONE"}, {"compatibility": "FULL"}, [], 0),
        ({"compatibility": "FULL"}, {}, ["--level", "BACKWARD"], 0),
        ({"compatibility": "FULL"}, {"severities": {"READER_FIELD_MISSING_DEFAULT_VALUE": "warning"}}, [], 0),
    ],
)
def test_the_manifests_settings_apply_as_they_are_inherited(own, top, options, status):
    commit({"s/a.avsc": NEW, **manifest(own=own, config=top)})
    write("s/a.avsc", OLD)
    assert run("check", "--against", "HEAD", "s/a.avsc", *options).exit_code == status


@pytest.mark.parametrize("policy", ["STRICT", "LENIENT"])
def test_the_manifests_policy_applies(policy):
    settings = manifest("a.proto", config={"compatibilityPolicy": policy})
    commit({"a.proto": proto("message A { int32 x = 1; int32 y = 2; }"), **settings})
    write("a.proto", proto("message A { int32 x = 2; int32 y = 1; }"))
    assert run("check", "--against", "HEAD").exit_code == (policy == "STRICT")


def test_a_deleted_schema_is_reported():
    commit({"s/a.avsc": OLD, "s/notes.json": {"a": 1}})
    git("rm", "-r", "s")
    for paths in [], ["s"], ["s/a.avsc"]:
        warnings = json.loads(run("check", "--against", "HEAD", "--format", "json", *paths).stdout)["warnings"]
        assert [(each["kind"], each["file"]) for each in warnings] == [("SCHEMA_DELETED", "s/a.avsc")]
    assert run("check", "--against", "HEAD", "--fail-on-warning").exit_code == 1
    write("schemary.yaml", manifest()["schemary.yaml"])
    assert "still lists it" in run("check", "--against", "HEAD").stderr


@pytest.mark.parametrize("listed", [False, True])
def test_a_rename_that_git_does_not_see_is_followed(listed):
    commit({"s/a.avsc": OLD, **(manifest() if listed else {})})
    Path("s/a.avsc").unlink()
    write("t/b.avsc", NEW | {"name": "Other"} if listed else NEW)
    if listed:
        write("schemary.yaml", manifest("t/b.avsc")["schemary.yaml"])
    assert set(refused("HEAD")) == {"t/b.avsc"}
    assert "DELETED" not in run("check", "--against", "HEAD").output
