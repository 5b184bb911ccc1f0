"""The body of `/api/v1/severities/{subject}`."""

from collections.abc import Mapping

from msgspec import Struct

from schemary.formats.severities import Severity

SEVERITIES_KIND = "the severities of findings"
"""What `/api/v1/migration/unportable` lists them under."""


class ScopeSeverities(Struct, rename="camel"):
    """Each is by kind of finding."""

    own: Mapping[str, Severity]
    in_force: Mapping[str, Severity]
    """Its own, and those that it inherits."""
