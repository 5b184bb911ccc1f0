"""From a group and an artifact ID to a subject, and back."""

import re

from msgspec import Struct

from schemary.model import names
from schemary.model.errors import Invalid
from schemary.registry.apicurio.errors import InvalidArtifactId, InvalidGroupId
from schemary.registry.engine.state import State
from schemary.registry.subjects.inheritance import group_of

_ID = re.compile(r"[ -$&-~]{1,512}")
_ID_RULE = "has 1 to 512 printable ASCII characters, none of them %"
_LABEL = re.compile(r"[a-zA-Z0-9._+-]{1,256}")


class Address(Struct, frozen=True, order=True):
    context: str
    group: str
    artifact: str
    subject: str

    def __str__(self) -> str:
        return f"'{self.artifact}' in group '{self.group}'"


def address(context: str, group: str | None, artifact: str) -> Address:
    """Two addresses can spell one subject, as `a`/`b` and `default`/`a:b` do. Its placement says which is meant."""
    group = group or names.DEFAULT_GROUP
    name = prefix_of(group) + artifact
    if names.is_qualified(name) or not artifact:
        raise InvalidArtifactId("An artifact ID cannot be empty, and no name can begin with ':.', as contexts do.")
    if len(name) > names.MAX_NAME_LENGTH:
        raise InvalidArtifactId(f"The ID {name[:600]!r} is too long: a group ID or an artifact ID {_ID_RULE}.")
    return Address(context, group, artifact, names.qualify(context, name))


def address_of(state: State, subject: str) -> Address:
    (context, name), group = names.split(subject), group_of(state, subject)
    return Address(context, group, name.removeprefix(prefix_of(group)), subject)


def prefix_of(group: str) -> str:
    return "" if group == names.DEFAULT_GROUP else f"{group}:"


def check_group(group: str) -> None:
    if not _ID.fullmatch(group):
        raise InvalidGroupId(f"The group ID {group[:600]!r} is not valid: a group ID {_ID_RULE}.")
    if group.startswith("public/") or names.is_qualified(group):
        raise InvalidGroupId("A group ID cannot begin with 'public/' or ':.': those spell other groups and contexts.")


def check_new(where: Address) -> None:
    check_group(where.group)
    if not _ID.fullmatch(where.artifact):
        raise InvalidArtifactId(f"The artifact ID {where.artifact[:600]!r} is not valid: an artifact ID {_ID_RULE}.")
    names.checked_subject(where.subject)


def checked_label(label: str, noun: str = "version") -> str:
    if not _LABEL.fullmatch(label):
        raise Invalid(f"The {noun} {label[:300]!r} is not valid: use 1 to 256 letters, digits, '.', '_', '-' or '+'.")
    return label
