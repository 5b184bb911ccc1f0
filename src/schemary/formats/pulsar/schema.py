"""The Pulsar schemas that no other format can stand for. The text is the upload's payload.

They are EXTERNAL, NONE, JSON Schema of draft 3, and the KEY_VALUE pairs that do not make one Avro record.
"""

from collections.abc import Mapping
from functools import cached_property
from typing import Self

import msgspec

from schemary.formats.documents.apidoc.cursor import Cursor
from schemary.formats.documents.apidoc.sameness import same
from schemary.formats.errors import InvalidSchema
from schemary.formats.findings import Comparison, Direction, Finding
from schemary.formats.levels import judge
from schemary.formats.pulsar import from_pulsar
from schemary.formats.pulsar.info import PULSAR_ONLY, SIDES, SchemaInfo, sides_of
from schemary.formats.schema import Field, Schema
from schemary.formats.source import Source
from schemary.formats.text import jsontext


class PulsarSchema(Schema):
    format = PULSAR_ONLY

    def __init__(self, text: str, info: SchemaInfo) -> None:
        self.text, self._info = text, info
        self.plain = info.type != "KEY_VALUE"

    @classmethod
    def parse(cls, text: str, references: Mapping[str, Self], *, validate: bool = True) -> Self:
        try:
            info = msgspec.json.decode(text, type=SchemaInfo)
        except (msgspec.DecodeError, RecursionError) as error:
            raise InvalidSchema(f"not a Pulsar schema's payload: {error}") from None
        if validate:
            from_pulsar.translate(info)
        return cls(text, info)

    def identity(self) -> str:
        return " ".join(map(from_pulsar.duplicate_form, self._sides.values())) or self._info.schema

    def fields(self) -> list[Field]:
        rows = []
        for (name, side), info in zip(self._sides.items(), sides_of(self._info) if self._sides else (), strict=True):
            rows.append(Field(name, info.type))
            rows += [row._replace(path=f"{name}.{row.path}", depth=row.depth + 1) for row in side.parse().fields()]
        return rows

    def compare(
        self, earlier: Self, direction: Direction, *, lenient: bool = False, explain: bool = False
    ) -> Comparison:
        if (now := self._label) != (before := earlier._label):
            finding = Finding(
                kind="SCHEMA_TYPE_CHANGED",
                path="",
                direction=direction,
                message=f"The earlier version is {before} and this one is {now}.",
                hint="Keep it as it was, or set the strategy to ALWAYS_COMPATIBLE for the change.",
                no_example="The two cannot be compared field by field.",
            )
            return Comparison([finding])
        if self._info.type == "JSON" and (changed := self._legacy_change(earlier, direction)):
            return Comparison(warnings=[changed]) if lenient else Comparison([changed])
        result = Comparison()
        for name, side in self._sides.items():
            history = [(0, earlier._sides[name].parse())]
            found = judge(side.parse(), history, direction.upper(), lenient=lenient, explain=explain)
            for finding in (*found.findings, *found.warnings):
                finding.path = f"{name}.{finding.path}".rstrip(".")
                finding.patch = finding.edits = finding.position = None
                finding.message = f"In the {name}: {finding.message}"
            result.findings += found.findings
            result.warnings += found.warnings
        return result

    def _legacy_change(self, earlier: Self, direction: Direction) -> Finding | None:
        """Draft 3 has no checker, so only its documentation may change."""
        trees = (jsontext.loads(each._info.schema) for each in (self, earlier))
        if same(*(Cursor(tree, (), tree) for tree in trees)):
            return None
        return Finding(
            kind="SCHEMA_UNDECIDED",
            path="",
            direction=direction,
            message="The schema changed, and JSON Schema of draft 3 cannot be compared.",
            hint="Keep it as it was, or set the strategy to ALWAYS_COMPATIBLE for the change.",
            no_example="Draft 3 has no validator.",
        )

    @property
    def _label(self) -> str:
        """Pulsar takes two legacy JSON schemas to be compatible if they have one ID."""
        data = jsontext.loads(self._info.schema) if self._info.type == "JSON" else None
        return f"JSON with the id {data.get('id')}" if isinstance(data, dict) else self._info.type

    @cached_property
    def _sides(self) -> dict[str, Source]:
        if self._info.type != "KEY_VALUE":
            return {}
        return {
            name: from_pulsar.translate(side).source for name, side in zip(SIDES, sides_of(self._info), strict=True)
        }
