"""Carrying out a plan on the target. Each step can be repeated, so a run that was cut off can be run again."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import AbstractContextManager, suppress
from typing import TypeVar

import msgspec

from schemary.api.associations import AssociationEntry, AssociationRequest
from schemary.api.confluent import Association, SchemaReply, SchemaRequest
from schemary.api.transfer import VersionImport
from schemary.client.base import Query, path
from schemary.client.errors import NotFound, optional
from schemary.model import names
from schemary.model.inheritance import DEFAULT_LEVEL, DEFAULT_MODE
from schemary.transfer.batches import batches
from schemary.transfer.migration.key_writing import write_keys
from schemary.transfer.migration.plan import Plan, waves
from schemary.transfer.migration.remote import Remote, prefixed
from schemary.transfer.migration.snapshot import ROOT_SCOPES, Config, Entry, Snapshot
from schemary.transfer.progress import Progress

T = TypeVar("T")

_PLACEHOLDER = "schemary-highest-id"


class Writer:
    def __init__(self, target: Remote, source_name: str, progress: Progress) -> None:
        self._target, self._client, self._source_name, self._progress = target, target.client, source_name, progress

    def set_modes(self, desired: Mapping[str, str | None], held: Mapping[str, str]) -> None:
        """The default context comes last, since its mode is what tells a follower whether to go on."""
        changes = {scope: mode for scope, mode in desired.items() if held.get(scope) != mode}
        self._each("Setting modes", self._set_mode, [item for item in changes.items() if item[0] not in ROOT_SCOPES])
        if names.GLOBAL_SCOPE in changes:
            with optional():
                self._set_mode((names.GLOBAL_SCOPE, changes[names.GLOBAL_SCOPE]))
        if "" in desired:
            self._set_mode(("", desired[""]))

    def carry_out(self, plan: Plan, source: Snapshot, held: Snapshot) -> None:
        # An alias would take the writes that are meant for the subject's own versions.
        aliased = [subject for subject in plan.subjects if "alias" in held.configs.get(subject, ())]
        self._replace_configs(held, {subject: _without_alias(held.configs[subject]) for subject in aliased})
        # First, or a producer that found a schema without its DEK would make another.
        write_keys(self._target, plan.keys, held.keys)
        self._each("Deleting associations", self._dissociate, plan.dissociate)
        for rows in batches(plan.erase_rows, _size):
            self._send(VersionImport(self._source_name, erased_rows=rows), "the deletion of rows")
        # What refers to an erased version is erased too, or it would have been a fault of the source.
        self._delete(plan.erase, self._erase)
        deleted = self._add_in_batches(plan) if self._target.native else self._add_singly(plan, source)
        self._delete([*plan.soft_delete, *deleted], self._soft_delete)
        self._each("Copying associations", self._associate, plan.associate)
        self._replace_configs(held, plan.configs)
        # After the configs, since a row can hold a level that Confluent's API has no name for.
        for rows in batches(plan.rows, _size):
            self._send(VersionImport(self._source_name, rows=rows), "rows")

    def _replace_configs(self, held: Snapshot, configs: Mapping[str, Config]) -> None:
        """A PUT changes only the fields that it names. Schemary clears one that is null, and others may not."""
        outdated = {scope: held.configs.get(scope, {}).keys() - config for scope, config in configs.items() if config}
        if self._target.native:
            configs = {scope: dict.fromkeys(outdated.get(scope, ())) | config for scope, config in configs.items()}
        else:
            self._each("Clearing configs", self._set_config, [(scope, {}) for scope in outdated if outdated[scope]])
        self._each("Copying configs", self._set_config, list(configs.items()))

    def _add_in_batches(self, plan: Plan) -> list[Entry]:
        if plan.highest_global_ids:
            # First, so that a version which gets a new global ID takes none that another has to keep.
            self._send(VersionImport(self._source_name, highest_global_ids=plan.highest_global_ids), "the global IDs")
        with self._progress("Copying versions", len(plan.add)) as advance:
            for batch in batches((entry for wave in waves(plan.add) for entry in wave), _size):
                details = [entry.details for entry in batch if entry.details]
                body = VersionImport(self._source_name, list(map(_as_reply, batch)), details=details)
                self._send(body, str(batch[0]) if len(batch) == 1 else "versions")
                advance(len(batch))
        if plan.contexts or plan.highest_ids:
            self._send(VersionImport(self._source_name, [], plan.contexts, plan.highest_ids), "the contexts")
        return []

    def _send(self, body: VersionImport, what: str) -> None:
        assert self._target.native is not None
        with _about(what):
            self._target.native.import_versions(body)

    def _add_singly(self, plan: Plan, source: Snapshot) -> list[Entry]:
        """Returns what is still to be soft-deleted.

        That waits, since Confluent erases a soft-deleted version when its schema comes again. But a version that
        live ones refer to can be deleted only before they arrive.
        """
        needed = {key for entry in plan.add if not entry.deleted for key in entry.targets}
        with self._progress("Copying versions", len(plan.add)) as advance:
            for wave in waves(plan.add):
                self._each("Copying", self._import, wave)
                self._each("Deleting", self._soft_delete, [e for e in wave if e.deleted and e.key in needed])
                advance(len(wave))
        used = {entry.context_id for entry in source.versions.values()}
        for context, id in plan.highest_ids.items():
            if (context, id) not in used:
                self._reserve(context, id)
        return [entry for entry in plan.add if entry.deleted and entry.key not in needed]

    def _reserve(self, context: str, id: int) -> None:
        """Other products move their counter only when they see an ID, so they are shown one for a moment."""
        text = f'{{"type":"fixed","name":"Reserved","size":{id}}}'
        entry = Entry(names.qualify(context, _PLACEHOLDER), 1, id, "AVRO", text, (), None, None, False, None, None)
        self._import(entry)
        self._client.purge_subject(entry.subject)

    def _import(self, entry: Entry) -> None:
        format = None if entry.format == "AVRO" else entry.format
        references = entry.references or None
        body = SchemaRequest(entry.text, format, references, entry.metadata, entry.rule_set, entry.id, entry.number)
        with _about(str(entry)):
            route = path("subjects", entry.subject, "versions")
            self._client.send("POST", route, query={"verbatim": True}, body=body, repeatable=True)

    def _delete(self, entries: Iterable[Entry], delete: Callable[[Entry], None]) -> None:
        for wave in reversed(waves(entries, keep_order=False)):
            self._each("Deleting", delete, wave)

    def _soft_delete(self, entry: Entry) -> None:
        with _about(f"the deletion of {entry}"), suppress(NotFound):
            self._client.delete_version(*entry.key)

    def _erase(self, entry: Entry) -> None:
        with _about(f"the deletion of {entry}"), suppress(NotFound):
            self._client.purge_version(*entry.key)

    def _associate(self, row: Association) -> None:
        entry = AssociationEntry(row.subject, row.association_type, row.lifecycle, row.frozen)
        body = AssociationRequest(
            row.resource_name, row.resource_namespace, row.resource_id, row.resource_type, [entry]
        )
        with _about(f"the association of '{row.subject}'"):
            self._client.send("POST", "/associations", body=body, repeatable=True)

    def _dissociate(self, row: Association) -> None:
        # A frozen one goes only by cascade, which spares the subject in IMPORT mode.
        query: Query = {"associationType": row.association_type, "cascadeLifecycle": row.frozen}
        with _about(f"the association of '{row.subject}'"), suppress(NotFound):
            self._client.send("DELETE", path("associations", "resources", row.resource_id), query=query)

    def _set_config(self, change: tuple[str, Config]) -> None:
        scope, config = change
        with _about(f"the config of {names.describe(scope)}"):
            if config:
                query: Query = {"force": True} if self._target.native else {}
                self._client.send("PUT", path("config", scope) if scope else "/config", query=query, body=config)
            elif scope:
                with suppress(NotFound):
                    self._client.delete_config(scope)
            elif not _can(lambda: self._client.delete_config(None)):
                self._client.send("PUT", "/config", body={"compatibility": DEFAULT_LEVEL})

    def _set_mode(self, change: tuple[str, str | None]) -> None:
        scope, mode = change
        with _about(f"the mode of {names.describe(scope)}"):
            if mode:
                self._client.set_mode(scope or None, mode, force=True)
            elif scope:
                with suppress(NotFound):
                    self._client.delete_mode(scope)
            elif not _can(lambda: self._client.delete_mode(None)):
                self._client.set_mode(None, DEFAULT_MODE)

    def _each(self, description: str, job: Callable[[T], None], items: Sequence[T]) -> None:
        self._target.fan_out(description, job, items)


def _size(item: object) -> int:
    return len(msgspec.json.encode(item))


def _without_alias(config: Config) -> Config:
    return {name: value for name, value in config.items() if name != "alias"}


def _as_reply(entry: Entry) -> SchemaReply:
    content = entry.format, entry.references, entry.metadata, entry.rule_set, entry.text
    return SchemaReply(
        entry.subject, entry.number, entry.id, None, *content, ts=entry.created_at, deleted=entry.deleted
    )


def _can(call: Callable[[], None]) -> bool:
    """Not every product can delete its global settings."""
    with optional():
        call()
        return True
    return False


def _about(what: str) -> AbstractContextManager[None]:
    return prefixed(f"The target refused {what}")
