"""Saving and deleting a connection together with what hangs on its name, so that a namesake inherits nothing."""

from schemary.registry.engine.transaction import Transaction
from schemary.registry.monitoring import alerts, connections
from schemary.registry.monitoring.connections import Connection
from schemary.registry.security import acls


def save_connection(tx: Transaction, connection: Connection, *, replacing: Connection | None) -> None:
    connections.save(tx, connection, replacing=replacing)
    if replacing is None:
        # Release 0.2.0 left a deleted connection's alert rules in the store.
        alerts.remove_all(tx, connection.name)


def remove_connection(tx: Transaction, name: str) -> None:
    connections.remove(tx, name)
    alerts.remove_all(tx, name)
    named = {"resource_type": "CONNECTION", "pattern_type": "LITERAL", "resource": name}
    acls.delete_allows(tx, acls.matching(tx, named))
