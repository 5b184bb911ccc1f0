"""One comparison from end to end. A pair that passes loads neither the wording nor the validation library."""

from schemary.formats.errors import Unsupported
from schemary.formats.findings import Comparison, Direction, Finding, Position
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
    except RecursionError:
        return _undecided(direction, "their references lead too deep")
    except Unsupported as error:
        return _undecided(direction, str(error))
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


def _undecided(direction: Direction, reason: str) -> Comparison:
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
