"""The manual's pages, and the examples in their fenced blocks."""

import re
import shlex
from pathlib import Path
from typing import NamedTuple

import click

from schemary.cli.main import schemary

ROOT = Path(__file__).parents[3]
MANUAL = {page.name: page for page in [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]}

_BLOCK = re.compile(r"^( *)```([^\n]*)\n(.*?)^\1```", re.M | re.S)
_LINE = r"(?:.*\\\n)*.+"


class Example(NamedTuple):
    """A command, or a whole block in any other language than `sh` and `console`."""

    language: str
    text: str
    shown: str | None = None
    """What a transcript gives as the command's output."""


def examples(page):
    for indent, language, block in _BLOCK.findall(MANUAL[page].read_text(encoding="utf-8")):
        block = re.sub(f"(?m)^{indent}", "", block)
        if language == "sh":
            yield from (Example("sh", line) for line in re.findall(_LINE, block))
        elif language == "console":
            assert block.startswith("$ "), block
            yield from (Example("sh", *pair) for pair in re.findall(rf"\$ ({_LINE})\n((?:(?!\$ ).*\n)*)", block))
        else:
            yield Example(language, block)


def require_known_words(text):
    """Each `schemary` command in the text exists and has these flags. Nothing is run."""
    lines = re.findall(r"(?:^|\| )(schemary .*?)(?= [|<>&;]+ |$)", text.replace("\\\n", " "), re.M)
    assert lines, text
    for line in lines:
        words = shlex.split(line, comments=True)[1:]
        command, context = schemary, click.Context(schemary)
        for word in words:
            if isinstance(command, click.Group) and re.fullmatch(r"[a-z][\w-]*", word):
                command = command.get_command(context, word)
                assert command, line
        known = {flag for param in command.get_params(context) for flag in (*param.opts, *param.secondary_opts)}
        assert {word.partition("=")[0] for word in words if re.match(r"--[a-z]", word)} <= known, line
