"""`schemary kek` and `schemary dek`. They work with Confluent's DEK registry too, and never print a key."""

from collections.abc import Sequence
from contextlib import suppress
from functools import partial
from typing import TextIO

import click
from msgspec import UNSET
from msgspec.structs import replace

from schemary.api.keys import (
    ALGORITHMS,
    DEFAULT_ALGORITHM,
    KMS_TYPES,
    Algorithm,
    Dek,
    DekRequest,
    Kek,
    KekChange,
    KekRequest,
)
from schemary.cli.connection import connection, connection_options, reason_option
from schemary.cli.groups import Group
from schemary.cli.options import force_option, properties_in, stacked
from schemary.cli.output import format_option, note, print_data, print_table, printable
from schemary.cli.security.shared import shown_time
from schemary.cli.terminal import confirm, fan_out, no_confirm_option
from schemary.client.errors import NotFound
from schemary.client.keys import KeysClient
from schemary.errors import SchemaryError
from schemary.model.secrets import MASK, is_secret_parameter
from schemary.runtime.wording import counted

_changing = stacked(reason_option, connection_options)
_deleted_option = click.option("--deleted", is_flag=True, help="Include soft-deleted keys.")
_permanent_option = click.option("--permanent", is_flag=True, help="Erase what is already soft-deleted.")
_kek_options = stacked(
    click.option(
        "--kms-properties-file",
        type=click.File(encoding="utf-8-sig"),
        help="KEY=VALUE lines, such as token.id=TOKEN; - reads stdin. An empty value removes its key.",
    ),
    click.option("--doc", help="A description."),
    click.option("--shared/--no-shared", default=None, help="Whether the registry calls the KMS for its clients."),
    click.option("--no-test", is_flag=True, help="Save a shared KEK without trying its KMS."),
)
_dek_arguments = stacked(
    click.argument("kek_name", metavar="KEK"),
    click.argument("subject"),
    click.option(
        "--algorithm",
        type=click.Choice(ALGORITHMS, case_sensitive=False),
        default=DEFAULT_ALGORITHM,
        show_default=True,
        help="The DEK's cipher.",
    ),
)
_version_option = click.option("--version", type=click.IntRange(1), help="One version. By default, all.")


def _client() -> KeysClient:
    return KeysClient(connection().registry())


@click.group(cls=Group, example="schemary kek list")
def kek() -> None:
    """Manage key encryption keys, which stay in a KMS and wrap DEKs."""


@kek.command(
    "create",
    example="schemary kek create payments --kms-type hcvault --kms-key https://vault:8200/transit/keys/payments",
)
@click.argument("name")
@click.option("--kms-type", required=True, help=f"One of {', '.join(KMS_TYPES)}.")
@click.option("--kms-key", required=True, metavar="ID", help="The key's URL, ARN or name in the KMS.")
@_kek_options
@_changing
def create_kek(
    name: str,
    kms_type: str,
    kms_key: str,
    kms_properties_file: TextIO | None,
    doc: str | None,
    shared: bool | None,
    no_test: bool,
) -> None:
    """Create a KEK for a key that the KMS already has."""
    props = _props({}, kms_properties_file) if kms_properties_file else {}
    _client().create_kek(KekRequest(name, kms_type, kms_key, props, doc, bool(shared)), test=not no_test)
    _say("Created", name)
    if kms_type not in KMS_TYPES:
        note(f"Its KMS type is none of {', '.join(KMS_TYPES)}, so only clients with a driver of their own can use it.")


@kek.command("update", example="schemary kek update payments --shared")
@click.argument("name")
@_kek_options
@click.option("--force", is_flag=True, help="Change a local-kms secret even if records are known to need it.")
@_changing
def update_kek(
    name: str, kms_properties_file: TextIO | None, doc: str | None, shared: bool | None, no_test: bool, force: bool
) -> None:
    """Change a KEK. What is not given stays."""
    client = _client()
    props = _props(client.kek(name).kms_props or {}, kms_properties_file) if kms_properties_file else UNSET
    change = KekChange(props, UNSET if doc is None else doc or None, UNSET if shared is None else shared)
    client.update_kek(name, change, test=bool(shared or kms_properties_file) and not no_test, force=force)
    _say("Updated", name)


@kek.command("list", example="schemary kek list")
@_deleted_option
@format_option(Kek)
@connection_options
def list_keks(deleted: bool) -> None:
    """List KEKs."""
    client = _client()
    keks = fan_out("Reading", lambda name: _masked(client.kek(name, deleted=True)), client.kek_names(deleted=deleted))
    if not print_data(keks):
        rows = [[k.name, k.kms_type, k.kms_key_id, k.shared, k.deleted] for k in keks]
        print_table(["NAME", "KMS-TYPE", "KMS-KEY", "SHARED", "DELETED"], rows)


@kek.command("describe", example="schemary kek describe payments")
@click.argument("name")
@format_option(Kek)
@connection_options
def describe_kek(name: str) -> None:
    """Show a KEK, without its secrets."""
    found = _masked(_client().kek(name, deleted=True))
    if not print_data(found):
        rows = {
            "KMS type": found.kms_type,
            "KMS key": found.kms_key_id,
            "doc": found.doc,
            "shared": found.shared,
            "created": shown_time(found.ts),
            "deleted": found.deleted,
        }
        print_table(["SETTING", "VALUE"], [*rows.items(), *(found.kms_props or {}).items()])


@kek.command("test", example="schemary kek test payments")
@click.argument("name")
@connection_options
def test_kek(name: str) -> None:
    """Have the registry wrap and unwrap a key with a shared KEK."""
    _client().test_kek(name)
    click.echo(f'The registry can use KEK "{printable(name)}".')


@kek.command("delete", example="schemary kek delete payments")
@click.argument("name")
@_permanent_option
@_changing
def delete_kek(name: str, permanent: bool) -> None:
    """Delete a KEK whose DEKs are deleted. The KMS keeps its key."""
    _client().delete_kek(name, permanent=permanent)
    _say("Permanently deleted" if permanent else "Deleted", name)


@kek.command("undelete", example="schemary kek undelete payments")
@click.argument("name")
@_changing
def undelete_kek(name: str) -> None:
    """Undo a KEK's soft delete."""
    _client().undelete_kek(name)
    _say("Undeleted", name)


@click.group(cls=Group, example="schemary dek list payments")
def dek() -> None:
    """Manage data encryption keys, each of one subject and wrapped by a KEK."""


@dek.command("list", example="schemary dek list payments")
@click.argument("kek_name", metavar="KEK")
@click.argument("subjects", nargs=-1, metavar="[SUBJECT]...")
@_deleted_option
@format_option(Dek)
@connection_options
def list_deks(kek_name: str, subjects: tuple[str, ...], deleted: bool) -> None:
    """List the versions of a KEK's DEKs."""
    found = _deks(_client(), kek_name, subjects)
    deks = [replace(each, encrypted_key_material=None) for each in found if deleted or not each.deleted]
    if not print_data(deks):
        rows = [[d.subject, d.algorithm, d.version, shown_time(d.ts), d.deleted] for d in deks]
        print_table(["SUBJECT", "ALGORITHM", "VERSION", "CREATED", "DELETED"], rows)


@dek.command("create", example="schemary dek create payments orders-value")
@_dek_arguments
@_changing
def create_dek(kek_name: str, subject: str, algorithm: Algorithm) -> None:
    """Create a DEK, or its next version, which producers take up if their rule rotates DEKs.

    Unless the KEK is shared, this command calls the KMS itself.
    """
    from schemary.contracts.ciphertext import new_key_material
    from schemary.kms.wrapping import wrap_checked

    client = _client()
    found = client.kek(kek_name)
    version = max(client.versions(kek_name, subject, algorithm, deleted=True), default=0) + 1
    wrapped = None if found.shared else wrap_checked(found, new_key_material(algorithm))
    client.create_dek(kek_name, subject, DekRequest(subject, version, algorithm, wrapped))
    _say_of_dek("Created", subject, version)


@dek.command("rewrap", example="schemary dek rewrap payments")
@click.argument("kek_name", metavar="KEK")
@click.argument("subjects", nargs=-1, metavar="[SUBJECT]...")
@_changing
def rewrap_deks(kek_name: str, subjects: tuple[str, ...]) -> None:
    """Wrap DEKs again, after their KEK was rotated in the KMS. The DEKs themselves stay the same.

    Unless the KEK is shared, this command calls the KMS itself.
    """
    from schemary.kms.wrapping import unwrap, wrap_checked

    client = _client()
    found = client.kek(kek_name)

    def rewrap(old: Dek) -> None:
        wrapped = None if found.shared else wrap_checked(found, unwrap(found, old.encrypted_key_material or ""))
        body = DekRequest(old.subject, old.version, old.algorithm, wrapped, old.deleted)
        # The registry cannot check that the DEK is the same, and that has been done here.
        client.create_dek(kek_name, old.subject, body, rewrap=True, force=wrapped is not None)

    done = fan_out("Rewrapping", rewrap, _deks(client, kek_name, subjects, whole=True))
    click.echo(f"Rewrapped {counted(len(done), 'DEK')}.")


@dek.command("delete", example="schemary dek delete payments orders-value --version 1")
@_dek_arguments
@_version_option
@_permanent_option
@force_option
@no_confirm_option
@_changing
def delete_dek(
    kek_name: str,
    subject: str,
    algorithm: Algorithm,
    version: int | None,
    permanent: bool,
    force: bool,
    no_confirm: bool,
) -> None:
    """Delete a DEK. Consumers can still decrypt with it until the delete is permanent."""
    if permanent and not no_confirm:
        confirm("Records that were encrypted with it can never be read again. Erase it?")
    _client().delete_dek(kek_name, subject, version, algorithm, permanent=permanent, force=force)
    _say_of_dek("Permanently deleted" if permanent else "Deleted", subject, version)


@dek.command("undelete", example="schemary dek undelete payments orders-value")
@_dek_arguments
@_version_option
@_changing
def undelete_dek(kek_name: str, subject: str, algorithm: Algorithm, version: int | None) -> None:
    """Undo a DEK's soft delete."""
    _client().undelete_dek(kek_name, subject, version, algorithm)
    _say_of_dek("Undeleted", subject, version)


def _deks(client: KeysClient, kek_name: str, subjects: Sequence[str], *, whole: bool = False) -> list[Dek]:
    """`whole` is for a rewrap: once the KMS drops its old key, a DEK that was left out is lost."""
    client.kek(kek_name, deleted=True)
    with suppress(NotFound):
        listing = client.listing(keks=[kek_name], subjects=subjects)
        if whole and listing.hidden_deks:
            raise SchemaryError(f"This user may not read {counted(listing.hidden_deks, 'DEK')}, so none was rewrapped.")
        return listing.deks
    chosen = subjects or client.subjects(kek_name, deleted=True)
    return [each for some in fan_out("Reading", partial(client.wrapped_deks, kek_name), chosen) for each in some]


def _props(held: dict[str, str], file: TextIO) -> dict[str, str]:
    """An empty secret is sent as it is, since one that the registry did not show stays unless it is emptied."""
    props = held | properties_in(file.read(), "--kms-properties-file")
    return {name: value for name, value in props.items() if value or is_secret_parameter(name)}


def _masked(found: Kek) -> Kek:
    return replace(found, kms_props=(found.kms_props or {}) | dict.fromkeys(found.secrets, MASK))


def _say(done: str, name: str) -> None:
    click.echo(f'{done} KEK "{printable(name)}".')


def _say_of_dek(done: str, subject: str, version: int | None) -> None:
    click.echo(f'{done} {f"version {version}" if version else "every version"} of the DEK of "{printable(subject)}".')
