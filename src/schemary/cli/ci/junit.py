"""JUnit's XML, which most CI systems show as test results: a test for each file or subject."""

from collections.abc import Sequence
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from schemary.cli.ci.cases import Case, Problem, from_root
from schemary.cli.output import printable

_NOT_IN_XML = {0xFFFE: "\\ufffe", 0xFFFF: "\\uffff"}


def document(title: str, cases: Sequence[Case], *, fail_on_warning: bool) -> str:
    suites = Element("testsuites")
    suite = SubElement(suites, "testsuite", name=title)
    failing = ("error", "warning") if fail_on_warning else ("error",)
    # Jenkins fails a build whose report has no test.
    for case in cases or [Case("nothing to report")]:
        test = SubElement(suite, "testcase", classname=title, name=printable(case.name))
        if failures := [problem for problem in case.problems if problem.severity in failing]:
            first = failures[0]
            if first.file:
                test.set("file", printable(from_root(first.file)))
            failure = SubElement(test, "failure", type=first.kind, message=printable(first.message))
            failure.text = "\n\n".join(map(_text, failures))
        notes = [_text(problem) for problem in case.problems if problem.severity not in failing]
        if notes or case.description:
            SubElement(test, "system-out").text = "\n".join([*map(printable, case.description), *notes])
    for element in (suites, suite):
        element.attrib.update(tests=str(len(suite)), failures=str(len(suite.findall("*/failure"))), errors="0")
    indent(suites)
    # As ASCII, the text is right whatever encoding stdout has.
    text = tostring(suites, encoding="unicode").translate(_NOT_IN_XML).encode("ascii", "xmlcharrefreplace").decode()
    return f'<?xml version="1.0" encoding="UTF-8"?>\n{text}'


def _text(problem: Problem) -> str:
    heading = f"{problem.place} {problem.severity} {problem.kind} {printable(problem.path)}"
    return "\n".join([heading.strip(), *problem.lines])
