"""The workflow that `init` offers, through actionlint."""

import shutil
import subprocess

import pytest

from schemary.cli.ci.workflow import ACTION_PLACEHOLDER, WORKFLOW_PATH, workflow_text
from tests.e2e.docs.pages import ROOT
from tests.interop.test_chart import run
from tests.support.offline import write


@pytest.mark.parametrize("action", [ACTION_PLACEHOLDER, "./"])
def test_actionlint_accepts_the_workflow(tmp_path, monkeypatch, action):
    """It checks the inputs only of an action in the same repository."""
    monkeypatch.chdir(tmp_path)
    subprocess.run(["git", "init", "-q"], check=True)
    shutil.copy(ROOT / "action.yml", tmp_path)
    write(WORKFLOW_PATH, workflow_text("my: ${{ schemas").replace(ACTION_PLACEHOLDER, action))
    assert run("actionlint") == ""


def test_shellcheck_accepts_the_actions_scripts():
    assert run("shellcheck", *(ROOT / "scripts/action").glob("*.sh")) == ""
