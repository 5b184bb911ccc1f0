"""Confluent's normal form: full type names, one order for whatever has none of its own, and merged options."""

from collections.abc import Iterator, Sequence
from decimal import Decimal, InvalidOperation
from operator import attrgetter

from schemary.formats import effort
from schemary.formats.protobuf.syntax.imports import Names
from schemary.formats.protobuf.syntax.printer import Printer
from schemary.formats.protobuf.syntax.scanner import integer
from schemary.formats.protobuf.syntax.tree import (
    MAX_ENUM_NUMBER,
    Constant,
    Enum,
    Extend,
    Field,
    File,
    Import,
    Message,
    Oneof,
    Option,
    Ranges,
    Value,
    Word,
    key_and_value,
    merged,
)


class NormalPrinter(Printer):
    def __init__(self, file: File) -> None:
        super().__init__(file)
        self._names = Names(file)

    def syntax(self) -> str:
        return "" if self.file.syntax == "proto2" else self.file.syntax

    def imports(self) -> list[Import]:
        return [Import(*found) for found in sorted({(found.path, found.modifier) for found in self.file.imports})]

    def messages(self, messages: list[Message]) -> list[Message]:
        return [message for message in messages if not message.map_entry]

    def fields(self, fields: list[Field]) -> list[Field]:
        return sorted(fields, key=attrgetter("number"))

    def oneofs(self, oneofs: list[Oneof]) -> list[Oneof]:
        return sorted((o for o in oneofs if o.fields), key=lambda oneof: min(field.number for field in oneof.fields))

    def constants(self, constants: list[Constant]) -> list[Constant]:
        ordered = sorted(constants, key=attrgetter("number", "name"))
        if constants and self.file.syntax in ("proto3", "editions") and ordered[0].number < 0:
            # Confluent puts negative numbers first, which no compiler accepts: an open enum starts with zero.
            ordered.sort(key=lambda constant: constant.number != 0)
        return ordered

    def reserved(self, statements: list[Ranges]) -> list[Ranges]:
        singles = [
            Ranges([value[0] if isinstance(value, tuple) and value[0] == value[1] else value], statement.options)
            for statement in statements
            for value in statement.values
        ]
        return sorted(singles, key=_range_order)

    extensions = reserved

    def extends(self, extends: list[Extend]) -> list[Extend]:
        by_type: dict[str, Extend] = {}
        for extend in extends:
            name = self.type_name(extend.type, extend.target)
            by_type.setdefault(name, Extend(name)).fields.extend(extend.fields)
        return [extend for extend in by_type.values() if extend.fields]

    def labelled_type(self, field: Field) -> str:
        key, value = key_and_value(field)
        name = self.type_name(value.type, value.target)
        return f"map<{key}, {name}>" if key else f"{field.label} {name}".lstrip()

    def type_name(self, written: str, target: Message | Enum | None) -> str:
        return f".{target.full_name}" if target else written

    def options(self, options: Sequence[Option], scope: str, owner: object) -> Sequence[Option]:
        if not options:
            return options
        result: list[Option] = []
        singular: dict[str, tuple[Field, list[Value]]] = {}
        for option in options:
            if option.name == "features" and not option.custom:
                result += self._features(option.nested(), scope)
                continue
            if not (found := option.custom and self._names.extension(option.name, scope)):
                result.append(Option(option.name, option.value, option.custom, option.path))
                continue
            name, field, _ = found
            if field.label == "repeated":
                result.append(Option(name, option.nested(), custom=True))
            else:
                singular.setdefault(name, (field, []))[1].append(option.nested())
        result += [Option(name, merged(*settings), custom=True) for name, settings in singular.items()]
        for option in result:
            value = option.value
            option.value = (
                [self._value(v, scope) for v in value] if isinstance(value, list) else self._value(value, scope)
            )
        return sorted(result, key=lambda option: (option.name, option.path if option.name == "features" else ()))

    def _features(self, value: Value, scope: str, path: Sequence[str] = ()) -> Iterator[Option]:
        """One option for each feature, as people write them. A descriptor holds them all as one message."""
        if isinstance(value, dict):
            for key, item in value.items():
                part = f"({self._key(key, scope)[1:-1]})" if key.startswith("[") else key
                yield from self._features(item, scope, [*path, part])
        elif path and not any(part.startswith("(") for part in path):
            yield Option(".".join(["features", *path]), value)
        else:
            yield Option("features", value, path=list(path))

    def _value(self, value: Value, scope: str) -> Value:
        effort.check()
        if isinstance(value, list):
            return self._value(value[0], scope) if len(value) == 1 else [self._value(item, scope) for item in value]
        if isinstance(value, dict):
            entries = {self._key(key, scope): self._value(item, scope) for key, item in value.items() if item != []}
            return dict(sorted(entries.items()))
        return _number(value) if isinstance(value, Word) else value

    def _key(self, key: str, scope: str) -> str:
        found = key.startswith("[") and self._names.extension(key[1:-1], scope)
        return f"[{found[0]}]" if found else key


def _range_order(statement: Ranges) -> tuple[int, str]:
    value = statement.values[0]
    if isinstance(value, str):
        return MAX_ENUM_NUMBER, value
    return (value, "") if isinstance(value, int) else (value[0], str(value[1]))


def _number(word: Word) -> Word:
    """In plain decimal. Confluent also rounds to three places, which would change a default's value."""
    if (whole := integer(word)) is not None:
        return Word(whole)
    try:
        number = Decimal(word.rstrip("fF"))
    except InvalidOperation:
        return word
    if not number.is_finite() or "_" in word or abs(number.adjusted()) > 400:
        return word
    text = f"{number:f}"
    return Word(text.rstrip("0").rstrip(".") if "." in text else text)
