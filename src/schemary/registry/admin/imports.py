"""What a migration asks of this registry beyond Confluent's API."""

from collections.abc import Iterable, Iterator, Mapping

from msgspec.structs import replace

from schemary.api.transfer import VersionDetails
from schemary.model import names
from schemary.model.contracts import MAX_NUMBER
from schemary.model.errors import Invalid
from schemary.registry.apicurio import catalog
from schemary.registry.apicurio.rows import Revision
from schemary.registry.engine.ledger_item import LedgerItem
from schemary.registry.engine.schema_rows import Context, Version
from schemary.registry.engine.state import State
from schemary.registry.engine.transaction import Transaction
from schemary.registry.errors import Conflict, NotPermitted
from schemary.registry.subjects import deleting, registering
from schemary.registry.subjects.allocation import Details, counters, raise_counters
from schemary.registry.subjects.inheritance import S, mode_for
from schemary.registry.subjects.proposals import Proposal


def author(source: str) -> str:
    """Who made a copied version. It is also how a later run tells the copies from the registry's own versions."""
    return f"migration from {source}"


def copy_version(
    tx: Transaction,
    subject: str,
    proposal: Proposal,
    source: str,
    *,
    created_at: int | None,
    deleted: bool,
    details: VersionDetails | None = None,
) -> None:
    if proposal.id is None or not 0 <= proposal.id <= MAX_NUMBER or (proposal.version or 0) < 1:
        raise Invalid(f"A version of '{subject}' is given without a valid ID and number")
    known = Details(created_at=created_at, created_by=author(source))
    if details:
        # The original text is shared with other subjects, so the grant on this one is not enough.
        require_importing(tx, names.context_of(subject))
        known = replace(known, label=details.label, global_id=details.global_id)
    version = registering.register(tx, subject, proposal, details=known, verbatim=True)
    if details:
        _apply(tx, version, details)
    if deleted:
        deleting.delete_version(tx, subject, version.number, permanent=False)
        if details and details.deletion and (stored := tx.state.get(Version, version.key)):
            tx.put(replace(stored, deletion=details.deletion))


def _apply(tx: Transaction, version: Version, details: VersionDetails) -> None:
    require_free_global_id(tx, version.subject, version.global_id, version)
    others = (other for other in tx.state.subjects[version.subject] if other.number != version.number)
    if details.label != version.label and any(other.label == details.label for other in others):
        raise Conflict(f"Subject '{version.subject}' already has a version labelled '{details.label}'")
    if (content := tx.state.content(version)).original != details.original:
        tx.put(replace(content, original=details.original))
    state = "DEPRECATED" if details.deprecated else "ENABLED"
    new = replace(version, label=details.label, pulsar_version=details.pulsar_version, state=state)
    new = replace(new, invalid=details.invalid, options=details.options)
    if new != version:
        tx.put(new)
        tx.audit("version.describe", version.subject, after={"version": new.number, "label": new.label, "state": state})


def require_free_global_id(tx: Transaction, subject: str, global_id: int, own: Revision) -> None:
    for holder in catalog.with_global_id(tx.state, names.context_of(subject), global_id):
        if (holder.table, holder.key) != (own.table, own.key):
            raise Conflict(f"The global ID {global_id}, which a version of '{subject}' needs, is taken")


def details_of(state: State, version: Version) -> VersionDetails:
    return VersionDetails(
        version.subject,
        version.number,
        version.id,
        version.global_id,
        version.label,
        version.pulsar_version,
        deprecated=version.state == "DEPRECATED",
        invalid=version.invalid,
        original=state.content(version).original,
        deletion=version.deletion,
        options=version.options,
    )


def ledger(tx: Transaction, source: str) -> dict[str, str]:
    """It names subjects and their settings, so it is for whoever may migrate into this registry."""
    rows = tx.state.rows(LedgerItem).values() if tx.may("alter_configs") else ()
    return {row.item: row.value for row in rows if row.source == source}


def change_ledger(tx: Transaction, source: str, changes: Mapping[str, str | None]) -> None:
    """Not audited: it only describes changes that are."""
    for item, value in changes.items():
        tx.require("alter_configs")
        (tx.erase if value is None else tx.put)(LedgerItem(source, item, value or ""))


def reserve_global_ids(tx: Transaction, highest: Mapping[str, int]) -> None:
    for name, global_id in highest.items():
        context = names.context_named(name)
        if global_id > (old := counters(tx, context).global_id):
            require_importing(tx, context)
            raise_counters(tx, context, global_id=global_id)
            target = f"global IDs of {names.describe(names.qualify(context))}"
            tx.audit("counter.raise", target=target, before=old, after=global_id)


def add_contexts(tx: Transaction, contexts: Iterable[str]) -> None:
    for context in map(names.context_named, contexts):
        if context != names.DEFAULT_CONTEXT and not tx.state.get(Context, context):
            require_importing(tx, context)
            tx.put(Context(context))
            tx.audit("context.create", target=names.describe(names.qualify(context)))


def reserve_ids(tx: Transaction, highest: Mapping[str, int]) -> None:
    """Never give out an ID up to these: records may carry one that the source has deleted."""
    for name, id in highest.items():
        context = names.context_named(name)
        if id > MAX_NUMBER:
            raise Invalid(f"Schema IDs end at {MAX_NUMBER}")
        if id > (old := counters(tx, context).id):
            require_importing(tx, context)
            raise_counters(tx, context, id=id)
            tx.audit("counter.raise", target=names.describe(names.qualify(context)), before=old, after=id)


def settings(tx: Transaction, kind: type[S]) -> Iterator[S]:
    """Those of subjects and contexts, which are all that Confluent's API has."""
    for scope, row in tx.state.rows(kind).items():
        if not names.split(scope)[1]:
            tx.require("describe_configs")
            yield row
        elif names.is_subject(scope) and tx.may("describe", scope) and tx.may("describe_configs", scope):
            yield row


def require_importing(tx: Transaction, context: str) -> None:
    tx.require("alter_configs")
    scope = names.qualify(context)
    names.checked_subject(scope + "x")
    if mode_for(tx.state, scope) != "IMPORT":
        raise NotPermitted(f"A migration needs {names.describe(scope)} to be in import mode")
