"""Creating, changing, pausing and deleting exporters. `offset` is always that of the audit log's last entry."""

import re
import secrets

from msgspec.structs import replace

from schemary.api.exporters import CONTEXT_TYPES, URL, ExporterBody
from schemary.model.names import DEFAULT_CONTEXT
from schemary.registry import errors
from schemary.registry.engine.epochs import epoch_of
from schemary.registry.engine.transaction import Transaction
from schemary.registry.exporters import config, selection
from schemary.registry.exporters.rows import PLACEHOLDER, Exporter, ExportProgress
from schemary.runtime.vault import Vault

MAX_EXPORTERS = 50
_EXPORTER_NAME = re.compile(r"\w[\w.-]{0,255}", re.ASCII)


def named(tx: Transaction, name: str) -> tuple[Exporter, ExportProgress]:
    if exporter := tx.state.get(Exporter, name):
        return exporter, tx.state.rows(ExportProgress)[name]
    raise errors.ExporterNotFound(f"Exporter '{name}' not found")


def described(exporter: Exporter) -> ExporterBody:
    naming = exporter.context_type, exporter.context, exporter.rename_format
    return ExporterBody(exporter.name, list(exporter.subjects), *naming, config.shown(exporter.config))


def create(tx: Transaction, body: ExporterBody, vault: Vault, offset: int) -> None:
    tx.require_admin("alter", "exporters")
    if not _EXPORTER_NAME.fullmatch(name := body.name or ""):
        raise errors.InvalidExporterName(
            "An exporter's name has 1 to 256 letters, digits, underscores, dashes and dots"
        )
    if tx.state.get(Exporter, name):
        raise errors.ExporterExists(f"Exporter '{name}' already exists")
    if len(tx.state.rows(Exporter)) >= MAX_EXPORTERS:
        raise errors.TooManyExporters(f"There are {MAX_EXPORTERS} exporters, which is the limit")
    exporter = _edited(tx, Exporter(name, secrets.token_hex(4), tx.caller, tx.now), body, vault)
    tx.put(_afresh(tx, name, offset))
    tx.put(exporter)
    tx.audit("exporter.create", target=name, after=described(exporter))


def update(tx: Transaction, name: str, body: ExporterBody, vault: Vault, offset: int) -> None:
    """Whoever changes an exporter becomes its owner, or a new URL would get what only the last owner may read."""
    old, progress = _paused(tx, name)
    new = _edited(tx, old, body, vault)
    if _destination(new) != _destination(old):
        tx.put(replace(_afresh(tx, name, offset), holder=progress.holder, not_before=progress.not_before))
    elif new.subjects != old.subjects:
        tx.put(comparing_all(progress, tx.now))
    _put(tx, new)
    tx.audit("exporter.update", target=name, before=described(old), after=described(new))


def pause(tx: Transaction, name: str) -> None:
    tx.require_admin("alter", "exporters")
    exporter, _ = named(tx, name)
    if not exporter.paused:
        _put(tx, replace(exporter, paused=True))
        tx.audit("exporter.pause", target=name)


def halt(tx: Transaction, name: str, reason: str) -> None:
    """For the server, when an exporter cannot go on without a person."""
    exporter, progress = named(tx, name)
    _put(tx, replace(exporter, paused=True))
    tx.put(replace(progress, trace=reason))
    tx.audit("exporter.fail", target=name, after={"trace": reason})


def resume(tx: Transaction, name: str, offset: int) -> None:
    tx.require_admin("alter", "exporters")
    exporter, progress = named(tx, name)
    if not exporter.paused:
        if progress.started:
            raise errors.ExporterRunning(f"Exporter '{name}' is already running")
        raise errors.ExporterStarting(f"Exporter '{name}' is already starting")
    if progress.epoch != epoch_of(tx.state).name:
        progress = _afresh(tx, name, offset)
    lease_end = progress.not_before if progress.holder else 0
    tx.put(replace(progress, started=False, trace="", failures=0, not_before=lease_end))
    _put(tx, replace(exporter, paused=False))
    tx.audit("exporter.resume", target=name)


def reset(tx: Transaction, name: str) -> None:
    exporter, progress = _paused(tx, name)
    tx.put(comparing_all(progress, tx.now))
    _put(tx, exporter)
    tx.audit("exporter.reset", target=name)


def remove(tx: Transaction, name: str) -> None:
    tx.require_admin("alter", "exporters")
    exporter, progress = named(tx, name)
    tx.erase(exporter)
    tx.erase(progress)
    tx.audit("exporter.delete", target=name, before=described(exporter))


def comparing_all(progress: ExportProgress, now: int) -> ExportProgress:
    """The offset stays, since only the audit log tells of the permanent deletes that the target has yet to see."""
    return replace(progress, compared_to="", comparing_since=now, last_copy=None)


def _afresh(tx: Transaction, name: str, offset: int) -> ExportProgress:
    return comparing_all(ExportProgress(name, epoch_of(tx.state).name, offset), tx.now)


def _paused(tx: Transaction, name: str) -> tuple[Exporter, ExportProgress]:
    tx.require_admin("alter", "exporters")
    exporter, progress = named(tx, name)
    if not exporter.paused:
        raise errors.ExporterNotPaused(f"Exporter '{name}' is not paused. Pause it first.")
    return exporter, progress


def _put(tx: Transaction, exporter: Exporter) -> None:
    tx.put(replace(exporter, revision=exporter.revision + 1))


def _destination(exporter: Exporter) -> tuple[str, ...]:
    return exporter.config[URL], exporter.context_type, exporter.context, exporter.rename_format


def _edited(tx: Transaction, old: Exporter, body: ExporterBody, vault: Vault) -> Exporter:
    context_type = (body.context_type or old.context_type).upper()
    if context_type not in CONTEXT_TYPES:
        raise errors.InvalidExporterConfig(f"The context type has to be one of {', '.join(CONTEXT_TYPES)}")
    if context_type != "CUSTOM" and body.context not in (None, "", DEFAULT_CONTEXT, old.context):
        raise errors.InvalidExporterConfig("A context needs the context type CUSTOM")
    rename_format = old.rename_format if body.subject_rename_format is None else body.subject_rename_format
    new = replace(
        old,
        owner=tx.caller,
        saved_at=tx.now,
        # Terraform sends an empty list where none is given.
        subjects=tuple(body.subjects or old.subjects),
        context_type=context_type,
        context=(body.context or old.context) if context_type == "CUSTOM" else DEFAULT_CONTEXT,
        rename_format=rename_format or PLACEHOLDER,
        config=config.changed(old.name, old.config, body.config or {}, vault),
    )
    selection.check(new)
    selection.require_readable(tx, new)
    return new
