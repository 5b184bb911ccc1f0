"""Backups, and the parts of a migration that Confluent's API has no words for."""

import asyncio
from contextlib import suppress

from msgspec.structs import replace

from schemary.api.backup_file import packed
from schemary.api.confluent import SchemaRequest
from schemary.api.transfer import EpochReply, Inventory, ReservedId, RestorePart, RestoreProgress, VersionImport
from schemary.dialects.confluent.requests import proposal_of
from schemary.dialects.confluent.settings import config_body
from schemary.formats.table import RECORD_FORMATS, schema_class
from schemary.model import names
from schemary.registry.admin import backups, imports, migrated_rows
from schemary.registry.engine.epochs import epoch_of
from schemary.registry.engine.schema_rows import Config, Counters, Mode, RetiredId, Version
from schemary.registry.engine.transaction import Transaction
from schemary.store.errors import Full
from schemary.store.log import Position
from schemary.web.errors import WrongShape
from schemary.web.replies import Reply
from schemary.web.request import Request
from schemary.web.routes import SIGNED_IN, Routes, on_admin, on_registry, on_subject

routes = Routes()

_MAX_SOURCE_LENGTH = 1000


@routes.add("GET", "/backup", on_admin("read", "backups"), reply=bytes)
async def backup(tx: Transaction, request: Request) -> Reply:
    """Get a backup file: every row and the audit log, as of one moment."""
    backups.require_whole(tx.state)
    # A full disk is one of the reasons to want a backup.
    with suppress(Full):
        await request.decide(tx, lambda tx: tx.audit("backup.create"))
    headers = {"Content-Disposition": 'attachment; filename="schemary.backup"', "Cache-Control": "no-store"}
    return Reply(b"", "application/gzip", 200, headers, chunks=packed(backups.items(request.node.replica)))


@routes.add(
    "POST", "/restore", on_admin("write", "backups"), query={"dryRun": bool}, body=RestorePart, reply=RestoreProgress
)
async def restore(tx: Transaction, request: Request) -> RestoreProgress:
    """Add the next part of a backup to an empty registry. For superusers alone."""
    part = request.json(RestorePart)
    done = backups.progress(tx, part.digest).done
    if request.flag("dryRun"):
        return RestoreProgress(done, [])
    return await backups.restore(request.node, tx.caller, part)


@routes.add("GET", "/epoch", SIGNED_IN, reply=EpochReply)
def epoch(tx: Transaction, request: Request) -> EpochReply:
    """Get a name that changes after a restore or a failover, when cached schemas should be dropped."""
    return EpochReply(epoch_of(tx.state).name)


@routes.add("GET", "/migration", on_registry("read"), query={"source": str, "revisionOnly": bool}, reply=Inventory)
async def inventory(tx: Transaction, request: Request) -> Inventory:
    """List what Confluent's API leaves out, and the versions that were copied from `source`."""
    position = request.node.replica.position
    if request.flag("revisionOnly"):
        return Inventory(position.nonce, {}, {}, {}, [], [], [])
    # It goes through every row, which would hold up other requests.
    tx = Transaction(tx.state.copy(), tx.caller)
    return await asyncio.to_thread(_inventory, tx, request.text("source"), position)


def _inventory(tx: Transaction, source: str, position: Position) -> Inventory:
    state, author = tx.state, imports.author(source)
    other = [content for content in state.contents.values() if content.format not in RECORD_FORMATS]
    other_subjects = {version.subject for content in other for version in state.holders(content.key)}
    versions, rows = state.rows(Version).values(), list(migrated_rows.every_row(state))
    tx.require("describe_configs")
    configured = {row.subject for row in rows if row.subject}
    configured.update(filter(names.is_subject, (*state.rows(Config), *state.rows(Mode))))
    named = {*state.subjects, *configured}
    hidden = {name for name in named if not (tx.may("describe", name) and tx.may("read", name))}
    hidden.update(name for name in configured if not tx.may("describe_configs", name))
    return Inventory(
        position.nonce,
        {row.scope: config_body(row) for row in imports.settings(tx, Config)},
        {row.scope: row.mode for row in imports.settings(tx, Mode)},
        {row.context: row.id for row in state.rows(Counters).values()},
        [ReservedId(row.context, row.id, row.guid) for kind in (state.rows(RetiredId).values(), other) for row in kind],
        sorted(subject for subject in other_subjects if tx.may("describe", subject)),
        [(v.subject, v.number) for v in versions if v.created_by == author and tx.may("describe", v.subject)],
        epoch=epoch_of(state).name,
        position=position.offset,
        hidden_subjects=len(hidden),
        highest_global_ids={row.context: row.global_id for row in state.rows(Counters).values()},
        details=[imports.details_of(state, version) for version in versions if version.subject not in hidden],
        rows=[row for row in rows if row.subject not in hidden],
        ledger=imports.ledger(tx, source),
    )


@routes.add("POST", "/migration", on_subject("write"), body=VersionImport)
def import_versions(tx: Transaction, request: Request) -> None:
    """In IMPORT mode, add versions and other rows exactly as given, all or none, and raise the ID counters."""
    body = request.json(VersionImport)
    if not body.source.isprintable() or len(body.source) > _MAX_SOURCE_LENGTH:
        raise WrongShape(f"The source needs to be up to {_MAX_SOURCE_LENGTH:,} printable characters")
    migrated_rows.erase(tx, body.erased_rows)
    imports.reserve_global_ids(tx, body.highest_global_ids)
    details = {(each.subject, each.version): each for each in body.details}
    for each in body.versions:
        schema_class(format := each.schema_type or "AVRO")
        sent = SchemaRequest(None, None, each.references, each.metadata, each.rule_set, each.id, each.version)
        proposal = replace(proposal_of(sent, normalize=False), text=each.schema or "", format=format)
        subject = names.canonical(each.subject or "")
        imports.copy_version(
            tx,
            subject,
            proposal,
            body.source,
            created_at=each.ts,
            deleted=bool(each.deleted),
            details=details.get((subject, each.version or 0)),
        )
    migrated_rows.put(tx, body.rows)
    imports.add_contexts(tx, body.contexts)
    imports.reserve_ids(tx, body.highest_ids)
    imports.change_ledger(tx, body.source, body.ledger)
