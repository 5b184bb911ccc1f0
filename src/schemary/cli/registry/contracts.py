"""A version's metadata, tags and rules on the command line. What `schema get` prints, `schema create` takes."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import click
import msgspec
from msgspec import Struct

from schemary.api.confluent import SchemaReply
from schemary.cli.options import F, stacked
from schemary.cli.output import note, print_data, print_text, printable
from schemary.cli.registry.inputs import parse_metadata
from schemary.client.errors import NotFound
from schemary.client.registry import RegistryClient
from schemary.errors import SchemaryError
from schemary.formats.errors import InvalidSchema, InvalidValue
from schemary.model import secrets
from schemary.model.contracts import (
    Metadata,
    Rule,
    RuleSet,
    merged_metadata,
    merged_rules,
    require_known_keys,
    rules_in,
)


def contract_options(command: F) -> F:
    options: Callable[[F], F] = stacked(
        click.option("--contract", metavar="FILE", help="Its metadata and ruleSet, in JSON or YAML."),
        click.option(
            "-p", "--metadata-properties", multiple=True, metavar="KEY=VALUE", help="Or a JSON object; repeatable."
        ),
        click.option(
            "--tag", "tags", multiple=True, metavar="PATH=TAG,...", help="Tag the fields on a path; repeatable."
        ),
        click.option("--rule", "rules", multiple=True, metavar="RULE", help="A rule, in JSON or YAML; repeatable."),
    )
    return options(command)


class Contract(Struct, omit_defaults=True, rename="camel"):
    metadata: Metadata | None = None
    rule_set: RuleSet | None = None


def contract_from(
    client: RegistryClient,
    subject: str,
    *,
    contract: str | None,
    metadata_properties: Sequence[str],
    tags: Sequence[str],
    rules: Sequence[str],
) -> Contract:
    """The flags add to the file. What that leaves out, `--tag` and `--rule` take from the latest version."""
    given = _read(contract) if contract else Contract()
    tagged = Metadata(tags=_tag_paths(tags)) if tags else None
    added = [_in_its_phase(_converted(text, Rule, "--rule")) for text in rules]
    if (tags and given.metadata is None) or (rules and given.rule_set is None):
        with suppress(NotFound):
            latest = client.version(subject, "latest")
            given.metadata = given.metadata or (latest.metadata if tags else None)
            given.rule_set = given.rule_set or (latest.rule_set if rules else None)
    metadata = merged_metadata(given.metadata, parse_metadata(metadata_properties), tagged)
    rule_set = merged_rules(given.rule_set, *added) if added else given.rule_set
    # These refuse a mask, which would be stored in place of the secret.
    return Contract(metadata and secrets.unmasked(metadata, None), rule_set and secrets.unmasked_rules(rule_set, None))


def masked(reply: SchemaReply) -> Contract:
    metadata, rule_set = reply.metadata, reply.rule_set
    if metadata and (hidden := dict.fromkeys(secrets.secret_properties(metadata), secrets.MASK)):
        metadata = merged_metadata(metadata, Metadata(properties=hidden))
    return Contract(metadata, rule_set and secrets.masked_rules(rule_set))


def print_whole(reply: SchemaReply) -> None:
    contract = Contract(reply.metadata, reply.rule_set)
    if not print_data(contract):
        print_text(msgspec.json.format(msgspec.json.encode(contract), indent=2).decode())


def note_summary(reply: SchemaReply) -> None:
    """On stderr, since scripts read the table."""
    metadata = masked(reply).metadata or Metadata()
    lines = [f"Property {key}: {value}" for key, value in (metadata.properties or {}).items()]
    lines += [f"Tags on {path}: {', '.join(tags)}" for path, tags in (metadata.tags or {}).items()]
    for rule in rules_in(reply.rule_set):
        tags = f" of {', '.join(rule.tags)}" if rule.tags else ""
        state, expr = " (disabled)" if rule.disabled else "", f": {rule.expr}" if rule.expr else ""
        lines.append(f"Rule {rule.name}{state}: {rule.type}{tags} on {rule.mode}{expr}")
    if lines:
        note("\n".join(["", *map(printable, lines)]))


def _read(file: str) -> Contract:
    from schemary.offline.files import Tree, require_text

    contract: Contract = _converted(require_text(Tree().text(Path(file)), file), Contract, file)
    return contract


def _converted(text: str, kind: type[Struct], origin: str) -> Any:
    """YAML's numbers are read as text, so that a parameter such as `30` or `1.10` needs no quotes."""
    from schemary.formats.text import record_json, yamltext

    try:
        try:
            data = record_json.loads(text)
        except InvalidValue:
            data = yamltext.loads(text, typed=False)
        value = msgspec.convert(data, kind, strict=False)
        require_known_keys(data, value)
    except (InvalidSchema, ValueError) as error:
        raise SchemaryError(f"{origin} is not a {kind.__name__.lower()} in JSON or YAML: {error}") from None
    return value


def _tag_paths(items: Sequence[str]) -> dict[str, list[str]]:
    paths: dict[str, list[str]] = {}
    for item in items:
        path, _, listed = item.rpartition("=")
        tags = [tag.strip() for tag in listed.split(",")]
        if not path or not all(tags):
            raise SchemaryError(f"A tag is written path=tag, as in '**.ssn=PII', unlike {item!r}.")
        paths.setdefault(path, []).extend(tags)
    return paths


def _in_its_phase(rule: Rule) -> RuleSet:
    if rule.mode in ("UPGRADE", "DOWNGRADE", "UPDOWN"):
        return RuleSet(migration_rules=[rule])
    return RuleSet(encoding_rules=[rule]) if rule.type == "ENCRYPT_PAYLOAD" else RuleSet(domain_rules=[rule])
