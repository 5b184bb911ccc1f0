"""A `CEL` or `CEL_FIELD` rule, compiled for one schema, and evaluated as Confluent's serializers do."""

from collections.abc import Callable, Hashable, Iterator, Sequence
from functools import lru_cache, partial
from time import time_ns
from typing import Any, Generic, NamedTuple, TypeVar

from schemary.contracts.cel import messages, schema_types
from schemary.contracts.cel.checker import Checker, Known, Path
from schemary.contracts.cel.program import compiled
from schemary.contracts.cel.schema_types import ANYTHING, AvroType, CelType, JsonType, MessageType
from schemary.contracts.cel.syntax import Node, parse
from schemary.contracts.cel.values import Run, Timestamp, plain
from schemary.contracts.errors import InvalidRule, RuleFailed, RuleTooCostly
from schemary.formats.avro.schema import AvroSchema
from schemary.formats.avro.syntax import model as avro
from schemary.formats.avro.syntax.logical import logical
from schemary.formats.jsonschema.schema import JsonSchema
from schemary.formats.protobuf.schema import ProtobufSchema
from schemary.formats.schema import Schema
from schemary.model.contracts import Rule
from schemary.runtime.cache import SizedCache

T = TypeVar("T")

INLINE = "inline"
"""The type of a rule that is written in the schema. No stored rule has it, as those are put in upper case."""
MAX_LENGTH = 100_000
BASE_STEPS, STEPS_PER_BYTE, MAX_STEPS = 100_000, 10, 5_000_000
"""A rule's budget for one record. A step is one operator, or a few characters of a string."""
STEPS_PER_VALUE = 200
"""What a field's rule gains with each value, so that a plain one never runs out."""

_FIELD_CONSTANTS = ("fullName", "name", "typeName", "tags")
_MOST_COMPILED = 20_000
"""In a recursive JSON Schema, records can bring ever new fields."""


class FieldContext(NamedTuple):
    """The field that a `CEL_FIELD` rule is applied to, under the names that Confluent gives it."""

    full_name: str
    name: str
    type_name: str
    tags: Sequence[str]


def run_on(size: int) -> Run:
    """For a record of so many bytes. A field's rule uses one for all the values, or its cost could be quadratic."""
    steps = BASE_STEPS + STEPS_PER_BYTE * size
    return Run(steps if steps < MAX_STEPS else MAX_STEPS)


def parsed(rule: Rule) -> tuple[Node | None, Node]:
    """The guard, if there is one, and the rest. Raises `InvalidRule`."""
    text = rule.expr or ""
    if len(text) > MAX_LENGTH:
        raise InvalidRule(f"it is longer than {MAX_LENGTH:,} characters", MAX_LENGTH, "Split it into several rules.")
    # The clients split at the first semicolon, even one inside a string.
    is_whole = rule.type == INLINE or _parameter(rule, "cel.ignore.guard.separator") == "true"
    end = -1 if is_whole else text.find(";")
    guard = parse(text, 0, end) if end > 0 and text[:end].strip() else None
    return guard, parse(text, end + 1, len(text))


class Analysis:
    """A rule's trees, and what the schema tells of them. `message` names a Protobuf schema's message."""

    def __init__(self, rule: Rule, schema: Schema, field: FieldContext | None = None, message: str = "") -> None:
        self.guard, self.body = parsed(rule)
        self.whole_matches = _parameter(rule, "cel.regex.engine") == "pcre"
        record = _record_type(schema, field, message)
        scope = {"message": Known(record, ("message",)), "now": Known(CelType([Timestamp]), ("now",))}
        self.target = _values_in(record.field(field.name) or ANYTHING) if field else record
        """What a transform replaces."""
        if field and rule.type == INLINE:
            this = Known(record.field(field.name) or ANYTHING, ("message", field.name))
            scope, field = {"this": this if field.name else scope["message"], "now": scope["now"]}, None
        elif field:
            scope["value"] = Known(self.target, ("value",))
        checker = Checker(partial(_constant, schema, field), whole_matches=self.whole_matches)
        self.passes_guard = checker.value(self.guard, scope).truth if self.guard else True
        """None if that depends on the record."""
        self.guard_fault = checker.take_fault()
        self.result = checker.value(self.body, scope)
        self.fault = checker.take_fault()
        self.reads, self.absent = checker.reads, checker.absent


class CelRule:
    """Raises `InvalidRule` if the rule does not parse, and `Unsupported` if only a client can evaluate it.

    A record is a Protobuf message, or plain Python data: Avro's unions bare, and its logical types as stored.
    """

    def __init__(self, rule: Rule, schema: Schema, field: FieldContext | None = None) -> None:
        analysis = Analysis(rule, schema, field)
        self.applies = analysis.passes_guard is not False
        """False if the guard turns every record away."""
        self.reads: frozenset[Path] = frozenset(path[1:] for path in analysis.reads if path[0] == "message")
        """The paths from `message` whose values, or anything in them, it looks at."""
        self.reads_value = any(path[0] == "value" for path in analysis.reads)
        self._reads_now = ("now",) in analysis.reads
        self._is_for_field = field is not None
        program = partial(compiled, whole_matches=analysis.whole_matches)
        self._guard = program(analysis.guard) if analysis.guard and not analysis.passes_guard else None
        self._body = program(analysis.body)
        self._logical = self._logical_types(schema, field) if isinstance(schema, AvroSchema) else []

    def holds(self, run: Run, message: Any, value: Any = None) -> bool:
        """For a condition. Raises `RuleFailed` or `RuleTooCostly`."""
        try:
            self._start(run, message, value)
            if self._guard and not self._passes_guard(run):
                return True
            result = self._body(run)
        except RecursionError:
            raise RuleTooCostly("the record is nested too deeply") from None
        # As in the clients: a field's rule fails only by being false.
        return result is not False if self._is_for_field else result is True

    def transform(self, run: Run, message: Any, value: Any = None) -> Any:
        """The new record, or a field's new value. Raises as `holds` does."""
        try:
            self._start(run, message, value)
            if self._guard and not self._passes_guard(run):
                return value if self._is_for_field else message
            return plain(run, self._body(run))
        except RecursionError:
            raise RuleTooCostly("the record is nested too deeply") from None

    def _start(self, run: Run, message: Any, value: Any) -> None:
        variables = run.variables = {"message": message, "value": value}
        if self._is_for_field:
            run.steps += STEPS_PER_VALUE
        if self._reads_now:
            variables["now"] = Timestamp(time_ns())
        for variable, name, node in self._logical:
            held = variables[variable]
            if name is None:
                variables[variable] = schema_types.with_meanings(run, node, held)
            elif name in held:
                variables[variable] = {**held, name: schema_types.with_meanings(run, node, held[name])}

    def _passes_guard(self, run: Run) -> bool:
        assert self._guard
        try:
            return self._guard(run) is True
        except RuleFailed:
            return False

    def _logical_types(self, schema: AvroSchema, field: FieldContext | None) -> list[tuple[str, str | None, avro.Type]]:
        """Each variable, or field of one, that is read and holds a logical type."""
        record = _avro_record(schema, field) if field else schema.root
        places: list[tuple[str, str | None, avro.Type]] = []
        if isinstance(record, avro.Record) and () not in self.reads:
            names = {path[0] for path in self.reads} & record.fields.keys()
            places += [("message", name, record.fields[name].type) for name in names]
        elif record and self.reads:
            places.append(("message", None, record))
        if field and self.reads_value and isinstance(record, avro.Record) and field.name in record.fields:
            places.append(("value", None, avro.Union("union", "union", {}, _leaves(record.fields[field.name].type))))
        return [place for place in places if schema_types.has_meanings(place[2])]


class InlineRule(CelRule):
    """Its `this` is the field's value, or the record if the field's name is empty. It is not run on a null."""

    def __init__(self, rule: Rule, schema: Schema, field: FieldContext) -> None:
        super().__init__(rule, schema, field)
        self._name = field.name
        if field.name and not self.reads:
            self.reads = frozenset({(field.name,)})

    def holds(self, run: Run, message: Any, value: Any = None) -> bool:
        try:
            self._start(run, message, None)
            this = run.variables["message"]
            if self._name:
                this = this.get(self._name) if type(this) is dict else messages.read_if_present(run, this, self._name)
            if this is None:
                return True
            run.variables["this"] = this
            result = self._body(run)
        except RecursionError:
            raise RuleTooCostly("the record is nested too deeply") from None
        # Any other string says what is wrong, and may quote the record.
        return result is True or result == ""


class ForEachField(Generic[T]):
    """Compiles a `CEL_FIELD` rule once for all the fields that it cannot tell apart. A record can have thousands."""

    def __init__(self, build: Callable[[Rule, Schema, FieldContext], T], rule: Rule, schema: Schema) -> None:
        self._build, self._schema = partial(build, rule, schema), schema
        self._named = set().union(*(_names_in(tree) for tree in parsed(rule) if tree))
        self._built: SizedCache[Hashable, T] = SizedCache(_MOST_COMPILED)

    def __call__(self, field: FieldContext) -> T:
        schema, named = self._schema, self._named
        record = _avro_record(schema, field) if isinstance(schema, AvroSchema) else None
        leaves = _leaves(record.fields[field.name].type) if isinstance(record, avro.Record) else ()
        key = (
            *(repr(_constant(schema, field, name)) for name in _FIELD_CONSTANTS if name in named),
            "message" in named and field.full_name.removesuffix(field.name),
            _values_in(_record_type(schema, field, "").field(field.name) or ANYTHING).kinds,
            *((leaf.kind, leaf.props.get("logicalType") == "big-decimal", logical(leaf)) for leaf in leaves),
        )
        return self._built.get(key) or self._built.put(key, self._build(field), 1)


def names_in_guard(rule: Rule) -> set[str]:
    """The strings in its guard, if that asks for a field's name."""
    guard = parsed(rule)[0]
    if guard is None or _names_in(guard).isdisjoint(("name", "fullName")):
        return set()
    return {node.value for node in _nodes(guard) if node.form == "literal" and type(node.value) is str}


def _names_in(tree: Node) -> set[str]:
    return {node.name for node in _nodes(tree) if node.form == "name"}


def _nodes(tree: Node) -> Iterator[Node]:
    yield tree
    for part in tree.parts:
        yield from _nodes(part)


def _parameter(rule: Rule, key: str) -> str:
    return (rule.params or {}).get(key, "").strip().lower()


def _constant(schema: Schema, field: FieldContext | None, name: str) -> Any:
    if field and name in _FIELD_CONSTANTS:
        return {"fullName": field.full_name, "name": field.name, "typeName": field.type_name}.get(name, [*field.tags])
    return schema_types.protobuf_constant(schema.pool, name) if isinstance(schema, ProtobufSchema) else None


def _record_type(schema: Schema, field: FieldContext | None, message: str) -> CelType:
    """Of `message`, which for a field's rule is the record that holds the field."""
    outer = field.full_name.removesuffix(f".{field.name}") if field else message
    if isinstance(schema, AvroSchema):
        record = _avro_record(schema, field) if field else schema.root
        return AvroType(record) if record else ANYTHING
    if isinstance(schema, ProtobufSchema):
        is_known = outer and schema_types.protobuf_constant(schema.pool, outer)
        return MessageType(schema.pool.FindMessageTypeByName(outer)) if is_known else ANYTHING
    return _json_type(schema, outer) if isinstance(schema, JsonSchema) else ANYTHING


@lru_cache(maxsize=4)
def _json_type(schema: JsonSchema, outer: str) -> CelType:
    """Listing an object's properties anew for each of them would be quadratic."""
    cel_type: CelType = JsonType(schema.root)
    for name in outer.split(".")[1:]:
        cel_type = cel_type.field(name) or ANYTHING
        if list in cel_type.kinds:
            cel_type = cel_type.item()
    return cel_type


def _values_in(declared: CelType, depth: int = 0) -> CelType:
    """A field's rule is applied to each item of a list or a map."""
    if declared.kinds.isdisjoint((list, dict)):
        return declared
    if depth > 3:
        return ANYTHING
    return CelType(declared.kinds - {list, dict} | _values_in(declared.item(), depth + 1).kinds)


def _avro_record(schema: AvroSchema, field: FieldContext) -> avro.Type | None:
    return schema.named(field.full_name.removesuffix(f".{field.name}"))


def _leaves(node: avro.Type) -> list[avro.Type]:
    if isinstance(node, avro.Container | avro.Union):
        return [leaf for child in avro.children(node) for leaf in _leaves(child)]
    return [node]
