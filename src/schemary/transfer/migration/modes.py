"""The modes that the target has during a migration, and after it. No I/O."""

from collections.abc import Collection, Mapping

from schemary.model import inheritance, names
from schemary.model.inheritance import DEFAULT_MODE
from schemary.transfer.migration.snapshot import IMPORT, ROOT_SCOPES, Snapshot, require_none


def import_scopes(source: Snapshot, target: Snapshot, subjects: Collection[str]) -> set[str]:
    """The source's contexts, and those of `subjects` that have a mode of their own."""
    contexts = {*ROOT_SCOPES, *map(names.qualify, {*source.contexts, *source.highest_ids})}
    return contexts | {subject for subject in subjects if subject in target.modes}


def displaced(target: Snapshot, scopes: Collection[str]) -> dict[str, str]:
    """The target's own modes in those scopes. Another product shows the default where it has none."""
    not_own = (None, IMPORT) if target.revision is not None else (None, IMPORT, DEFAULT_MODE)
    return {scope: target.modes[scope] for scope in scopes if target.modes.get(scope) not in not_own}


def require_no_read_only(source: Snapshot, modes: Mapping[str, str]) -> None:
    """For a target that cannot store the ledger: a run that is cut off would leave it open for good."""
    require_none(
        "The target is read-only, and could not remember that while it is in IMPORT mode",
        (
            names.describe(scope)
            for scope, mode in sorted(modes.items())
            if mode.startswith("READONLY") and mode not in map(source.modes.get, inheritance.scopes_for(scope))
        ),
        "Make it writable there, migrate, and set the mode again.",
    )


def final_modes(source: Snapshot, target: Snapshot, own: Mapping[str, str]) -> dict[str, str | None]:
    """The source's mode where it sets one, and elsewhere the target's, of which `own` has the displaced ones."""
    modes: dict[str, str | None] = {}
    for scope in {*source.scopes, *map(names.qualify, source.highest_ids), *own}:
        wanted, held = source.modes.get(scope), target.modes.get(scope)
        if scope in ROOT_SCOPES and wanted in (IMPORT, "FORWARD"):
            wanted = None
        modes[scope] = wanted or (own.get(scope) if held == IMPORT else held)
    return modes


def differing(target: Snapshot, modes: Mapping[str, str | None]) -> list[str]:
    # Another product may show the default mode where it has none, and none where it has the default.
    unset = None if target.revision is not None else DEFAULT_MODE
    return sorted(scope for scope, mode in modes.items() if target.modes.get(scope, unset) != (mode or unset))
