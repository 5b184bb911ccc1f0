"""Making the edits that findings carry, in a file as its author saved it.

No edit is trusted: the result is parsed and judged again, and kept only if it has fewer faults and no new one.
"""

import re
from bisect import bisect_left
from collections import Counter
from collections.abc import Callable, Sequence
from pathlib import Path

from schemary.formats.errors import InvalidSchema
from schemary.formats.findings import Comparison, Finding, TextEdit, flattened
from schemary.formats.fixes import fixed
from schemary.formats.source import Source
from schemary.formats.text.lines import line_break
from schemary.offline.checking import within_limits
from schemary.offline.files import BadFile, with_unix_line_ends, write_whole

Judge = Callable[[Source], Comparison]
"""Its `findings` are to be fixed. Its `warnings` are left alone, but no edit may add to either."""

_BOM = "\ufeff"


def fix_file(path: Path, source: Source, judge: Judge) -> list[Finding]:
    """`source` was loaded from `path`. Returns the findings whose edits were made."""
    try:
        data = path.read_bytes()
        saved = data.decode()
        # Edits are to the text that was judged, and a file that had to be translated has another.
        if with_unix_line_ends(saved.removeprefix(_BOM)) != source.text:
            return []
        text, made = _mended(saved, source, judge)
        if made:
            if path.read_bytes() != data:
                raise BadFile(str(path), "changed while it was being fixed, so it was left alone")
            write_whole(path, text.encode())
    except OSError as error:
        raise BadFile(str(path), f"cannot be fixed: {error.strerror}") from None
    return made


def _mended(text: str, source: Source, judge: Judge) -> tuple[str, list[Finding]]:
    """Edits are tried many at a time, since each try is a whole check. A batch that fails is halved."""
    verdict = judge(source)
    made: list[Finding] = []
    refused: set[tuple[str, str]] = set()
    while batch := _batch([each for each in verdict.findings if (each.kind, each.path) not in refused]):
        while not (result := _tried(text, source, batch, verdict, judge)) and len(batch) > 1:
            batch = batch[: len(batch) // 2]
        if result:
            text, verdict = result
            made += batch
        else:
            refused.add((batch[0].kind, batch[0].path))
    return text, made


def _batch(findings: Sequence[Finding]) -> list[Finding]:
    """The first that has a fix, with the others whose places it cannot shift."""
    fixable = [each for each in findings if each.patch or each.edits]
    if not fixable or not _is_independent(fixable[0]):
        return fixable[:1]
    return list({repr((each.patch, each.edits)): each for each in fixable if _is_independent(each)}.values())


def _is_independent(finding: Finding) -> bool:
    """Text edits are made all at once. A patch may add a member to an object, but not an item to an array."""
    return all(each["op"] == "add" and not re.search(r"/(\d+|-)$", each["path"]) for each in finding.patch or ())


def _tried(
    text: str, source: Source, batch: Sequence[Finding], before: Comparison, judge: Judge
) -> tuple[str, Comparison] | None:
    patch = [operation for finding in batch for operation in finding.patch or ()]
    try:
        text = fixed(text, patch, _as_saved([edit for finding in batch for edit in finding.edits or ()], text))
        source = Source(source.format, with_unix_line_ends(text.removeprefix(_BOM)), source.references)
        within_limits([source], _validate, source)
    except InvalidSchema:
        return None
    after = judge(source)
    is_new = _faults(after.findings) - _faults(before.findings) or _faults(after.warnings) - _faults(before.warnings)
    return None if is_new or _faults(after.findings) == _faults(before.findings) else (text, after)


def _validate(source: Source) -> None:
    source.validate()


def _faults(findings: Sequence[Finding]) -> Counter[tuple[str, str, str]]:
    return Counter((each.kind, each.path, each.direction) for each in flattened(findings))


def _as_saved(edits: Sequence[TextEdit], text: str) -> list[TextEdit]:
    """Edits count a line's end as one character, and the file may have two."""
    text = text.removeprefix(_BOM)
    pairs = [found.start() - index for index, found in enumerate(re.finditer("\r\n", text))]
    result = []
    for edit in edits:
        start, end = (at + bisect_left(pairs, at) for at in (edit.offset, edit.offset + len(edit.old)))
        result.append(TextEdit(start, text[start:end], edit.new.replace("\n", line_break(text))))
    return result
