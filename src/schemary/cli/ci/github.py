"""GitHub Actions' annotations and job summary. Text from a schema stays text in both."""

import os
import re
from collections.abc import Iterator, Sequence

from schemary.cli.ci.cases import Case, Problem, from_root
from schemary.cli.output import printable
from schemary.runtime.wording import counted

MAX_SUMMARY_BYTES = 1_000_000
"""GitHub drops a step's whole summary if it passes 1 MiB."""


def annotation(problem: Problem) -> str:
    def escaped(text: str) -> str:
        return printable(text).replace("%", "%25")

    file = problem.file and from_root(problem.file)
    properties = {"file": file, "line": problem.line, "col": problem.column, "title": problem.kind}
    listed = ",".join(
        f"{name}={escaped(str(value)).replace(':', '%3A').replace(',', '%2C')}"
        for name, value in properties.items()
        if value
    )
    return f"::{problem.severity} {listed}::{'%0A'.join(map(escaped, problem.lines))}"


def write_summary(title: str, cases: Sequence[Case]) -> None:
    """Add to the job's summary, if this is a job."""
    if not (path := os.environ.get("GITHUB_STEP_SUMMARY")):
        return
    with open(path, "ab") as file:
        for section in _sections(title, cases):
            data = f"{section}\n\n".encode()
            if file.tell() + len(data) > MAX_SUMMARY_BYTES:
                file.write(b"The rest is in the job's log.\n\n")
                break
            file.write(data)


def _sections(title: str, cases: Sequence[Case]) -> Iterator[str]:
    """Errors first, so that they are the last to be cut."""
    errors, warnings = (
        [problem for case in cases for problem in case.problems if problem.severity == severity]
        for severity in ("error", "warning")
    )
    counts = [counted(len(found), noun) for found, noun in ((errors, "error"), (warnings, "warning")) if found]
    yield f"## {title}: {', '.join(counts) or 'no findings'}"
    yield from map(_section, errors + warnings)
    for case in cases:
        if case.description:
            yield _block(case.description, "diff")


def _section(problem: Problem) -> str:
    heading = ["### ❌" if problem.severity == "error" else "### ⚠️", _code(problem.kind)]
    heading += ["in", _code(problem.place)] if problem.place else []
    heading += ["at", _code(problem.path)] if problem.path else []
    return f"{' '.join(heading)}\n\n{_block(problem.lines, 'text')}"


def _code(text: str) -> str:
    """Only in code does GitHub leave markup, links and @mentions alone."""
    fence = _fence(text, 1)
    return f"{fence} {printable(text)} {fence}"


def _block(lines: Sequence[str], language: str) -> str:
    text = "\n".join(map(printable, lines))
    fence = _fence(text, 3)
    return f"{fence}{language}\n{text}\n{fence}"


def _fence(text: str, shortest: int) -> str:
    """Longer than any run of backticks in the text."""
    return "`" * max([shortest, *(len(run) + 1 for run in re.findall("`+", text))])
