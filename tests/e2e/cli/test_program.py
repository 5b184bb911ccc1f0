import subprocess
import sys

import pytest

from tests.support.cli import PROGRAM, Cli

EXTRAS = "aiokafka", "asyncpg", "confluent_kafka", "cramjam", "kafka"


def python(program):
    return subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)


def test_the_roots_help_loads_no_command():
    ran = python(
        "import sys; from schemary.cli.main import schemary\n"
        "schemary(['--help'], standalone_mode=False); print('msgspec' in sys.modules)"
    )
    assert "registry" in ran.stdout
    assert ran.stdout.endswith("False\n")


def test_help_needs_no_extra_and_a_command_names_the_one_it_lacks():
    ran = python(
        f"import sys; sys.modules.update(dict.fromkeys({EXTRAS}))\n"
        "from schemary.cli.main import COMMANDS, main, schemary\n"
        "for name in COMMANDS: schemary([name, '--help'], standalone_mode=False)\n"
        "sys.argv[1:] = 'topic', 'list'; main()"
    )
    assert ran.stderr.startswith("Error: This needs Schemary's 'kafka' extra")


def test_a_mistyped_command_gets_a_suggestion(tmp_path):
    assert "'registry'" in Cli(tmp_path)("regsitry", code=2).err


@pytest.mark.parametrize(
    ("line", "offered"),
    [("reg", "registry"), ("sr sub", "subject"), ("-X user=a sr subject delete --perm", "--permanent")],
)
def test_the_shell_completes_commands_and_flags(tmp_path, line, offered):
    cli = Cli(tmp_path)
    script = cli("generate", "shell-completion", "bash").out
    complete = (
        f'COMP_WORDS=(schemary {line}) COMP_CWORD={len(line.split())}; _schemary_completion "$0"; echo $COMPREPLY'
    )
    ran = subprocess.run(["bash", "-c", f"{script}\n{complete}", PROGRAM], capture_output=True, text=True, env=cli.env)
    assert ran.stdout == f"{offered}\n"


def test_output_that_cannot_be_written_is_one_line_on_stderr():
    with open(__file__) as read_only:
        ran = subprocess.run([PROGRAM, "--help"], stdout=read_only, stderr=subprocess.PIPE, text=True)
    assert ran.returncode
    assert ran.stderr.startswith("Error: ")
    assert "Traceback" not in ran.stderr


@pytest.mark.parametrize(
    ("line", "code"),
    [
        ("sample a.avsc >&-", 0),
        ("check a.avsc a.avsc <&- >&- 2>&-", 0),
        ("sample - <&-", 2),
        ("security user create ann <&-", 2),
    ],
)
def test_a_closed_stream_is_an_empty_one(tmp_path, line, code):
    (tmp_path / "a.avsc").write_text('"int"')
    ran = subprocess.run(["sh", "-c", f'"$0" {line}', PROGRAM], capture_output=True, text=True, cwd=tmp_path)
    assert "Traceback" not in ran.stderr
    assert ran.returncode == code
