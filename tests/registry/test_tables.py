"""The list of tables, and what a backup does with each."""

import pkgutil
from importlib import import_module

import pytest
from msgspec import Raw

import schemary.registry
from schemary.api.transfer import Item, RestorePart, StoredRow
from schemary.model.errors import Invalid
from schemary.registry.admin import backups, migrated_rows
from schemary.registry.engine.node import SERVER
from schemary.registry.engine.rows import Attachment, Row
from schemary.registry.engine.schema_rows import Scoped
from schemary.registry.engine.write_lease import Lease
from schemary.registry.errors import Conflict
from schemary.registry.security import roles
from schemary.registry.subjects import comments, registering
from schemary.registry.subjects.proposals import Proposal
from schemary.registry.tables import TABLES
from schemary.store.errors import Unusable
from tests.support.registry import Registry, record, rows_of

FORMAT_1 = {
    "acl", "alert_rule", "artifact", "association", "branch", "comment", "config", "connection", "content", "context",
    "counter", "delivery", "draft", "environment", "group", "group-notes", "incident", "mode", "placement", "policy",
    "pulsar", "restoring", "retired", "retired-global", "role", "session", "setting", "sighting", "token", "topic",
    "turn", "user", "version", "version-notes", "webhook",
}  # fmt: skip


def descendants(kind):
    return {each for child in kind.__subclasses__() for each in (child, *descendants(child))}


def backup_of(registry):
    async def collect():
        return [item async for item in backups.items(registry.node.replica)]

    return registry.wait(collect())


def restore(registry, items, skip_ids=None):
    part = RestorePart("digest", len(items), 0, [Item(table, Raw(value)) for table, value in items], skip_ids)
    registry.wait(backups.restore(registry.node, SERVER, part))


def test_every_type_of_row_is_listed():
    for module in pkgutil.walk_packages(schemary.registry.__path__, "schemary.registry."):
        import_module(module.name)
    assert descendants(Row) - {Attachment, Scoped} == set(TABLES.backup)


def test_each_table_has_a_name_of_its_own_and_no_stored_name_is_lost():
    names = [kind.table for kind in TABLES.backup]
    assert len(set(names)) == len(names)
    assert set(names) >= FORMAT_1


@pytest.mark.parametrize(
    "stored", [(b"future/key", b"[1,{}]"), (b"context/.a", b'[2,{"name":".a"}]'), (b"config/s", b'[3,{"scope":"s"}]')]
)
def test_a_record_of_a_newer_release_is_refused(stored):
    with pytest.raises(Unusable, match="newer Schemary"):
        TABLES.from_record(stored)


def test_a_backup_restores_all_but_the_write_lease(registry):
    registry.register("orders", record(id="int"))
    registry.run(roles.create_role, "readers")
    expected = rows_of(registry.state)
    registry.run(lambda tx: tx.put(Lease()))
    with Registry() as empty:
        restore(empty, backup_of(registry), skip_ids=0)
        restored = rows_of(empty.state)
        assert restored.pop("epoch")
        assert restored == expected


def test_a_backup_has_protobufs_comments(registry):
    text = 'syntax = "proto3";\n// Mine\nmessage M {}\n'
    version = registry.run(registering.register, "pings", Proposal(text, "PROTOBUF"))
    with Registry() as empty:
        restore(empty, backup_of(registry))
        assert comments.commented_text(empty.state, version) == text


def test_a_registry_is_empty_with_a_role_but_not_with_a_setting_of_a_subject(registry):
    registry.register("orders", record(id="int"))
    with Registry() as set_up, Registry() as used:
        set_up.run(roles.create_role, "readers")
        restore(set_up, backup_of(registry))
        assert set_up.numbers("orders") == [1]
        used.configure("other", compatibility_level="NONE")
        with pytest.raises(Conflict, match=r"not empty \(config: 1\)"):
            restore(used, backup_of(registry))


def test_neither_a_migration_nor_a_backup_brings_in_a_consumer_without_a_declaration():
    value = '{"subject": "a", "version": 0, "name": "c", "declared_by": "ann"}'
    with Registry() as registry, pytest.raises(Invalid, match="needs a declaration"):
        registry.run(migrated_rows.put, [StoredRow("consumer", "c/a", value)])
    with pytest.raises(Invalid, match="needs a declaration"):
        backups.decoded("consumer", f"[1,{value}]".encode())
