"""Creating artifacts, versions and drafts. Every version goes through `registering.register`."""

from collections.abc import Sequence
from typing import Literal

from msgspec import Struct
from msgspec.structs import replace

from schemary.formats import table
from schemary.formats.errors import InvalidSchema, Unsupported
from schemary.formats.source import is_costly
from schemary.model import names
from schemary.model.errors import Invalid
from schemary.registry.apicurio import branches, catalog, contents, describing, nested_records, rules
from schemary.registry.apicurio.addresses import Address, address_of, check_new, checked_label
from schemary.registry.apicurio.errors import Cause, InvalidArtifactType, RuleViolated, Taken
from schemary.registry.apicurio.rows import NOTHING, About, Artifact, Draft, Link, Revision, VersionNotes
from schemary.registry.engine.schema_rows import Context, Group, Placement, Version, group_key
from schemary.registry.engine.transaction import Transaction
from schemary.registry.errors import NotPermitted
from schemary.registry.subjects import allocation, queries, registering
from schemary.registry.subjects.allocation import Details
from schemary.registry.subjects.inheritance import require_open
from schemary.registry.subjects.proposals import Proposal

IfExists = Literal["fail", "add", "find or add", "return"]


class Submission(Struct, frozen=True):
    """A version as it is sent."""

    text: str
    links: tuple[Link, ...] = ()
    label: str | None = None
    about: About = NOTHING
    branches: Sequence[str] = ()
    draft: bool = False
    upload: bool = False
    """As for `registering.register`."""


def create(
    tx: Transaction,
    where: Address,
    format: str | None,
    about: About,
    first: Submission | None,
    *,
    if_exists: IfExists = "fail",
    canonical: bool = False,
) -> Revision | None:
    """Create an artifact, and return the version that `first` is. With no format, it is detected."""
    tx.require("write", where.subject)
    if not catalog.exists(tx, where):
        _create_empty(tx, where, format_for(tx, format, first.text if first else None), about)
        return add_version(tx, where, first) if first else None
    if if_exists == "return":
        return catalog.revision(tx, "read", where, catalog.NEWEST)
    if if_exists == "fail" or first is None:
        raise Taken("Artifact", str(where))
    if if_exists == "find or add":
        live = queries.live(catalog.versions(tx.state, where.subject))
        if same := contents.matching(tx, live, first.text, first.links, canonical=canonical):
            return same[-1]
    return add_version(tx, where, first, format and format_for(tx, format, None))


def add_version(tx: Transaction, where: Address, sent: Submission, format: str | None = None) -> Revision:
    """Even if the artifact has that text already."""
    catalog.require(tx, "write", where)
    require_open(tx.state, where.subject)
    held = catalog.artifact(tx.state, where.subject).format
    format = format or held
    if not catalog.can_follow(held, format):
        raise NotPermitted(f"Artifact {where} is {held}, and cannot take a version that is {format}.")
    label = _label(tx, where, sent.label)
    added: Revision
    if sent.draft:
        tx.put(added := new_draft(tx, where, format, label, _filled(sent.text), sent.links))
        tx.audit("draft.create", where.subject, after={"label": label})
    else:
        added = _register(tx, where, format, sent, Details(label=label))
    if sent.about != NOTHING:
        tx.put(VersionNotes(where.subject, added.number, added.global_id, sent.about, catalog.stamp_of(added)))
    branches.join(tx, where, sent.branches, label)
    return added


def new_draft(tx: Transaction, where: Address, format: str, label: str, text: str, links: tuple[Link, ...]) -> Draft:
    """Not yet stored, but with its IDs set aside."""
    last = allocation.counters(tx, where.context)
    global_id, id = last.global_id + 1, last.id + 1
    allocation.raise_counters(tx, where.context, id=id, global_id=global_id)
    return Draft(where.subject, 0, label, global_id, id, format, text, links, tx.now, tx.caller.principal)


def rewrite_draft(tx: Transaction, where: Address, expression: str, text: str, links: tuple[Link, ...]) -> None:
    draft = describing.changeable(tx, where, expression)
    if not isinstance(draft, Draft):
        raise NotPermitted(f"Version '{draft.label}' is not a draft, so its content cannot change.")
    tx.put(replace(draft, text=_filled(text), links=links))
    tx.audit("draft.edit", where.subject, after={"label": draft.label})


def publish(tx: Transaction, where: Address, draft: Draft, *, upload: bool) -> Version:
    """The draft meets the rules now, and keeps its label, global ID, notes and comments."""
    attached = [catalog.notes(tx.state, draft), *describing.comments(tx.state, draft)]
    tx.erase(draft)
    details = Details(label=draft.label, global_id=draft.global_id)
    version = _register(tx, where, draft.format, Submission(draft.text, draft.links, upload=upload), details)
    for row in attached:
        tx.put(replace(row, version=version.number))
    return version


def format_for(tx: Transaction, given: str | None, text: str | None) -> str:
    if given:
        if given.upper() not in table.FORMATS:
            raise InvalidArtifactType(f"Unknown artifact type '{given}'. The types are {', '.join(table.FORMATS)}.")
        return given.upper()
    text = "" if text is None else _filled(text).removeprefix(contents.BOM)
    # Anything but JSON may meet the YAML, GraphQL and XML parsers.
    costly = is_costly(text) or not text.lstrip().startswith("{")
    if text and (found := tx.compute(("detect", text), table.detect, text, costly=costly)):
        return found
    raise InvalidArtifactType(f"The artifact's type cannot be detected. Give one of {', '.join(table.FORMATS)}.")


def put_artifact(tx: Transaction, where: Address, row: Artifact, default_level: str | None = None) -> None:
    """Make the artifact exist, in its group and context, with no version. Checks only that its name is free."""
    state = tx.state
    check_new(where)
    if catalog.is_taken(state, where.subject):
        holder = address_of(state, where.subject)
        raise Taken("Artifact", f"{holder}, which is the subject '{where.subject}',")
    if where.context != names.DEFAULT_CONTEXT and not state.get(Context, where.context):
        tx.put(Context(where.context))
    allocation.place(tx, where.subject, Details(group=where.group, default_level=default_level))
    if ":" in where.artifact and not state.get(Placement, where.subject):
        # Or its first version could put it in the group that its name spells.
        tx.put(Placement(where.subject, 0, where.group))
    tx.put(row)


def _create_empty(tx: Transaction, where: Address, format: str, about: About) -> None:
    require_open(tx.state, where.subject)
    group, colon, _ = where.artifact.partition(":")
    if colon and where.group == names.DEFAULT_GROUP and tx.state.get(Group, group_key(where.context, group)):
        raise NotPermitted(
            f"The subject '{where.subject}' belongs in group '{group}', under its rules. Create it there."
        )
    put_artifact(tx, where, Artifact(where.subject, 0, format, about, catalog.stamp(tx), catalog.stamp(tx)))
    tx.audit("artifact.create", where.subject, after={"group": where.group, "format": format})


def _register(tx: Transaction, where: Address, format: str, sent: Submission, details: Details) -> Version:
    text = _filled(sent.text).removeprefix(contents.BOM)
    proposal = Proposal(text, format, contents.references_for(tx, where.context, sent.links))
    details = replace(details, group=where.group, original=sent.text)
    nested_records.relax(tx, where)
    try:
        return registering.register(tx, where.subject, proposal, details=details, upload=sent.upload, repeat=True)
    except RuleViolated:
        raise
    except InvalidSchema as error:
        if rules.applying(tx.state, where.subject, "VALIDITY") in (None, "NONE"):
            raise
        raise rules.invalid(error) from None
    except Unsupported as error:
        cause = Cause(f"{error}. Set this artifact's COMPATIBILITY rule to NONE.", "/")
        raise RuleViolated("COMPATIBILITY", [cause]) from None


def _label(tx: Transaction, where: Address, wanted: str | None) -> str:
    taken = {found.label for found in catalog.revisions(tx.state, where.subject)}
    if wanted in taken:
        raise Taken("Version", f"'{wanted}' of artifact {where}")
    if wanted:
        return checked_label(wanted)
    number = max(allocation.next_number(tx, where.subject), len(taken) + 1)
    while str(number) in taken:
        number += 1
    return str(number)


def _filled(text: str) -> str:
    if not text.removeprefix(contents.BOM).strip():
        raise Invalid("The content is empty.")
    return text
