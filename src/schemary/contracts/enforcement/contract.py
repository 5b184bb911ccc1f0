"""What binds the records that name one schema: its own rules, and those that its subjects have gained since."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from hashlib import sha256
from typing import NamedTuple

import msgspec
from msgspec.structs import replace

from schemary.contracts.ciphertext import FIELD_RULE, PAYLOAD_RULE
from schemary.contracts.fields import may_have_inline_rules
from schemary.formats.source import Source, mentions
from schemary.model.contracts import Metadata, Rule, RuleSet, merged_metadata, merged_rules

CONSTRAINTS_FILE = "buf/validate/validate.proto"
_CONSTRAINT_MARKS = {"PROTOBUF": ("buf.validate", CONSTRAINTS_FILE), "JSON": ('"format"',)}


class Version(NamedTuple):
    source: Source
    metadata: Metadata | None = None
    rule_set: RuleSet | None = None


class Subject(NamedTuple):
    """Its effective settings, and its latest version."""

    default_metadata: Metadata | None = None
    override_metadata: Metadata | None = None
    default_rule_set: RuleSet | None = None
    override_rule_set: RuleSet | None = None
    latest: Version | None = None

    def around(self, own: RuleSet | None) -> RuleSet | None:
        return merged_rules(self.default_rule_set, own, self.override_rule_set)

    def encrypts(self, own: RuleSet | None) -> bool:
        """Whether a version with these rules is to be written encrypted. If not, `latest` can be left out."""
        steps = *_steps(merged_rules(own), own=True), *_steps(self.around(own), own=False)
        return any(step.encrypts and not step.idle_because for step in steps)


class Step(NamedTuple):
    rule: Rule
    enable_at: str | None
    encoding: bool
    """Whether it works on the encoded payload."""
    own: bool
    """Whether it was registered with the schema."""

    @property
    def idle_because(self) -> str | None:
        if self.rule.disabled:
            return "it is disabled"
        if self.enable_at == "NONE":
            return "its rule set has enableAt NONE"
        return "it applies only on reading" if self.rule.mode == "READ" else None

    @property
    def encrypts(self) -> bool:
        return self.rule.type in (FIELD_RULE, PAYLOAD_RULE) and self.rule.kind == "TRANSFORM"

    @property
    def is_in_order(self) -> bool:
        """Whether every serializer runs it, at this place in the order."""
        return self.own and self.enable_at not in ("GATEWAY", "SERVER")


class Contract:
    """With `enforced` off, only payloads are validated, and the rules just tell where ciphertext may stand."""

    def __init__(self, version: Version, subjects: Sequence[Subject] = (), *, enforced: bool = True) -> None:
        self.version, self.subjects, self.enforced = version, subjects, enforced

    @cached_property
    def key(self) -> bytes:
        parts = self.version, self.subjects, self.enforced
        return sha256(msgspec.msgpack.encode(parts, enc_hook=lambda source: source.key)).digest()

    @property
    def may_have_constraints(self) -> bool:
        """Those of `buf.validate`, or formats."""
        source = self.version.source
        return self.enforced and any(mentions(source, mark) for mark in _CONSTRAINT_MARKS.get(source.format, ()))

    @property
    def may_have_tags(self) -> bool:
        layers = [layer for one in self.subjects for layer in (one.default_metadata, one.override_metadata)]
        mark = "_meta" if self.version.source.format == "PROTOBUF" else "confluent:tags"
        return any(layer and layer.tags for layer in (self.version.metadata, *layers)) or mentions(
            self.version.source, mark
        )

    @property
    def may_have_rules(self) -> bool:
        inherits = any(one.default_rule_set or one.override_rule_set or one.latest for one in self.subjects)
        return bool(self.version.rule_set or inherits or self.may_have_constraints or self.may_have_inline_rules)

    @cached_property
    def may_have_inline_rules(self) -> bool:
        return self.enforced and may_have_inline_rules(self.version.source)

    def steps(self, version: Version) -> list[Step]:
        """The domain and encoding rules of this version or the latest, its own first."""
        found = list(_steps(merged_rules(version.rule_set), own=True))
        known = {msgspec.msgpack.encode(step.rule) for step in found}
        for subject in self.subjects:
            for step in _steps(subject.around(version.rule_set), own=False):
                if (encoded := msgspec.msgpack.encode(step.rule)) not in known:
                    known.add(encoded)
                    found.append(step)
        return found

    def metadata(self, version: Version) -> Metadata:
        """With every tag that any layer gives, so that no layer can take one away."""
        inherited = [layer for one in self.subjects for layer in (one.default_metadata, one.override_metadata)]
        tags: dict[str, list[str]] = {}
        for layer in filter(None, (*inherited, version.metadata)):
            for path, names in (layer.tags or {}).items():
                tags[path] = [*tags.get(path, ()), *names]
        return merged_metadata(*inherited, version.metadata, Metadata(tags)) or Metadata()


def _steps(rule_set: RuleSet | None, *, own: bool) -> Iterator[Step]:
    if rule_set is None:
        return
    for encoding, rules in ((False, rule_set.domain_rules), (True, rule_set.encoding_rules)):
        for rule in rules or ():
            # Java's serializers find an executor whatever the case of the type.
            yield Step(replace(rule, type=(rule.type or "").upper()), rule_set.enable_at, encoding, own)
