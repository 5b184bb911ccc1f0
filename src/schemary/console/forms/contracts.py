"""The editors for metadata and rules, in `templates/subjects/contracts.html`: from their rows to values, and back.

An editor's fields begin with its name. It sends that name too, so that one with no rows differs from none at all.
"""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

import msgspec
from msgspec.structs import replace

from schemary.console.forms.fields import Fields, as_sent
from schemary.model.contracts import Metadata, Rule, RuleSet, checked_rules, merged_metadata, merged_rules, rules_in
from schemary.model.secrets import MASK, masked, masked_rules, unmasked, unmasked_rules
from schemary.web.errors import BadRequest

PHASES = ("domain_rules", "migration_rules", "encoding_rules")


class Property(NamedTuple):
    key: str
    value: str
    kind: str
    """`plain`, `sensitive`, or `mark` for a key that is sensitive and has no value here."""


def shown_metadata(stored: Metadata | None) -> Metadata | None:
    return stored and _metadata_or_none(masked(stored))


def shown_rules(stored: RuleSet | None) -> RuleSet | None:
    return stored and _rules_or_none(masked_rules(stored))


def typed_metadata(form: Fields, editor: str) -> Metadata | None:
    """With its masks. None if the editor is empty."""
    rows = [row for _, row in _properties(form, editor)]
    _require_distinct("metadata property", (row.key for row in rows))
    tags = defaultdict(list)
    for path, tag in form.rows(f"{editor}.path", f"{editor}.tag"):
        if not (path.strip() and tag.strip()):
            raise BadRequest("Each tag needs a path and a name.")
        tags[path.strip()].append(tag.strip())
    properties = {row.key: row.value for row in rows if row.kind != "mark"}
    return _metadata_or_none(Metadata(tags, properties, [row.key for row in rows if row.kind != "plain"]))


def metadata_from(form: Fields, editor: str, stored: Metadata | None) -> Metadata | None:
    """With the stored value for each mask, also where its key was renamed."""
    if (typed := typed_metadata(form, editor)) is None:
        return None
    values = (stored and stored.properties) or {}
    known = {row.key: values[was] for was, row in _properties(form, editor) if was in values}
    return unmasked(replace(typed, properties=_all_kept(typed.properties, known)), Metadata(properties=known))


def typed_rules(form: Fields, editor: str) -> RuleSet | None:
    """With their masks. None if the editor is empty."""
    return _rule_set(form, editor, {})


def rules_from(form: Fields, editor: str, stored: RuleSet | None) -> RuleSet | None:
    """With the stored value for each mask, also where its rule was renamed."""
    by_name = {rule.name: rule for rule in rules_in(stored)}
    origins = {
        row.text(f"{editor}.name"): by_name[was]
        for row in form.groups(f"{editor}.was")
        if (was := row.exact(f"{editor}.was")) in by_name
    }
    renamed = RuleSet(domain_rules=[replace(rule, name=name) for name, rule in origins.items()])
    typed = _rule_set(form, editor, origins)
    return typed and unmasked_rules(typed, renamed)


def _properties(form: Fields, editor: str) -> list[tuple[str, Property]]:
    """Each with the key that its row began with."""
    rows: list[tuple[str, Property]] = []
    for was, key, value, kind in form.rows(*(f"{editor}.{name}" for name in ("was", "key", "value", "kind"))):
        if not (key or value):
            continue
        if not key.strip():
            raise BadRequest("Each metadata property needs a key.")
        if kind == "mark" and value not in ("", MASK):
            raise BadRequest(f"The property '{key}' has a value, so it is either plain or sensitive.")
        # A field for one line drops line breaks.
        untouched = key == was.replace("\n", "")
        rows.append((was, Property(was if untouched else key.strip(), value, kind)))
    return rows


def _rule_set(form: Fields, editor: str, origins: Mapping[str, Rule]) -> RuleSet | None:
    phases: dict[str, Any] = {phase: [] for phase in PHASES}
    for row in form.groups(f"{editor}.was"):
        if (phase := row.text(f"{editor}.phase")) not in PHASES:
            raise BadRequest(f"A rule's phase is one of {', '.join(PHASES)}.")
        phases[phase].append(_rule(row, editor, origins.get(row.text(f"{editor}.name"), Rule())))
    return _rules_or_none(checked_rules(RuleSet(**phases, enable_at=form.text(f"{editor}.enable_at") or None)))


def _rule(row: Fields, editor: str, origin: Rule) -> Rule:
    params = [(key.strip(), value) for key, value in row.rows(f"{editor}.param", f"{editor}.param_value")]
    if not all(key for key, _ in params):
        raise BadRequest("Each parameter of a rule needs a name.")
    _require_distinct("parameter", (key for key, _ in params))
    words = ("name", "kind", "mode", "type", "onSuccess", "onFailure")
    try:
        rule = msgspec.convert({word: row.text(f"{editor}.{word}") or None for word in words}, Rule)
    except msgspec.ValidationError as error:
        raise BadRequest(f"A rule is not valid: {error}") from None
    return replace(
        rule,
        doc=_kept(row.exact(f"{editor}.doc"), origin.doc) or None,
        expr=_kept(row.exact(f"{editor}.expr"), origin.expr) or None,
        tags=[tag.strip() for tag in row.exact(f"{editor}.tags").split("\n") if tag.strip()],
        params=_all_kept(dict(params), origin.params or {}),
        disabled=row.flag(f"{editor}.disabled"),
    )


def _kept(typed: str, stored: str | None) -> str:
    """A browser changes a text's line breaks, which is not an edit."""
    return stored if stored is not None and as_sent(stored) == typed else typed


def _all_kept(typed: Mapping[str, str] | None, stored: Mapping[str, str]) -> dict[str, str]:
    return {key: _kept(value, stored.get(key)) for key, value in (typed or {}).items()}


def _require_distinct(noun: str, keys: Iterable[str]) -> None:
    seen = set()
    for key in keys:
        if key in seen:
            raise BadRequest(f"The {noun} '{key}' is there twice. Remove or rename one.")
        seen.add(key)


def _metadata_or_none(metadata: Metadata) -> Metadata | None:
    spelt = merged_metadata(metadata)
    return None if spelt == Metadata() else spelt


def _rules_or_none(rule_set: RuleSet | None) -> RuleSet | None:
    spelt = merged_rules(rule_set)
    return None if spelt == RuleSet() else spelt
