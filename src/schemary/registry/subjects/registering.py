"""Registering a schema: the steps that every dialect's new version goes through, in order."""

from collections.abc import Sequence

from msgspec.structs import replace

from schemary.formats.errors import InvalidSchema
from schemary.formats.schema import Schema, Tagging
from schemary.model import contracts, names
from schemary.model.contracts import MAX_NUMBER
from schemary.registry.engine.schema_rows import LATEST, Config, Content, Version
from schemary.registry.engine.transaction import Transaction
from schemary.registry.errors import InvalidVersion, NotPermitted
from schemary.registry.subjects import admission, analysis, comments, deleting, queries
from schemary.registry.subjects.allocation import Details, next_number, place, store_version
from schemary.registry.subjects.hooks import hooks_of
from schemary.registry.subjects.inheritance import config_for, mode_for, require_writable
from schemary.registry.subjects.proposals import Candidate, Proposal, find_any, prepared, resolved, with_contracts
from schemary.registry.subjects.references import source_of
from schemary.registry.subjects.stripped import find_or_claim

_NO_DETAILS = Details()


def register(
    tx: Transaction,
    subject: str,
    proposal: Proposal,
    *,
    details: Details = _NO_DETAILS,
    upload: bool = False,
    repeat: bool = False,
    unchecked: bool = False,
    verbatim: bool = False,
) -> Version:
    """Return the version that the proposal is, adding it if the subject lacks it.

    `upload` says that a person or a deployment asks, and not a serializer. `repeat` adds a version even if the
    subject has that schema. `unchecked` skips compatibility. `verbatim` imports the text unparsed and unprinted.
    """
    tx.require("write", subject)
    admission.require_shown(tx, subject)
    config = config_for(tx.state, subject)
    if proposal.tags_to_add or proposal.tags_to_remove:
        proposal = _retagged(tx, subject, proposal, proposal.tags_to_add, proposal.tags_to_remove)
        proposal, repeat = replace(proposal, version=proposal.version or LATEST), True
    if proposal.id is not None:
        return _import(tx, subject, proposal, details, verbatim=verbatim)
    if not repeat and (known := _known(tx, subject, proposal, config)):
        return _sent_again(tx, known, proposal, upload=upload)
    names.checked_subject(subject)
    require_writable(tx.state, subject)
    if (mode := mode_for(tx.state, subject)) != "READWRITE":
        raise NotPermitted(f"Subject '{subject}' is in {mode} mode, where a schema needs an explicit ID")

    versions, number = tx.state.subjects.get(subject, ()), next_number(tx, subject)
    proposal = _completed(tx, subject, proposal, config, number)
    normalize = proposal.normalize or bool(config.normalize)
    candidate = prepared(tx, subject, proposal, normalize=normalize, deleted=False)
    if not repeat and proposal.version is None and (known := find_or_claim(tx, candidate, versions)):
        return _sent_again(tx, known, proposal, upload=upload)
    if candidate.problem and config.validate_new_schemas is not False:
        raise InvalidSchema(*candidate.problem.args)

    if not versions:
        # With nothing to compare it with, no costly work is left to do ahead of the queue.
        tx.require_queue()
    # A new subject inherits from its group, so it has to be in one before the settings are read.
    place(tx, subject, details)
    new = admission.request(tx, subject, candidate, queries.live(versions), declared=details.declared, upload=upload)
    admission.require(tx, new, skip_compatibility=unchecked)
    if unchecked:
        # Whoever may skip the level could also have changed it.
        tx.require("alter_configs", subject)
        tx.audit("compatibility.skip", subject)
    if proposal.version not in (None, LATEST, number):
        raise InvalidSchema(f"the next version of subject '{subject}' is {number}, not {proposal.version}")
    tx.require_queue()
    version = store_version(tx, subject, candidate, details, number=number)
    comments.keep(tx, version, proposal.text)
    for store in hooks_of(tx).after_register:
        store(tx, new, version)
    if not repeat:
        deleting.erase_superseded(tx, version)
    return version


def _sent_again(tx: Transaction, version: Version, proposal: Proposal, *, upload: bool) -> Version:
    if upload:
        comments.revise(tx, version, proposal.text)
    return version


def _known(tx: Transaction, subject: str, proposal: Proposal, config: Config) -> Version | None:
    """A schema that the subject has needs no mode and no check, unless settings would add something to it."""
    versions = tx.state.subjects.get(subject)
    if not versions or proposal.is_blank or proposal.propagate_tags or proposal.version not in (None, LATEST):
        return None
    if config.adds_contracts:
        return None
    normalize = proposal.normalize or bool(config.normalize)
    candidate = prepared(tx, subject, proposal, normalize=normalize, deleted=True)
    return find_or_claim(tx, candidate, queries.live(versions)[-1:] if proposal.version == LATEST else versions)


def _completed(tx: Transaction, subject: str, proposal: Proposal, config: Config, number: int) -> Proposal:
    """The proposal with what it left out taken from the latest version and from the settings."""
    found = queries.pick(tx.state.subjects.get(subject, ()), LATEST)
    latest: Content | None = tx.state.content(found) if found else None
    # Repeating a version that the caller's dialect hides would hide the whole subject from it.
    if proposal.is_blank and (shown := queries.pick(queries.versions_of(tx, subject), LATEST)):
        tx.require("read", subject)
        same = tx.state.content(shown)
        proposal = replace(proposal, text=same.text, format=same.format, references=same.references)
    if latest and proposal.propagate_tags and (tags := analysis.ask(tx, source_of(tx.state, latest), Schema.tags)):
        proposal = _retagged(tx, subject, proposal, tags, ())
    proposal = with_contracts(proposal, config, latest)
    if proposal.version is not None or contracts.property_of(proposal.metadata, contracts.VERSION_PROPERTY):
        proposal = replace(proposal, metadata=contracts.with_version(proposal.metadata, number))
    return proposal


def _retagged(
    tx: Transaction, subject: str, proposal: Proposal, add: Sequence[Tagging], remove: Sequence[Tagging]
) -> Proposal:
    source, _ = resolved(tx, subject, proposal, deleted=True)
    return replace(proposal, text=analysis.ask(tx, source, Schema.retagged, add, remove))


def _import(tx: Transaction, subject: str, proposal: Proposal, details: Details, *, verbatim: bool) -> Version:
    if verbatim:
        source, references = resolved(tx, subject, proposal, deleted=True)
        candidate = Candidate(source, proposal.text, references, proposal.metadata, proposal.rule_set)
    else:
        candidate = prepared(tx, subject, proposal, normalize=proposal.normalize, deleted=True)
    number = proposal.version if proposal.version != LATEST else None
    versions = [v for v in tx.state.subjects.get(subject, ()) if v.id == proposal.id and number in (None, v.number)]
    if known := find_any(tx, candidate, versions):
        return known
    names.checked_subject(subject)
    require_writable(tx.state, subject)
    if mode_for(tx.state, subject) not in ("IMPORT", "FORWARD"):
        raise NotPermitted(f"Subject '{subject}' is not in import mode, which a schema with an explicit ID needs")
    if number is not None and not 0 < number <= MAX_NUMBER:
        raise InvalidVersion(f"The version {number} is not valid: it has to be from 1 to {MAX_NUMBER}")
    version = store_version(tx, subject, candidate, details, number=number or next_number(tx, subject), id=proposal.id)
    comments.keep(tx, version, proposal.text)
    if not verbatim:
        deleting.erase_superseded(tx, version)
    return version
