"""Every route under `/api/v1`, and Redpanda's additions. Errors have Confluent's shape, so one client reads all."""

from schemary.dialects.confluent.errors import render_error
from schemary.dialects.native import (
    acls,
    alerts,
    audit,
    cluster,
    connections,
    consumers,
    inheritance,
    keys,
    search,
    severities,
    standby,
    topics,
    transfer,
    undeleting,
    unportable,
    usage,
    users,
    webhooks,
)
from schemary.web.routes import Api

NATIVE = Api(
    "Schemary",
    ["/api/v1"],
    [
        route
        for module in (
            acls,
            cluster,
            topics,
            consumers,
            usage,
            audit,
            inheritance,
            keys,
            severities,
            standby,
            transfer,
            undeleting,
            unportable,
            users,
            webhooks,
            search,
            connections,
            alerts,
        )
        for route in module.routes
    ],
    render_error,
)
REDPANDA = Api("Redpanda", [""], [*acls.redpanda_routes, *cluster.redpanda_routes], render_error)
