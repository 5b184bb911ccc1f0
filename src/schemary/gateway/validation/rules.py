"""From a topic's settings to what is checked on it."""

from collections.abc import Sequence
from typing import NamedTuple

from schemary.api.topics import ACTION, GatewayView
from schemary.model.names import DEFAULT_CONTEXT
from schemary.records.framing import ApicurioId, Part
from schemary.records.strategies import DEFAULT_STRATEGY

_PARTS: tuple[Part, ...] = ("key", "value")
_PREFIXES: dict[str, tuple[ApicurioId | None, tuple[int, ...]]] = {
    "confluent": (None, (4, 16)),
    "contentId:4": ("contentId", (4,)),
    "contentId:8": ("contentId", (8,)),
    "globalId:4": ("globalId", (4,)),
    "globalId:8": ("globalId", (8,)),
}


class Rule(NamedTuple):
    """For the keys or the values of one topic."""

    topic: str
    part: Part
    context: str
    strategy: str
    also: Sequence[str]
    """Subjects whose schemas pass besides the strategy's: those that Pulsar's policy enforces."""
    apicurio: ApicurioId | None
    widths: tuple[int, ...]
    """Of the ID in a prefix, in bytes."""
    payload: bool
    warn: bool


def rules_by_topic(view: GatewayView, context: str = DEFAULT_CONTEXT) -> dict[str, tuple[Rule, ...]]:
    if view.mode == "none":
        return {}
    found = {}
    for topic in view.topics.keys() | view.enforced.keys():
        if rules := tuple(filter(None, (_rule(view, topic, part, context) for part in _PARTS))):
            found[topic] = rules
    return found


def _rule(view: GatewayView, topic: str, part: Part, context: str) -> Rule | None:
    settings = view.topics.get(topic, {})
    enforced = view.enforced.get(topic, ()) if part == "value" else ()

    def either(redpanda: str, confluent: str) -> str | None:
        twin = settings.get(f"confluent.{part}.{confluent}") if view.mode == "compat" else None
        return settings.get(f"redpanda.{part}.{redpanda}", twin)

    payload = settings.get(f"schemary.{part}.payload.validation") == "true"
    if not (payload or enforced or either("schema.id.validation", "schema.validation") == "true"):
        return None
    strategy = either("subject.name.strategy", "subject.name.strategy") or DEFAULT_STRATEGY
    apicurio, widths = _PREFIXES[settings.get(f"schemary.{part}.id.prefix", "confluent")]
    warn = settings.get(ACTION) == "warn"
    return Rule(topic, part, context, strategy, enforced, apicurio, widths, payload, warn)
