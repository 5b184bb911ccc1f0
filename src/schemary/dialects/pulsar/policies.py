"""The schema policies of topics, namespaces and the cluster. Bodies and replies are bare JSON scalars."""

from typing import Any

from schemary.api.pulsar import DOMAINS, LEGACY_NAMES, UNDEFINED, InvalidPolicy, NamespacePolicies
from schemary.dialects.pulsar.requests import as_level, as_strategy, topic_in
from schemary.registry.engine.transaction import Transaction
from schemary.registry.pulsar import policies, topics
from schemary.registry.pulsar.policies import CLUSTER, Holder, Name
from schemary.web.request import Request
from schemary.web.routes import Routes, on_registry, on_subject

routes = Routes()

NAMESPACE = "/namespaces/{tenant}/{namespace}"
TOPICS = [f"/{domain}/{{tenant}}/{{namespace}}/{{topic}}" for domain in DOMAINS]
CONFIGURATION = "/brokers/configuration"

STRATEGY, LEGACY = "/schemaCompatibilityStrategy", "/schemaAutoUpdateCompatibilityStrategy"
AUTO_UPDATE, ENFORCED = "/isAllowAutoUpdateSchema", "/schemaValidationEnforced"
TOPIC_STRATEGY, TOPIC_ENFORCED = ([topic + policy for topic in TOPICS] for policy in (STRATEGY, ENFORCED))

BROKER_SETTINGS: dict[str, Name] = {
    "isAllowAutoUpdateSchemaEnabled": "auto_update",
    "isSchemaValidationEnforced": "validation_enforced",
    "schemaCompatibilityStrategy": "compatibility_level",
}
DESCRIBE, ALTER = on_subject("describe_configs"), on_subject("alter_configs")
APPLIED = {"applied": bool}


@routes.add("GET", NAMESPACE, DESCRIBE, reply=NamespacePolicies)
def get_policies(tx: Transaction, request: Request) -> NamespacePolicies:
    """Get a namespace's schema policies."""
    return NamespacePolicies(
        get_strategy(tx, request) or UNDEFINED,
        get_legacy_strategy(tx, request),
        get_auto_update(tx, request),
        bool(get_enforced(tx, request)),
    )


@routes.add("GET", [NAMESPACE + STRATEGY, *TOPIC_STRATEGY], DESCRIBE, query=APPLIED, reply=str)
def get_strategy(tx: Transaction, request: Request) -> str | None:
    """Get a strategy: if none is set, UNDEFINED for a namespace and 204 for a topic, unless `applied`."""
    holder = _holder(request)
    level = policies.get(tx, holder, "compatibility_level", applied=request.flag("applied"))
    return as_strategy(level) if level else None if holder.topic else UNDEFINED


@routes.add("PUT", [NAMESPACE + STRATEGY, NAMESPACE + LEGACY, *TOPIC_STRATEGY], ALTER, body=str)
def set_strategy(tx: Transaction, request: Request) -> None:
    """Set a strategy. UNDEFINED goes back to the inherited one."""
    policies.put(tx, _holder(request), "compatibility_level", as_level(request.json(str)))


@routes.add("DELETE", TOPIC_STRATEGY, ALTER)
def remove_strategy(tx: Transaction, request: Request) -> None:
    """Go back to the namespace's strategy."""
    policies.put(tx, _holder(request), "compatibility_level", None)


@routes.add("GET", NAMESPACE + LEGACY, DESCRIBE, reply=str)
def get_legacy_strategy(tx: Transaction, request: Request) -> str:
    """Get the strategy that applies to a namespace, by its older name."""
    return LEGACY_NAMES[as_strategy(policies.get(tx, _holder(request), "compatibility_level", applied=True))]


@routes.add("GET", NAMESPACE + AUTO_UPDATE, DESCRIBE, reply=bool)
def get_auto_update(tx: Transaction, request: Request) -> bool:
    """Get whether serializers may register schemas in a namespace."""
    return bool(policies.get(tx, _holder(request), "auto_update", applied=True))


@routes.add("POST", NAMESPACE + AUTO_UPDATE, ALTER, body=bool)
def set_auto_update(tx: Transaction, request: Request) -> None:
    """Set whether serializers may register schemas in a namespace, in any dialect."""
    policies.put(tx, _holder(request), "auto_update", request.json(bool))


@routes.add("GET", [NAMESPACE + ENFORCED, *TOPIC_ENFORCED], DESCRIBE, query=APPLIED, reply=bool)
def get_enforced(tx: Transaction, request: Request) -> bool | None:
    """Get whether records need a schema: if that is not set, false for a namespace and 204 for a topic."""
    holder = _holder(request)
    enforced: bool | None = policies.get(tx, holder, "validation_enforced", applied=request.flag("applied"))
    return enforced if holder.topic else bool(enforced)


@routes.add("POST", [NAMESPACE + ENFORCED, *TOPIC_ENFORCED], ALTER, body=bool)
def set_enforced(tx: Transaction, request: Request) -> None:
    """Set whether the gateway refuses records with no schema on a topic that has one."""
    policies.put(tx, _holder(request), "validation_enforced", request.json(bool))


@routes.add("DELETE", TOPIC_ENFORCED, ALTER)
def remove_enforced(tx: Transaction, request: Request) -> None:
    """Go back to the namespace's validation policy."""
    policies.put(tx, _holder(request), "validation_enforced", None)


@routes.add("GET", CONFIGURATION, on_registry("describe_configs"), reply=list[str])
def list_settings(tx: Transaction, request: Request) -> list[str]:
    """List the names of the cluster's settings."""
    return list(BROKER_SETTINGS)


@routes.add("GET", f"{CONFIGURATION}/values", on_registry("describe_configs"), reply=dict[str, str])
def get_changed_settings(tx: Transaction, request: Request) -> dict[str, str]:
    """Get the cluster's settings that have been set."""
    return _settings(tx, applied=False)


@routes.add("GET", f"{CONFIGURATION}/runtime", on_registry("describe_configs"), reply=dict[str, str])
def get_settings(tx: Transaction, request: Request) -> dict[str, str]:
    """Get the cluster's settings, defaults included."""
    return _settings(tx, applied=True)


@routes.add("POST", CONFIGURATION + "/{name}/{value}", on_registry("alter_configs"))
def set_setting(tx: Transaction, request: Request) -> None:
    """Change one of the cluster's settings. The strategy is the global compatibility level."""
    name, text = _setting(request), request.params["value"]
    if name != "compatibility_level" and text.lower() not in ("true", "false"):
        raise InvalidPolicy(f"{request.params['name']} can only be true or false.")
    policies.put(tx, CLUSTER, name, as_level(text) if name == "compatibility_level" else text.lower() == "true")


@routes.add("DELETE", CONFIGURATION + "/{name}", on_registry("alter_configs"))
def remove_setting(tx: Transaction, request: Request) -> None:
    """Go back to a cluster setting's default."""
    policies.put(tx, CLUSTER, _setting(request), None)


def _holder(request: Request) -> Holder:
    if "topic" in request.params:
        return policies.of_topic(topic_in(request))
    return policies.of_namespace(topics.group_for(request.params["tenant"], request.params["namespace"]))


def _setting(request: Request) -> Name:
    if (key := request.params["name"]) not in BROKER_SETTINGS:
        raise InvalidPolicy(f"There is no setting {key[:100]!r}. The settings are {', '.join(BROKER_SETTINGS)}.")
    return BROKER_SETTINGS[key]


def _settings(tx: Transaction, *, applied: bool) -> dict[str, str]:
    values: dict[str, Any] = {
        key: policies.get(tx, CLUSTER, name, applied=applied) for key, name in BROKER_SETTINGS.items()
    }
    return {
        key: as_strategy(value) if isinstance(value, str) else str(value).lower()
        for key, value in values.items()
        if value is not None
    }
