"""The settings that decide for many topics at once."""

from schemary.gateway.validation.policy import validations_by_topic
from schemary.model import names
from schemary.registry.engine.schema_rows import Placement, Policy, Version
from schemary.registry.engine.state import State
from schemary.registry.topics import settings
from schemary.registry.wiring import WIRING
from tests.support.gateway import GatewayProcess
from tests.support.kafka_wire import Wire, batch


def enforced(*rows):
    state = State(WIRING)
    for row in rows:
        state.apply((row.table, row.key, row))
        # Reading at each step shows that no change is hidden by a cached view.
        view = settings.gateway_update(state, None).view
    return {topic: list(only.enforced_subjects) for topic, (only,) in validations_by_topic(view).items()}


def version(subject, state="ENABLED"):
    return Version(subject, 1, 1, 1, "1", 0, 0, "tests", state)


def policy(scope, on=True):
    return Policy(scope, validation_enforced=on)


def test_under_pulsars_policy_a_topic_is_validated_once_it_has_a_schema():
    default = policy(names.group_scope(".", "default"))

    assert enforced(version("orders")) == {}
    assert enforced(default, version("orders")) == {"orders": ["orders"]}
    assert enforced(default, version("orders-value"))["orders"] == ["orders-value"]
    assert enforced(default, version("orders"), version("orders", "DISABLED")) == {}
    assert "orders" not in enforced(default, version("orders-value"), policy("orders", on=False))
    assert enforced(version("orders-value"), policy("orders")) == {"orders": ["orders-value"]}


def test_a_setting_puts_a_topic_in_another_namespace():
    rows = (
        policy(names.group_scope(".", "shop/eu")),
        Placement("shop/eu:orders", 0, "shop/eu"),
        version("shop/eu:orders"),
    )

    assert enforced(*rows) == {}
    assert enforced(*rows, settings.Topic("orders", {"schemary.namespace": "shop/eu"})) == {
        "orders": ["shop/eu:orders"]
    }


def test_the_cluster_setting_says_which_keys_count(empty_api, broker):
    keys = {"a": "redpanda.value.schema.id.validation", "b": "confluent.value.schema.validation"}
    for topic, key in keys.items():
        empty_api.ok("PATCH", f"/api/v1/topics/{topic}", {"settings": {key: "true"}})

    with GatewayProcess(broker.address, empty_api.url) as gateway:
        for mode, codes in {"compat": [87, 87], "redpanda": [87, 0], "none": [0, 0]}.items():
            empty_api.ok("PUT", "/api/v1/settings/enable_schema_id_validation", {"value": mode})
            with Wire(gateway.port) as wire:
                assert [wire.produce(topic, batch(b"bad")).error_code for topic in keys] == codes

    assert empty_api.send("PATCH", "/api/v1/topics/a", {"settings": {keys["a"]: None}}).status == 409
