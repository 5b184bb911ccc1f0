"""Judges what clients saw.

Each subject's operations must fit one order that respects real time and the model below (linearizability). That finds
a lost write, a stale read and a version accepted against a stale predecessor. IDs are checked across all subjects.
"""

import math
from collections import defaultdict
from dataclasses import dataclass
from typing import Any, NamedTuple

UNKNOWN = "unknown"
"""The outcome of a write that got no answer. It may take effect at any later time, or never."""
ABSENT = "absent"
REFUSED = "refused"


class Schema(NamedTuple):
    """It can read the data of any schema whose step is no higher than its own."""

    step: int
    flavour: int


class Version(NamedTuple):
    number: int
    schema: Schema
    id: int | None
    deleted: bool = False


class Subject(NamedTuple):
    level: str | None = None
    versions: tuple[Version, ...] = ()

    @property
    def live(self):
        return [version for version in self.versions if not version.deleted]


@dataclass(frozen=True)
class Operation:
    kind: str
    subject: str | None
    argument: Any
    outcome: Any
    began: float
    ended: float
    node: int = 0


def _register(state, schema, id):
    live = state.live
    for version in live:
        if version.schema == schema:
            return state, version.id or id
    if live and state.level != "NONE" and schema.step < live[-1].schema.step:
        return state, REFUSED
    number = state.versions[-1].number + 1 if state.versions else 1
    kept = [version for version in state.versions if version.schema != schema]
    return state._replace(versions=(*kept, Version(number, schema, id))), id


def _delete(state, _argument, _id):
    if not state.live:
        return state, ABSENT
    deleted = tuple(version._replace(deleted=True) for version in state.versions)
    return state._replace(versions=deleted), tuple(version.number for version in state.live)


def _delete_latest(state, _argument, _id):
    if not state.live:
        return state, ABSENT
    last = state.live[-1]
    versions = tuple(version._replace(deleted=True) if version == last else version for version in state.versions)
    return state._replace(versions=versions), last.number


def _purge(state, _argument, _id):
    if state.live or not state.versions:
        return state, ABSENT
    return Subject(), tuple(version.number for version in state.versions)


def _latest(state, _argument, id):
    if not state.live:
        return state, ABSENT
    last = state.live[-1]
    return state, Version(last.number, last.schema, last.id or id)


MODEL = {
    "register": _register,
    "delete": _delete,
    "delete-latest": _delete_latest,
    "purge": _purge,
    "configure": lambda state, level, _: (state._replace(level=level), level),
    "latest": _latest,
    "level": lambda state, *_: (state, state.level or ABSENT),
    "numbers": lambda state, *_: (state, tuple(version.number for version in state.live) or ABSENT),
    "everything": lambda state, *_: (state, tuple((version.number, version.schema) for version in state.versions)),
}
"""From a state, an argument and the ID that the client was told, to the next state and the right outcome."""

WRITES = {"register", "delete", "delete-latest", "purge", "configure"}


def _id_told(operation):
    if operation.kind == "register" and isinstance(operation.outcome, int):
        return operation.outcome
    return operation.outcome.id if isinstance(operation.outcome, Version) else None


def _first_misfit(operations):
    """Wing and Gong's search, remembering what it has tried. None if some order fits."""
    answered = sorted((one for one in operations if one.outcome != UNKNOWN), key=lambda one: one.ended)
    ordered = answered + [one for one in operations if one.outcome == UNKNOWN]
    stack, tried, furthest = [(0, Subject())], set(), 0
    while stack:
        placed, state = stack.pop()
        due = (~placed & (placed + 1)).bit_length() - 1
        if due >= len(answered):
            return None
        furthest = max(furthest, due)
        for index in reversed(range(due, len(ordered))):
            operation = ordered[index]
            if placed >> index & 1 or operation.began > answered[due].ended:
                continue
            after, outcome = MODEL[operation.kind](state, operation.argument, _id_told(operation))
            fits = after != state if operation.outcome == UNKNOWN else outcome == operation.outcome
            if fits and (step := (placed | 1 << index, after)) not in tried:
                tried.add(step)
                stack.append(step)
                if operation.kind not in WRITES:
                    # A read that fits now changes nothing, so no other choice can be better.
                    break
    return answered[furthest]


def _id_violations(history):
    schemas, purged_at, holders = defaultdict(set), defaultdict(lambda: math.inf), defaultdict(list)
    for one in history:
        if id := _id_told(one):
            schemas[id].add(one.argument if one.kind == "register" else one.outcome.schema)
            holders[id].append(one)
        elif one.kind == "by-id" and one.outcome != ABSENT:
            schemas[one.argument].add(one.outcome)
    for one in history:
        if one.kind == "purge" and one.outcome != ABSENT:
            purged_at[one.subject] = min(purged_at[one.subject], one.began)
    for id, seen in schemas.items():
        if len(seen) > 1:
            yield f"ID {id} has two schemas: {sorted(seen)}"
    for one in history:
        if one.kind == "by-id" and one.outcome == ABSENT:
            witnesses = holders[one.argument]
            if any(seen.ended < one.began and purged_at[seen.subject] > one.ended for seen in witnesses):
                yield f"An acknowledged ID was not found: {one}"


def violations(history):
    found = list(_id_violations(history))
    by_subject = defaultdict(list)
    for operation in history:
        if operation.kind in MODEL:
            by_subject[operation.subject].append(operation)
    for subject, operations in by_subject.items():
        if misfit := _first_misfit(operations):
            found.append(f"No order of {subject}'s operations explains {misfit}")
    return found
