"""Keeping an old form from overwriting a newer change.

A form carries a revision, which is a digest, of each stored value that it shows: `ui.shown(name, value)`. That tells
which fields the user edited, and whether somebody else has changed a value since.
"""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from hashlib import sha256

import msgspec

from schemary.console.forms.fields import Fields
from schemary.errors import SchemaryError
from schemary.registry.engine.preconditions import precondition
from schemary.registry.engine.transaction import Transaction
from schemary.registry.errors import Conflict

Values = Mapping[str, object]


class Outdated(Conflict):
    """The form is older than what it would replace."""

    def __init__(self, change: str, revision: str, link: str) -> None:
        super().__init__(f"{change} since you opened this form. Nothing was saved, and what you typed is still here.")
        self.revision = revision
        """Sent back as the field `overwrite`, it saves over this change, but not over a later one."""
        self.link = link
        """The page that shows the change, if it is not the form's own."""


def revision_of(value: object) -> str:
    """It goes into a page, so secrets in the value have to be masked or encrypted."""
    return sha256(msgspec.json.encode(value, order="deterministic")).hexdigest()[:24]


def is_edited(form: Fields, name: str, typed: object) -> bool:
    return form.text(f"shown.{name}") != revision_of(typed)


def require_unchanged(form: Fields, current: Values, change: str, link: str = "") -> None:
    """`change` says what has happened if a value is no longer the one that the form showed."""
    changed = any(f"shown.{name}" in form and is_edited(form, name, value) for name, value in current.items())
    if changed and form.text("overwrite") != (revision := revision_of(dict(current))):
        raise Outdated(change, revision, link)


@contextmanager
def only_if(check: Callable[[Transaction], None]) -> Iterator[None]:
    """A precondition on the body's change to this registry. Its `Conflict` is raised as it is, even through an API."""
    conflicts: list[Conflict] = []

    def remembering(tx: Transaction) -> None:
        try:
            check(tx)
        except Conflict as conflict:
            conflicts.append(conflict)
            raise

    try:
        with precondition(remembering):
            yield
    except SchemaryError:
        if conflicts:
            raise conflicts[-1] from None
        raise


@contextmanager
def unless_changed(form: Fields, what: str, current: Callable[[Transaction], Values]) -> Iterator[None]:
    """The body's change to this registry is made only if `current` gives what the form showed."""
    with only_if(lambda tx: require_unchanged(form, current(tx), f"{what} has been changed")):
        yield
