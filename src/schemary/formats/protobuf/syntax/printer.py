"""A file's text as Confluent prints it. GUIDs are digests of this text, so every blank line matters."""

from collections.abc import Iterable, Sequence

from msgspec.structs import replace

from schemary.formats import effort
from schemary.formats.protobuf.syntax.tree import (
    MAX_ENUM_NUMBER,
    MAX_FIELD_NUMBER,
    Constant,
    Enum,
    Extend,
    Field,
    File,
    Import,
    Message,
    Method,
    Oneof,
    Option,
    Ranges,
    Service,
    Value,
    Word,
)

_ESCAPES = {
    ord(character): f"\\{letter}" for character, letter in zip("\a\b\f\n\r\t\v\\'\"", "abfnrtv\\'\"", strict=True)
}
_ESCAPES |= {0xDC00 + byte: f"\\{byte:o}" for byte in range(128, 256)}
_ESCAPES[0] = "\\000"  # Confluent prints the character itself, which protoc refuses.
_IMPORT_ORDER = ("", "public", "weak", "option")
_IN_THE_CLIENT = ("google/protobuf/", "google/type/", "confluent/")
_PRINTED_LAST = {"default": 1, "json_name": 2}


def _indented(text: str) -> str:
    effort.check()
    return "  " + text.removesuffix("\n").replace("\n", "\n  ") + "\n" if text else ""


def _block(head: str, *sections: Iterable[str]) -> str:
    body = "".join(["\n" + _indented(text) for section in sections if section and (text := "".join(section))])
    return f"{head} {{{body}}}\n"


def _lines(opener: str, items: list[str], closer: str) -> str:
    return opener + "\n" + _indented(",\n".join(items)) + closer


def _bracketed(items: list[str]) -> str:
    return f"[{items[0]}]" if len(items) == 1 else _lines("[", items, "]")


def _value(value: Value) -> str:
    effort.check()
    if isinstance(value, dict):
        return _lines("{", [f"{key}: {_value(item)}" for key, item in value.items()], "}")
    if isinstance(value, list):
        return _lines("[", [_value(item) for item in value], "]")
    return value if isinstance(value, Word) else f'"{value.translate(_ESCAPES)}"'


def in_printed_order(options: Sequence[Option]) -> list[Option]:
    """A field's options."""
    return sorted(options, key=lambda option: _PRINTED_LAST.get(option.name, 0))


def option_text(option: Option) -> str:
    name = ".".join([f"({option.name})" if option.custom else option.name, *option.path])
    value = option.value
    return f"{name} = {_bracketed([_value(item) for item in value]) if isinstance(value, list) else _value(value)}"


class Printer:
    """The public methods say what is printed and in which order. Other styles override them."""

    def __init__(self, file: File) -> None:
        self.file = file

    def syntax(self) -> str:
        return self.file.syntax

    def imports(self) -> list[Import]:
        return self.file.imports

    def options(self, options: Sequence[Option], scope: str, owner: object) -> Sequence[Option]:
        return options

    def messages(self, messages: list[Message]) -> list[Message]:
        return messages

    def fields(self, fields: list[Field]) -> list[Field]:
        return fields

    def oneofs(self, oneofs: list[Oneof]) -> list[Oneof]:
        return oneofs

    def constants(self, constants: list[Constant]) -> list[Constant]:
        return constants

    def reserved(self, statements: list[Ranges]) -> list[Ranges]:
        return statements

    def extensions(self, statements: list[Ranges]) -> list[Ranges]:
        return statements

    def extends(self, extends: list[Extend]) -> list[Extend]:
        return extends

    def labelled_type(self, field: Field) -> str:
        type = f"map<{field.key}, {field.type}>" if field.key else field.type
        return f"{field.label} {type}" if field.label else type

    def type_name(self, written: str, target: Message | Enum | None) -> str:
        return written

    def print(self) -> str:
        file, scope = self.file, self.file.package
        head = f'syntax = "{self.syntax()}";\n' if self.syntax() else ""
        if file.edition:
            head = f'edition = "{file.edition}";\n'
        if scope:
            head += f"package {scope};\n"
        imports = sorted(self.imports(), key=lambda found: _IMPORT_ORDER.index(found.modifier))
        sections = (
            [f"import {found.modifier}{' ' * bool(found.modifier)}{_value(found.path)};\n" for found in imports],
            self._option_statements(file, scope),
            self._types(file),
            self._extends(file, scope),
            [self._service(service) for service in file.services],
        )
        return head + "".join(["\n" + "".join(section) for section in sections if section])

    def _option_statements(self, owner: File | Message | Enum | Oneof | Service | Method, scope: str) -> list[str]:
        return [f"option {option_text(option)};\n" for option in self.options(owner.options, scope, owner)]

    def _inline_options(self, options: Sequence[Option], scope: str, owner: object) -> str:
        options = self.options(options, scope, owner)
        return " " + _bracketed([option_text(option) for option in options]) if options else ""

    def _types(self, parent: File | Message) -> list[str]:
        messages = [self._message(found, self._head("message", found)) for found in self.messages(parent.messages)]
        return messages + [self._enum(enum) for enum in parent.enums]

    def _head(self, keyword: str, declared: Message | Enum) -> str:
        return f"{declared.visibility} {keyword} {declared.name}".lstrip()

    def _message(self, message: Message, head: str) -> str:
        scope = message.full_name
        fields, groups = self._own_fields(message)
        return _block(
            head,
            [self._ranges("reserved", found, MAX_FIELD_NUMBER, scope) for found in self.reserved(message.reserved)],
            self._option_statements(message, scope),
            fields,
            [
                _block(f"oneof {oneof.name}", self._option_statements(oneof, scope), *self._fields(oneof.fields, scope))
                for oneof in self.oneofs(message.oneofs)
            ],
            groups,
            [self._ranges("extensions", r, MAX_FIELD_NUMBER, scope) for r in self.extensions(message.extensions)],
            self._extends(message, scope),
            self._types(message),
        )

    def _own_fields(self, message: Message) -> tuple[list[str], list[str]]:
        return self._fields([field for field in message.fields if not field.oneof], message.full_name)

    def _fields(self, fields: list[Field], scope: str) -> tuple[list[str], list[str]]:
        """The ordinary fields, and the groups."""
        plain, groups = [], []
        for field in self.fields(fields):
            suffix = self._inline_options(field.options and in_printed_order(field.options), scope, field)
            if field.group:
                head = f"{field.label} group {field.group.name} = {field.number}{suffix}"
                groups.append(self._message(field.group, head.lstrip()))
            else:
                plain.append(f"{self.labelled_type(field)} {field.name} = {field.number}{suffix};\n")
        return plain, groups

    def _extends(self, parent: File | Message, scope: str) -> list[str]:
        return [_block(f"extend {e.type}", *self._fields(e.fields, scope)) for e in self.extends(parent.extends)]

    def _ranges(self, keyword: str, statement: Ranges, ceiling: int, scope: str) -> str:
        values = []
        for value in statement.values:
            if isinstance(value, tuple):
                values.append(f"{value[0]} to {'max' if value[1] == ceiling else value[1]}")
            elif isinstance(value, int) or (self.file.edition and value.isascii() and value.isidentifier()):
                values.append(str(value))
            else:
                values.append(_value(value))
        return f"{keyword} {', '.join(values)}{self._inline_options(statement.options, scope, statement)};\n"

    def _enum(self, enum: Enum) -> str:
        scope = enum.full_name
        lines = [self._ranges("reserved", found, MAX_ENUM_NUMBER, scope) for found in self.reserved(enum.reserved)]
        lines += self._option_statements(enum, scope)
        for constant in self.constants(enum.constants):
            lines.append(
                f"{constant.name} = {constant.number}{self._inline_options(constant.options, scope, constant)};\n"
            )
        return _block(self._head("enum", enum), lines)

    def _service(self, service: Service) -> str:
        options = self._option_statements(service, self.file.package)
        return _block(f"service {service.name}", options, [self._method(method) for method in service.methods])

    def _method(self, method: Method) -> str:
        request, response = (
            "stream " * stream + self.type_name(name, target)
            for stream, name, target in zip(method.streams, method.types, method.targets, strict=True)
        )
        head = f"rpc {method.name} ({request}) returns ({response})"
        options = self._option_statements(method, self.file.package)
        return (_block(head, options).removesuffix("\n") if options else head) + ";\n"


class ForJavaScript(Printer):
    """Confluent's JavaScript client finds most types only by their full names, and links imports last first."""

    def imports(self) -> list[Import]:
        """As they are if the client can link them. Else importers first, and if need be the indirect ones too."""
        files, written = self.file.dependencies, self.file.imports
        known = {found.path for found in written}
        indirect = [Import(path, "") for path in files if path not in known and not path.startswith(_IN_THE_CLIENT)]

        def importers_first(imports: list[Import]) -> list[Import]:
            return sorted(imports, key=lambda each: -len(files[each.path].dependencies) if each.path in files else 0)

        choices = written, importers_first(written), importers_first(written + indirect)
        return next(filter(self._can_be_linked, choices), written)

    def _can_be_linked(self, imports: list[Import]) -> bool:
        """The client lists a file's new imports, then those of each in turn, and links the list from its end."""
        files = self.file.dependencies
        places: dict[str, int] = {}

        def take(found: list[Import]) -> None:
            paths = (each.path for each in found if each.path in files and not each.path.startswith(_IN_THE_CLIENT))
            new = [path for path in dict.fromkeys(paths) if path not in places]
            for path in new:
                places[path] = len(places)
            for path in new:
                take(files[path].imports)

        take(imports)
        return all(
            places.get(each.path, len(places)) > at for path, at in places.items() for each in files[path].imports
        )

    def labelled_type(self, field: Field) -> str:
        """The client resolves a name only where a field uses a type of the same file."""
        if field.target is None or field.target.home() is self.file:
            return super().labelled_type(field)
        return super().labelled_type(replace(field, type=self.type_name(field.type, field.target)))

    def extends(self, extends: list[Extend]) -> list[Extend]:
        return [replace(extend, type=self.type_name(extend.type, extend.target)) for extend in extends]

    def type_name(self, written: str, target: Message | Enum | None) -> str:
        if target is None or written == target.full_name:
            return written
        return f".{target.full_name}"


class WithoutExtensions(Printer):
    """For `format=ignore_extensions`. Confluent's own options stay, since they carry tags."""

    def options(self, options: Sequence[Option], scope: str, owner: object) -> Sequence[Option]:
        return [option for option in options if not option.custom or option.name.startswith("confluent.")]

    def extensions(self, statements: list[Ranges]) -> list[Ranges]:
        return []

    def extends(self, extends: list[Extend]) -> list[Extend]:
        return []
