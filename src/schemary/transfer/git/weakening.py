"""Changes after which a registry, or a serializer, lets through what it would have stopped. Each is given in words."""

from collections.abc import Iterator

from schemary.formats.levels import LEVELS
from schemary.formats.lint.rules import LINT, RULES
from schemary.formats.schema import Schema
from schemary.formats.severities import Severities, Severity
from schemary.model.contracts import Metadata, Rule, RuleSet, rules_in
from schemary.model.inheritance import DEFAULT_LEVEL
from schemary.model.refusals import ALWAYS_INCOMPATIBLE
from schemary.model.secrets import rules_without_secrets
from schemary.transfer.git.contracts import Contract
from schemary.transfer.git.listings import InForce
from schemary.transfer.git.manifest import LEVEL, Config, is_lenient

Tags = set[tuple[str, str]]
"""Each a path and a tag."""

_VALIDATIONS = ("validateFields", "validateNewSchemas", "validateRules")
_UNSET = "its default"
"""An error or a warning, case by case, so it ranks between the two."""
_RANKS = ("off", "warning", _UNSET, "error")
_HALVES = {"WRITEREAD": ("WRITE", "READ"), "UPDOWN": ("UPGRADE", "DOWNGRADE")}


def of_settings(before: InForce, after: InForce) -> list[str]:
    """For the commands that read a manifest with no registry."""
    return [*of_config(before.config, after.config), *of_severities(before.severities, after.severities, lint="error")]


def of_config(before: Config, after: Config) -> Iterator[str]:
    """Both are the settings in force, with what is inherited."""
    old, new = before.get(LEVEL, DEFAULT_LEVEL), after.get(LEVEL, DEFAULT_LEVEL)
    if not _implies(new, old):
        yield f"lowers the level from {old} to {new}"
    if is_lenient(after) and not is_lenient(before):
        yield "lowers the policy to LENIENT"
    if (group := after.get("compatibilityGroup")) and group != before.get("compatibilityGroup"):
        yield f"compares only versions with the same {group}"
    yield from (f"turns off {key}" for key in _VALIDATIONS if before.get(key) and not after.get(key))
    had, has = (Contract().once_registered(config) for config in (before, after))
    yield from of_rules(had.rule_set, has.rule_set)
    yield from _dropped(_tags(had.metadata) - _tags(has.metadata))


def of_severities(before: Severities, after: Severities, *, lint: Severity) -> Iterator[str]:
    """`lint` is the severity of lint's default rules where nothing sets one."""
    for kind in sorted(before.keys() | after.keys()):
        old, new = _severity(before, kind, lint), _severity(after, kind, lint)
        if _RANKS.index(new) < _RANKS.index(old):
            yield f"lowers {kind} from {old} to {new}"


def of_rules(before: RuleSet | None, after: RuleSet | None) -> Iterator[str]:
    # A manifest leaves out secret parameters.
    before, after = rules_without_secrets(before), rules_without_secrets(after)
    if before and after and before.enable_at != "NONE" and after.enable_at not in (before.enable_at, None, "ALL"):
        yield f"runs rules only at {after.enable_at}"
    kept = {rule.name: rule for rule in rules_in(after)}
    for old in rules_in(before):
        if old.disabled:
            continue
        if (new := kept.get(old.name)) is None:
            yield f"drops rule {old.name}"
        elif new.disabled:
            yield f"disables rule {old.name}"
        elif _is_narrower(new, old):
            yield f"narrows rule {old.name}"
        elif edited := _edits(new, old):
            yield f"may weaken rule {old.name} by changing its {' and '.join(edited)}"


def of_tags(old: Schema, old_metadata: Metadata | None, new: Schema, new_metadata: Metadata | None) -> Iterator[str]:
    """Rules, such as those that encrypt, find their fields by tags in the schema or its metadata.

    A tag may go with its field, unless the version also adds a field, which could be that one renamed.
    """
    before, after = _tags(old_metadata, old), _tags(new_metadata, new)
    if before <= after:
        return
    old_names, new_names = ({_name(field.path) for field in schema.fields()} for schema in (old, new))
    added = new_names - old_names
    gained = {(_name(path), tag) for path, tag in after - before}
    tags_on_added = {tag for name, tag in gained if name in added}

    def is_dropped(name: str, tag: str) -> bool:
        if name in old_names and name not in new_names:
            return bool(added) and tag not in tags_on_added
        return (name, tag) not in gained

    yield from _dropped({(path, tag) for path, tag in before - after if is_dropped(_name(path), tag)})


def _severity(severities: Severities, kind: str, lint: Severity) -> str:
    if kind in severities:
        return severities[kind]
    if kind in RULES and RULES[kind].group == "style":
        return "off"
    return severities.get(LINT, lint) if kind in RULES or kind == LINT else _UNSET


def _implies(level: str, other: str) -> bool:
    """Neither of BACKWARD and FORWARD implies the other, so a change between them gives up a guarantee."""
    if ALWAYS_INCOMPATIBLE in (level, other):
        return level == ALWAYS_INCOMPATIBLE
    own, theirs = LEVELS[level], LEVELS[other]
    return set(own.directions) >= set(theirs.directions) and own.transitive >= theirs.transitive


def _is_narrower(new: Rule, old: Rule) -> bool:
    # A rule with no tags applies to every field.
    fewer_fields = bool(new.tags) and not (old.tags and set(old.tags) <= set(new.tags or ()))
    fewer_modes = new.mode != old.mode and old.mode not in _HALVES.get(new.mode or "", ())
    ignores_failures = _ignored_failures(new) > _ignored_failures(old)
    return fewer_fields or fewer_modes or ignores_failures or new.type != old.type


def _edits(new: Rule, old: Rule) -> list[str]:
    """Whether another expression or key lets more through cannot be told, so any such edit counts."""
    pairs = {
        "kind": (new.kind or "TRANSFORM", old.kind or "TRANSFORM"),
        "expr": ((new.expr or "").strip(), (old.expr or "").strip()),
        "params": (new.params or {}, old.params or {}),
    }
    return [name for name, (now, before) in pairs.items() if now != before]


def _ignored_failures(rule: Rule) -> int:
    """One action stands for both directions, and two are for one each."""
    actions = (rule.on_failure or "").split(",")
    return [actions[0].strip(), actions[-1].strip()].count("NONE")


def _tags(metadata: Metadata | None, schema: Schema | None = None) -> Tags:
    by_path = [*((metadata and metadata.tags) or {}).items()]
    by_path += [(tagging.path, list(tagging.tags)) for tagging in schema.tags()] if schema else []
    return {(path, tag) for path, tags in by_path for tag in tags}


def _name(path: str) -> str:
    """Each format spells a tag's path in its own way, but all end with the field's name."""
    return path.rpartition(".")[2]


def _dropped(tags: Tags) -> Iterator[str]:
    return (f"drops tag {tag} on {path}" for path, tag in sorted(tags))
