"""From the ID that a record carries to the schema that it means."""

from schemary.api.usage import Label
from schemary.model import names
from schemary.registry.apicurio.catalog import BY_GLOBAL_ID
from schemary.registry.engine.state import BY_GUID, State
from schemary.registry.topics import sightings
from schemary.registry.usage.rows import UNKNOWN, Written


def resolve(state: State, topic: str, context: str, label: Label) -> Written | None:
    """`context` is the reporter's. None for a key without a known schema, since plain keys are usual."""
    places = _places(state, topic, context, label)
    own = [place for place in places if place[0] == context]
    if found := own or (places if len(places) == 1 else []):
        return Written(label.part, *min(found))
    return Written("value", names.DEFAULT_CONTEXT, UNKNOWN) if label.part == "value" else None


def _places(state: State, topic: str, context: str, label: Label) -> list[tuple[str, int]]:
    """The contexts and IDs that it may mean."""
    if isinstance(label.value, str):
        places = [(content.context, content.id) for content in state.find(BY_GUID, label.value)]
    elif label.kind == "globalId":
        return [(context, version.id) for version in state.find(BY_GLOBAL_ID, (context, label.value))]
    else:
        places = [(home, label.value) for home in sightings.homes(state, topic, label.value, context)]
    named = [
        (home, id)
        for home, id in places
        if any(version.id == id for version in state.subjects.get(names.qualify(home, f"{topic}-{label.part}"), ()))
    ]
    return named or places
