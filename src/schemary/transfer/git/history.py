"""One subject's versions: those that the registry has, and then those that a plan adds."""

from collections import defaultdict

from schemary.api.confluent import SchemaReply
from schemary.model.contracts import Reference
from schemary.model.secrets import without_secrets
from schemary.transfer.git.folder import DesiredVersion
from schemary.transfer.git.layout import file_text
from schemary.transfer.git.manifest import Entry
from schemary.transfer.git.remote import Versions, relative

References = tuple[Reference, ...]


class History:
    """Indexed, so that finding each of a subject's files does not mean going through all its versions."""

    def __init__(self, subject: str, live: Versions) -> None:
        self.subject, self.live = subject, live
        self.versions: Versions = {}
        """Oldest first."""
        self._by_text: dict[tuple[str, str], list[int]] = defaultdict(list)
        self._by_imports: dict[frozenset[tuple[str, str]], dict[References, None]] = defaultdict(dict)
        for number, reply in live.items():
            self.add(number, reply)

    @property
    def latest(self) -> SchemaReply:
        """Blank if there is none."""
        return next(reversed(self.versions.values()), SchemaReply())

    def is_planned(self, number: int) -> bool:
        return number in self.versions and number not in self.live

    def add(self, number: int, reply: SchemaReply) -> None:
        format, references = reply.schema_type or "AVRO", relative(reply.references, self.subject)
        self.versions[number] = reply
        self._by_text[format, file_text(reply.schema or "", format)].append(number)
        self._by_imports[_imports(references)][references] = None

    def find(self, desired: DesiredVersion, text: str, choices: list[References]) -> int | None:
        """The version with this text and one of these sets of references: the one that was pulled, or the newest."""
        numbers = [
            number
            for number in self._by_text.get((desired.format, text), ())
            if self._matches(self.versions[number], desired.entry, choices)
        ]
        return desired.entry.version if desired.entry.version in numbers else max(numbers, default=None)

    def _matches(self, version: SchemaReply, entry: Entry, choices: list[References]) -> bool:
        return (
            sorted(relative(version.references, self.subject)) in map(sorted, choices)
            and entry.metadata in (None, version.metadata, without_secrets(version.metadata))
            and entry.rule_set in (None, version.rule_set)
        )

    def references_like(self, references: References) -> list[References]:
        """Those that its versions have to the same subjects under the same names, at whatever versions."""
        return list(self._by_imports.get(_imports(references), ()))


def _imports(references: References) -> frozenset[tuple[str, str]]:
    return frozenset((reference.name, reference.subject) for reference in references)
