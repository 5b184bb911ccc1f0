"""The GitHub Action's own step, run as a runner runs it, in a clone like the one that actions/checkout leaves."""

import os
import re
import subprocess
from pathlib import Path

import pytest
import yaml

from schemary.cli.ci.workflow import workflow_text
from tests.e2e.docs.pages import ROOT
from tests.offline.test_against import NEW, OLD, commit, git
from tests.support.cli import PROGRAM, Cli
from tests.support.offline import record, write
from tests.support.security import ADMIN_PASSWORD, Secured

ACTION = yaml.safe_load((ROOT / "action.yml").read_text())
FOLDER = "-my $(touch made) schemas"
SAFE = record(id="long", currency=("string", "EUR"))


class Job:
    def __init__(self, inputs, event):
        context = {f"inputs.{name}": spec["default"] for name, spec in ACTION["inputs"].items()}
        context |= {f"inputs.{name.replace('_', '-')}": value for name, value in inputs.items()}
        context |= {"github.event.repository.default_branch": "main", "github.event.before": event.get("before")}

        def evaluated(match):
            return next(filter(None, (context.get(name.strip()) for name in match[1].split("||"))), "")

        step, temporary = ACTION["runs"]["steps"][-1], Path.cwd().parent
        files = {name: write(temporary / name, "") for name in ("GITHUB_OUTPUT", "GITHUB_STEP_SUMMARY")}
        env = Cli(temporary).env | {name: str(path) for name, path in files.items()}
        env |= {name: re.sub(r"\$\{\{(.*?)}}", evaluated, value) for name, value in step["env"].items()}
        env |= {
            "PATH": f"{Path(PROGRAM).parent}:{env['PATH']}",
            "GITHUB_ACTION_PATH": str(ROOT),
            "GITHUB_WORKSPACE": os.getcwd(),
            "GITHUB_BASE_REF": event.get("base", ""),
        }
        command = ["bash", "--noprofile", "--norc", "-eo", "pipefail", write(temporary / "step.sh", step["run"])]
        done = subprocess.run(command, env=env, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)
        self.code, self.log = done.returncode, done.stdout
        self.output, self.summary = (path.read_text() for path in files.values())
        self.errors = re.findall(r"^::error file=([^,]*).*title=(\w+)::", self.log, re.MULTILINE)


def job(event=None, **inputs):
    return Job({"path": FOLDER, **inputs}, event or {"base": "main"})


def manifest(**config):
    return {f"{FOLDER}/schemary.yaml": {"subjects": {"order": {"config": config, "versions": ["order.avsc"]}}}}


@pytest.fixture(autouse=True)
def clone(tmp_path, monkeypatch):
    for name in ("origin", "clone"):
        (tmp_path / name).mkdir()
    monkeypatch.chdir(tmp_path / "origin")
    git("init", "--initial-branch=main")
    commit({f"{FOLDER}/order.avsc": OLD, **manifest()})
    monkeypatch.chdir(tmp_path / "clone")
    git("clone", "../origin", ".")


def test_no_expression_is_pasted_into_a_script():
    assert not [step for step in ACTION["runs"]["steps"] if "${{" in step.get("run", "")]


def test_the_workflow_gives_only_inputs_that_the_action_has():
    given = yaml.safe_load(workflow_text(FOLDER))["jobs"]["schemary"]["steps"][-1]["with"]
    assert given["path"] == FOLDER
    assert given.keys() <= ACTION["inputs"].keys()


def test_one_run_annotates_both_a_break_and_a_lint_finding_and_shows_the_record():
    commit({f"{FOLDER}/order.avsc": NEW, f"{FOLDER}/note.avsc": record("Note", text=["null", "string"])})
    result = job()
    assert result.code == 1
    assert result.errors == [
        (f"{FOLDER}/note.avsc", "NULLABLE_FIELD_WITHOUT_DEFAULT"),
        (f"{FOLDER}/order.avsc", "READER_FIELD_MISSING_DEFAULT_VALUE"),
    ]
    assert 'Record: {"id": ' in result.summary
    assert not Path("made").exists()


def test_later_changes_to_the_base_branch_are_not_the_pull_requests(monkeypatch):
    commit({"README.md": "Schemas"})
    with monkeypatch.context() as elsewhere:
        elsewhere.chdir("../origin")
        commit({f"{FOLDER}/order.avsc": record(id="string")})
    git("fetch")
    assert job().code == 0


def test_a_push_is_compared_with_what_came_before_or_else_the_default_branch():
    commit({f"{FOLDER}/order.avsc": NEW})
    commit({"README.md": "Schemas"})
    assert [job({"before": before}).code for before in ("HEAD^", "0" * 40)] == [0, 1]


def test_a_lower_level_passes_only_if_it_is_allowed():
    commit({f"{FOLDER}/order.avsc": NEW, **manifest(compatibility="NONE")})
    assert [job(allow_weakening=value).code for value in ("false", "yes", "true")] == [1, 1, 0]


def test_a_shallow_clone_is_refused_with_the_remedy():
    git("fetch", "--depth=1")
    result = job()
    assert (result.code, "fetch-depth: 0" in result.log) == (1, True)


def test_with_a_registry_the_plan_is_shown():
    with Secured() as server:
        server.admin.ok("POST", "/subjects/order/versions", {"schema": Path(FOLDER, "order.avsc").read_text()})
        token = server.admin.ok("POST", "/api/v1/tokens", {})["token"]
        assert job(registry=server.url, token=token).output == "changes=false\n"
        commit({f"{FOLDER}/order.avsc": SAFE})
        result = job(registry=server.url, user="admin", password=ADMIN_PASSWORD)
        assert (result.code, result.output) == (0, "changes=true\n")
        assert "+ currency" in result.summary
        assert job(registry=server.url).code == 1
