"""What travels with a schema's text: references, metadata and data-contract rules.

Here are their shapes, which the API and the store share, their one spelling, how they merge, and their part in a GUID.
"""

import re
from collections.abc import Iterable, Iterator
from hashlib import md5
from typing import Any, Literal, TypeVar

from msgspec import Struct
from msgspec.structs import replace

from schemary.formats.errors import InvalidSchema
from schemary.model.errors import InvalidRuleSet

T = TypeVar("T")

MAX_NUMBER = 2**31 - 1
"""Schema IDs and version numbers are 32-bit in records and in clients."""

VERSION_PROPERTY = "confluent:version"
OWNER_PROPERTY = "owner"
RESERVED_PROPERTY = "confluent:reserved"
MAX_ENTRIES = 20_000
"""Of a schema's references, of its metadata and of its rules, which are all handled on the event loop."""

_RULE_NAME = re.compile(r"[^\W\d][\w-]{0,63}")
_DATA_MODES = ("WRITE", "READ", "WRITEREAD")
_PHASES = {
    "migration_rules": ("UPGRADE", "DOWNGRADE", "UPDOWN"),
    "domain_rules": _DATA_MODES,
    "encoding_rules": _DATA_MODES,
}


class Reference(Struct, frozen=True, order=True):
    name: str
    subject: str
    version: int


class Metadata(Struct, frozen=True, omit_defaults=True):
    tags: dict[str, list[str]] | None = None
    properties: dict[str, str] | None = None
    sensitive: list[str] | None = None
    """The keys of the properties that are secrets."""


class Rule(Struct, frozen=True, omit_defaults=True, rename="camel"):
    name: str | None = None
    doc: str | None = None
    kind: Literal["TRANSFORM", "CONDITION"] | None = None
    mode: Literal["UPGRADE", "DOWNGRADE", "UPDOWN", "WRITE", "READ", "WRITEREAD"] | None = None
    type: str | None = None
    tags: list[str] | None = None
    params: dict[str, str] | None = None
    expr: str | None = None
    on_success: str | None = None
    on_failure: str | None = None
    disabled: bool | None = None


class RuleSet(Struct, frozen=True, omit_defaults=True, rename="camel"):
    migration_rules: list[Rule] | None = None
    domain_rules: list[Rule] | None = None
    encoding_rules: list[Rule] | None = None
    enable_at: str | None = None


def require_known_keys(written: Any, value: object) -> None:
    """For metadata and rules that were converted from a person's file. Raises `ValueError`.

    The API ignores unknown keys. In a file, a misspelt one would leave a rule out, or switch one on, without a word.
    """
    if isinstance(value, list):
        for each, item in zip(written, value, strict=True):
            require_known_keys(each, item)
    elif isinstance(value, Struct):
        names = dict(zip(value.__struct_encode_fields__, value.__struct_fields__, strict=True))
        for key, each in written.items():
            if key not in names:
                raise ValueError(f"the key {key!r} is none of {', '.join(names)}")
            require_known_keys(each, getattr(value, names[key]))


def property_of(metadata: Metadata | None, key: str) -> str | None:
    return metadata.properties.get(key) if metadata and metadata.properties else None


def parameter_of(rule: Rule, metadata: Metadata | None, key: str) -> str | None:
    """A parameter that the rule lacks is looked for among its schema's properties."""
    return rule.params[key] if rule.params and key in rule.params else property_of(metadata, key)


def has_owner(metadata: Metadata | None) -> bool:
    return bool(property_of(metadata, OWNER_PROPERTY))


def merged_metadata(*layers: Metadata | None) -> Metadata | None:
    """Later layers win, key by key. The result is sorted and has no empty parts."""
    present = [layer for layer in layers if layer is not None]
    if not present:
        return None
    tags = {path: _sorted(names) for layer in present for path, names in (layer.tags or {}).items()}
    properties = {key: value for layer in present for key, value in (layer.properties or {}).items()}
    sensitive = {key for layer in present for key in layer.sensitive or ()}
    return Metadata(_by_key(tags), _by_key(properties), _sorted(sensitive) or None)


def require_few(noun: str, count: int) -> None:
    if count > MAX_ENTRIES:
        raise InvalidSchema(f"there are {count:,} {noun}, and the limit is {MAX_ENTRIES:,}")


def checked_metadata(metadata: Metadata | None) -> Metadata | None:
    """The metadata in its one spelling, if it is within the limit."""
    if metadata is not None:
        parts = metadata.tags, metadata.properties, metadata.sensitive, *(metadata.tags or {}).values()
        require_few("entries in the metadata", sum(len(part) for part in parts if part))
    return merged_metadata(metadata)


def with_version(metadata: Metadata | None, version: int) -> Metadata | None:
    return merged_metadata(metadata, Metadata(properties={VERSION_PROPERTY: str(version)}))


def without_version(metadata: Metadata | None) -> Metadata:
    metadata = metadata or Metadata()
    rest = {key: value for key, value in (metadata.properties or {}).items() if key != VERSION_PROPERTY}
    return replace(metadata, properties=rest or None)


def rules_in(rule_set: RuleSet | None) -> list[Rule]:
    return [rule for phase in _PHASES for rule in getattr(rule_set, phase, None) or ()]


def merged_rules(*layers: RuleSet | None, without: Iterable[str] = ()) -> RuleSet | None:
    """A later layer's rule replaces an earlier one of the same name."""
    present = [layer for layer in layers if layer is not None]
    if not present:
        return None
    phases = {}
    for phase in _PHASES:
        rules: dict[str | None, Rule] = {}
        for rule in (rule for layer in present for rule in getattr(layer, phase) or ()):
            rules.pop(rule.name, None)
            rules[rule.name] = _spelled(rule)
        for name in without:
            rules.pop(name, None)
        phases[phase] = list(rules.values()) or None
    enable_at = next((layer.enable_at for layer in reversed(present) if layer.enable_at), None)
    return RuleSet(**phases, enable_at=enable_at)


def checked_rules(rule_set: RuleSet | None) -> RuleSet | None:
    """The rule set in its one spelling, if it is valid."""
    if rule_set is None:
        return None
    sizes = (1 + len(rule.tags or ()) + len(rule.params or ()) for rule in rules_in(rule_set))
    require_few("rules, with their tags and parameters", sum(sizes))
    names = set()
    for phase, modes in _PHASES.items():
        for rule in map(_spelled, getattr(rule_set, phase) or ()):
            if not _RULE_NAME.fullmatch(rule.name or ""):
                raise InvalidRuleSet(
                    f"The rule name {rule.name!r} is not valid: use up to 64 letters, digits, '_' and '-', "
                    "and begin with a letter or '_'"
                )
            if rule.name in names:
                raise InvalidRuleSet(f"Two rules are named '{rule.name}'")
            names.add(rule.name)
            if rule.type is None:
                raise InvalidRuleSet(f"Rule '{rule.name}' has no type")
            if rule.mode not in modes:
                raise InvalidRuleSet(f"Rule '{rule.name}' has mode {rule.mode}, but needs one of {', '.join(modes)}")
            if rule.mode not in ("WRITEREAD", "UPDOWN") and "," in f"{rule.on_success}{rule.on_failure}":
                raise InvalidRuleSet(f"Rule '{rule.name}' has two actions, which needs mode WRITEREAD or UPDOWN")
    return merged_rules(rule_set)


def guid_of(text: str, references: Iterable[Reference], metadata: Metadata | None, rule_set: RuleSet | None) -> str:
    """Confluent's GUID. Records can carry it in place of an ID, so it has to be equal to the bit."""
    digest = md5(text.encode(), usedforsecurity=False)
    for reference in references:
        digest.update(f"{reference.name}{reference.subject}".encode() + reference.version.to_bytes(4, signed=True))
    if metadata is not None:
        tags = [part for path, names in (metadata.tags or {}).items() for part in (path, *names)]
        digest.update("".join(("\1", *tags, *_flat(metadata.properties), *(metadata.sensitive or ()))).encode())
    if rule_set is not None:
        parts = [part for rule in rules_in(rule_set) for part in _rule_parts(rule) if part]
        digest.update("".join(("\1", *parts, rule_set.enable_at or "")).encode())
    digits = digest.hexdigest()
    return f"{digits[:8]}-{digits[8:12]}-{digits[12:16]}-{digits[16:20]}-{digits[20:]}"


def _sorted(texts: Iterable[str]) -> list[str]:
    """As Java sorts, by UTF-16 units, since the order goes into the GUID."""
    return sorted(set(texts), key=lambda text: text.encode("utf-16-be", "surrogatepass"))


def _by_key(mapping: dict[str, T]) -> dict[str, T] | None:
    return {key: mapping[key] for key in _sorted(mapping)} or None


def _spelled(rule: Rule) -> Rule:
    return replace(
        rule,
        kind=rule.kind or "TRANSFORM",
        mode=rule.mode or "WRITEREAD",
        tags=_sorted(rule.tags or ()) or None,
        params=_by_key(rule.params or {}),
        disabled=bool(rule.disabled),
    )


def _flat(mapping: dict[str, str] | None) -> Iterator[str]:
    return (part for item in (mapping or {}).items() for part in item)


def _rule_parts(rule: Rule) -> tuple[str | None, ...]:
    head = rule.name, rule.doc, rule.kind, rule.mode, rule.type
    tail = rule.expr, rule.on_success, rule.on_failure, "\1" if rule.disabled else None
    return *head, *(rule.tags or ()), *_flat(rule.params), *tail
