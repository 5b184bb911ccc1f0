"""A Protobuf schema's `buf.validate` constraints, judged by Buf's own library, less those that cannot be judged."""

import re
from collections.abc import Collection, Iterator
from typing import Any, Self

from google.protobuf import descriptor_pb2 as pb
from google.protobuf import message_factory

from schemary.contracts.enforcement.reading import Violation
from schemary.formats.protobuf.records.runtime import Runtime
from schemary.formats.protobuf.schema import ProtobufSchema
from schemary.model.enforcement import RuleStatus

TYPE = "buf.validate"

_EXTENSIONS = {"FieldOptions": "field", "MessageOptions": "message", "OneofOptions": "oneof"}
_WORDS = re.compile(r"\w+").findall
_CALLS = re.compile(r"(\w+)\s*\(").findall
_LINEAR_FUNCTIONS = frozenset(
    "size has int uint double string bytes bool dyn type duration timestamp in contains startsWith endsWith "  # noqa: SIM905
    "isEmail isHostname isIp isIpPrefix isUri isUriRef isHostAndPort isNan isInf".split()
)
_LONGEST_QUICK_EXPRESSION = 1000


class Constraints:
    def __init__(self, schema: ProtobufSchema, secret: Collection[str], *, has_tags: bool) -> None:
        """`secret` has the full names of the encrypted fields."""
        # Loading the library takes a tenth of a second.
        import protovalidate

        self._library, self._pool, self._has_tags = protovalidate, schema.pool, has_tags
        self._secret, self._secret_names = secret, {name.rpartition(".")[2] for name in secret}
        self._broken: set[str] = set()
        self._skipped: dict[str, str] = {}
        declared = {message.full_name: list(self._declared(message)) for message in _messages(schema)}
        constrained = [name for name, found in declared.items() if found]
        self.is_quick = all(_is_quick(rules) for found in declared.values() for rules in found)
        """Whether the cost of a check is in proportion to the record. The library has no bound of its own."""
        self._build(schema)
        for name in constrained:
            self._try(name)
        if self._broken:
            self._build(schema)
        self.statuses = [RuleStatus(TYPE, TYPE, True)] if set(constrained) - self._broken else []
        self.statuses += [RuleStatus(TYPE, TYPE, False, place, reason) for place, reason in self._skipped.items()]

    @classmethod
    def of(cls, schema: ProtobufSchema, secret: Collection[str], *, has_tags: bool) -> Self | None:
        try:
            schema.pool.FindExtensionByName(f"{TYPE}.field")
        except KeyError:
            return None
        return cls(schema, secret, has_tags=has_tags)

    def check(self, record: Any) -> None:
        try:
            violations = self._collect(record, fail_fast=True)
        except (self._library.EvaluationError, self._library.CompilationError) as error:
            detail = "" if self._has_tags else f": {error}"
            raise Violation("constraint", TYPE, f"cannot be judged by its {TYPE} constraints{detail}") from None
        if violations:
            found = violations[0].proto
            # A map's keys are data, so the path has only the names of fields.
            path = ".".join(element.field_name for element in (found.field.elements if found.field else ()))
            is_custom = not found.rule or any(
                element.field_name.startswith(("cel", "[")) for element in found.rule.elements
            )
            detail = f": {found.message}" if found.message and not (is_custom and self._has_tags) else ""
            name = found.rule_id or TYPE
            raise Violation("constraint", name, f"breaks the constraint {name}{f': {path}' if path else ''}{detail}")

    def _build(self, schema: ProtobufSchema) -> None:
        self.runtime = Runtime(schema.file, self._amend)
        self._collect = self._library.Validator().collect_violations

    def _try(self, name: str) -> None:
        try:
            self._collect(self.runtime.record_class(name)())
        except self._library.CompilationError as error:
            self._broken.add(name)
            self._skipped[name] = f"its constraints are not valid: {error}"
        except self._library.EvaluationError:
            pass

    def _declared(self, message: Any) -> Iterator[Any]:
        for declaration in (message, *message.fields, *message.oneofs):
            options, extension = self._parsed(declaration.GetOptions())
            if extension:
                yield options.Extensions[extension]

    def _parsed(self, options: Any) -> tuple[Any, Any]:
        """The options as a message of the schema's own pool, and the extension with constraints if it is set."""
        if not (data := options.SerializeToString()):
            return None, None
        kind = options.DESCRIPTOR
        parsed = message_factory.GetMessageClass(self._pool.FindMessageTypeByName(kind.full_name)).FromString(data)
        name = f"{TYPE}.{_EXTENSIONS[kind.name]}"
        fields = (field for field, _ in parsed.ListFields() if field.message_type and not field.is_repeated)
        return parsed, next((field for field in fields if field.full_name == name), None)

    def _amend(self, file: pb.FileDescriptorProto) -> None:
        pending: list[tuple[str, Any]] = [(file.package, message) for message in file.message_type]
        for scope, message in pending if self._secret or self._broken else ():
            name = f"{scope}.{message.name}".lstrip(".")
            pending += [(name, nested) for nested in message.nested_type]
            self._amend_options(message, name, name)
            for member in [*message.field, *message.oneof_decl]:
                self._amend_options(member, f"{name}.{member.name}", name)

    def _amend_options(self, declaration: Any, name: str, message: str) -> None:
        options, extension = self._parsed(declaration.options)
        if not extension:
            return
        if name in self._secret or message in self._broken:
            options.ClearExtension(extension)
            if name in self._secret:
                self._skipped[name] = "the field is encrypted"
        elif self._drop_readers(options.Extensions[extension]):
            self._skipped[name] = "one of its constraints reads an encrypted field"
        declaration.options.ParseFromString(options.SerializeToString())

    def _drop_readers(self, rules: Any) -> bool:
        """Of the expressions and `oneof` constraints that name an encrypted field. True if there were any."""
        dropped = False
        for field, value in rules.ListFields():
            if field.is_repeated and field.name in ("cel", "cel_expression", "oneof"):
                for index in reversed(range(len(value))):
                    if not self._secret_names.isdisjoint(_WORDS(_text(value[index]))):
                        del value[index]
                        dropped = True
            elif field.message_type and not field.is_repeated:
                dropped |= self._drop_readers(value)
        return dropped


def _text(constraint: Any) -> str:
    if isinstance(constraint, str):
        return constraint
    return str(getattr(constraint, "expression", "") or getattr(constraint, "fields", ""))


def _is_quick(rules: Any) -> bool:
    for field, value in rules.ListFields():
        if field.is_extension:
            return False
        if field.is_repeated and field.name in ("cel", "cel_expression"):
            texts = " ".join(map(_text, value))
            # A comment can stand between a function's name and its arguments.
            if len(texts) > _LONGEST_QUICK_EXPRESSION or "//" in texts or set(_CALLS(texts)) - _LINEAR_FUNCTIONS:
                return False
        elif field.message_type and not field.is_repeated and not _is_quick(value):
            return False
    return True


def _messages(schema: ProtobufSchema) -> list[Any]:
    """The schema's own, and all that they hold."""
    messages = [schema.pool.FindMessageTypeByName(name) for name in schema.messages()]
    seen = set(messages)
    for message in messages:
        for field in message.fields:
            if field.message_type and field.message_type not in seen:
                seen.add(field.message_type)
                messages.append(field.message_type)
    return messages
