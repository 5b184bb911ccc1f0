"""Metadata with its sensitive values hidden, and put back when a form returns them untouched."""

from msgspec.structs import replace

from schemary.model.contracts import Metadata

MASK = "••••••••"


def masked(metadata: Metadata) -> Metadata:
    secret = set(metadata.sensitive or ())
    properties = {key: MASK if key in secret else value for key, value in (metadata.properties or {}).items()}
    return replace(metadata, properties=properties or None)


def unmasked(metadata: Metadata, stored: Metadata | None) -> Metadata:
    """A value that is put back stays sensitive, or a form could be used to show it."""
    known, given = (stored and stored.properties) or {}, metadata.properties or {}
    kept = {key: known[key] for key, value in given.items() if value == MASK and key in known}
    return replace(
        metadata, properties=given | kept or None, sensitive=sorted({*(metadata.sensitive or ()), *kept}) or None
    )
