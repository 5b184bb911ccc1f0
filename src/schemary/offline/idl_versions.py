"""Versions of a file with several types: which type follows which, and the verdicts on them all as one."""

from collections.abc import Callable, Sequence

from schemary.formats.avro.schema import AvroSchema
from schemary.formats.avro.syntax.idl.model import full_name, namespace_of
from schemary.formats.avro.syntax.model import Named, Record, reachable
from schemary.formats.avro.syntax.printer import describe
from schemary.formats.avro.syntax.structure import row_of
from schemary.formats.diff import Change, changed_lines, diff_fields, of_sources
from schemary.formats.findings import Comparison, Finding, Position, flattened
from schemary.formats.schema import Field
from schemary.formats.source import Source
from schemary.offline.idl import IdlSource

History = dict[int, Source]
"""By the number of the version, from 1. A type may be missing from some."""


def histories(versions: Sequence[Source]) -> list[tuple[History, Source]]:
    """Each schema of the last version, with what it was before. Any version may also be a plain schema."""
    *earlier, last = versions
    pairs = []
    for candidate in _candidates(last, earlier):
        found = ((number, _predecessor(candidate, last, old)) for number, old in enumerate(earlier, 1))
        pairs.append(({number: source for number, source in found if source}, candidate))
    followed = {number for history, _ in pairs for number in history}
    for number, old in enumerate(earlier, 1):
        if isinstance(last, IdlSource) and not isinstance(old, IdlSource) and number not in followed:
            raise last.file.several(f"none of them is {name_of(old) or 'the earlier schema'}")
    return pairs


def dropped(old: Source, new: Source) -> list[str]:
    """The types that `old` declares, and that nothing in `new` follows."""
    if not (isinstance(old, IdlSource) and isinstance(new, IdlSource)):
        return []
    missing = [name for name in old.file.names if name not in new.file.types]
    followed = {history[1].key for history, _ in histories([old, new]) if history} if missing else set()
    return [name for name in missing if old.file.schema(name).key not in followed]


def compare_each(
    versions: Sequence[Source], label: str, compare: Callable[[list[Source], Source], Comparison]
) -> Comparison:
    """An edit to a type breaks those that use it too, but is reported once."""
    results = []
    for history, candidate in histories(versions):
        if any(source.key != candidate.key for source in history.values()):
            result, numbers = compare(list(history.values()), candidate), list(history)
            for finding in flattened([*result.findings, *result.warnings]):
                finding.version = finding.version and numbers[finding.version - 1]
            results.append(result)
    gone = dropped(*versions[-2:]) if len(versions) > 1 else []
    deletions = [_deletion(name, label, len(versions) - 1) for name in gone]
    return Comparison(
        _once([each.findings for each in results]), _once([each.warnings for each in results]) + deletions
    )


def differences(old: Source, new: Source) -> tuple[list[Change], list[str]]:
    """As `diff.of_sources`. Between two IDL files, each field is listed once, after its record's name."""
    if not (isinstance(old, IdlSource) and isinstance(new, IdlSource)):
        history, candidate = next(pair for pair in histories([old, new]) if pair[0])
        return of_sources(history[1], candidate)
    changes = diff_fields(_declared(old), _declared(new))
    return changes, [] if changes else changed_lines(old.parse(), new.parse())


def _declared(source: IdlSource) -> list[Field]:
    """A row for each named type, and for each of its own fields."""
    rows = []
    schema = source.parse()
    assert isinstance(schema, AvroSchema)
    for node in reachable(schema.root):
        if isinstance(node, Named):
            rows.append(Field(node.name, describe(node, contents=True), 0, doc=node.doc))
        if isinstance(node, Record):
            rows += [row_of(field, f"{node.name}.{name}", 1) for name, field in node.fields.items()]
    return rows


def name_of(source: Source) -> str:
    """Empty unless it is a named Avro type."""
    schema = source.parse()
    return schema.root.name if isinstance(schema, AvroSchema) and isinstance(schema.root, Named) else ""


def _candidates(last: Source, earlier: Sequence[Source]) -> list[Source]:
    if not isinstance(last, IdlSource):
        return [last]
    file = last.file
    # A type that moved to an imported file is still compared.
    were_here = [name for old in earlier for name in (old.file.names if isinstance(old, IdlSource) else [name_of(old)])]
    sources = [file.schema(name) for name in (*file.names, *were_here) if name in file.types]
    return list({source.key: source for source in (*sources, *filter(None, [file.main]))}.values())


def _predecessor(candidate: Source, last: Source, old: Source) -> Source | None:
    """The old main type for the new one, unless both go on under their own names. Else by name, or by an alias."""
    name = name_of(candidate)
    new_types = last.file.types if isinstance(last, IdlSource) else {}
    is_main = not isinstance(last, IdlSource) or candidate is last.file.main
    names = [name, *_aliases(candidate)]
    if not isinstance(old, IdlSource):
        if name_of(old) in new_types:
            return old if name_of(old) == name else None
        return old if name_of(old) in names or is_main else None
    if is_main and old.file.main and isinstance(last, IdlSource) and last.file.states_main and old.file.states_main:
        return old.file.main
    if same := next((each for each in names if each in old.file.types), None):
        return old.file.schema(same)
    if is_main and old.file.main and name_of(old.file.main) not in new_types:
        return old.file.main
    if not isinstance(last, IdlSource):
        raise old.file.several(f"none of them is {name or 'the new schema'}")
    return None


def _aliases(source: Source) -> list[str]:
    name = name_of(source)
    if not (name and isinstance(source, IdlSource)):
        return []
    return [full_name(alias, namespace_of(name)) for alias in source.file.types[name].attributes.get("aliases", ())]


def _once(by_type: list[list[Finding]]) -> list[Finding]:
    """For each place and kind, the findings of the type in which they have the shortest path."""
    edits: dict[tuple[object, ...], dict[int, list[Finding]]] = {}
    for number, findings in enumerate(by_type):
        for finding in findings:
            edits.setdefault((_place(finding), finding.kind), {}).setdefault(number, []).append(finding)
    # An enum's own finding has no path, and says less than that of a field which holds it.
    nearest = (
        min(views.values(), key=lambda own: (not own[0].path, own[0].path.count("."))) for views in edits.values()
    )
    return sorted((finding for findings in nearest for finding in findings), key=_place)


def _place(finding: Finding) -> tuple[str, int, int]:
    position = finding.position or Position()
    return position.file or "", position.line or 0, position.column or 0


def _deletion(name: str, label: str, version: int) -> Finding:
    return Finding(
        kind="SCHEMA_DELETED",
        path=name,
        position=Position(file=label),
        direction="backward",
        version=version,
        message=f"The file no longer has the type {name}, so no later change to it is checked.",
        hint=f'Restore it if records still use it. If it was renamed, give the new type @aliases(["{name}"]).',
    )
