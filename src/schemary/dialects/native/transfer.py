"""Backups, and the parts of a migration that Confluent's API has no words for."""

from contextlib import suppress

from msgspec.structs import replace

from schemary.api.backup_file import packed
from schemary.api.confluent import SchemaRequest
from schemary.api.transfer import EpochReply, Inventory, ReservedId, RestorePart, RestoreProgress, VersionImport
from schemary.dialects.confluent.requests import proposal_of
from schemary.dialects.confluent.settings import config_body
from schemary.formats.table import RECORD_FORMATS
from schemary.model import names
from schemary.registry.admin import backups, imports
from schemary.registry.engine.epochs import epoch_of
from schemary.registry.engine.schema_rows import Config, Counters, Mode, RetiredId, Version
from schemary.registry.engine.transaction import Transaction
from schemary.store.errors import Full
from schemary.web.errors import WrongShape
from schemary.web.replies import Reply
from schemary.web.request import Request
from schemary.web.routes import SIGNED_IN, Routes, on_admin, on_registry, on_subject

routes = Routes()

_MAX_SOURCE_LENGTH = 1000


@routes.add("GET", "/backup", on_admin("read", "backups"), reply=bytes)
async def backup(tx: Transaction, request: Request) -> Reply:
    """Get a backup file: every row and the audit trail, as of one moment."""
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


@routes.add("GET", "/migration", on_registry("read"), query={"source": str}, reply=Inventory)
def inventory(tx: Transaction, request: Request) -> Inventory:
    """List all configs and modes, the highest IDs, and the versions that were copied from `source`."""
    state, author = tx.state, imports.author(request.text("source"))
    other = [content for content in state.contents.values() if content.format not in RECORD_FORMATS]
    other_subjects = {version.subject for content in other for version in state.holders(content.key)}
    copied = (version for version in state.rows(Version).values() if version.created_by == author)
    return Inventory(
        request.node.replica.position.nonce,
        {row.scope: config_body(row) for row in imports.settings(tx, Config)},
        {row.scope: row.mode for row in imports.settings(tx, Mode)},
        {row.context: row.id for row in state.rows(Counters).values()},
        [ReservedId(row.context, row.id, row.guid) for rows in (state.rows(RetiredId).values(), other) for row in rows],
        sorted(subject for subject in other_subjects if tx.may("describe", subject)),
        [(version.subject, version.number) for version in copied if tx.may("describe", version.subject)],
    )


@routes.add("POST", "/migration", on_subject("write"), body=VersionImport)
def import_versions(tx: Transaction, request: Request) -> None:
    """In IMPORT mode, add versions exactly as given, all or none, and raise the contexts' ID counters."""
    body = request.json(VersionImport)
    if not body.source.isprintable() or len(body.source) > _MAX_SOURCE_LENGTH:
        raise WrongShape(f"The source needs to be up to {_MAX_SOURCE_LENGTH:,} printable characters")
    for each in body.versions:
        sent = SchemaRequest(
            None, each.schema_type, each.references, each.metadata, each.rule_set, each.id, each.version
        )
        proposal = replace(proposal_of(sent, normalize=False), text=each.schema or "")
        subject = names.canonical(each.subject or "")
        imports.copy_version(tx, subject, proposal, body.source, created_at=each.ts, deleted=bool(each.deleted))
    imports.add_contexts(tx, body.contexts)
    imports.reserve_ids(tx, body.highest_ids)
