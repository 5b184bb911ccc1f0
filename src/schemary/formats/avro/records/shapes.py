"""Avro's types as shapes. A field's full name is its record's, a dot, and its own."""

from collections.abc import Callable, Sequence
from functools import cached_property
from typing import Any, cast

from schemary.formats.avro.records.encoder import Encoder
from schemary.formats.avro.records.forms import form_of
from schemary.formats.avro.records.unions import Chooser, Unions
from schemary.formats.avro.syntax.model import Container, Record, Type, Union
from schemary.formats.avro.syntax.structure import markers, tags_in
from schemary.formats.shapes import CHECKS, FieldType, Member, Shape, checks_in, shapes_of, union_type


def shape(root: Type) -> Shape:
    unions = Encoder().unions

    def fill(node: Type, shape: Shape, shape_of: Callable[[Type], Shape]) -> None:
        if isinstance(node, Union):
            shape.type = union_type(size=len(node.branches), has_null=any(one.kind == "null" for one in node.branches))
            shape.parts = [(marker, shape_of(branch)) for marker, branch in markers(node)]
            shape.branches = _Branches(node, unions)
            return
        shape.type, shape.tags = cast("FieldType", node.kind.upper()), tags_in(node.props)
        if isinstance(node, Record):
            shape.checks = checks_in(node.props.get(CHECKS))
            shape.members = [
                Member(
                    name,
                    shape_of(field.type),
                    tags_in(field.props),
                    f"{node.name}.{name}",
                    checks=checks_in(field.props.get(CHECKS)),
                )
                for name, field in node.fields.items()
            ]
        elif isinstance(node, Container):
            shape.parts = [(node.marker, shape_of(node.element))]
        elif node.props and form_of(node):
            shape.logical = node.props["logicalType"]

    return shapes_of([root], fill)[0]


class _Branches:
    def __init__(self, union: Union, unions: Unions) -> None:
        self._union, self._unions = union, unions

    @cached_property
    def _chooser(self) -> Chooser:
        return self._unions.chooser(self._union)

    @cached_property
    def _evident(self) -> dict[bool, int]:
        """The branches by whether they are null, if that is all there is to tell."""
        branches = self._union.branches if self._chooser.evident else ()
        return {branch.kind == "null": index for index, branch in enumerate(branches)}

    def of(self, value: Any) -> Sequence[tuple[int, Any]]:
        if (index := self._evident.get(value is None)) is not None:
            return ((index, value),)
        try:
            return (self._chooser.choose(value),)
        finally:
            self._unions.forget()

    def holding(self, index: int, value: Any, *, labelled: bool) -> Any:
        if self._evident or value is None:
            return value
        branch = self._union.branches[index]
        try:
            if self._unions.fits(branch, value):
                return self._chooser.present(index, value)
        finally:
            self._unions.forget()
        return {branch.name: value} if labelled else value
