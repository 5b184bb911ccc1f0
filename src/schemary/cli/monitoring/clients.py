"""The clients of the running command."""

from schemary.cli.connection import connection
from schemary.client.alerts import AlertsClient
from schemary.client.connections import ConnectionsClient


def connections_client() -> ConnectionsClient:
    return ConnectionsClient(connection().registry())


def alerts_client() -> AlertsClient:
    return AlertsClient(connection().registry())
