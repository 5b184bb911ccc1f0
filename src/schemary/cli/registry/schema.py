"""`schemary registry schema`."""

import sys
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import click
import msgspec
from msgspec import Struct
from msgspec.structs import astuple, replace

from schemary.api.confluent import SchemaReply, SchemaRequest, Verdict
from schemary.cli.connection import Connection, connection, given, registry_options, shared_option
from schemary.cli.groups import Group
from schemary.cli.options import F, fail_on_warning_option, force_option, stacked
from schemary.cli.output import (
    chosen_format,
    format_option,
    print_data,
    print_result,
    print_rows,
    print_table,
    print_text,
    printable,
)
from schemary.cli.registry import contracts
from schemary.cli.registry.inputs import VersionType, read_request
from schemary.cli.subjects import note_mistyped, subject_argument
from schemary.cli.terminal import fan_out, progress
from schemary.client.errors import Conflict, Refused
from schemary.client.registry import RegistryClient, Version
from schemary.errors import SchemaryError
from schemary.formats.findings import Finding
from schemary.model.contracts import MAX_NUMBER, Metadata, RuleSet
from schemary.model.names import ANY_CONTEXT, context_of, context_scope, in_context, split

deleted_option = click.option("--deleted", is_flag=True, help="Include soft-deleted versions.")


def file_options(*, required: bool) -> Callable[[F], F]:
    return stacked(
        click.option("--schema", "file", metavar="FILE", required=required, help="The schema; - is stdin."),
        click.option("--type", metavar="TYPE", help="avro, avdl, protobuf or json, if the extension does not say."),
        shared_option("--name", metavar="NAME", help="Which type of an Avro IDL file. [default: from the subject]"),
        click.option("--references", metavar="LIST", help="name:subject:version,... or a file of them."),
    )


def version_option(help: str, *, required: bool = False) -> Callable[[F], F]:
    return click.option("--schema-version", "version", type=VersionType(), required=required, help=help)


class Row(Struct, omit_defaults=True):
    subject: str
    version: int | None = None
    id: int | None = None
    type: str | None = None
    guid: str | None = None


class Found(Row, omit_defaults=True):
    metadata: Metadata | None = None
    rule_set: RuleSet | None = msgspec.field(default=None, name="ruleSet")


class Listed(Row, omit_defaults=True):
    error: str | None = None


def _row(settings: Connection, reply: SchemaReply, shape: type[Row] = Row) -> Row:
    row = shape(settings.shown(reply.subject or ""), reply.version, reply.id, reply.schema_type or "AVRO")
    if chosen_format() == "wide":
        row.guid = reply.guid
    return row


@click.group(cls=Group, example="schemary registry schema list orders-value")
def schema() -> None:
    """Register, read, check and delete schemas."""


@schema.command(
    example="schemary registry schema create orders-value --schema order.avsc\n"
    "schemary registry schema create orders-value --schema order.proto --references money.proto:money:latest\n"
    "schemary registry schema create orders-value --schema order.avsc --contract order.yaml --tag '**.email=PII'"
)
@subject_argument()
@file_options(required=True)
@click.option("--id", type=click.IntRange(0, MAX_NUMBER), help="The ID to give it, in IMPORT mode.")
@version_option("The version to give it, with --id.")
@contracts.contract_options
@click.option("--normalize", is_flag=True, help="Store it in normal form.")
@click.option("--force", is_flag=True, help="Register it whatever it breaks. Needs alter_configs, and is audited.")
@fail_on_warning_option
@format_option(Row)
@registry_options(changes=True)
def create(
    subject: str,
    file: str,
    type: str | None,
    references: str | None,
    id: int | None,
    version: Version | None,
    normalize: bool,
    force: bool,
    fail_on_warning: bool,
    **contract: Any,
) -> None:
    """Register a schema as a subject's next version. A refusal says what would break, and a warning what might."""
    from schemary.cli.registry import verdicts

    if isinstance(version, int) and id is None:
        raise click.UsageError("--schema-version needs --id.")
    # A script that registers many new subjects would list them all for each.
    note_mistyped([subject] if sys.stderr.isatty() else [])
    settings = connection()
    client, subject = settings.registry(), settings.subject(subject)
    request = request_of(settings, subject, file, type, references)
    request.id, request.version = id, version if isinstance(version, int) else None
    request.metadata, request.rule_set = astuple(contracts.contract_from(client, subject, **contract))
    verdict = Verdict(is_compatible=True, warnings=[])
    if id is None:
        verdict = verdicts.before_registering(client, subject, request, normalize=normalize, required=fail_on_warning)
        verdicts.place(client, subject, request, file, type, verdict)
    if fail_on_warning:
        verdicts.require_warnings_known(verdict)
        if verdict.warnings and verdict.is_compatible:
            verdicts.show(verdict, file, err=True)
            raise SchemaryError(f"The schema was not registered under {subject}, because of --fail-on-warning.")
    try:
        reply = client.register(subject, request, normalize=normalize, force=force)
    except Conflict:
        if force or not verdict.findings:
            raise
        verdicts.show(verdict, file, err=True)
        raise SchemaryError(f"The schema was not registered under {subject}.") from None
    if (verdict.warnings and verdict.is_compatible) or (force and verdict.findings):
        verdicts.show(verdict, file, err=True)
    if reply.version is None:
        reply = client.lookup(subject, replace(request, id=None, version=None), normalize=normalize)
    row = _row(settings, replace(reply, subject=subject, schema_type=reply.schema_type or request.schema_type))
    if not print_data(row):
        print_rows(Row, [row], wide=["guid"])


@schema.command(
    example="schemary registry schema get orders-value --schema-version latest --print-schema\n"
    "schemary registry schema get --id 7"
)
@subject_argument(required=False)
@version_option("Find this version of the subject.")
@click.option("--id", type=click.IntRange(0, MAX_NUMBER), help="Find the versions that have this ID.")
@file_options(required=False)
@deleted_option
@click.option("--print-schema", is_flag=True, help="Print the schema's text.")
@click.option("--print-metadata", is_flag=True, help="Print its metadata properties.")
@click.option("--print-contract", is_flag=True, help="Print its metadata, tags and rules, as --contract takes them.")
@format_option(Found)
@registry_options()
def get(
    subject: str | None,
    version: Version | None,
    id: int | None,
    file: str | None,
    type: str | None,
    references: str | None,
    deleted: bool,
    print_schema: bool,
    print_metadata: bool,
    print_contract: bool,
) -> None:
    """Find a schema by version, by ID or by its text."""
    if [version, id, file].count(None) != 2:
        raise click.UsageError("Give exactly one of --schema-version, --id and --schema.")
    if subject is None and id is None:
        raise click.UsageError("A subject is needed, except with --id.")
    if print_schema and chosen_format() not in ("text", "wide"):
        raise click.UsageError("--print-schema prints the schema as it is, so it takes no --format.")
    settings = connection()
    client = settings.registry()
    name = in_context(settings.context) if subject is None else settings.subject(subject)
    if id is not None:
        reply = client.by_id(id, subject=name)
        needs_uses = subject is not None or not (print_schema or print_metadata or print_contract)
        found = _uses(client, reply, name, deleted=deleted) if needs_uses else [reply]
        if subject is not None:
            found = [use for use in found if split(use.subject or "") == split(name)]
        if not found:
            place = f"No version of {subject}" if subject else "No version"
            raise SchemaryError(f"{place} has ID {id}{'' if deleted else ', soft-deleted ones aside (--deleted)'}.")
    elif file is not None:
        found = [client.lookup(name, request_of(settings, name, file, type, references), deleted=deleted)]
    else:
        found = [client.version(name, version or "latest", deleted=deleted)]
    if print_schema:
        print_text(_indented(found[0]))
    if print_metadata:
        properties = (found[0].metadata and found[0].metadata.properties) or {}
        if not print_data(properties):
            print_table(["KEY", "VALUE"], sorted(properties.items()))
    if print_contract:
        contracts.print_whole(found[0])
    if not (print_schema or print_metadata or print_contract):
        rows, shown = [_row(settings, reply) for reply in found], contracts.masked(found[0])
        if not print_data([Found(*astuple(row), *astuple(shown)) for row in rows]):
            print_rows(Row, rows, wide=["guid"])
            contracts.note_summary(found[0])


@schema.command("list", example="schemary registry schema list orders-value --deleted")
@subject_argument("subjects", nargs=-1)
@deleted_option
@format_option(Listed)
@registry_options()
def list_schemas(subjects: tuple[str, ...], deleted: bool) -> None:
    """List every version of the subjects named, or of all subjects."""
    settings = connection()
    client = settings.registry()
    if subjects:
        rows = _one_by_one(settings, client, [settings.subject(name) for name in subjects], deleted=deleted)
        note_mistyped(row.subject for row in rows if row.version is None)
    else:
        try:
            rows = _in_bulk(settings, client, deleted=deleted)
        except Refused:
            names = client.subjects(prefix=settings.prefix, deleted=deleted)
            rows = _one_by_one(settings, client, list(filter(settings.covers, names)), deleted=deleted)
    print_rows(Listed, sorted(rows, key=lambda row: (row.subject, row.version or 0)), wide=["guid"])


def _in_bulk(settings: Connection, client: RegistryClient, *, deleted: bool) -> list[Row]:
    rows = []
    with progress("Schemas") as advance:
        for reply in client.schemas(prefix=settings.prefix or ANY_CONTEXT, deleted=deleted, omit_text=True):
            if settings.covers(reply.subject or ""):
                rows.append(_row(settings, reply, Listed))
            advance(1)
    return rows


def _one_by_one(settings: Connection, client: RegistryClient, names: Sequence[str], *, deleted: bool) -> list[Row]:
    rows: list[Row] = []

    def versions(name: str) -> list[tuple[str, int]]:
        try:
            return [(name, number) for number in client.versions(name, deleted=deleted)]
        except Refused as error:
            rows.append(Listed(settings.shown(name), error=str(error)))
            return []

    def read(place: tuple[str, int]) -> Row:
        try:
            return _row(settings, client.version(*place, deleted=deleted), Listed)
        except Refused as error:
            return Listed(settings.shown(place[0]), place[1], error=str(error))

    places = [place for found in fan_out("Subjects", versions, list(dict.fromkeys(names))) for place in found]
    return rows + fan_out("Schemas", read, places)


class Checked(Struct, omit_defaults=True):
    compatible: bool
    messages: list[str]
    findings: list[Finding] | None = None
    warnings: list[Finding] | None = None


@schema.command(example="schemary registry schema check-compatibility orders-value --schema order.avsc")
@subject_argument()
@file_options(required=True)
@version_option("Compare with this version alone, not as registration would.")
@contracts.contract_options
@fail_on_warning_option
@format_option(Checked)
@registry_options()
def check_compatibility(
    subject: str,
    file: str,
    type: str | None,
    references: str | None,
    version: Version | None,
    fail_on_warning: bool,
    **contract: Any,
) -> None:
    """Check a schema against a subject without registering it. Exits 1 if it is not compatible."""
    from schemary.cli.registry import verdicts

    note_mistyped([subject] if version is None else [])
    settings = connection()
    subject = settings.subject(subject)
    request = request_of(settings, subject, file, type, references)
    request.metadata, request.rule_set = astuple(contracts.contract_from(settings.registry(), subject, **contract))
    verdict = settings.registry().check(subject, request, version, explain=True)
    verdicts.place(settings.registry(), subject, request, file, type, verdict)
    if fail_on_warning:
        verdicts.require_warnings_known(verdict)
    if not print_data(Checked(verdict.is_compatible, verdict.messages or [], verdict.findings, verdict.warnings)):
        click.echo("Schema is compatible." if verdict.is_compatible else "Schema is not compatible.")
        if verdict.findings or (verdict.is_compatible and verdict.warnings):
            verdicts.show(verdict, file)
        elif not verdict.is_compatible and verdict.messages:
            click.echo("\n".join(map(printable, verdict.messages)))
    if not verdict.is_compatible or (fail_on_warning and verdict.warnings):
        sys.exit(1)


class Deleted(Struct):
    subject: str
    version: str


@schema.command(example="schemary registry schema delete orders-value --schema-version 3")
@subject_argument()
@version_option("The version to delete.", required=True)
@click.option("--permanent", is_flag=True, help="Delete it permanently, whether or not it is soft-deleted yet.")
@force_option
@format_option(Deleted)
@registry_options(changes=True)
def delete(subject: str, version: Version, permanent: bool, force: bool) -> None:
    """Delete one version. With --permanent, `latest` counts soft-deleted versions too."""
    settings = connection()
    client, name = settings.registry(), settings.subject(subject)
    number = client.purge_version(name, version, force=force) if permanent else client.delete_version(name, version)
    text = f'Successfully deleted schema. Subject: "{printable(subject)}", version: "{number}"'
    print_result(Deleted(subject, str(number)), text)


@schema.command(example="schemary registry schema undelete orders-value --schema-version 3")
@subject_argument()
@version_option("The soft-deleted version.", required=True)
@format_option(Deleted)
@registry_options(changes=True)
def undelete(subject: str, version: Version) -> None:
    """Make one soft-deleted version live again. Schemary only."""
    settings = connection()
    number = settings.registry().undelete_version(settings.subject(subject), version)
    text = f'Successfully undeleted schema. Subject: "{printable(subject)}", version: "{number}"'
    print_result(Deleted(subject, str(number)), text)


@schema.command(example="schemary registry schema references money --schema-version 1")
@subject_argument()
@version_option("The version referred to; latest by default.")
@deleted_option
@format_option(Row)
@registry_options()
def references(subject: str, version: Version | None, deleted: bool) -> None:
    """List the schemas that refer to a version."""
    settings = connection()
    client, subject = settings.registry(), settings.subject(subject)
    scope = context_scope(subject)

    def referrers(id: int) -> list[SchemaReply]:
        return _uses(client, client.by_id(id, subject=scope), scope, deleted=deleted)

    ids = client.referenced_by(subject, version or "latest", deleted=deleted)
    rows = [_row(settings, use) for uses in fan_out("Referrers", referrers, ids) for use in uses]
    print_rows(Row, sorted(rows, key=lambda row: (row.subject, row.version)), wide=["guid"])


def request_of(
    settings: Connection, subject: str, file: str, type: str | None, references: str | None, text: str | None = None
) -> SchemaRequest:
    """`text` stands in for the content of the file."""
    from schemary.cli.registry.references import RegisteredImports, pin_latest
    from schemary.offline.detection import is_idl

    if is_idl(Path(file), type):
        from schemary.cli.registry.idl import type_to_send

        if references:
            raise click.UsageError("Avro IDL is sent with its imports written out, so it takes no --references.")
        return SchemaRequest(type_to_send(file, subject, text).text, "AVRO")
    if given("name"):
        raise click.UsageError("--name is for Avro IDL.")
    request = read_request(file, type, references, text)
    client, context = settings.registry(), context_of(subject)
    if request.references:
        request.references = pin_latest(client, context, request.references)
    elif references is None:
        imports = RegisteredImports(client, context, Path(file), request.schema_type or "AVRO")
        request.references = imports.references(request.schema or "")
    return request


def _uses(client: RegistryClient, schema: SchemaReply, scope: str, *, deleted: bool) -> list[SchemaReply]:
    uses = client.id_versions(schema.id or 0, subject=scope, deleted=deleted)
    return [replace(schema, subject=use.subject, version=use.version) for use in uses]


def _indented(reply: SchemaReply) -> str:
    text = reply.schema or ""
    with suppress(ValueError, RecursionError):
        return msgspec.json.format(text, indent=2)
    return text.rstrip("\n")
