"""Turns the walk's breaks into findings."""

from collections.abc import Callable, Hashable, Sequence
from typing import TYPE_CHECKING

from schemary.formats import effort
from schemary.formats.findings import Direction, Example, Finding, Position
from schemary.formats.jsonschema.compat.breaks import Break
from schemary.formats.jsonschema.compat.edits import Editor
from schemary.formats.jsonschema.compat.hints import hint
from schemary.formats.jsonschema.compat.wording import sentence, subject
from schemary.formats.jsonschema.syntax import drafts
from schemary.formats.jsonschema.syntax.document import Document
from schemary.formats.jsonschema.syntax.nodes import BARE_INTEGER, EXTERNAL, Node
from schemary.formats.jsonschema.syntax.outline import outline
from schemary.formats.text.jsonpointer import pointer
from schemary.formats.text.jsontext import excerpt

if TYPE_CHECKING:
    from schemary.formats.jsonschema.compat.examples import Prover

_AT_THE_NODE = frozenset({"type", BARE_INTEGER, EXTERNAL})
_AT_A_MEMBER = frozenset({"required", "properties", "patternProperties", "prefixItems", "dependentSchemas"})


class Reporter:
    def __init__(self, candidate: Document, earlier: Document, direction: Direction, *, explain: bool) -> None:
        self._candidate, self._earlier, self._direction = candidate, earlier, direction
        self._backward = direction == "backward"
        writer, reader = (earlier, candidate) if self._backward else (candidate, earlier)
        self._writer, self._reader = (writer.root, reader.root)
        self._editor = Editor(candidate.root)
        self._prover: Prover | None = None
        if explain:
            from schemary.formats.jsonschema.compat import examples

            self._prover = examples.Prover(writer, reader)

    def findings(self, breaks: list[Break]) -> list[Finding]:
        return self._distinct(breaks, self._finding)

    def warnings(self, breaks: list[Break]) -> list[Finding]:
        """For breaks that the lenient policy let through."""
        return self._distinct(breaks, self._warning)

    def _distinct(self, breaks: list[Break], describe: Callable[[Break], Finding]) -> list[Finding]:
        """One for each edit, however many references, scopes or branches of the writer run into it."""
        kept: dict[Hashable, Finding] = {}
        for broken in breaks:
            key = self._path(broken), broken.keyword, self._particulars(broken)
            if key not in kept:
                kept[key] = describe(broken)
            elif self._prover and not kept[key].example and (other := describe(broken)).example:
                kept[key] = other
        return list(kept.values())

    def _particulars(self, broken: Break) -> str:
        """What tells two edits at one place apart: each dropped branch is an edit, and so is each dropped value."""
        if broken.kind != "SUM_TYPE_NARROWED" and broken.keyword != "enum":
            return ""
        return sentence(broken._replace(where=()), backward=self._backward, certain=True)

    def _finding(self, broken: Break) -> Finding:
        effort.check()
        proof = self._prover.prove(broken) if self._prover else None
        example = proof if isinstance(proof, Example) else None
        text, patch = hint(broken, self._editor, backward=self._backward)
        return Finding(
            kind=broken.kind,
            path=self._path(broken),
            position=self._position(broken),
            direction=self._direction,
            message=sentence(broken, backward=self._backward, certain=bool(example) or not broken.doubtful),
            hint=text,
            patch=patch or None,
            example=example,
            no_example=proof if isinstance(proof, str) else None,
        )

    def _warning(self, broken: Break) -> Finding:
        finding = self._finding(broken)
        if broken.keyword == "required":
            finding.kind = broken.kind.replace("_ADDED", "_WITH_DEFAULT_ADDED")
            finding.message = (
                f"{subject(broken, broken.detail)} can be missing from {'older' if self._backward else 'new'} records, "
                "which policy LENIENT passes because the reader has a default for it, but a consumer that validates "
                "without filling in defaults will reject them."
            )
            if self._backward:
                finding.hint = f"Take {excerpt(broken.detail)} out of `required` unless every consumer fills it in."
        else:
            finding.hint = "Policy LENIENT lets this pass. Make sure that no consumer validates such a record."
        return finding

    def format_warnings(self) -> list[Finding]:
        """`format` is an annotation, but some consumers enforce it, Confluent's Java deserializer among them."""
        written = {row.path: row.node for row in outline(self._writer)}
        found: dict[Position, Finding] = {}
        for row in outline(self._reader):
            holder, writer = row.node.annotated("format"), written.get(row.path)
            if not (holder and writer and (wanted := holder.raw["format"])) or writer.annotation("format") == wanted:
                continue
            position = self._at(holder if self._backward else writer.annotated("format") or writer.target, "format")
            finding = Finding(
                kind="FORMAT_CHANGED" if writer.annotation("format") else "FORMAT_ADDED",
                path=self._address(row.node.target) + "/format",
                position=position,
                direction=self._direction,
                message=f"`{row.path}` has format {excerpt(wanted)} in the {'new' if self._backward else 'earlier'} "
                f"version only, so consumers that enforce formats may reject {'older' if self._backward else 'new'} "
                "records.",
                hint="Keep the format as it was, unless every value already has both forms.",
                no_example="Formats are not validated, so no record breaks here.",
            )
            found.setdefault(position, finding)
        return list(found.values())

    def _path(self, broken: Break) -> str:
        """In the candidate, where it has the subschema concerned."""
        keyword = broken.keyword
        node = self._edited(broken) or broken.reader
        if keyword in _AT_THE_NODE:
            return self._address(node)
        return self._address(node) + pointer(drafts.spelling(node.raw, keyword, node.draft), *_member(broken))

    def _edited(self, broken: Break) -> Node | None:
        """The candidate's subschema that has, or would have, the rule concerned."""
        if self._backward:
            return broken.reader
        declared = broken.case.named.get(broken.detail) if broken.keyword == "properties" else None
        return declared.parent if declared and declared.parent else broken.case.holder(broken.keyword)

    def _position(self, broken: Break) -> Position:
        node, keyword = self._edited(broken), broken.keyword
        if node is None or not self._candidate.holds(node):
            # The candidate says nothing of these values, so the edit was to what holds them.
            homes = () if self._backward else (step.case.home for step in reversed(broken.lead.steps))
            return self._at(next(filter(None, homes), self._candidate.root))
        if keyword == EXTERNAL:
            return self._at(node)
        if broken.kind == "SUM_TYPE_NARROWED" and not self._backward and broken.case.branch:
            return self._at(broken.case.branch)
        if broken.kind.startswith("REQUIRED_PROPERTY_ADDED"):
            return self._at(node, "properties", broken.detail)
        if keyword == "required":
            names = node.raw["required"] if "required" in node.rules else []
            return self._at(node, keyword, *([names.index(broken.detail)] if broken.detail in names else []))
        return self._at(node, drafts.spelling(node.raw, keyword, node.draft), *_member(broken))

    def _at(self, node: Node, *keys: str | int) -> Position:
        return Position(file=self._candidate.name_of(node) or None, pointer=node.pointer + pointer(*keys))

    def _address(self, node: Node) -> str:
        return f"{self._candidate.name_of(node) or self._earlier.name_of(node)}#{node.pointer}"


def _member(broken: Break) -> Sequence[str | int]:
    """The key within the break's keyword, if it concerns only one."""
    if broken.keyword == "dependentRequired":
        return [broken.detail[0]]
    return [broken.detail] if broken.keyword in _AT_A_MEMBER else []
