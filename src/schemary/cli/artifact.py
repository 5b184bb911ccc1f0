"""`schemary artifact`: schemas and API documents of every type, through Apicurio's API."""

from contextlib import suppress
from pathlib import Path

import click
from msgspec import Struct

from schemary.api.apicurio import (
    ArtifactMetaData,
    ArtifactReference,
    CreateArtifact,
    CreateVersion,
    Labels,
    VersionContent,
    VersionMetaData,
    media_type_of,
)
from schemary.api.confluent import SchemaRequest
from schemary.cli.connection import connection, registry_options
from schemary.cli.groups import Group
from schemary.cli.options import force_option
from schemary.cli.output import format_option, print_data, print_result, print_rows, print_text, printable
from schemary.cli.terminal import confirm, no_confirm_option
from schemary.client.apicurio import LATEST, ApicurioClient, IfExists
from schemary.client.errors import BadReply, Refused
from schemary.model import names
from schemary.model.contracts import Reference
from schemary.offline.detection import format_named, format_of
from schemary.offline.files import Tree, require_text

_IF_EXISTS: dict[str, IfExists] = {"reuse": "FIND_OR_CREATE_VERSION", "add": "CREATE_VERSION", "fail": "FAIL"}

group_option = click.option("--group", "-g", default="default", show_default=True, help="The artifact's group.")


class Listed(Struct):
    group: str
    artifact: str
    type: str
    name: str | None
    modified: str | None
    labels: Labels | None


class Shown(Struct, omit_defaults=True):
    group: str
    artifact: str
    version: str
    type: str
    state: str
    global_id: int
    content_id: int
    created: str
    content: str | None = None


@click.group(cls=Group, example="schemary artifact create orders-api openapi.yaml --group sales")
def artifact() -> None:
    """Manage artifacts of every type, here or in Apicurio Registry 3."""


@artifact.command("list", example="schemary artifact list --group sales --type openapi")
@click.option("--group", "-g", help="Only this group's.")
@click.option("--type", "type_", help="Only those of this type.")
@format_option(Listed)
@registry_options()
def list_artifacts(group: str | None, type_: str | None) -> None:
    """List artifacts."""
    found = _client().artifacts(group=group, type=type_ and format_named(type_))
    print_rows(Listed, [_listed(one) for one in found], wide=["modified", "labels"])


@artifact.command(example="schemary artifact versions orders-api --group sales")
@click.argument("artifact_id")
@group_option
@format_option(Shown)
@registry_options()
def versions(artifact_id: str, group: str) -> None:
    """List an artifact's versions."""
    print_rows(Shown, [_shown(one) for one in _client().versions(group, artifact_id)], wide=["created", "content"])


@artifact.command(example="schemary artifact get orders-api --group sales > openapi.yaml")
@click.argument("artifact_id")
@group_option
@click.option("--version", help="A version's label, or branch=NAME. By default, the latest.")
@click.option("--dereference", is_flag=True, help="Inline the referenced schemas.")
@format_option(Shown)
@registry_options()
def get(artifact_id: str, group: str, version: str | None, dereference: bool) -> None:
    """Print a version's content. JSON and YAML output hold its metadata too."""
    client = _client()
    found = client.version(group, artifact_id, version if version and version != "latest" else LATEST)
    content = client.content(group, artifact_id, found.version, dereference=dereference).decode(errors="replace")
    if not print_data(_shown(found, content)):
        print_text(content.removesuffix("\n"))


@artifact.command(example="schemary artifact create orders-api openapi.yaml --reference order.json=sales/order@1")
@click.argument("artifact_id")
@click.argument("file", type=click.Path(path_type=Path))
@group_option
@click.option("--type", "type_", help="By default, detected from the file's extension and content.")
@click.option("--version", help="The new version's label. By default, the next number.")
@click.option("--name", help="A name to show.")
@click.option("--description", help="A description to show.")
@click.option("--label", "labels", multiple=True, metavar="KEY[=VALUE]", help="Repeatable.")
@click.option("--reference", "references", multiple=True, metavar="NAME=GROUP/ARTIFACT@VERSION", help="Repeatable.")
@click.option(
    "--if-exists",
    type=click.Choice(list(_IF_EXISTS), case_sensitive=False),
    default="reuse",
    show_default=True,
    help="If the artifact exists: add a version unless it has this content, always add one, or fail.",
)
@click.option("--dry-run", is_flag=True, help="Run the rules, and store nothing.")
@format_option(Shown)
@registry_options(changes=True)
def create(
    artifact_id: str,
    file: Path,
    group: str,
    type_: str | None,
    version: str | None,
    name: str | None,
    description: str | None,
    labels: tuple[str, ...],
    references: tuple[str, ...],
    if_exists: str,
    dry_run: bool,
) -> None:
    """Create an artifact from a file, or add the file as its next version."""
    from schemary.cli.registry import verdicts

    text = require_text(Tree().text(file), file)
    format = format_of(file, text, type_)
    pairs = (label.partition("=") for label in labels)
    tags: Labels | None = {key: value if equals else None for key, equals, value in pairs} or None
    content = VersionContent(text, media_type_of(format, text), [_reference(given) for given in references])
    first = CreateVersion(content, version, name=name, description=description, labels=tags)
    body = CreateArtifact(artifact_id, format, first, name=name, description=description, labels=tags)
    verdict = None
    # Only Schemary has warnings, and the user may be allowed to write and not to read.
    with suppress(Refused, BadReply):
        request = SchemaRequest(text, format, tuple(map(_as_subject_reference, content.references or ())))
        registry = connection().registry().with_every_format()
        verdict = verdicts.before_registering(
            registry, _subject(group, artifact_id), request, normalize=False, required=False
        )
    created = _client().create(group, body, if_exists=_IF_EXISTS[if_exists], dry_run=dry_run).version
    if verdict and verdict.warnings and verdict.is_compatible:
        verdicts.show(verdict, str(file), err=True)
    if created:
        verb = "would be" if dry_run else "is"
        ids = f"global ID {created.global_id}, content ID {created.content_id}"
        print_result(
            _shown(created), printable(f"{file} {verb} version {created.version} of {group}/{artifact_id} ({ids}).")
        )


@artifact.command(example="schemary artifact delete orders-api --group sales --version 2")
@click.argument("artifact_id")
@group_option
@click.option("--version", help="Only the version with this label.")
@force_option
@no_confirm_option
@registry_options(changes=True)
def delete(artifact_id: str, group: str, version: str | None, force: bool, no_confirm: bool) -> None:
    """Delete an artifact, or one version, permanently."""
    if version == "":
        raise click.BadParameter("it cannot be empty", param_hint="--version")
    what = printable(f"version {version} of {group}/{artifact_id}" if version else f"{group}/{artifact_id}")
    if not no_confirm:
        confirm(f"Delete {what} permanently?")
    _client().delete(group, artifact_id, version, force=force)
    click.echo(f"Deleted {what}.")


def _client() -> ApicurioClient:
    settings = connection()
    return ApicurioClient(settings.registry(), settings.context)


def _reference(given: str) -> ArtifactReference:
    name, _, target = given.partition("=")
    group, _, rest = target.partition("/")
    artifact_id, _, version = rest.rpartition("@")
    if not (name and group and artifact_id and version):
        raise click.BadParameter(f"{given!r} is not NAME=GROUP/ARTIFACT@VERSION", param_hint="--reference")
    return ArtifactReference(group_id=group, artifact_id=artifact_id, version=version, name=name)


def _subject(group: str, artifact_id: str) -> str:
    return connection().subject(artifact_id if group == names.DEFAULT_GROUP else f"{group}:{artifact_id}")


def _as_subject_reference(given: ArtifactReference) -> Reference:
    """A version's label need not be its number, so that is found through its ID."""
    group, artifact_id = given.group_id or names.DEFAULT_GROUP, given.artifact_id or ""
    subject, found = _subject(group, artifact_id), _client().version(group, artifact_id, given.version or LATEST)
    holders = connection().registry().with_every_format().id_versions(found.content_id, subject=subject)
    number = next((each.version for each in holders if each.subject == subject), -1)
    return Reference(given.name or "", subject, number)


def _listed(found: ArtifactMetaData) -> Listed:
    group = found.group_id or "default"
    return Listed(group, found.artifact_id, found.artifact_type, found.name, found.modified_on, found.labels)


def _shown(found: VersionMetaData, content: str | None = None) -> Shown:
    return Shown(
        found.group_id or "default",
        found.artifact_id,
        found.version,
        found.artifact_type,
        found.state,
        found.global_id,
        found.content_id,
        found.created_on,
        content,
    )
