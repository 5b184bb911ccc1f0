"""Writes the reference pages in docs/ from the source itself. `make docs` runs it."""

import ast
import inspect
import json
import re
import sys
import tomllib
from functools import cache
from importlib import import_module
from pathlib import Path
from typing import get_args

import click
import msgspec

from schemary.cli.impact import STATUSES
from schemary.cli.main import schemary
from schemary.cli.offline.shared import FAILED, UNUSABLE
from schemary.dialects.apicurio import errors as apicurio
from schemary.dialects.confluent import errors as confluent
from schemary.dialects.pulsar import api as pulsar
from schemary.formats.kinds import FIXED, FIXED_WARNINGS, KINDS, spelled_out
from schemary.formats.lint.rules import LINT, RULES
from schemary.gateway.proxy.wire import Error as KafkaError
from schemary.registry.live_settings import SETTINGS
from schemary.runtime.server_settings import Settings
from schemary.web import errors as web

SCRIPTS = Path(__file__).parent
DOCS = SCRIPTS.parent / "docs"
SOURCE = SCRIPTS.parent / "src"
NOTICE = "<!-- Written by scripts/reference.py. -->"
LIVE_SETTINGS = {
    "apicurio.rest.deletion.group.enabled": "[Whether one call can erase a group](apicurio.md#deleting-a-group)",
    "freeze_writes": "With true, [every change is refused](backups.md#freezing-writes), in every context.",
    "apicurio_v2_date_format": "[Dates in Apicurio's v2 API](apicurio.md#other-differences-from-apicurio)",
    "enable_schema_id_validation": "[Which topic settings the gateway uses](gateway.md#topic-settings)",
    "schema_registry_enable_authorization": "[Whether ACLs are enforced](security.md#authorization-acls)",
}


class Drift(Exception):
    """A table beside this script no longer matches the source."""


def read_table(name):
    return tomllib.loads((SCRIPTS / name).read_text(encoding="utf-8"))


def cell(text):
    return " ".join(text.split()).replace("|", "\\|").replace("<", "&lt;")


def settings_page():
    rows = [
        f"| `{field.name}` | {f'`{json.dumps(field.default)}`' if field.default else ''} "
        f"| {cell(get_args(field.type)[1].description)} |"
        for field in msgspec.structs.fields(Settings)
    ]
    introduction = (
        "A setting such as `log_format` is the flag `--log-format`, the environment variable\n"
        "`SCHEMARY_LOG_FORMAT`, and a key in the TOML file that `--config` or `SCHEMARY_CONFIG` names.\n"
        "A flag overrides a variable, and a variable overrides the file."
    )
    table = ["| Setting | Default | Meaning |", "|-|-|-|", *rows]
    return "\n".join([NOTICE, "# Settings of `schemary serve`", "", introduction, "", *table, "", *live_settings(), ""])


def live_settings():
    yield from (
        "## Live settings",
        "",
        "These are kept in the store. `schemary cluster config set` changes them on every node, without a restart.",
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


def error_table(section, labels):
    """`labels` maps each code that the source has to the text of its first column."""
    explained = read_table("error_codes.toml")[section]
    if unmatched := {str(code) for code in labels} ^ set(explained):
        raise Drift(f"[{section}] in scripts/error_codes.toml and the source disagree on {sorted(unmatched)}.")
    rows = [f"| {label} | {' | '.join(map(cell, explained[str(code)]))} |" for code, label in labels.items()]
    return "\n".join(["| Error | Cause | What to do |", "|-|-|-|", *rows])


def numbered(codes):
    return {code: str(code) for code in sorted(codes)}


def errors_page():
    statuses = {*web.STATUSES.values(), *(kind.status for kind in web.HttpError.__subclasses__())}
    names = sorted({*apicurio.NAMES.values(), *apicurio._BY_STATUS.values()})
    parts = [
        f"{NOTICE}\n# Error codes",
        "To look an error up by its message or its symptom, see [troubleshooting](troubleshooting.md).",
        "## Confluent's API",
        'An error is `{"error_code": 40401, "message": "..."}`. The first three digits of the code are the HTTP\n'
        "status. An error with no code in this table has its [HTTP status](#http-statuses) as its code.",
        error_table("confluent", numbered(confluent.CODES.values())),
        "## HTTP statuses",
        "These apply to every API, unless its own table has a more specific error.",
        error_table("http", numbered(statuses)),
        "## Apicurio's API",
        "An error's `name` is the exception that Apicurio's Java clients throw. This API answers 400 in place of 422.\n"
        "A missing or duplicate resource is named after its kind, as in `GroupNotFoundException` or\n"
        "`ArtifactAlreadyExistsException`. Any other error that is not in this table is a `RegistryException`.",
        error_table("apicurio", {name: f"`{name}Exception`" for name in names}),
        "## Pulsar's API",
        'An error is `{"reason": "..."}`. An incompatible schema gets 409, and one that is not valid gets 422.',
        error_table("pulsar", numbered(pulsar.STATUSES.values())),
        "## Kafka errors from the gateway",
        "The gateway adds these to the errors that it passes on from the brokers.",
        error_table("kafka", {error.name: f"`{error.name}` ({error.value})" for error in KafkaError}),
        "## Exit codes of the command line",
        error_table("exit", numbered({0, FAILED, UNUSABLE, click.UsageError.exit_code, *STATUSES.values()})),
    ]
    return "\n\n".join(parts) + "\n"


@cache
def constants():
    """Each module-level assignment in the source, as the parts of its module's name and its own name."""
    found = []
    for file in sorted(SOURCE.rglob("*.py")):
        module = file.relative_to(SOURCE).with_suffix("").parts
        for statement in ast.parse(file.read_text(encoding="utf-8")).body:
            if isinstance(statement, ast.Assign | ast.AnnAssign):
                names = (node for node in ast.walk(statement) if isinstance(node, ast.Name))
                found += [(module, name.id) for name in names if isinstance(name.ctx, ast.Store)]
    return found


def value_of(key):
    """Constants are found by name, so that a module can move. scripts/limits.toml describes the keys."""
    if key.startswith("--"):
        return getattr(Settings(), key.removeprefix("--").replace("-", "_"))
    *places, wanted = key.split("/")
    matches = [(module, name) for module, name in constants() if name.lstrip("_") == wanted and {*places} <= {*module}]
    if len(matches) != 1:
        modules = ", ".join(".".join(module) for module, _ in matches) or "no module"
        raise Drift(f"{{{key}}} in scripts/limits.toml has to name one constant, and is defined in {modules}.")
    ((module, name),) = matches
    return getattr(import_module(".".join(module)), name)


def figure(placeholder):
    value = value_of(placeholder["key"])
    if not placeholder["bytes"]:
        return f"{value:,}".removesuffix(".0")
    return f"{value / 2**20:g} MiB" if value >= 2**20 else f"{value / 2**10:g} KiB"


def limit_row(*cells):
    return re.sub(r"\{(?P<key>[\w/-]+)(?P<bytes>:bytes)?\}", figure, f"| {' | '.join(map(cell, cells))} |")


def limits_page():
    limits = read_table("limits.toml")
    lines = [
        NOTICE,
        "# Limits",
        "",
        "Input past a limit is refused with an error that names the limit.",
        "",
        "## Capacity",
        "",
        "Each format's page, [the gateway](gateway.md#limits) and [the Kafka store](stores.md#kafka) add their own.",
        "",
        "| What | Limit |",
        "|-|-|",
        *(limit_row(*row) for row in limits["capacity"].items()),
        "",
        "Large schemas, slow comparisons and requests with `explain=true` are handled in a worker process, so that",
        "they do not stall other requests. A comparison that runs out of time or memory is refused as `UNDECIDED`.",
        "",
        "The HTTP server answers 431 to a request line and headers of over about 400 KB, and waits 30 s for headers.",
        "",
        "## Internal bounds",
        "",
        "These protect Schemary from hostile or runaway input, and ordinary use stays far below them.",
        "",
        "| Area | What | Bound |",
        "|-|-|-|",
        *(limit_row(area, *row) for area, rows in limits["bounds"].items() for row in rows.items()),
    ]
    return "\n".join(lines) + "\n"


def findings_page():
    lines = [
        NOTICE,
        "# Kinds of finding",
        "",
        "Each kind can be given [a severity](evolving.md#severities). As in Confluent, the kinds of Avro and JSON",
        "Schema say how the reader differs from the writer, and under FORWARD the reader is the earlier version.",
        "A schema inside an OpenAPI or AsyncAPI document has the kinds of its own format.",
    ]
    for format, rows in KINDS.items():
        lines += ["", f"## {format}", "", "| Meaning | Kinds |", "|-|-|"]
        lines += [f"| {meaning} | `{'`, `'.join(spelled_out(kinds))}` |" for meaning, kinds in rows.items()]
    lines += ["", "## Lint", "", f"[Lint](lint.md) explains these. `{LINT}` stands for all the default ones."]
    lines += ["", "| Meaning | Kind | Formats | Group |", "|-|-|-|-|"]
    lines += [f"| {r.meaning} | `{kind}` | {', '.join(r.formats)} | {r.group} |" for kind, r in RULES.items()]
    for title, fixed in {"Always errors": FIXED, "Always warnings": FIXED_WARNINGS}.items():
        lines += ["", f"## {title}", "", "| Meaning | Kind |", "|-|-|"]
        lines += [f"| {meaning} | `{kind}` |" for kind, meaning in fixed.items()]
    return "\n".join([*lines, ""])


PAGES = {
    "findings.md": findings_page,
    "settings.md": settings_page,
    "commands.md": commands_page,
    "errors.md": errors_page,
    "limits.md": limits_page,
}

if __name__ == "__main__":
    problems = []
    for name, write in PAGES.items():
        try:
            (DOCS / name).write_text(write(), encoding="utf-8")
        except Drift as drift:
            problems.append(f"docs/{name} was not written. {drift}")
    sys.exit("\n".join(problems) or None)
