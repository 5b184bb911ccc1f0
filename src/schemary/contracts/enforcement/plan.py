"""Which of a contract's rules can be judged from a finished record, and why the others cannot.

A serializer runs the rules in order, and the record that it sends is the result of all transforms. So a condition can
be judged unless a later transform may have changed what it read, or encryption has hidden that.
"""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from msgspec.structs import replace

from schemary.contracts.cel.rule import INLINE, Analysis, CelRule, FieldContext, ForEachField, InlineRule
from schemary.contracts.ciphertext import PAYLOAD_RULE, CannotEncrypt, Encryption, encryption_of
from schemary.contracts.enforcement.contract import Contract, Step
from schemary.contracts.enforcement.older_versions import CARRIED_TAG, carried_back
from schemary.contracts.enforcement.plaintext import Secret
from schemary.contracts.errors import InvalidRule
from schemary.contracts.fields import TaggedField, covers
from schemary.contracts.inline_rules import Inline, inline_rules
from schemary.contracts.layout import Holder, Layout, Place
from schemary.formats.errors import Unsupported
from schemary.formats.shapes import FieldType, Shape
from schemary.model.contracts import Rule
from schemary.model.enforcement import RuleStatus

_PRIMITIVES = frozenset({"STRING", "BYTES", "INT", "LONG", "FLOAT", "DOUBLE", "BOOLEAN", "NULL"})
_REFUSING_ACTIONS = ("ERROR", "DLQ")
_LEFT_IN_THE_CLEAR = "serializers heed only a tag that is on a string or bytes field itself"
_LEAST_DEMANDING = Encryption("", "AES256_SIV")


class Condition(NamedTuple):
    name: str
    cel: CelRule


class FieldChecks(NamedTuple):
    """For the values of one type in one field."""

    path: str
    secret: Secret | None
    conditions: Sequence[Condition]


class _Unjudged(Exception):
    """The argument says why."""


class Plan:
    """`message` is a Protobuf message's full name."""

    def __init__(self, contract: Contract, message: str | None) -> None:
        self.schema, self.enforced = contract.version.source.parse(), contract.enforced
        self.source = contract.version.source
        carried, carried_tags = carried_back(contract)
        metadata = contract.metadata(contract.version)
        tags = metadata.tags or {}
        both = {path: [*tags.get(path, ()), *more] for path, more in carried_tags.items()}
        self.metadata = replace(metadata, tags=tags | both)
        self.layout, self._root = Layout(self.schema, self.metadata), Holder(self.schema.shape(message))
        self.statuses: dict[RuleStatus, None] = {}
        self.conditions: list[Condition] = []
        """Those on the whole record."""
        self._field_conditions: list[tuple[Rule, list[Rule]]] = []
        """Each with the transforms that come after it."""
        self._compiled: dict[int, ForEachField[CelRule]] = {}
        self.inline: list[tuple[Inline, FieldChecks]] = []
        """The rules that are written in the schema. Each is given the record that holds its field."""
        steps = [step for step in (*contract.steps(contract.version), *carried) if step.encrypts or self.enforced]
        running = [step for step in steps if not step.idle_because]
        self._transforms = [step for step in running if step.rule.kind == "TRANSFORM"]
        self._encrypting = [step for step in running if step.encrypts and step.rule.type != PAYLOAD_RULE]
        self.payload_secret = self._secret([step for step in running if step.rule.type == PAYLOAD_RULE])
        self.unreadable_because = self._why_unreadable()
        if contract.may_have_inline_rules:
            self._place_inline()
        for step in steps:
            self._place(step)
            if step in self._transforms and step.is_in_order and not step.encrypts:
                self._transforms.remove(step)

    @property
    def field_rules(self) -> list[Rule]:
        return [*(step.rule for step in self._encrypting), *(rule for rule, _ in self._field_conditions)]

    def secret_of(self, field: TaggedField) -> Secret | None:
        return self._secret([step for step in self._encrypting if covers(step.rule, field)])

    def checks_of(self, field: TaggedField, type: FieldType) -> FieldChecks | None:
        secret = self.secret_of(field) if type != "NULL" else None
        conditions = []
        for rule, later in self._field_conditions:
            cel = self._field_cel(rule, field, type) if type in _PRIMITIVES and covers(rule, field) else None
            if cel and cel.applies and not (cel.reads_value and self._changer(later, field)):
                conditions.append(Condition(rule.name or "", cel))
        if secret and secret.rule is None:
            secret = None
        return FieldChecks(field.path, secret, conditions) if secret or conditions else None

    def _why_unreadable(self) -> str | None:
        for step in self._transforms:
            if step.rule.type == PAYLOAD_RULE:
                return f"the rule {step.rule.name} encrypts the payload"
            if step.encoding and step.own and not step.encrypts:
                return f"the rule {step.rule.name} changes the encoded payload"
        return None

    def _secret(self, steps: list[Step]) -> Secret | None:
        if not steps:
            return None
        enforced = (step.rule.name for step in steps if self.enforced and not _lets_failures_pass(step.rule))
        return Secret(next(enforced, None), [self._encryption(step.rule) for step in steps])

    def _encryption(self, rule: Rule) -> Encryption:
        try:
            return encryption_of(rule, self.metadata)
        except CannotEncrypt:
            return _LEAST_DEMANDING

    def _place(self, step: Step) -> None:
        rule = step.rule
        try:
            exceptions = self._take(step)
        except (_Unjudged, Unsupported) as error:
            self._list(RuleStatus(rule.name or "", rule.type or "", False, reason=str(error)))
        except InvalidRule as error:
            self._list(RuleStatus(rule.name or "", rule.type or "", False, reason=f"it is not valid: {error}"))
        else:
            self._list(RuleStatus(rule.name or "", rule.type or "", True))
            for path, reason in exceptions.items():
                self._list(RuleStatus(rule.name or "", rule.type or "", False, path, reason))

    def _place_inline(self) -> None:
        """A serializer runs them before the domain rules or after, so every transform counts as a later one."""
        found: list[tuple[Inline, CelRule]] = []
        reasons: dict[tuple[Shape, str, str | None], str] = {}
        # One JSON subschema can be in several places. If its rule cannot be judged in one, it is in none.
        listed = [(one, (one.holder.shape, one.field.name, one.rule.expr)) for one in inline_rules(self.layout)]
        for one, key in listed:
            try:
                found.append((one, self._inline_cel(one)))
            except (_Unjudged, Unsupported) as error:
                reasons[key] = str(error)
            except InvalidRule as error:
                reasons[key] = f"it is not valid: {error}"
        for one, key in listed:
            self._list(RuleStatus(one.rule.name or "", INLINE, key not in reasons, one.path or None, reasons.get(key)))
        for one, cel in found:
            if (one.holder.shape, one.field.name, one.rule.expr) not in reasons:
                self.inline.append((one, FieldChecks(one.path, None, [Condition(one.rule.name or "", cel)])))

    def _inline_cel(self, one: Inline) -> CelRule:
        if self.unreadable_because:
            raise _Unjudged(self.unreadable_because)
        if fault := Analysis(one.rule, self.schema, one.field).fault:
            raise fault
        cel = InlineRule(one.rule, self.schema, one.field)
        self._require_unchanged(cel, one.holder, [step.rule for step in self._transforms])
        return cel

    def _list(self, status: RuleStatus) -> None:
        self.statuses[status] = None

    def _take(self, step: Step) -> dict[str, str]:
        """The fields in which the rule is not enforced, each with the reason."""
        rule = step.rule
        if reason := step.idle_because or _lets_failures_pass(rule):
            raise _Unjudged(reason)
        if rule.type == PAYLOAD_RULE and step.encrypts:
            return {}
        if rule.kind == "TRANSFORM" and not step.encrypts:
            raise _Unjudged("it is a transform, and the gateway changes no record")
        if self.unreadable_because:
            raise _Unjudged(self.unreadable_because)
        if step.encrypts:
            meant = self._fields_tagged_for(rule)
            return {one.path: _LEFT_IN_THE_CLEAR for one in meant if not self.secret_of(one)}
        if rule.type not in ("CEL", "CEL_FIELD") or step.encoding:
            raise _Unjudged(f"the gateway evaluates only domain rules of type CEL and CEL_FIELD, not {rule.type}")
        later = [each.rule for each in self._transforms]
        if rule.type == "CEL_FIELD":
            return self._take_for_fields(rule, later)
        cel = CelRule(rule, self.schema)
        self._require_unchanged(cel, self._root, later)
        self.conditions.append(Condition(rule.name or "", cel))
        return {}

    def _fields_tagged_for(self, rule: Rule) -> list[TaggedField]:
        """With a misspelt tag a rule does nothing, and must not be listed as enforced."""
        tags, fields = rule.tags or [], (place.field for place in self.layout.places)
        found = [one for one in fields if not (one.tags | one.type_tags).isdisjoint(tags)]
        if tags and not found and not tags[0].startswith(CARRIED_TAG):
            raise _Unjudged(f"no field has the tag {' or '.join(tags)}")
        return found

    def _take_for_fields(self, rule: Rule, later: list[Rule]) -> dict[str, str]:
        exceptions, judged = {}, False
        for place in self.layout.places:
            field = place.field
            for cel in self._applying(rule, field):
                self._require_unchanged(cel, place.holder, later)
                if cel.reads_value and (changer := self._changer(later, field)):
                    exceptions[field.path] = f"{_changes(changer)} it"
                elif _holds_only_elements(place):
                    exceptions[field.path] = "serializers ignore its result for the elements of an array or a map"
                else:
                    judged = True
        self._field_conditions.append((rule, later))
        if not judged:
            reasons = [f"{path}: {reason}" for path, reason in exceptions.items()]
            raise _Unjudged("; ".join(reasons[:10]) or "its tags or its guard leave it no field to run on")
        return exceptions

    def _require_unchanged(self, cel: CelRule, holder: Holder, later: list[Rule]) -> None:
        for transform in later if cel.reads else ():
            if not _is_for_fields(transform):
                raise _Unjudged(f"the rule {transform.name} may change what it reads")
            for path in sorted(cel.reads):
                if read := self.layout.first_read(holder, path, self._changed_by(transform)):
                    raise _Unjudged(f"it reads {read}, and {_changes(transform)} that")

    def _changer(self, later: list[Rule], field: TaggedField) -> Rule | None:
        return next((rule for rule in later if not _is_for_fields(rule) or self._changed_by(rule)(field)), None)

    def _changed_by(self, transform: Rule) -> Callable[[TaggedField], bool]:
        def is_changed(field: TaggedField) -> bool:
            try:
                return (
                    bool(self._applying(transform, field))
                    if transform.type == "CEL_FIELD"
                    else covers(transform, field)
                )
            except (InvalidRule, Unsupported):
                return True

        return is_changed

    def _applying(self, rule: Rule, field: TaggedField) -> list[CelRule]:
        types = sorted(field.value_types & _PRIMITIVES) if covers(rule, field) else []
        return [cel for type in types if (cel := self._field_cel(rule, field, type)).applies]

    def _field_cel(self, rule: Rule, field: TaggedField, type: str) -> CelRule:
        if id(rule) not in self._compiled:
            self._compiled[id(rule)] = ForEachField(CelRule, rule, self.schema)
        tags = sorted(tag for tag in field.tags if not tag.startswith(CARRIED_TAG))
        return self._compiled[id(rule)](FieldContext(field.full_name, field.name, type, tags))


def _lets_failures_pass(rule: Rule) -> str | None:
    on_failure, on_success = (
        (action or "").split(",")[0].strip().upper() for action in (rule.on_failure, rule.on_success)
    )
    if on_failure and on_failure not in _REFUSING_ACTIONS:
        return f"its action on failure is {on_failure}"
    return f"its action on success is {on_success}" if on_success in _REFUSING_ACTIONS else None


def _is_for_fields(transform: Rule) -> bool:
    return transform.type in ("ENCRYPT", "CEL_FIELD")


def _changes(transform: Rule) -> str:
    return f"the rule {transform.name} {'encrypts' if transform.type == 'ENCRYPT' else 'may change'}"


def _holds_only_elements(place: Place) -> bool:
    shapes: list[Shape] = [place.member.shape]
    for shape in shapes:
        shapes += [part for _, part in shape.parts if shape.is_union and part not in shapes]
    types = {shape.type for shape in shapes if not shape.is_union} - {"NULL"}
    return bool(types) and types <= {"ARRAY", "MAP"}
