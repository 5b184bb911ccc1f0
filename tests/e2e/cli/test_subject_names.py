"""Completing a subject's name, and suggesting one."""

import socket
import subprocess
import sys
from functools import partial

import pytest

from schemary.testing import free_port
from tests.support.cli import Cli
from tests.support.server import record


@pytest.fixture
def cli(tmp_path, api, name):
    for subject in ("orders-value", "orders-key", "orders$(id)", "payments-value"):
        api.register(f":.{name}:{subject}", record("R", "a"))
    (tmp_path / "r.avsc").write_text(record("R", "a"))
    cli = Cli(tmp_path, api.url)
    cli.env["SCHEMARY_REGISTRY_CONTEXT"] = f".{name}"
    return cli


def completions(cli, line):
    words = {"COMP_WORDS": f"schemary {line}", "COMP_CWORD": str(len(line.split()))}
    result = cli(env={"_SCHEMARY_COMPLETE": "bash_complete", **words})
    assert result.err == ""
    return result.out.split()


@pytest.mark.parametrize(
    "command", ["export", "sr schema get", "sr subject delete x", "sr mode set", "audit --subject"]
)
def test_subjects_complete_unless_a_shell_would_obey_the_name(cli, command):
    assert completions(cli, f"{command} ord") == ["plain,orders-key", "plain,orders-value"]


def test_a_version_is_offered_where_no_file_fits(cli):
    assert completions(cli, "diff pay") == ["plain,payments-value@latest"]
    (cli.folder / "payment.avsc").touch()
    assert completions(cli, "diff pay") == ["file,pay"]


def test_completion_is_quiet_if_the_registry_is_down_or_silent(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as silent:
        for port in (free_port(), silent.getsockname()[1]):
            assert completions(Cli(tmp_path, f"127.0.0.1:{port}"), "export ord") == []


@pytest.mark.parametrize(
    ("command", "code"),
    [
        ("export", 1),
        ("sr schema get --schema-version 1", 1),
        ("sr schema list", 1),
        ("sr schema check-compatibility --schema r.avsc", 0),
        ("sr subject delete", 1),
        ("sr compatibility-level set --level NONE", 0),
        ("audit --subject", 0),
    ],
)
def test_a_mistyped_subject_gets_a_suggestion(cli, command, code):
    result = cli(*command.split(), "paymnets-value", code=code)
    assert "Did you mean 'payments-value'?" in result.out + result.err


def test_a_topic_suggests_its_subject_and_a_right_or_far_name_suggests_nothing(cli):
    export = partial(cli, "export", code=1)
    assert "Did you mean 'payments-value'?" in export("payments").err
    assert "Did you mean" not in export("customers").err + export("orders-value@9").err
    assert cli("sr", "mode", "get", "orders-key").err == ""


def test_the_offline_commands_load_no_client(tmp_path):
    (tmp_path / "r.avsc").write_text(record("R", "a"))
    program = (
        "import sys; from schemary.cli.main import schemary\n"
        "schemary(['sample', 'r.avsc'], standalone_mode=False)\n"
        "print([name for name in sys.modules if name.startswith(('schemary.client', 'schemary.outgoing'))])"
    )
    ran = subprocess.run([sys.executable, "-c", program], cwd=tmp_path, capture_output=True, text=True)
    assert ran.stdout.endswith("\n[]\n")
