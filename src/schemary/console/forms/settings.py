"""The settings of a subject, a context or a registry, as form fields and back."""

from typing import Any, NamedTuple

from schemary.console.backends.interface import Backend, EffectiveSettings
from schemary.console.forms import contracts
from schemary.console.forms.fields import Fields
from schemary.console.forms.revisions import is_edited
from schemary.console.request import PageRequest
from schemary.formats.kinds import settable_kinds
from schemary.model import names
from schemary.model.contracts import Metadata, RuleSet
from schemary.registry.engine.schema_rows import Policy
from schemary.web.errors import BadRequest

LEVELS = {
    "BACKWARD": "The new schema can read what the latest one wrote. Upgrade consumers first.",
    "BACKWARD_TRANSITIVE": "The new schema can read what any earlier one wrote.",
    "FORWARD": "The latest schema can read what the new one writes. Upgrade producers first.",
    "FORWARD_TRANSITIVE": "Every earlier schema can read what the new one writes.",
    "FULL": "Both ways, with the latest schema. Upgrade in any order.",
    "FULL_TRANSITIVE": "Both ways, with every earlier schema.",
    "NONE": "Nothing is checked, so a change can break consumers.",
}
MODES = {
    "READWRITE": "Schemas can be registered and deleted.",
    "READONLY": "Nothing can be registered, deleted or configured.",
    "IMPORT": "Schemas are registered with the ID and version given, and are not checked.",
}


class Setting(NamedTuple):
    label: str
    kind: type
    hint: str
    choices: tuple[str, ...] = ()


OTHERS = {
    "normalize": Setting("Normalize", bool, "Ignore differences of order and spelling when registering."),
    "validate_fields": Setting("Validate fields", bool, "Refuse fields whose names the metadata reserves."),
    "compatibility_policy": Setting(
        "Compatibility policy", str, "LENIENT passes what Confluent passes.", ("STRICT", "LENIENT")
    ),
    "validity": Setting("Validity", str, "How far content is checked.", ("NONE", "SYNTAX_ONLY", "FULL")),
    "integrity": Setting(
        "Integrity", str, "Checks on references.", ("NONE", "REFS_EXIST", "ALL_REFS_MAPPED", "NO_DUPLICATES", "FULL")
    ),
    "auto_update": Setting("Serializers may register", bool, "If not, only people and deployments add versions."),
    "validation_enforced": Setting("Enforce validation", bool, "The gateway refuses records that have no schema."),
    "compatibility_group": Setting("Compatibility group", str, "Compare only versions that agree on this property."),
    "alias": Setting("Alias", str, "Answer for this subject with another one."),
    "default_metadata": Setting("Default metadata", Metadata, "A new version starts from it."),
    "override_metadata": Setting("Override metadata", Metadata, "It is laid over a new version's own."),
    "default_rule_set": Setting("Default rule set", RuleSet, "A new version starts from it."),
    "override_rule_set": Setting("Override rule set", RuleSet, "It is laid over a new version's own."),
}


def shown(
    request: PageRequest, backend: Backend, scope: str, effective_settings: EffectiveSettings | None
) -> dict[str, Any]:
    """The values that the settings' template needs."""
    overrides = effective_settings.overrides if effective_settings else {}
    return {
        "scope": scope,
        "effective_settings": effective_settings,
        "levels": LEVELS,
        "modes": MODES,
        "kinds": sorted(settable_kinds()),
        "others": [(name, OTHERS[name], as_shown(overrides.get(name))) for name in _offered(request, scope)],
        "cannot_change": backend.why_not("alter_configs", scope if names.is_subject(scope) else None),
    }


def as_shown(value: Any) -> Any:
    if isinstance(value, RuleSet):
        return contracts.shown_rules(value)
    return contracts.shown_metadata(value) if isinstance(value, Metadata) else value


def edited(request: PageRequest, scope: str, overrides: dict[str, Any]) -> list[str]:
    """The settings that the user changed in the form. The others stay as they are by now."""
    form = request.form
    sent = [name for name in _offered(request, scope) if name in form]
    return [name for name in sent if is_edited(form, name, _typed(form, name, overrides.get(name)))]


def changes(form: Fields, edited: list[str], overrides: dict[str, Any]) -> dict[str, Any]:
    """A blank field, or an empty editor, reverts its setting."""
    given = {name: _value(form, name, overrides.get(name)) for name in edited}
    return {name: value for name, value in given.items() if value != overrides.get(name)}


def _offered(request: PageRequest, scope: str) -> list[str]:
    left_out = {
        *(() if request.connection.own_registry else Policy.__struct_fields__),
        *(() if names.is_subject(scope) else ("alias",)),
    }
    return [name for name in OTHERS if name not in left_out]


def _typed(form: Fields, name: str, stored: Any) -> Any:
    setting, text = OTHERS[name], form.text(name)
    if setting.kind is Metadata:
        return contracts.typed_metadata(form, name)
    if setting.kind is RuleSet:
        return contracts.typed_rules(form, name)
    choices = ("true", "false") if setting.kind is bool else setting.choices
    if text and choices and text not in (*choices, stored):
        raise BadRequest(f"{setting.label} is one of {', '.join(choices)}.")
    if not text:
        return None
    return text == "true" if setting.kind is bool else text


def _value(form: Fields, name: str, stored: Any) -> Any:
    if OTHERS[name].kind is Metadata:
        return contracts.metadata_from(form, name, stored)
    if OTHERS[name].kind is RuleSet:
        return contracts.rules_from(form, name, stored)
    return _typed(form, name, stored)
