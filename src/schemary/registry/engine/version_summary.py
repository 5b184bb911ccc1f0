"""What is stored with a version of a long history, so that no request has to parse that version again."""

from msgspec import Struct

REVISION = 1
"""Raise it when a format changes what goes into a summary. Those of other revisions are then worked out anew."""


class Summary(Struct, frozen=True, gc=False, omit_defaults=True):
    """Derived from the schema alone, so any version may lack one. `server/jobs/summaries.py` writes them."""

    revision: int
    digests: tuple[tuple[str, bytes], ...]
    """By the name of each form in which lookups compare schemas."""
    follows: int | None = None
    """For Protobuf, the schema ID of the version before it."""
    dropped: str = "{}"
    """The numbers which that version had and this one lacks, by a digest of the type's name. JSON, to save memory."""

    def digest(self, form: str) -> bytes | None:
        if self.revision == REVISION:
            for name, digest in self.digests:
                if name == form:
                    return digest
        return None

    def is_after(self, id: int) -> bool:
        return self.revision == REVISION and self.follows == id
