"""A field that a subject's latest version encrypts is no less secret when it is written with an older one."""

from msgspec.structs import replace

from schemary.contracts.ciphertext import PAYLOAD_RULE
from schemary.contracts.counterparts import counterparts
from schemary.contracts.enforcement.contract import Contract, Step, Version

CARRIED_TAG = "\0"
"""Begins the tags that are made up here. No rule's expression gets to see them."""


def carried_back(contract: Contract) -> tuple[list[Step], dict[str, list[str]]]:
    """The latest versions' encryption rules, and tags that make each cover the same fields in the older one."""
    steps: list[Step] = []
    tags: dict[str, list[str]] = {}
    for latest in filter(None, (subject.latest for subject in contract.subjects)):
        if _is_same(latest, contract.version):
            continue
        metadata = contract.metadata(latest)
        for step in contract.steps(latest):
            if not step.encrypts or step.idle_because:
                continue
            tag = f"{CARRIED_TAG}{len(steps)}"
            params = {**(metadata.properties or {}), **(step.rule.params or {})}
            steps.append(step._replace(rule=replace(step.rule, tags=[tag], params=params), own=False))
            if step.rule.type != PAYLOAD_RULE:
                older = contract.version.source.parse()
                for _, full_name in counterparts(step.rule, latest.source.parse(), metadata, older):
                    tags.setdefault(full_name, []).append(tag)
    return steps, tags


def _is_same(one: Version, other: Version) -> bool:
    return one.source.key == other.source.key and one[1:] == other[1:]
