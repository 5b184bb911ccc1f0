"""The guard against losing a key that records need. It runs those that hold on to the records' schemas."""

from schemary.model import names
from schemary.registry.engine.schema_rows import Config
from schemary.registry.engine.state import State
from schemary.registry.engine.transaction import Transaction
from schemary.registry.subjects.hooks import Deletion, hooks_of
from schemary.registry.topics import sightings

_LOST = "Records that were encrypted with this key would be lost."


def subject_with_deks(state: State, name: str) -> str:
    """Whose DEKs a subject uses: those of its `aliasForDeks`, of its alias, or its own."""
    config = state.get(Config, name)
    alias = config and (config.alias_for_deks or config.alias)
    return names.within(names.context_of(name), alias) if alias else name


def users_of_deks(state: State, subjects: set[str]) -> set[str]:
    """These subjects, and those that have one of them as their alias."""
    return subjects | {name for name in state.rows(Config) if subject_with_deks(state, name) in subjects}


def guard(tx: Transaction, subjects: set[str], danger: str = _LOST) -> None:
    """For when the DEKs of these subjects are about to be lost."""
    users = users_of_deks(tx.state, subjects)
    deletion = Deletion({name: tx.state.subjects.get(name, ()) for name in users}, permanent=True)
    try:
        for each in hooks_of(tx).delete_guards:
            if each.for_records:
                each.run(tx, deletion)
    except sightings.SeenOnTopics as error:
        raise sightings.SeenOnTopics(f"{danger} {error}") from None
