"""Turns the walk's breaks into findings."""

from typing import TYPE_CHECKING

from schemary.formats import effort
from schemary.formats.findings import Direction, Example, Finding
from schemary.formats.jsonschema.compat.breaks import Break
from schemary.formats.jsonschema.compat.edits import Editor
from schemary.formats.jsonschema.compat.hints import hint
from schemary.formats.jsonschema.compat.wording import sentence, subject
from schemary.formats.jsonschema.syntax import drafts
from schemary.formats.jsonschema.syntax.document import Document
from schemary.formats.jsonschema.syntax.nodes import EXTERNAL, Node
from schemary.formats.jsonschema.syntax.outline import outline
from schemary.formats.text.jsonpointer import pointer
from schemary.formats.text.jsontext import excerpt

if TYPE_CHECKING:
    from schemary.formats.jsonschema.compat.examples import Prover

_AT_THE_NODE = frozenset({"type", EXTERNAL})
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

            self._prover = examples.Prover(self._writer, self._reader, writer.size)

    def finding(self, broken: Break) -> Finding:
        effort.check()
        proof = self._prover.prove(broken) if self._prover else None
        example = proof if isinstance(proof, Example) else None
        text, patch = hint(broken, self._editor, backward=self._backward)
        return Finding(
            kind=broken.kind,
            path=self._path(broken),
            direction=self._direction,
            message=sentence(broken, backward=self._backward, certain=bool(example) or not broken.doubtful),
            hint=text,
            patch=patch or None,
            example=example,
            no_example=proof if isinstance(proof, str) else None,
        )

    def warning(self, broken: Break) -> Finding:
        """For a break that an exemption let through."""
        finding = self.finding(broken)
        if broken.keyword == "required":
            finding.kind = broken.kind.replace("_ADDED", "_WITH_DEFAULT_ADDED")
            finding.message = (
                f"{subject(broken, broken.detail)} can be missing from {'older' if self._backward else 'new'} records, "
                "which passes because the reader has a default for it, but a consumer that validates without filling "
                "in defaults will reject them."
            )
            if self._backward:
                finding.hint = f"Take {excerpt(broken.detail)} out of `required` unless every consumer fills it in."
        else:
            finding.hint = "Policy LENIENT lets this pass. Make sure that no consumer validates such a record."
        return finding

    def format_warnings(self) -> list[Finding]:
        """`format` is an annotation, but some consumers enforce it, Confluent's Java deserializer among them."""
        written = {row.path: row.node.annotation("format") for row in outline(self._writer)}
        return [
            Finding(
                kind="FORMAT_CHANGED" if written[row.path] else "FORMAT_ADDED",
                path=self._address(row.node.target) + "/format",
                direction=self._direction,
                message=f"`{row.path}` has format {excerpt(wanted)} in the {'new' if self._backward else 'earlier'} "
                f"version only, so consumers that enforce formats may reject {'older' if self._backward else 'new'} "
                "records.",
                hint="Keep the format as it was, unless every value already has both forms.",
                no_example="Formats are not validated, so no record breaks here.",
            )
            for row in outline(self._reader)
            if (wanted := row.node.annotation("format")) and written.get(row.path, wanted) != wanted
        ]

    def _path(self, broken: Break) -> str:
        """In the candidate, where it has the subschema concerned."""
        keyword = broken.keyword
        node = broken.reader if self._backward else broken.case.holder(keyword) or broken.reader
        if keyword in _AT_THE_NODE:
            return self._address(node)
        member = (
            [broken.detail] if keyword in _AT_A_MEMBER else broken.detail[:1] if keyword == "dependentRequired" else []
        )
        return self._address(node) + pointer(drafts.spelling(node.raw, keyword, node.draft), *member)

    def _address(self, node: Node) -> str:
        return f"{self._candidate.name_of(node) or self._earlier.name_of(node)}#{node.pointer}"
