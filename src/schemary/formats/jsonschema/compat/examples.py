"""Whole records: a sample of a schema, and the record that proves a break."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import cached_property
from itertools import chain, islice
from time import thread_time
from typing import Any

from schemary.formats.errors import InvalidSchema, Unsupported
from schemary.formats.findings import Example
from schemary.formats.jsonschema.compat.breaks import Break, Lead
from schemary.formats.jsonschema.compat.samples import GaveUp, ValueGenerator
from schemary.formats.jsonschema.records.codec import causes, described
from schemary.formats.jsonschema.syntax import engine, patterns
from schemary.formats.jsonschema.syntax.cases import Case
from schemary.formats.jsonschema.syntax.document import Document
from schemary.formats.jsonschema.syntax.export import Style, is_disputed
from schemary.formats.jsonschema.syntax.nodes import NOTHING, Node
from schemary.formats.text import jsontext

MAX_EXAMPLES = 100
"""For one comparison. Each can be as large as the schema."""

_EFFORT_FOR_ONE, _EFFORT_FOR_ALL, _EFFORT_FOR_SAMPLE = 3_000, 40_000, 100_000
_SECONDS_FOR_ONE, _SECONDS_FOR_ALL, _SECONDS_FOR_SAMPLE, _SECONDS_PER_SUBSCHEMA = 0.4, 1.5, 3.0, 1e-4


def sample(root: Node) -> Any:
    for full in (True, False):
        generator = ValueGenerator(effort=_EFFORT_FOR_SAMPLE, full=full)
        generator.until = thread_time() + _SECONDS_FOR_SAMPLE
        with suppress(GaveUp, RecursionError):
            for value in generator.values(Case([root])):
                return value
    raise Unsupported("no record was found that satisfies this schema; its rules may contradict each other")


def _other_validators(document: Document) -> Iterator[Callable[[Any], bool]]:
    if as_written := engine.as_written(document):
        yield as_written
    if is_disputed(document.root):
        yield engine.validator(document.root, Style.LATER_CONTAINS).is_valid


class Prover:
    def __init__(self, writer: Document, reader: Document) -> None:
        self._documents = writer, reader
        self._writer, self._reader = writer.root, reader.root
        # A record may need a value for each of the writer's subschemas.
        size = writer.size
        self._generator = ValueGenerator(effort=0)
        self._asked, self._effort, self._share = 0, _EFFORT_FOR_ALL + 6 * size, _EFFORT_FOR_ONE + 3 * size
        self._seconds = _SECONDS_FOR_ONE + _SECONDS_PER_SUBSCHEMA * size
        self._until = thread_time() + _SECONDS_FOR_ALL + _SECONDS_PER_SUBSCHEMA * size

    def prove(self, broken: Break) -> Example | str:
        """A record that the writer's schema accepts and the reader's rejects, or why there is none."""
        self._asked += 1
        if self._asked > MAX_EXAMPLES:
            return f"Examples are made for the first {MAX_EXAMPLES} findings only."
        if self._effort <= 0 or thread_time() > self._until:
            return "The examples before this one used up the effort allowed for a comparison."
        if broken.vacuous:
            return "No record breaks: the pattern has no anchors, so it matches every string. Confluent refuses it too."
        for lead in chain(broken.leads, self._further_leads(broken.lead)):
            self._generator.effort = allowed = min(self._share, self._effort)
            self._generator.until = min(thread_time() + self._seconds, self._until)
            try:
                for value, keys in islice(self._generator.follow(lead), 20):
                    if self._breaks(value):
                        return Example(value, "fails", self._complaint(value, keys, broken))
            except (GaveUp, RecursionError):
                continue
            except Unsupported as error:
                return f"No example could be checked, because {error}."
            finally:
                self._effort -= allowed - self._generator.effort
        if broken.lead.case.least("minLength") > patterns.MAX_STRING:
            return f"A record that breaks would hold a string of more than {patterns.MAX_STRING:,} characters."
        return "No small record was found that shows this."

    def _breaks(self, value: Any) -> bool:
        """Judged as a record's text too, since the library reads numbers past 2**53 differently there."""
        if engine.accepts(self._reader, value):
            return False
        text = jsontext.dumps(value).encode()
        writer, reader = map(engine.text_validator, (self._writer, self._reader))
        try:
            if not writer.is_valid(text) or reader.is_valid(text):
                return False
        except ValueError:
            return False
        writes, reads = self._second_opinions
        return all(accepts(value) for accepts in writes) and not any(accepts(value) for accepts in reads)

    @cached_property
    def _second_opinions(self) -> list[list[Callable[[Any], bool]]]:
        return [list(_other_validators(document)) for document in self._documents]

    def _further_leads(self, lead: Lead) -> Iterator[Lead]:
        # An enum of objects or arrays leaves no choice of members.
        for depth, step in enumerate(lead.steps):
            if step.case.members is not None:
                yield Lead(step.case, NOTHING if depth else self._reader, lead.steps[:depth])
        # Another branch of a union on the way may have taken those records.
        if lead.steps:
            first = lead.steps[0]
            yield lead._replace(steps=(first._replace(case=first.case.plus(without=[self._reader])), *lead.steps[1:]))
        else:
            yield lead._replace(among=lead.among.plus(without=[self._reader]))
        with suppress(InvalidSchema, Unsupported, RecursionError):
            if schema := engine.difference(lead.case.as_node(), lead.reader):
                yield Lead(Case([Document(schema, {}, validate=False).lent()]), lead.reader, lead.steps)

    def _complaint(self, value: Any, keys: list[Any], broken: Break) -> str:
        """Of the reader's errors, the one that is about this break."""
        subjects = [*keys, broken.detail] if broken.keyword == "required" else keys

        def relevance(error: Any) -> tuple[bool, bool, int]:
            path = list(error.instance_path)
            named = [error.kind.property] if error.kind.name == "required" else getattr(error.kind, "unexpected", [])
            return (
                subjects in [path, *([*path, name] for name in named)],
                error.kind.name == broken.keyword,
                len(path) if path == keys[: len(path)] else -1,
            )

        return str(described(max(causes(engine.validator(self._reader).iter_errors(value)), key=relevance)))
