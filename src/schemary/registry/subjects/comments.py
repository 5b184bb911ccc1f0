"""Protobuf's comments. A schema is stored as Confluent prints it, which drops them, so they are kept beside it.

They belong to a version and not to a schema ID: subjects that share a schema may describe it in their own words.
"""

from schemary.formats.protobuf.syntax.comments import has_comments
from schemary.registry.engine.rows import Attachment
from schemary.registry.engine.schema_rows import Version
from schemary.registry.engine.state import State
from schemary.registry.engine.transaction import Transaction
from schemary.registry.subjects.inheritance import mode_for


class CommentedText(Attachment, frozen=True):
    table = "commented-text"

    text: str

    @property
    def key(self) -> str:
        return f"{self.version}/{self.subject}"


def keep(tx: Transaction, version: Version, written: str) -> None:
    """For a new version, with the text that it was sent as."""
    content = tx.state.content(version)
    if content.format == "PROTOBUF" and content.original is None and has_comments(written, content.text):
        tx.put(CommentedText(version.subject, version.number, written))


def revise(tx: Transaction, version: Version, written: str) -> bool:
    """For a schema that is uploaded again. Returns whether its comments changed. A text with none erases none."""
    tx.require("write", version.subject)
    content = tx.state.content(version)
    if content.format != "PROTOBUF" or not has_comments(written, content.text):
        return False
    if written == commented_text(tx.state, version) or mode_for(tx.state, version.subject) != "READWRITE":
        return False
    tx.put(CommentedText(version.subject, version.number, written))
    tx.audit("version.comments", version.subject, after={"version": version.number})
    return True


def commented_text(state: State, version: Version) -> str | None:
    """A version that changed only metadata or rules has the comments of the one before it. Checks no permission."""
    content = state.content(version)
    if content.format != "PROTOBUF":
        return None
    for each in reversed(state.subjects[version.subject]):
        if each.number > version.number:
            continue
        same = state.content(each)
        if same.text != content.text:
            break
        if row := state.get(CommentedText, each.key):
            return row.text
        if same.original and has_comments(same.original, same.text):
            return same.original
    return None
