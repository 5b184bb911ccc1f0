"""Changing what is written about artifacts and versions: names, descriptions, labels, owners and comments."""

from msgspec.structs import replace

from schemary.model.errors import Invalid
from schemary.registry.apicurio import catalog
from schemary.registry.apicurio.addresses import Address
from schemary.registry.apicurio.errors import Missing
from schemary.registry.apicurio.rows import COMMENTS, About, Comment, Revision, Stamp, comment_key
from schemary.registry.engine.state import State
from schemary.registry.engine.transaction import Transaction
from schemary.registry.subjects.inheritance import require_writable


def edit_artifact(tx: Transaction, where: Address, edit: About, *, owner: str | None = None) -> None:
    """An owner is only shown: it grants nothing."""
    catalog.require(tx, "write", where)
    require_writable(tx.state, where.subject)
    old = catalog.artifact(tx.state, where.subject)
    created = Stamp(old.created.at, owner or old.created.by)
    tx.put(replace(old, about=old.about.edited(edit), created=created, modified=catalog.stamp(tx)))
    tx.audit("artifact.describe", where.subject, before={"owner": old.created.by}, after={"owner": created.by})


def edit_version(tx: Transaction, where: Address, expression: str, edit: About) -> None:
    found = changeable(tx, where, expression)
    old = catalog.notes(tx.state, found)
    tx.put(replace(old, about=old.about.edited(edit), modified=catalog.stamp(tx)))
    tx.audit("version.describe", where.subject, after={"label": found.label})


def changeable(tx: Transaction, where: Address, expression: str) -> Revision:
    found = catalog.revision(tx, "write", where, expression)
    require_writable(tx.state, where.subject)
    return found


def comments(state: State, on: Revision) -> list[Comment]:
    """Newest first."""
    found = state.find(COMMENTS, (on.subject, on.global_id))
    return sorted(found, key=lambda comment: (comment.created.at, len(comment.id), comment.id), reverse=True)


def add_comment(tx: Transaction, where: Address, expression: str, text: str) -> Comment:
    on = changeable(tx, where, expression)
    # From the clock, so that a deleted comment's ID does not come back.
    number = tx.now
    while tx.state.get(Comment, comment_key(on.subject, on.global_id, str(number))):
        number += 1
    comment = Comment(on.subject, on.number, on.global_id, str(number), _checked(text), catalog.stamp(tx))
    tx.put(comment)
    tx.audit("comment.create", on.subject, after={"label": on.label, "comment": comment.id})
    return comment


def change_comment(tx: Transaction, where: Address, expression: str, id: str, text: str | None) -> None:
    """None deletes it. Someone else's comment can be changed only by who may delete from the subject."""
    on = changeable(tx, where, expression)
    comment = tx.state.get(Comment, comment_key(on.subject, on.global_id, id))
    if comment is None or comment.subject != on.subject:
        raise Missing("Comment", f"with ID '{id}'")
    if comment.created.by != tx.caller.principal:
        tx.require("delete", on.subject)
    if text is None:
        tx.erase(comment)
    else:
        tx.put(replace(comment, text=_checked(text)))
    action = "comment.delete" if text is None else "comment.edit"
    tx.audit(action, on.subject, before={"label": on.label, "comment": id})


def _checked(text: str) -> str:
    if not text.strip():
        raise Invalid("A comment cannot be empty.")
    return text
