"""Whether a followed source is still the registry that it was. No I/O.

One that comes back empty, older or as another registry looks like one whose schemas were deleted. Mirroring that would
ruin the one good copy.
"""

from collections.abc import Collection, Iterator, Mapping, Sequence

from schemary.model.names import DEFAULT_CONTEXT
from schemary.transfer.migration.snapshot import Entry, Key, Snapshot, require_none, same_schema

_EPOCH, _POSITION = "source/epoch", "source/position"


def age_of(source: Snapshot) -> dict[str, str]:
    """For the ledger."""
    return {item: str(n) for item, n in ((_EPOCH, source.epoch), (_POSITION, source.position)) if n is not None}


def require_same_source(
    source: Snapshot, ledger: Mapping[str, str], copied: Collection[Key], gone: Sequence[Entry], *, erasing: bool
) -> None:
    """`copied` is what the target has from this source, and `gone` the part of that which the source now lacks."""
    require_none(
        "The source is empty, older or another registry, so nothing more is copied or deleted",
        _signs(source, ledger, copied, gone, erasing=erasing),
        "The target keeps what it has, and stays in IMPORT mode. Bring the source back and run this again, "
        "or run it without --follow and --finish, which deletes nothing and opens the target.",
    )


def _signs(
    source: Snapshot, ledger: Mapping[str, str], copied: Collection[Key], gone: Sequence[Entry], *, erasing: bool
) -> Iterator[str]:
    if source.epoch is not None and source.epoch != ledger.get(_EPOCH, source.epoch):
        yield "it has been restored, or has lost writes, since it was last read"
    elif source.position is not None and source.position < int(ledger.get(_POSITION, 0)):
        yield f"its log ended at {ledger[_POSITION]}, and now ends at {source.position}"
    at_risk = [entry for entry in gone if erasing or not entry.deleted]
    if source.revision is not None:
        # Schemary keeps a record of each ID whose last version was deleted.
        holders = {entry.context_id: entry for entry in source.versions.values()}
        lost = [entry for entry in at_risk if not _is_accounted_for(entry, holders.get(entry.context_id), source)]
        if source.unreadable:
            lost = [entry for entry in lost if _was_never_given(entry, source)]
        yield from (f"{entry} is gone, and the source has no record of deleting it" for entry in lost)
    elif gone and len(gone) == len(copied):
        yield "every version that was copied from it is gone"
    else:
        # A named context that is still there, but has no version left to ask about, cannot tell its highest ID.
        silent = source.contexts - source.highest_ids.keys() - {DEFAULT_CONTEXT}
        for entry in (entry for entry in at_risk if entry.context_id[0] not in silent):
            # Where the highest ID is only that of the versions left, a delete that was seen coming explains it.
            if _was_never_given(entry, source) and (not entry.deleted or entry.context_id[0] in source.counted):
                yield f"{entry} is gone, and its ID {entry.id} is higher than any that the source knows"


def _is_accounted_for(entry: Entry, holder: Entry | None, source: Snapshot) -> bool:
    return same_schema(holder, entry, source.versions) if holder else entry.context_id in source.reserved_ids


def _was_never_given(entry: Entry, source: Snapshot) -> bool:
    return entry.id > source.highest_ids.get(entry.context_id[0], 0)
