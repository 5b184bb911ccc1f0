"""The schemas that wrote a topic's records, as far as the caller may read them."""

from collections.abc import Iterable

from schemary.api.usage import Label
from schemary.contracts.ciphertext import FIELD_RULE
from schemary.model import names
from schemary.records.impact.judging import Writer
from schemary.records.rules.selection import rules_for
from schemary.registry.consumers.impact import Assessment
from schemary.registry.engine.schema_rows import Content
from schemary.registry.engine.transaction import Transaction
from schemary.registry.subjects.references import reached, source_of
from schemary.registry.usage import labels


def writers_of(tx: Transaction, new: Assessment, topic: str, wanted: Iterable[Label]) -> dict[Label, Writer]:
    """A label that means no schema is left out."""
    context, found = names.context_of(new.impact.subject), {}
    for label in wanted:
        written = labels.resolve(tx.state, topic, context, label) if label.kind != "none" else None
        if written and (holders := tx.state.holders(written.content_key)):
            content = tx.state.content(next(iter(holders)))
            own = [each.number for each in holders if each.subject == new.impact.subject]
            is_open = any(tx.may("read", each.subject) for each in holders) and all(
                tx.may("read", each) for each in reached(tx.state, content.context, content.references)
            )
            found[label] = _writer(tx, new, content, max(own, default=None), is_open=is_open)
    return found


def _writer(tx: Transaction, new: Assessment, content: Content, version: int | None, *, is_open: bool) -> Writer:
    writer = Writer(source_of(tx.state, content), content.metadata, version)
    if not is_open:
        return writer._replace(closed="you may not read their schema")
    if rules_for(content.rule_set, "encoding_rules", "READ"):
        return writer._replace(closed="their payloads are encrypted")
    # Only JSON Schema says what a string may hold.
    decrypting = (rule.type == FIELD_RULE for rule in rules_for(content.rule_set, "domain_rules", "READ"))
    if content.format == "JSON" and any(decrypting):
        return writer._replace(excuse="they do not fit while their fields are encrypted", has_ciphertext=True)
    versions = tx.state.subjects.get(new.impact.subject, ())
    later = [tx.state.content(each).rule_set for each in versions if version and each.number > version]
    if any(rules_for(each, "migration_rules", "UPGRADE") for each in (*later, new.proposal.rule_set)):
        return writer._replace(excuse="the new schema reads them only if migration rules mend them")
    return writer
