"""What a reader needs: each field that it declares and that the latest version has.

Losing one breaks the reader even where the format would hand it a default, since it asked for the real value.
"""

from typing import Final

from schemary.formats.findings import Finding, Position

NEEDED_FIELD_REMOVED: Final = "NEEDED_FIELD_REMOVED"


def removed(path: str, position: Position | None) -> Finding:
    return Finding(
        kind=NEEDED_FIELD_REMOVED,
        path=path,
        position=position,
        direction="forward",
        message=f"It reads '{path}', which this version drops.",
        hint=f"Keep '{path}'.",
    )
