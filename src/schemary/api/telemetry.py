"""What all reports of telemetry share, so that none counts twice or swells the log."""

from typing import Annotated

from msgspec import Meta, Struct


class Stamp(Struct, frozen=True):
    """A report that is sent again has the same stamp."""

    reporter: Annotated[str, Meta(min_length=1, max_length=32)]
    """Random, and new for each process."""
    sequence: Annotated[int, Meta(ge=0, le=2**53)]


class Receipt(Struct, omit_defaults=True):
    later: list[int] = []
    """The indexes of the entries that were not taken, since their rows were written too lately."""
