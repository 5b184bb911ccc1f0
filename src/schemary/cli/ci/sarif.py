"""SARIF 2.1.0, for code scanning."""

import os
from collections.abc import Sequence
from importlib.metadata import version
from typing import Any
from urllib.parse import quote

from schemary.cli.ci.cases import Case, Problem, from_root
from schemary.cli.output import printable


def log(cases: Sequence[Case]) -> dict[str, Any]:
    problems = [problem for case in cases for problem in case.problems]
    kinds = sorted({problem.kind for problem in problems})
    driver = {"name": "Schemary", "version": version("schemary"), "rules": [{"id": kind} for kind in kinds]}
    run = {"tool": {"driver": driver}, "columnKind": "unicodeCodePoints", "results": list(map(_result, problems))}
    return {"$schema": "https://json.schemastore.org/sarif-2.1.0.json", "version": "2.1.0", "runs": [run]}


def _result(problem: Problem) -> dict[str, Any]:
    location: dict[str, Any] = {}
    if problem.file:
        location["physicalLocation"] = {
            "artifactLocation": {"uri": quote(os.fsencode(from_root(problem.file)))},
            "region": {"startLine": problem.line or 1, "startColumn": problem.column or 1},
        }
    if problem.path:
        location["logicalLocations"] = [{"fullyQualifiedName": printable(problem.path)}]
    # Even in plain text, SARIF reads `[text](address)` as a link.
    text = "\n".join(problem.lines).replace("](", "] (")
    locations = [location] if location else []
    return {"ruleId": problem.kind, "level": problem.severity, "message": {"text": text}, "locations": locations}
