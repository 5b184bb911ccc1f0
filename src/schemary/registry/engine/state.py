"""Everything that the registry holds, in memory. Replay, other nodes' writes and our own all go through `apply`."""

from bisect import bisect_left, bisect_right, insort
from collections import defaultdict
from collections.abc import Callable, Hashable, Mapping, Sequence
from operator import attrgetter
from typing import Any, Protocol, TypeVar

from msgspec import Struct

from schemary.formats.table import RECORD_FORMATS
from schemary.registry.engine.caller import Action, Caller, ResourceType
from schemary.registry.engine.indexes import Entries, Index
from schemary.registry.engine.rows import Change, R, Row, Tables
from schemary.registry.engine.schema_rows import Content, Restoring, Version
from schemary.runtime.yielding import job_turn

T = TypeVar("T")
by_number = attrgetter("number")

_INDEXED_AT_ONCE = 100
_FEW_NAMES = 500

HOLDERS = Index(Version, lambda version: (version.content_key,))
BY_GUID = Index(Content, lambda content: (content.guid,))


class Authorizer(Protocol):
    """Decides what a caller may do. See `security/access.py`."""

    def allows(self, state: "State", caller: Caller, action: Action, subject: str | None) -> bool: ...

    def require(
        self, state: "State", caller: Caller, action: Action, subject: str | None, alias: str | None
    ) -> None: ...

    def has_grant(self, state: "State", caller: Caller, action: Action, kind: ResourceType, name: str) -> bool: ...

    def require_grant(self, state: "State", caller: Caller, action: Action, kind: ResourceType, name: str) -> None: ...


class Wiring(Struct, frozen=True):
    """What the layers above give the engine, which imports none of them. See `registry/wiring.py`."""

    tables: Tables
    authorizer: Authorizer
    hooks: Any
    """Only carried here, for `subjects/hooks.py` to read."""
    telemetry: tuple[type[Row], ...] = ()


class State:
    def __init__(self, wiring: Wiring) -> None:
        self.wiring = wiring
        self._tables: defaultdict[str, dict[str, Any]] = defaultdict(dict)
        self._indexes: defaultdict[str, dict[Index[Any], Entries[Any]]] = defaultdict(dict)
        self._derived: dict[Callable[[State], Any], Any] = {}
        self._dependents: dict[str, set[Callable[[State], Any]]] = {}
        self._names: list[str] | None = None
        self._names_changed: set[str] = set()
        self.contents: dict[str, Content] = self._tables[Content.table]
        self.restoring: Mapping[str, Row] = self._tables[Restoring.table]
        """Empty unless a restore is under way: see `backups`."""
        self.subjects: dict[str, list[Version]] = {}
        """Each subject's versions in order, soft-deleted ones included."""
        self.irregular: set[str] = set()
        """The subjects that may have a version which some dialect hides, so that no read of the others has to look."""

    def get(self, kind: type[R], key: str) -> R | None:
        return self._tables[kind.table].get(key)

    def rows(self, kind: type[R]) -> Mapping[str, R]:
        return self._tables[kind.table]

    def find(self, index: Index[R], key: Hashable) -> Sequence[R]:
        """In no promised order. Copy the result before changing rows while going through it."""
        return (self._indexes[index.kind.table].get(index) or self._build(index)).find(key)

    def holders(self, content_key: str) -> Sequence[Version]:
        """The versions that use a content."""
        return self.find(HOLDERS, content_key)

    def prepare(self) -> None:
        """Build the indexes that producers and consumers need, so that no request of theirs waits for it."""
        self._indexes[Version.table][HOLDERS] = Entries(HOLDERS, self.rows(Version), shared_keys=self.contents)
        self._build(BY_GUID)
        self.subject_names()

    def is_slow_to_find(self, index: Index[R]) -> bool:
        """Whether `find` would first have to go through many rows."""
        entries = self._indexes[index.kind.table].get(index)
        return len(entries.pending if entries else self.rows(index.kind)) > _INDEXED_AT_ONCE

    async def build_gradually(self, index: Index[R]) -> None:
        """Build an index while other requests go on, changes included."""
        entries = self._indexes[index.kind.table].get(index) or self._build(index, gradually=True)
        while entries.pending:
            await job_turn()
            entries.fill(_INDEXED_AT_ONCE)

    def derived(self, build: Callable[["State"], T], *kinds: type[Row]) -> T:
        """The result of `build`, kept until a row of one of these kinds changes."""
        if build not in self._derived:
            self._derived[build] = build(self)
            for kind in kinds:
                self._dependents.setdefault(kind.table, set()).add(build)
        result: T = self._derived[build]
        return result

    def content(self, version: Version) -> Content:
        return self.contents[version.content_key]

    def subject_names(self) -> Sequence[str]:
        """Sorted."""
        if self._names is None:
            self._names = sorted(self.subjects)
        elif self._names_changed:
            # A new list, since someone may still be going through the old one.
            old, start = self._names, 0
            self._names = names = []
            for name in sorted(self._names_changed):
                names += old[start : bisect_left(old, name, start)]
                start = bisect_right(old, name, start)
                if name in self.subjects:
                    names.append(name)
            names += old[start:]
        self._names_changed.clear()
        return self._names

    def copy(self) -> "State":
        """For long work in a thread, while this one goes on changing."""
        other = State(self.wiring)
        for name, rows in self._tables.items():
            other._tables[name].update(rows)
        other.subjects = {subject: versions.copy() for subject, versions in self.subjects.items()}
        other.irregular = self.irregular.copy()
        return other

    def apply(self, change: Change) -> Row | None:
        """Make the change and return the row that it displaced. The order of changes to different keys is free."""
        name, key, new = change
        rows = self._tables[name]
        old: Row | None = rows.get(key)
        if new is None:
            rows.pop(key, None)
        else:
            rows[key] = new
        if type(old) is Version:
            self._forget(old)
        if type(new) is Version:
            self._note(new)
        if indexes := self._indexes[name]:
            for entries in indexes.values():
                if old is not None:
                    entries.remove(old)
                if new is not None:
                    entries.add(new)
        if name in self._dependents:
            for build in self._dependents.pop(name):
                self._derived.pop(build, None)
        return old

    def _build(self, index: Index[R], *, gradually: bool = False) -> Entries[R]:
        entries = self._indexes[index.kind.table][index] = Entries(index, self.rows(index.kind), gradually=gradually)
        return entries

    def _note(self, version: Version) -> None:
        if versions := self.subjects.get(version.subject):
            if versions[-1].number < version.number:
                versions.append(version)
            else:
                insort(versions, version, key=by_number)
        else:
            self.subjects[version.subject] = [version]
            self._note_name(version.subject)
        content = self.contents.get(version.content_key)
        if version.invalid or content is None or content.format not in RECORD_FORMATS:
            self.irregular.add(version.subject)

    def _note_name(self, name: str) -> None:
        """Mending the sorted names in a few places is much cheaper than sorting them again."""
        if self._names is not None:
            self._names_changed.add(name)
            if len(self._names_changed) > max(_FEW_NAMES, len(self._names) // 100):
                self.subject_names()

    def _forget(self, version: Version) -> None:
        versions = self.subjects[version.subject]
        del versions[bisect_left(versions, version.number, key=by_number)]
        if not versions:
            del self.subjects[version.subject]
            self.irregular.discard(version.subject)
            self._note_name(version.subject)
