"""What a registry holds beyond a folder, in an order in which it can be deleted."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from graphlib import TopologicalSorter
from itertools import groupby

from schemary.model.names import context_of
from schemary.transfer.git.folder import DesiredVersion, Folder
from schemary.transfer.git.remote import Remote, Versions, target_of
from schemary.transfer.git.steps import Delete

Key = tuple[str, int]


def unlisted_subjects(remote: Remote, folder: Folder, registered: set[str]) -> list[str]:
    """Subjects that the folder speaks for and lacks. A context that it never names is not its business."""
    contexts = {context_of(remote.full("")), *folder.manifest.contexts}
    return sorted(
        subject
        for subject in registered - folder.subjects.keys()
        if context_of(subject) in contexts and remote.short(subject).startswith(folder.manifest.prefix)
    )


def deletions(
    folder: Folder,
    unlisted: Mapping[str, Versions],
    future: Mapping[str, Versions],
    numbers: Mapping[DesiredVersion, int],
) -> tuple[list[Delete], list[str]]:
    """The deletes, referrers first, and a note for each version that stays because something refers to it."""
    everything = {**unlisted, **future}
    to_delete = {(subject, number) for subject, versions in unlisted.items() for number in versions}
    to_delete.update(_dropped(folder, future, numbers))
    targets = {
        (subject, number): [(target_of(reference, subject), reference.version) for reference in reply.references]
        for subject, versions in everything.items()
        for number, reply in versions.items()
    }
    notes, staying = [], [key for key in targets if key not in to_delete]
    for key in staying:
        for target in targets[key]:
            if target in to_delete:
                to_delete.remove(target)
                staying.append(target)
                notes.append(f"Version {target[1]} of {target[0]} stays, since {key[0]} refers to it.")
    referrers: dict[Key, list[Key]] = defaultdict(list, {key: [] for key in sorted(to_delete)})
    for key in sorted(to_delete):
        for target in to_delete.intersection(targets[key]):
            referrers[target].append(key)
    return list(_grouped(list(TopologicalSorter(referrers).static_order()), unlisted)), notes


def _grouped(order: list[Key], unlisted: Mapping[str, Versions]) -> Iterator[Delete]:
    """A subject whose versions all go in a row is deleted whole."""
    for subject, keys in groupby(order, key=lambda key: key[0]):
        versions = [number for _, number in keys]
        if len(versions) == len(unlisted.get(subject, ())):
            yield Delete(subject)
        else:
            yield from (Delete(subject, number) for number in versions)


def _dropped(folder: Folder, future: Mapping[str, Versions], numbers: Mapping[DesiredVersion, int]) -> Iterator[Key]:
    """Versions that the manifest no longer lists. A file edited in place still stands for what it used to hold."""
    for subject, listed in folder.subjects.items():
        desired, floor = {numbers[each] for each in listed}, 1
        for each in listed:
            if each.entry.version != numbers[each]:
                floor = each.entry.version or floor
                break
            floor = numbers[each] + 1
        else:
            floor = max(future[subject]) + 1
        yield from ((subject, number) for number in future[subject] if number < floor and number not in desired)
