"""One comparison from end to end. A pair that passes loads neither the wording nor the validation library."""

from schemary.formats import effort
from schemary.formats.errors import Unsupported
from schemary.formats.findings import Comparison, Direction, Finding, Position
from schemary.formats.jsonschema.compat import partial
from schemary.formats.jsonschema.compat.walk import Walk
from schemary.formats.jsonschema.syntax.cases import Case
from schemary.formats.jsonschema.syntax.document import Document


def compare(
    candidate: Document, earlier: Document, direction: Direction, *, lenient: bool, explain: bool
) -> Comparison:
    writer, reader = (earlier.root, candidate.root) if direction == "backward" else (candidate.root, earlier.root)
    walk = Walk(lenient=lenient)
    try:
        breaks = walk.compare(Case([writer]), reader)
        exempted = walk.exact.compare(Case([writer]), reader) if explain and walk.exempted else []
    except (RecursionError, Unsupported) as error:
        return _undecided(direction, error)
    if not breaks and not explain:
        return Comparison()

    from schemary.formats.jsonschema.compat.findings import Reporter

    reporter = Reporter(candidate, earlier, direction, explain=explain)
    findings = reporter.findings(breaks)
    if not explain:
        return Comparison(findings)
    refused = {each.key for each in breaks}
    warnings = reporter.warnings([each for each in exempted if each.key not in refused and each.exemptible])
    return Comparison(findings, warnings + reporter.format_warnings())


def passes(candidate: Document, earlier: Document, direction: Direction, *, lenient: bool) -> bool:
    """True only if `compare` would find nothing. It gives up early, since a refusal is then compared again."""
    writer, reader = (earlier.root, candidate.root) if direction == "backward" else (candidate.root, earlier.root)
    try:
        with effort.TimeBudget(0.01):
            return not Walk(lenient=lenient).compare(Case([writer]), reader)
    except (RecursionError, Unsupported, effort.NotQuick):
        return False


def compare_partial(
    candidate: Document, other: Document, direction: Direction, latest: Document | None, *, explain: bool
) -> Comparison:
    writer, reader = (other.root, candidate.root) if direction == "backward" else (candidate.root, other.root)
    try:
        removals = partial.removals(reader, writer, latest.root) if latest else []
        breaks = Walk(lenient=False, partial=True).compare(Case([writer]), reader)
    except (RecursionError, Unsupported) as error:
        return _undecided(direction, error)
    findings = partial.findings(removals, candidate, reader, explain=explain)
    if breaks := [broken for broken in breaks if not any(each.explains(broken) for each in removals)]:
        from schemary.formats.jsonschema.compat.findings import Reporter

        findings += Reporter(candidate, other, direction, explain=explain).findings(breaks)
    return Comparison(findings)


def _undecided(direction: Direction, error: Exception) -> Comparison:
    reason = "their references lead too deep" if isinstance(error, RecursionError) else error
    finding = Finding(
        kind="COMPARISON_UNDECIDED",
        path="#",
        position=Position(pointer=""),
        direction=direction,
        message=f"The two versions could not be compared, so the change is refused: {reason}.",
        hint="Simplify the schema, or review the change yourself and register it under level NONE.",
        no_example="The comparison did not finish.",
    )
    return Comparison([finding])
