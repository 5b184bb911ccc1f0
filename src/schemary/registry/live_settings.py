"""Settings of the whole registry that can change while it runs. Those that Redpanda has keep its names."""

from typing import NamedTuple, get_args

from schemary.model.errors import Invalid
from schemary.model.topics import ValidationMode
from schemary.registry.engine.freeze import FREEZE
from schemary.registry.engine.schema_rows import Setting
from schemary.registry.engine.state import State
from schemary.registry.engine.transaction import Transaction
from schemary.registry.errors import NotFound

Value = bool | str


class Choice(NamedTuple):
    values: tuple[Value, ...]
    """The first is the default."""
    why_fixed: str = ""


GROUP_DELETION = "apicurio.rest.deletion.group.enabled"

SETTINGS = {
    "apicurio_v2_date_format": Choice(("iso", "legacy")),
    GROUP_DELETION: Choice((False, True)),
    "enable_schema_id_validation": Choice(get_args(ValidationMode)),
    FREEZE: Choice((False, True)),
    "schema_registry_enable_authorization": Choice((True, False)),
    "schema_registry_enable_qualified_subjects": Choice(
        (True,), "Schemary always reads :.context:subject as a subject in a context."
    ),
    "schema_registry_replay_on_startup": Choice(
        (True,), "Schemary always loads its state at start, so that no request is slow or wrongly told 404."
    ),
}


def setting(state: State, name: str) -> Value:
    if name not in SETTINGS:
        raise NotFound(f"There is no setting '{name}'. The settings are {', '.join(SETTINGS)}.")
    row = state.get(Setting, name)
    return row.value if row else SETTINGS[name].values[0]


def change(tx: Transaction, name: str, value: Value) -> None:
    """The caller checks the permission."""
    old, choice = setting(tx.state, name), SETTINGS[name]
    spellings = {str(allowed).lower(): allowed for allowed in choice.values}
    if str(value).lower() not in spellings:
        raise Invalid(f"{name} can only be {' or '.join(spellings)}. {choice.why_fixed}".strip())
    if (new := spellings[str(value).lower()]) != old:
        tx.put(Setting(name, new))
        tx.audit("setting.set", target=name, before=old, after=new)
