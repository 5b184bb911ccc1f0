"""Looks for a record that breaks, with the `protobuf` runtime on protoc's descriptors and nothing of the product."""

import json
from base64 import b64decode
from pathlib import Path
from tempfile import TemporaryDirectory

from google.protobuf import descriptor_pb2, descriptor_pool, json_format, message_factory
from google.protobuf.descriptor import FieldDescriptor as F
from google.protobuf.message import DecodeError
from grpc_tools import protoc

from tests.support.proto_schemas import PACKAGE, texts

VALUES = {
    F.CPPTYPE_INT32: [0, -(2**31), 2**31 - 1],
    F.CPPTYPE_INT64: [0, -(2**63), 2**63 - 1],
    F.CPPTYPE_UINT32: [0, 2**32 - 1],
    F.CPPTYPE_UINT64: [0, 2**64 - 1],
    F.CPPTYPE_BOOL: [False, True],
    F.CPPTYPE_FLOAT: [0.0, 1.5],
    F.CPPTYPE_DOUBLE: [0.0, 0.1],
}
# A string cannot be given bytes that are not UTF-8, so they take this text's place afterwards.
NOT_UTF8 = "<not>"


def compiled(schemas):
    """One `Version` for each schema, from a single run of protoc, for which each gets a package of its own."""
    packages = [f"p{index:07}" for index in range(1, len(schemas) + 1)]
    with TemporaryDirectory() as folder:
        for schema, package in zip(schemas, packages, strict=True):
            Path(folder, package).mkdir()
            for name, text in zip(("main", "shared"), texts(schema, package), strict=True):
                Path(folder, package, f"{name}.proto").write_text(text)
        names = [f"{package}/main.proto" for package in packages]
        assert protoc.main(["protoc", f"-I{folder}", "--include_imports", f"-o{folder}/set", *names]) == 0
        files = descriptor_pb2.FileDescriptorSet.FromString(Path(folder, "set").read_bytes()).file
    return [Version(files[2 * index : 2 * index + 2], package) for index, package in enumerate(packages)]


class Version:
    def __init__(self, files, package):
        self.pool, self.reserved = descriptor_pool.DescriptorPool(), set()
        for file in files:
            self.main = self.pool.AddSerializedFile(
                file.SerializeToString().replace(package.encode(), PACKAGE.encode())
            )
            for each in (*file.message_type, *file.enum_type):
                self.reserved |= {(each.name, span.start) for span in each.reserved_range}
        self._fields = {}
        # The body of a group in an extension is listed among the file's messages, but no record is of that type.
        self.messages = [each for each in self.main.message_types_by_name.values() if "_" not in each.name]

    def blank(self, name):
        return message_factory.GetMessageClass(self.pool.FindMessageTypeByName(name))()

    def fields(self, message):
        if message not in self._fields:
            self._fields[message] = {f.number: f for f in (*message.fields, *self.pool.FindAllExtensions(message))}
        return self._fields[message]

    def read(self, name, data):
        """None if it fails."""
        try:
            record = self.blank(name).FromString(data)
        except (KeyError, DecodeError):
            return None
        return record if record.IsInitialized() else None

    def records(self, message, depth=0):
        """The least record, each field alone with each of its extremes, and each beside all the others."""
        yield self._least(message)
        fields = list(self.fields(message).values())
        for field in fields:
            choices = self._choices(field, depth)
            for value in choices:
                yield put(self._least(message), field, value)
            if field.is_repeated and not is_map(field):
                yield put(put(self._least(message), field, choices[0]), field, choices[-1])
        for field in fields:
            for other in fields:
                if other.number > field.number:
                    record = put(self._least(message), field, self._choices(field, 9)[-1])
                    yield put(record, other, self._choices(other, 9)[-1])

    def _least(self, message):
        record = self.blank(message.full_name)
        for field in message.fields:
            if field.is_required:
                put(record, field, self._choices(field, 9)[0])
        return record

    def _choices(self, field, depth):
        if is_map(field):
            keys, held = (self._choices(part, depth) for part in field.message_type.fields)
            return [(key, held[0]) for key in keys] + [(keys[0], value) for value in held]
        if field.message_type:
            is_top = field.message_type.file is self.main and not field.message_type.containing_type
            deep = depth < 1 or (depth < 2 and not is_top)
            return list(self.records(field.message_type, depth + 1)) if deep else [self._least(field.message_type)]
        if field.enum_type:
            return sorted(field.enum_type.values_by_number) + ([] if field.enum_type.is_closed else [-9, 99])
        if field.type == F.TYPE_STRING:
            return ["", NOT_UTF8, "text"] if may_hold_any_bytes(field) else ["", "text"]
        return [b"", b"\xff", b"text"] if field.type == F.TYPE_BYTES else VALUES[field.cpp_type]


def may_hold_any_bytes(field):
    """An edition can allow it. In proto2 nothing checks, but the language guide forbids it."""
    file = descriptor_pb2.FileDescriptorProto.FromString(field.file.serialized_pb)
    chosen = field.GetOptions().features.utf8_validation or file.options.features.utf8_validation
    return chosen == descriptor_pb2.FeatureSet.NONE


def is_map(field):
    return bool(field.message_type and field.message_type.GetOptions().map_entry)


def get(record, field):
    return record.Extensions[field] if field.is_extension else getattr(record, field.name)


def put(record, field, value):
    if is_map(field) and field.message_type.fields[1].message_type:
        get(record, field)[value[0]].CopyFrom(value[1])
    elif is_map(field):
        get(record, field)[value[0]] = value[1]
    elif field.is_repeated:
        get(record, field).append(value)
    elif field.message_type:
        get(record, field).SetInParent()
        get(record, field).CopyFrom(value)
    elif field.is_extension:
        record.Extensions[field] = value
    else:
        setattr(record, field.name, value)
    return record


def raw_bytes(data):
    return data.replace(NOT_UTF8.encode(), b"\xff" * len(NOT_UTF8))


def raw(value):
    return raw_bytes(value.encode()) if isinstance(value, str) else value


class Reading:
    """One version's records in another's reader. A reader may skip a field that it lacks, and rename one."""

    def __init__(self, writer, reader, candidate):
        self.writer, self.reader, self.candidate = writer, reader, candidate

    def breaking_record(self):
        for message in self.writer.messages:
            for record in self.writer.records(message):
                read = self.reader.read(message.full_name, raw_bytes(record.SerializeToString()))
                if read is None or self.is_misread(record, read):
                    return record
        return None

    def is_misread(self, record, read):
        theirs, ours = self.reader.fields(read.DESCRIPTOR), self.writer.fields(record.DESCRIPTOR)
        their_numbers, our_names = {f.name: n for n, f in theirs.items()}, {f.name for f in ours.values()}
        present = {field.number for field, _ in record.ListFields()}
        arrived = {field.number for field, _ in read.ListFields()}
        for number, field in ours.items():
            other = theirs.get(number)
            if number in present:
                moved_to = their_numbers.get(field.name, number)
                if moved_to != number and not self._is_retired(record.DESCRIPTOR, read.DESCRIPTOR, number, moved_to):
                    return True
                if other and other.name != field.name and other.name in our_names:
                    return True
            if other is None:
                continue
            if number in present:
                if number not in arrived and (other.has_presence or other.is_repeated or other.message_type):
                    return True
                if self._differs(field, other, get(record, field), get(read, other)):
                    return True
            elif not (field.is_repeated or field.message_type or other.message_type):
                if other.is_repeated and field.has_default_value and field.default_value:
                    return True
                meant, seen = field.default_value, other.default_value
                matters = meant or seen or (field.enum_type and other.enum_type)
                if not other.is_repeated and matters and self._value_differs(field, other, meant, seen):
                    return True
        return False

    def _is_retired(self, written, read, old, new):
        """Whether the candidate reserves the number that the earlier version has."""
        name, number = (read.name, old) if self.candidate is self.reader else (written.name, new)
        return (name, number) in self.candidate.reserved

    def _differs(self, field, other, before, after):
        if is_map(field) != is_map(other):
            return True
        if is_map(field):
            # The runtime cannot look up a key that is not UTF-8.
            broken = (NOT_UTF8, raw(NOT_UTF8))
            before, after = ({key: held[key] for key in held if key not in broken} for held in (before, after))
            field, other = field.message_type.fields[1], other.message_type.fields[1]
            if before.keys() != after.keys():
                return True
            return any(self._value_differs(field, other, before[key], after[key]) for key in before)
        before, after = list(before) if field.is_repeated else [before], list(after) if other.is_repeated else [after]
        if len(before) != len(after):
            return True
        return any(self._value_differs(field, other, *pair) for pair in zip(before, after, strict=True))

    def _value_differs(self, field, other, before, after):
        if field.message_type or other.message_type:
            return not (field.message_type and other.message_type) or self.is_misread(before, after)
        if raw(before) != raw(after) or (isinstance(after, bytes) and other.type == F.TYPE_STRING != field.type):
            return True
        old, new = field.enum_type, other.enum_type
        if not (old and new and before in old.values_by_number):
            return False
        name = old.values_by_number[before].name
        moved_to = new.values_by_name[name].number if name in new.values_by_name else before
        if moved_to != before and not self._is_retired(old, new, before, moved_to):
            return True
        seen = new.values_by_number[after].name if after in new.values_by_number else name
        return seen != name and (seen in old.values_by_name or old.name != new.name)

    def revived_record(self, latest):
        """One of an older version, with a value under a number that `latest` lacks and the reader gives a new name."""
        for message in self.writer.messages:
            for record in self.writer.records(message):
                read = self.reader.read(message.full_name, record.SerializeToString())
                if read is not None and self._is_revived(record, read, latest):
                    return record
        return None

    def _is_revived(self, record, read, latest):
        for field, value in record.ListFields():
            other = self.reader.fields(read.DESCRIPTOR).get(field.number)
            if other is None or record.DESCRIPTOR.containing_type:
                continue
            if field.number not in latest.fields(latest.blank(record.DESCRIPTOR.full_name).DESCRIPTOR):
                if other.name != field.name or self._differs(field, other, value, get(read, other)):
                    return True
            elif is_map(field) or is_map(other):
                continue
            elif field.message_type and other.message_type and field.message_type.name == other.message_type.name:
                inner = [
                    list(held) if f.is_repeated else [held] for f, held in ((field, value), (other, get(read, other)))
                ]
                if any(self._is_revived(*pair, latest) for pair in zip(*inner, strict=False)):
                    return True
            elif field.enum_type and other.enum_type and field.enum_type.name == other.enum_type.name:
                kept = latest.pool.FindEnumTypeByName(field.enum_type.full_name).values_by_number
                old, new = field.enum_type.values_by_number, other.enum_type.values_by_number
                for number in value if field.is_repeated else [value]:
                    if number in old and number in new and number not in kept and old[number].name != new[number].name:
                        return True
        return False

    def is_true(self, example):
        """Whether the record is valid for the writer, and the reader does with it what the example says."""
        data = b64decode(example.base64)
        record = self.writer.read(example.message, data)
        text = data.replace(b"\xf0\x9f\x98", "\ufffd".encode())
        if record is None or as_json(self.writer, self.writer.read(example.message, text)) != example.json:
            return False
        read = self.reader.read(example.message, data)
        if read is None or example.outcome == "fails":
            return read is None and example.outcome == "fails"
        if example.result.startswith("The reader sees {"):
            seen = as_json(self.reader, read)
            return seen != example.json and json.loads(example.result.removeprefix("The reader sees ")[:-1]) == seen
        return self.is_misread(record, read) or self._means_otherwise(record, read)

    def _means_otherwise(self, record, read):
        """For a zero that no bytes show, and whose constant has another name."""
        theirs = self.reader.fields(read.DESCRIPTOR)
        for number, field in self.writer.fields(record.DESCRIPTOR).items():
            other = theirs.get(number)
            if other and field.enum_type and other.enum_type and not (field.is_repeated or other.is_repeated):
                names = [f.enum_type.values_by_number.get(get(r, f)) for r, f in ((record, field), (read, other))]
                if len({each and each.name for each in names}) > 1:
                    return True
        return False


def as_json(version, record):
    return json_format.MessageToDict(record, preserving_proto_field_name=True, descriptor_pool=version.pool)
