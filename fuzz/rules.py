"""A CEL expression, as a rule on a schema of each format: registered, enforced by the gateway, and run by `produce`."""

import re
from contextlib import suppress
from random import Random

from msgspec.structs import replace

from fuzz.mutations import piece_edit
from fuzz.target import Target, seed_files
from schemary.contracts.admission.checking import rule_findings
from schemary.contracts.admission.versions import Contracted
from schemary.contracts.enforcement.checker import RecordChecker
from schemary.contracts.enforcement.contract import Contract, Version
from schemary.contracts.enforcement.reading import Violation
from schemary.contracts.errors import InvalidRule, RuleFailed, RuleTooCostly
from schemary.formats.errors import InvalidValue, Unsupported
from schemary.formats.source import Source
from schemary.model.contracts import Rule, RuleSet
from schemary.records.rules.executors import step_for
from tests.support.rule_cases import SCHEMAS, random_record

_PIECE = re.compile(rb"'[^'\n]*'|\w+|\s+|[<>=!]=|&&|\|\||.")
_MAY_SKIP_A_PART = re.compile(rb"[;?|&]|all|exists|map|filter").search
"""A rule is refused for a part that must fail, even if some records never get to it."""
_SOURCES = [Source(format, text) for format, text in SCHEMAS.items()]
_RECORDS = [random_record(Random(seed), {"type": "CEL", "expr": ""}) for seed in range(4)]
_RULES = [Rule("r", None, kind, "WRITE", type) for type in ("CEL", "CEL_FIELD") for kind in ("CONDITION", "TRANSFORM")]


def cel() -> Target:
    """An input's first byte picks the format and the kind of rule."""
    expressions = [line for file in seed_files("cel") for line in file.splitlines()]
    edit = piece_edit(expressions, _PIECE)

    def mutate(data: bytes, chance: Random) -> bytes | None:
        changed = edit(data[1:], chance)
        return changed and bytes([chance.randrange(256)]) + changed

    seeds = [bytes([first]) + text for text in expressions for first in range(len(_SOURCES) * len(_RULES))]
    return Target(_run, seeds, mutate, longest=300)


def _run(data: bytes) -> None:
    which, format = divmod(int.from_bytes(data[:1]), len(_SOURCES))
    source, rule = _SOURCES[format], replace(_RULES[which % len(_RULES)], expr=data[1:].decode(errors="replace"))
    rules, schema = RuleSet(domain_rules=[rule]), source.parse()
    message = next(iter(schema.messages()), None)
    findings = rule_findings(Contracted(source, None, rules), None, ())
    checker = RecordChecker(Contract(Version(source, None, rules)), message)
    try:
        step = step_for(rule, schema, None, message)
    except (InvalidRule, Unsupported):
        return
    codec = schema.codec(message)
    for payload in map(codec.encode, _RECORDS):
        written = None
        with suppress(RuleFailed, RuleTooCostly, InvalidValue, InvalidRule, Unsupported):
            written = codec.encode(step(codec.decode(payload), len(payload)))
        if rule.kind == "CONDITION" and all(status.enforced for status in checker.statuses):
            passes = _passes(checker, payload)
            assert passes == (written is not None), "the gateway and produce disagree"
            assert not (passes and findings) or _MAY_SKIP_A_PART(data[1:]), "a refused rule holds"


def _passes(checker: RecordChecker, payload: bytes) -> bool:
    try:
        checker.check(payload)
    except Violation as violation:
        str(violation).encode()
        return False
    return True
