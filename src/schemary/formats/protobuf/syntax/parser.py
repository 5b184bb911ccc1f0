"""The grammar of .proto files: proto2, proto3 and editions."""

import re
from collections.abc import Iterator
from weakref import ref

from schemary.formats.protobuf.syntax.scanner import BLANK, DOTTED, Scanner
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
    Ranges,
    Service,
    unicode,
)

Parent = File | Message | Oneof | Enum | Service
"""What holds statements that can be taken one by one."""

VERSIONS = {"syntax": ("proto2", "proto3"), "edition": ("2023", "2024")}
_LABELS = ("optional", "required", "repeated")

_KEYWORDS = {*_LABELS, "group", "message", "enum", "oneof", "reserved", "extensions", "extend"}
"""What looks like a field of such a type, with options, is something else."""

# Most of any file is fields and constants. One match takes a whole one, up to its options, several times faster
# than its tokens would be taken; whatever these patterns miss is left to the grammar.
_NUMBERED = r"([A-Za-z_]\w*+) *+= *+([1-9]\d{0,8}+|0)"
_PLAIN_FIELD = re.compile(
    rf"{BLANK}((?:optional|required|repeated)(?= )|) *+(?!option )"
    rf"(?:map<([a-z]\w*+), *+)?+({DOTTED})(?(2)>) ++{_NUMBERED}(?:;|( *+\[))",
    re.ASCII,
).match
_PLAIN_CONSTANT = re.compile(f"{BLANK}{_NUMBERED};", re.ASCII).match


def parse(text: str) -> File:
    return Parser(text.removeprefix("\ufeff")).parse()


class Parser(Scanner):
    def parse(self) -> File:
        file = self.file
        for token in self._members(file):
            if token in VERSIONS:
                self._version(token)
            elif self._declaration(token, file):
                continue
            elif token == "package":
                if file.package:
                    raise file.error("the file names its package twice", self.at)
                file.package_at = self.at
                file.package = self.dotted(self.take(), "a package's name").removeprefix(".")
                self.expect(";")
            elif token == "import":
                modifier = self.take() if self.peek() in ("public", "weak", "option") else ""
                file.imports.append(Import(unicode(self.string(self.take(), "a path in quotes")), modifier))
                self.expect(";")
            elif token == "service":
                file.services.append(self._service())
            elif token != ";":
                raise self.expected("message, enum, service, extend, import, package or option")
        return file

    def _members(self, parent: Parent) -> Iterator[str]:
        """The first token of each statement that is left to the grammar."""
        return iter(self.take, "") if isinstance(parent, File) else self._statements(parent)

    def _version(self, keyword: str) -> None:
        file = self.file
        if file.syntax or file.messages or file.enums:
            raise file.error(f"{keyword} must be the file's first statement", self.at)
        file.syntax_at = self.at
        self.expect("=")
        version = self.take()[1:-1]
        if version not in VERSIONS[keyword] or self.text[self.at] not in "\"'":
            raise self.expected(" or ".join(f'"{known}"' for known in VERSIONS[keyword]))
        file.syntax, file.edition = (version, "") if keyword == "syntax" else ("editions", version)
        self.expect(";")

    def _declaration(self, token: str, parent: File | Message) -> bool:
        """Take a statement that both files and messages can hold, if `token` starts one."""
        visibility = ""
        if token in ("export", "local") and self.file.edition >= "2024" and self.peek() in ("message", "enum"):
            visibility, token = token, self.take()
        if token == "message":
            message = Message(self.identifier("a message's name"), ref(self.file), self.at, visibility)
            self.expect("{")
            parent.messages.append(self._body(message))
        elif token == "enum":
            parent.enums.append(self._enum(visibility))
        elif token == "extend":
            parent.extends.append(self._extend())
        elif token == "option":
            parent.options.append(self.option_statement())
        else:
            return False
        return True

    def _statements(self, parent: Parent | Extend | Method) -> Iterator[str]:
        """The first token of each statement up to the closing brace. Plain members go straight to `parent`."""
        while True:
            self._plain_members(parent)
            token = self.take()
            if token == "}":
                return
            if not token:
                raise self.expected('"}"')
            if token != ";":
                yield token

    def _plain_members(self, parent: Parent | Extend | Method, *, once: bool = False) -> None:
        if isinstance(parent, (Message, Extend)):
            self._plain_fields(parent.fields, "", once=once)
        elif isinstance(parent, Oneof):
            self._plain_fields(parent.fields, parent.name, once=once)
        elif isinstance(parent, Enum):
            self._plain_constants(parent.constants, once=once)

    def _plain_fields(self, fields: list[Field], oneof: str, *, once: bool) -> None:
        text, end = self.text, self.end
        while found := _PLAIN_FIELD(text, end):
            label, key, type, name, number, bracket = found.groups("")
            field = Field(label, type, name, int(number), found.start(1), oneof, (), key)
            if not bracket:
                end = found.end()
            elif type in _KEYWORDS:
                break
            else:
                self.end = found.end()
                field.options = self.bracketed_options()
                self.expect(";")
                end = self.end
            fields.append(field)
            if once:
                break
        self.end = end

    def _body(self, message: Message) -> Message:
        self.descend()
        for token in self._members(message):
            if token == "oneof":
                oneof = self._oneof()
                message.oneofs.append(oneof)
                message.fields += oneof.fields
            elif token == "reserved":
                message.reserved.append(self._ranges(MAX_FIELD_NUMBER, names=True))
            elif token == "extensions":
                message.extensions.append(self._ranges(MAX_FIELD_NUMBER, names=False))
            elif not self._declaration(token, message):
                message.fields.append(self._field(token))
        self.depth -= 1
        return message

    def _field(self, token: str, oneof: str = "") -> Field:
        at, label, key = self.at, "", ""
        if token in _LABELS:
            label, token = token, self.take()
        if token == "map" and self.accept("<"):
            key = self.dotted(self.take(), "the type of the map's keys")
            self.expect(",")
            type = self.dotted(self.take(), "the type of the map's values")
            self.expect(">")
        else:
            type = self.dotted(token, "a field's type")
        name = self.identifier("a field's name")
        self.expect("=")
        number = self.number("a field's number")
        if type == "group" and not key:
            options = self.closing_options("{")
            group = self._body(Message(name, ref(self.file), at))
            return Field(label, name, name.lower(), number, at, oneof, options, group=group)
        return Field(label, type, name, number, at, oneof, self.closing_options(), key)

    def _oneof(self) -> Oneof:
        oneof = Oneof(self.identifier("a oneof's name"), self.at)
        self.expect("{")
        for token in self._members(oneof):
            if token == "option":
                oneof.options.append(self.option_statement())
            else:
                oneof.fields.append(self._field(token, oneof.name))
        return oneof

    def _extend(self) -> Extend:
        extend = Extend(self.dotted(self.take(), "the name of the message to extend"), self.at)
        self.expect("{")
        for token in self._statements(extend):
            extend.fields.append(self._field(token))
        return extend

    def _ranges(self, ceiling: int, *, names: bool) -> Ranges:
        ranges = Ranges([], at=self.at)
        while True:
            following = self.peek()
            if names and following.startswith(('"', "'")):
                ranges.values.append(self.string(self.take(), "a name in quotes"))
            elif names and self.file.edition and following.isidentifier():
                ranges.values.append(self.take())
            else:
                first = self.number("a number or a name in quotes" if names else "a number")
                if self.accept("to"):
                    last = ceiling if self.accept("max") else self.number('a number or "max"')
                    # Apicurio's Java serializer takes one off the end of an enum's ranges, as if they were a message's.
                    ranges.values.append(first if ceiling == MAX_ENUM_NUMBER and last == first - 1 else (first, last))
                else:
                    ranges.values.append(first)
            if not self.accept(","):
                break
        if names:
            self.expect(";")
        else:
            ranges.options = self.closing_options()
        return ranges

    def _enum(self, visibility: str) -> Enum:
        enum = Enum(self.identifier("an enum's name"), ref(self.file), self.at, visibility)
        self.expect("{")
        for token in self._members(enum):
            if token == "option":
                enum.options.append(self.option_statement())
            elif token == "reserved":
                enum.reserved.append(self._ranges(MAX_ENUM_NUMBER, names=True))
            else:
                self.end = self.at
                name, at = self.identifier("a constant's name"), self.at
                self.expect("=")
                enum.constants.append(Constant(name, self.number("a constant's number"), at, self.closing_options()))
        return enum

    def _plain_constants(self, constants: list[Constant], *, once: bool) -> None:
        text, end = self.text, self.end
        while found := _PLAIN_CONSTANT(text, end):
            name, number = found.groups()
            constants.append(Constant(name, int(number), found.start(1)))
            end = found.end()
            if once:
                break
        self.end = end

    def _service(self) -> Service:
        service = Service(self.identifier("a service's name"), self.at)
        self.expect("{")
        for token in self._members(service):
            if token == "option":
                service.options.append(self.option_statement())
            elif token == "rpc":
                service.methods.append(self._method())
            else:
                raise self.expected("rpc or option")
        return service

    def _method(self) -> Method:
        method = Method(self.identifier("a method's name"), self.at)
        self._argument(method)
        self.expect("returns")
        self._argument(method)
        method.has_body = self.accept("{")
        if not method.has_body:
            self.expect(";")
            return method
        for token in self._statements(method):
            if token != "option":
                raise self.expected('option or "}"')
            method.options.append(self.option_statement())
        return method

    def _argument(self, method: Method) -> None:
        self.expect("(")
        method.streams.append(self.accept("stream"))
        method.types.append(self.dotted(self.take(), "a message's name"))
        self.expect(")")
