"""One subject's versions: those that the registry has, and then those that a plan adds."""

from collections import defaultdict

from schemary.api.confluent import SchemaReply
from schemary.model.contracts import Reference
from schemary.transfer.git.layout import file_text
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

    @property
    def latest_number(self) -> int:
        return next(reversed(self.versions), 0)

    def is_planned(self, number: int) -> bool:
        return number in self.versions and number not in self.live

    def add(self, number: int, reply: SchemaReply) -> None:
        format, references = reply.schema_type or "AVRO", relative(reply.references, self.subject)
        self.versions[number] = reply
        self._by_text[format, file_text(reply.schema or "", format)].append(number)
        self._by_imports[_imports(references)][references] = None

    def find(self, format: str, text: str, choices: list[References]) -> list[int]:
        """The versions with this text and one of these sets of references, oldest first."""
        return [
            number
            for number in self._by_text.get((format, text), ())
            if sorted(relative(self.versions[number].references, self.subject)) in map(sorted, choices)
        ]

    def references_like(self, references: References) -> list[References]:
        """Those that its versions have to the same subjects under the same names, at whatever versions."""
        return list(self._by_imports.get(_imports(references), ()))


def _imports(references: References) -> frozenset[tuple[str, str]]:
    return frozenset((reference.name, reference.subject) for reference in references)
