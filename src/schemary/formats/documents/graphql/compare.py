"""Whether a server on one schema answers every query that a client on the other may send."""

from collections.abc import Mapping

from schemary.formats.documents.graphql.examples import Examples
from schemary.formats.documents.graphql.rules import RULES
from schemary.formats.documents.graphql.sdl import Definition, Member, Sdl
from schemary.formats.documents.report import Report
from schemary.formats.findings import Comparison, Direction, Position

_BUILT_IN = {"String", "Int", "Float", "Boolean", "ID"}
_LINKS = {"union": "union member", "directive": "location"}
_INPUTS = {"input": "input field", "directive": "argument"}


def compare(
    candidate: Sdl, earlier: Sdl, direction: Direction, files: Mapping[str, str], *, explain: bool
) -> Comparison:
    """`files` has the name of each of the candidate's references, by its text."""
    report = Report(RULES, direction, explain=explain, no_example="No short query shows this change.")
    _Walk(*report.sides(candidate, earlier), report).run()
    for finding in (*report.result.findings, *report.result.warnings):
        text, line, column = candidate.locate(finding.path) or ("", 1, 1)
        finding.position = Position(file=files.get(text), line=line, column=column)
    return report.result


class _Walk:
    def __init__(self, server: Sdl, client: Sdl, report: Report) -> None:
        self._server, self._client, self._report = server, client, report
        self._examples = Examples(server, client)

    def run(self) -> None:
        for operation, root in self._client.roots.items():
            served = self._server.roots.get(operation)
            if served != root and root in self._server.types:
                self._refuse("root", operation, "root", served or "none", root)
        for name, used in self._client.types.items():
            offered = self._server.types.get(name)
            if offered is None:
                if name not in _BUILT_IN:
                    self._refuse("missing", name, "directive" if used.kind == "directive" else "type")
            elif offered.kind != used.kind or (offered.one_of and not used.one_of):
                self._refuse("kind", name, "type", _keyword(offered), _keyword(used))
            else:
                self._type(name, offered, used)

    def _type(self, name: str, offered: Definition, used: Definition) -> None:
        if used.repeatable and not offered.repeatable:
            self._refuse("repeatable", name, "directive")
        if offered.specified_by and used.specified_by and offered.specified_by != used.specified_by:
            self._refuse("scalar", name, "scalar", offered.specified_by, used.specified_by)
        kept = set(offered.links)
        for link in used.links:
            if link not in kept:
                self._refuse("unlinked", name, _LINKS.get(used.kind, "interface"), link=link)
        if used.kind in _INPUTS:
            self._inputs(name, _INPUTS[used.kind], offered.members, used.members)
            return
        for key, member in used.members.items():
            path, served = f"{name}.{key}", offered.members.get(key)
            if served is None:
                self._refuse("missing", path, "enum value" if used.kind == "enum" else "field")
            elif served != member:
                if not _fits(served.type, member.type):
                    self._refuse("output type", path, "field", served.type, member.type)
                self._inputs(path, "argument", served.arguments, member.arguments)
        if used.kind == "enum":
            for key in offered.members:
                if key not in used.members:
                    self._report.warn("unknown value", f"{name}.{key}", name=f"{name}.{key}")

    def _inputs(self, owner: str, what: str, taken: dict[str, Member], sent: dict[str, Member]) -> None:
        for key in sent:
            if key not in taken:
                self._refuse("missing", f"{owner}.{key}", what)
        for key, member in taken.items():
            path, given = f"{owner}.{key}", sent.get(key)
            if member.required and not (given and given.required):
                self._refuse("required", path, what, member.type, given.type if given else "")
            elif given and not _fits(given.type, member.type):
                self._refuse("input type", path, what, member.type, given.type)
            elif given and given.default is not None and given.default != member.default:
                self._refuse("default", path, what)

    def _refuse(self, rule: str, path: str, what: str, server: str = "", client: str = "", link: str = "") -> None:
        label = what.upper().replace(" ", "_")
        finding = self._report.refuse(rule, path, server, client, name=path, what=what, label=label, link=link)
        if self._report.wants_example() and (example := self._examples.query(path, omit=rule == "required")):
            finding.example, finding.no_example = example, None


def _keyword(definition: Definition) -> str:
    return "@oneOf input" if definition.one_of else definition.kind


def _fits(given: str, expected: str) -> bool:
    """Whether every value of the first type is one of the second."""
    if expected.endswith("!") and not given.endswith("!"):
        return False
    given, expected = given.removesuffix("!"), expected.removesuffix("!")
    if given.startswith("[") and expected.startswith("["):
        return _fits(given[1:-1], expected[1:-1])
    return given == expected
