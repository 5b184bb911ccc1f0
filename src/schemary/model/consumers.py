"""The schema that a consumer declares, and the verdict on it. The server and `plan` both judge by this."""

from collections.abc import Mapping, Sequence
from hashlib import sha256

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from schemary.formats.errors import InvalidSchema
from schemary.formats.findings import Comparison, Direction, Finding
from schemary.formats.limits import MAX_REFERENCE_DEPTH
from schemary.formats.reporting import locate, reported
from schemary.formats.source import Source
from schemary.model.contracts import Reference

MAX_READER_CHARACTERS = 500_000
"""Of a declared schema with all that it imports."""


class Imported(Struct, frozen=True, omit_defaults=True, forbid_unknown_fields=True):
    """A file that a consumer's schema imports."""

    schema: str
    imports: dict[str, "Imported"] = {}


class Reader(Struct, frozen=True, omit_defaults=True, rename="camel", kw_only=True):
    """One declaration of a consumer. It holds copies of what it refers to, so no delete can change its meaning."""

    digest: str
    """Of its schema, imports, group and owner. A confirmation names it."""
    schema_type: str
    schema: str = ""
    """Empty in a listing."""
    references: tuple[Reference, ...] = ()
    """The registered versions that were copied into `imports`."""
    imports: dict[str, Imported] = {}
    copied_subjects: tuple[str, ...] = ()
    """Those that the references led to. Only someone who may read them all is shown the copies."""
    group: str | None = None
    owner: str | None = None
    declared_at: int

    def source(self) -> Source:
        return Source(self.schema_type, self.schema, sources_of(self.schema_type, self.imports))


def sources_of(format: str, imports: Mapping[str, Imported], depth: int = 0) -> dict[str, Source]:
    if depth > MAX_REFERENCE_DEPTH:
        raise InvalidSchema(f"imports are nested more than {MAX_REFERENCE_DEPTH} deep")
    return {
        name: Source(format, each.schema, sources_of(format, each.imports, depth + 1))
        for name, each in sorted(imports.items())
    }


def imports_of(source: Source) -> dict[str, Imported]:
    """A file that is reached by two routes is written out twice, so the size is checked first."""
    require_small(source.size)
    return {name: Imported(each.text, imports_of(each)) for name, each in source.references.items()}


def fingerprint(source: Source) -> bytes:
    """Equal for schemas that differ only in layout or comments, so that such an edit needs no new confirmation."""
    # Avro's identity has its references written in.
    imports = {} if source.format == "AVRO" else {name: fingerprint(each) for name, each in source.references.items()}
    return sha256(msgspec.json.encode((source.format, source.parse().identity(), imports), order="sorted")).digest()


def unwritten_note(paths: Sequence[str]) -> str:
    return f"The latest version lacks {', '.join(paths)}, which the schema declares."


def require_small(size: int) -> None:
    if size > MAX_READER_CHARACTERS:
        raise InvalidSchema(
            f"a consumer's schema has at most {MAX_READER_CHARACTERS:,} characters with its imports, not {size:,}; "
            "declare only the fields that it reads"
        )


def compared(
    candidate: Source, others: Sequence[Source], direction: Direction, latest: Source | None, explain: bool
) -> list[Comparison]:
    """Going forward the candidate is a version and the others are readers. Going backward it is a reader."""
    result = []
    for other in others:
        if other.format != candidate.format:
            reader, writer = (other, candidate) if direction == "forward" else (candidate, other)
            result.append(Comparison([_other_format(reader.format, writer.format, direction)]))
            continue
        try:
            schema = other.parse()
        except InvalidSchema as error:
            result.append(undecided(f"It cannot be parsed: {error}.", direction))
            continue
        before = latest.parse() if latest and latest.is_readable(candidate.format) else None
        result.append(candidate.parse().compare_partial(schema, direction, latest=before, explain=explain))
    # All at once, so that the text is read only once.
    locate([finding for each in result for finding in each.findings], candidate)
    return [reported(each, candidate, explain=explain) for each in result]


def attributed(comparison: Comparison, consumer: str, owner: str | None, *, binds: bool) -> Comparison:
    """In the words of a refusal. Only a declaration that binds has findings: those of another are warnings."""
    who = f"Consumer '{consumer}'" + (f" (owner: {owner})" if owner else "")
    hint = f"Put off this change until {owner or 'its owner'} has deployed and declared a schema that allows it."

    def named(finding: Finding, effect: str) -> Finding:
        # A format's own fix would copy the reader's partial types into the version.
        message = f"{who} {effect}. {finding.message}"
        also = [named(each, effect) for each in finding.also]
        return replace(finding, consumer=consumer, message=message, hint=hint, patch=None, edits=None, also=also)

    effect = "would break" if binds else "would break, but its declaration is not confirmed"
    findings = [named(finding, effect) for finding in comparison.findings]
    warnings = [named(warning, "may lose data") for warning in comparison.warnings]
    return Comparison(findings, warnings) if binds else Comparison([], findings + warnings)


def undecided(reason: str, direction: Direction) -> Comparison:
    finding = Finding(
        kind="UNDECIDED",
        path="",
        direction=direction,
        message=f"The two schemas could not be compared. {reason}",
        hint="Simplify the schemas.",
        no_example="The comparison did not finish.",
    )
    return Comparison([finding])


def _other_format(reads: str, writes: str, direction: Direction) -> Finding:
    return Finding(
        kind="SCHEMA_TYPE_CHANGED",
        path="",
        direction=direction,
        message=f"It reads {reads}, and the version is {writes}.",
        hint="Declare a schema in the subject's format.",
        no_example="The two formats share no encoding.",
    )
