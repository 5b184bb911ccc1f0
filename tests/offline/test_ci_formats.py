"""What CI systems are given: SARIF, JUnit and GitHub's job summary."""

import json
from pathlib import Path
from xml.etree import ElementTree

import pytest
from markdown_it import MarkdownIt

from schemary.cli.ci import github
from tests.support.offline import record, run, write

MARKUP = "``` <img src=x> [a](b) @team ]]> \x1b\uffff\n# done"


@pytest.fixture(autouse=True)
def schemas(in_empty_folder, monkeypatch):
    monkeypatch.delenv("GITHUB_WORKSPACE", raising=False)
    monkeypatch.setenv("GITHUB_STEP_SUMMARY", "summary.md")
    write("old.avsc", record(id="long")), write("new one.avsc", record(id="long", currency="string"))
    write("old.json", {"enum": ["a", MARKUP]}), write("`new`.json", {"enum": ["a"]})


def test_sarif_places_each_finding_and_shows_its_record():
    result = run("check", "old.avsc", "new one.avsc", "--format", "sarif")
    [analysis] = json.loads(result.stdout)["runs"]
    [found] = analysis["results"]
    assert (result.exit_code, found["level"]) == (1, "error")
    assert [found["ruleId"]] == [rule["id"] for rule in analysis["tool"]["driver"]["rules"]]
    place = found["locations"][0]["physicalLocation"]
    assert (place["artifactLocation"]["uri"], place["region"]["startLine"]) == ("new%20one.avsc", 9)
    assert 'Record: {"id": ' in found["message"]["text"]


@pytest.mark.parametrize(
    ("options", "failures"),
    [
        ([], 1),
        (["--severity=ENUM_ARRAY_NARROWED=warning"], 0),
        (["--severity=ENUM_ARRAY_NARROWED=warning", "--fail-on-warning"], 1),
    ],
)
def test_junit_fails_a_test_when_the_command_fails(options, failures):
    result = run("check", "old.json", "`new`.json", "--type", "json", "--format", "junit", *options)
    suites = ElementTree.fromstring(result.stdout_bytes)
    assert result.exit_code == int(suites.get("failures")) == len(suites.findall(".//failure")) == failures
    assert "<img src=x>" in "".join(suites.itertext())


def test_an_unusable_file_is_no_pass_in_any_format():
    write("bad.avsc", "{")
    sarif, junit, _ = (run("check", "old.avsc", "bad.avsc", "--format", each) for each in ("sarif", "junit", "github"))
    assert [each["ruleId"] for each in json.loads(sarif.stdout)["runs"][0]["results"]] == ["UNUSABLE_FILE"]
    assert ElementTree.fromstring(junit.stdout_bytes).get("failures") == "1"
    assert "1 error" in Path("summary.md").read_text()


def test_the_job_summary_shows_the_record_as_text():
    run("check", "old.json", "`new`.json", "--type", "json", "--format", "github")
    page = ElementTree.fromstring(f"<p>{MarkdownIt().render(Path('summary.md').read_text())}</p>".replace("\uffff", ""))
    assert {element.tag for element in page.iter()} == {"p", "h2", "h3", "code", "pre"}
    assert page.findall("h3/code")[1].text.startswith("`new`.json:")
    assert 'Record: "``` <img src=x> [a](b) @team' in page.find("pre/code").text


def test_a_long_summary_is_cut_between_findings(monkeypatch):
    monkeypatch.setattr(github, "MAX_SUMMARY_BYTES", 2000)
    write("many.avsc", record(**dict.fromkeys("abcdefghijkl", "long")))
    run("check", "old.avsc", "many.avsc", "--format", "github")
    summary = Path("summary.md").read_text()
    assert summary.startswith("## schemary check: 12 errors")
    assert summary.endswith("```\n\nThe rest is in the job's log.\n\n")
