"""Writes the reference pages in docs/ from the settings and the commands themselves. `make docs` runs it."""

import inspect
import json
from pathlib import Path
from typing import get_args

import click
import msgspec

from schemary.cli.main import schemary
from schemary.registry.admin.live_settings import SETTINGS
from schemary.runtime.server_settings import Settings

DOCS = Path(__file__).parents[1] / "docs"
NOTICE = "<!-- Written by scripts/reference.py. -->"
LIVE_SETTINGS = {
    "apicurio_v2_date_format": "[Dates in Apicurio's v2 API](apicurio.md#other-differences-from-apicurio)",
    "enable_schema_id_validation": "[Which topic settings the gateway heeds](gateway.md#topic-settings)",
    "schema_registry_enable_authorization": "[Whether access rules refuse, or only log](security.md#authorization-acls)",
}


def cell(text):
    return " ".join(text.split()).replace("|", "\\|").replace("<", "&lt;")


def settings_page():
    rows = [
        f"| `{field.name}` | {f'`{json.dumps(field.default)}`' if field.default else ''} "
        f"| {cell(get_args(field.type)[1].description)} |"
        for field in msgspec.structs.fields(Settings)
    ]
    introduction = (
        "A setting such as `log_format` is the flag `--log-format`, the variable `SCHEMARY_LOG_FORMAT`, and a key in\n"
        "the TOML file that `--config` or `SCHEMARY_CONFIG` names. A flag beats a variable, which beats the file."
    )
    table = ["| Setting | Default | Meaning |", "|-|-|-|", *rows]
    return "\n".join([NOTICE, "# Settings of `schemary serve`", "", introduction, "", *table, "", *live_settings(), ""])


def live_settings():
    yield from (
        "## Live settings",
        "",
        "These are kept in the store, and `schemary cluster config set` changes them.",
        "",
    )
    yield from ("| Setting | Values, default first | Meaning |", "|-|-|-|")
    for name, choice in SETTINGS.items():
        values = ", ".join(f"`{str(value).lower()}`" for value in choice.values)
        yield f"| `{name}` | {values} | {cell(choice.why_fixed) or LIVE_SETTINGS[name]} |"


def commands(command, path, parent=None):
    context = click.Context(command, parent, path[-1])
    if isinstance(command, click.Group):
        for name in command.list_commands(context):
            child = command.get_command(context, name)
            if not child.hidden and child.name == name:
                yield from commands(child, [*path, name], context)
    else:
        yield " ".join(path), command, context


def commands_page():
    found = list(commands(schemary, ["schemary"]))
    records = {
        name: [
            record
            for param in command.params
            if isinstance(param, click.Option) and (record := param.get_help_record(context))
        ]
        for name, command, context in found
    }
    every = [record for rows in records.values() for record in rows]
    shared = [record for record in dict.fromkeys(every) if every.count(record) > 10]
    lines = [NOTICE, "# Commands", "", "Most commands take these flags, which are not repeated below.", *table(shared)]
    for name, command, context in found:
        lines += [f"## {name}", "", f"`{' '.join([name, *command.collect_usage_pieces(context)])}`", ""]
        lines.append(inspect.cleandoc(command.help).replace("\b\n", ""))
        own = [record for record in records[name] if record not in shared]
        lines += ["", "See [settings](settings.md).", ""] if name == "schemary serve" else table(own)
    return "\n".join(lines)


def table(records):
    rows = [f"| `{cell(flag)}` | {cell(meaning)} |" for flag, meaning in records]
    return ["", "| Flag | Meaning |", "|-|-|", *rows, ""] if rows else [""]


PAGES = {"settings.md": settings_page, "commands.md": commands_page}

if __name__ == "__main__":
    for name, write in PAGES.items():
        (DOCS / name).write_text(write(), encoding="utf-8")
