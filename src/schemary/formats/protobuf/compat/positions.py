"""Where in the candidate a change was made. The place is the same whichever side writes."""

from bisect import bisect_right
from itertools import accumulate

from schemary.formats.findings import Position
from schemary.formats.protobuf.compat.catalog import Catalog
from schemary.formats.protobuf.compat.changes import Change
from schemary.formats.protobuf.syntax.tree import File, Message, features


class Positions:
    def __init__(self, candidate: Catalog, *, writes: bool) -> None:
        self._candidate, self._side = candidate, 0 if writes else 1
        self._paths = {file: path for path, file in candidate.file.dependencies.items()}
        self._starts: dict[File, list[int]] = {}

    def of(self, change: Change) -> Position:
        file, at = self._place(change)
        if not file.source:
            return Position(file=self._paths.get(file))
        if file not in self._starts:
            self._starts[file] = [0, *accumulate(len(line) + 1 for line in file.source.split("\n"))]
        line = bisect_right(self._starts[file], at)
        return Position(file=self._paths.get(file), line=line, column=at - self._starts[file][line - 1] + 1)

    def _place(self, change: Change) -> tuple[File, int]:
        side = self._side
        message, field = (change.writer, change.reader)[side], (change.written, change.read)[side]
        if change.enums and change.kind != "ENUM_REPLACED":
            enum = change.enums[side]
            if change.feature:
                return _setting(enum.file, change.feature)
            own = [constant.at for pair in change.constants if (constant := pair[side])]
            return enum.file, min(own, default=enum.at)
        if message is None:
            if isinstance(change.parent, Message):
                return change.parent.file, change.parent.at
            file = change.parent or self._candidate.subject
            return file, file.package_at or file.syntax_at
        if change.moves:
            field = min((pair[side] for pair in change.moves), key=lambda each: each.at)
        if field is None:
            gone = change.written or change.read
            oneofs = [oneof.at for oneof in message.oneofs if gone and oneof.name == gone.oneof]
            return message.file, min(oneofs, default=message.at)
        file = self._candidate.home(field, message)
        return _setting(file, change.feature) if change.feature else (file, field.at)


def _setting(file: File, feature: str) -> tuple[File, int]:
    return file, next((each.at for each in file.options if feature in features([each])), file.syntax_at)
