"""Which settings apply to a scope. The server, `plan`, migration and the console all ask here.

A subject inherits from its group, then from its context, then from `GLOBAL_SCOPE`, and last from the defaults. The
default context is one context among others, so named contexts do not inherit from it.

Each scope may have a record of settings. Those in `ONE_BY_ONE` come from the nearest record that sets them. All others,
such as default metadata, come from the nearest record alone, even if it leaves them out, as they do in Confluent.
"""

from collections import ChainMap
from collections.abc import Iterable, Mapping
from typing import Any, Final

from schemary.formats.severities import Severities, Severity
from schemary.formats.table import RECORD_FORMATS
from schemary.model import names

DEFAULT_LEVEL: Final = "BACKWARD"
DEFAULT_MODE: Final = "READWRITE"

ONE_BY_ONE = {
    "compatibility_level": "compatibility",
    "compatibility_policy": "compatibilityPolicy",
    "compatibility_group": "compatibilityGroup",
    "normalize": "normalize",
    "validate_fields": "validateFields",
    "validate_new_schemas": "validateNewSchemas",
    "validate_rules": "validateRules",
}
"""Each one's stored name, with its name in `PUT /config` and in manifests."""

_EITHER_NAME = frozenset((*ONE_BY_ONE, *ONE_BY_ONE.values()))


def scopes_for(scope: str, group: str | None = None) -> list[str]:
    """The scopes whose settings bear on `scope`, nearest first. `group` is a subject's, where it is known."""
    context = names.context_of(scope)
    scopes = [scope]
    if group is not None and names.is_subject(scope):
        scopes.append(names.group_scope(context, group))
    scopes += [names.qualify(context), names.GLOBAL_SCOPE]
    return list(dict.fromkeys(scopes))


def merge(records: Iterable[Mapping[str, Any]]) -> dict[str, Any]:
    """The settings in force, from records given nearest first. None is "not set", and an empty record is no record."""
    merged: dict[str, Any] = {}
    for record in records:
        is_nearest = not merged
        for name, value in record.items():
            if value is not None and (is_nearest or name in _EITHER_NAME):
                merged.setdefault(name, value)
    return merged


def merge_severities(records: Iterable[Severities]) -> dict[str, Severity]:
    """Each kind of finding has its severity from the nearest record that sets one. Records are given nearest first."""
    return dict(sorted(ChainMap(*map(dict, records)).items()))


def in_force(records: Mapping[str, Mapping[str, Any]], scope: str, group: str | None = None) -> dict[str, Any]:
    """`merge`, for records that are kept by scope."""
    return merge(records[each] for each in scopes_for(scope, group) if each in records)


def default_level(format: str, own_default: str | None = None) -> str:
    """The level where no scope sets one. The API that creates a subject may give it a default of its own."""
    return own_default or (DEFAULT_LEVEL if format in RECORD_FORMATS else "NONE")
