"""Applying a finding's fix to the text that was checked, in its author's layout and with their comments."""

from collections.abc import Sequence
from typing import Any

from schemary.formats.errors import InvalidSchema
from schemary.formats.findings import TextEdit
from schemary.formats.text import jsonpatch

_BOM = "\ufeff"


def fixed(text: str, patch: Sequence[dict[str, Any]] | None, edits: Sequence[TextEdit] | None) -> str:
    """`patch` and `edits` are one finding's. The others were found in the old text, so check again before the next."""
    result = text.removeprefix(_BOM)
    try:
        result = _edited(jsonpatch.all_applied(result, patch or ()), edits or ())
    except (LookupError, ValueError, RecursionError):
        raise InvalidSchema("the fix does not fit this text; check it again") from None
    return _BOM + result if text.startswith(_BOM) else result


def _edited(text: str, edits: Sequence[TextEdit]) -> str:
    pieces, end = [], 0
    for edit in sorted(edits):
        if edit.offset < end or not text.startswith(edit.old, edit.offset):
            raise ValueError(edit)
        pieces += [text[end : edit.offset], edit.new]
        end = edit.offset + len(edit.old)
    return "".join(pieces) + text[end:]
