"""What a migration asks of this registry beyond Confluent's API."""

from collections.abc import Iterable, Iterator, Mapping

from schemary.model import names
from schemary.model.contracts import MAX_NUMBER
from schemary.model.errors import Invalid
from schemary.registry.engine.schema_rows import Context
from schemary.registry.engine.transaction import Transaction
from schemary.registry.errors import NotPermitted
from schemary.registry.subjects import configuring, deleting, registering
from schemary.registry.subjects.allocation import Details, counters, raise_counters
from schemary.registry.subjects.inheritance import S, mode_for
from schemary.registry.subjects.proposals import Proposal


def author(source: str) -> str:
    """Who made a copied version. It is also how a later run tells the copies from the registry's own versions."""
    return f"migration from {source}"


def copy_version(
    tx: Transaction, subject: str, proposal: Proposal, source: str, *, created_at: int | None, deleted: bool
) -> None:
    if proposal.id is None or not 0 <= proposal.id <= MAX_NUMBER or (proposal.version or 0) < 1:
        raise Invalid(f"A version of '{subject}' is given without a valid ID and number")
    details = Details(created_at=created_at, created_by=author(source))
    version = registering.register(tx, subject, proposal, details=details, verbatim=True)
    if deleted:
        deleting.delete_version(tx, subject, version.number, permanent=False)


def add_contexts(tx: Transaction, contexts: Iterable[str]) -> None:
    for context in map(names.context_named, contexts):
        if context != names.DEFAULT_CONTEXT and not tx.state.get(Context, context):
            _require_importing(tx, context)
            tx.put(Context(context))
            tx.audit("context.create", target=names.describe(names.qualify(context)))


def reserve_ids(tx: Transaction, highest: Mapping[str, int]) -> None:
    """Never give out an ID up to these: records may carry one that the source has deleted."""
    for name, id in highest.items():
        context = names.context_named(name)
        if id > MAX_NUMBER:
            raise Invalid(f"Schema IDs end at {MAX_NUMBER}")
        if id > (old := counters(tx, context).id):
            _require_importing(tx, context)
            raise_counters(tx, context, id=id)
            tx.audit("counter.raise", target=names.describe(names.qualify(context)), before=old, after=id)


def settings(tx: Transaction, kind: type[S]) -> Iterator[S]:
    """Those of subjects and contexts, which are all that Confluent's API has."""
    for scope, row in tx.state.rows(kind).items():
        if not names.split(scope)[1] or (names.is_subject(scope) and tx.may("describe", scope)):
            configuring.require(tx, "describe_configs", scope)
            yield row


def _require_importing(tx: Transaction, context: str) -> None:
    tx.require("alter_configs")
    scope = names.qualify(context)
    names.checked_subject(scope + "x")
    if mode_for(tx.state, scope) != "IMPORT":
        raise NotPermitted(f"A migration needs {names.describe(scope)} to be in import mode")
