"""A schema's text with everything that it refers to: what is parsed, cached and sent to worker processes."""

from collections.abc import Mapping
from hashlib import sha256

from schemary.formats.errors import InvalidSchema
from schemary.formats.findings import Finding
from schemary.formats.limits import MAX_REFERENCE_DEPTH
from schemary.formats.schema import Schema
from schemary.formats.table import schema_class
from schemary.runtime.cache import IDLE_SECONDS, SizedCache

_INLINE_SCHEMAS = 3
"""How many schemas of their format's `quick_characters` one job may read on an event loop."""

# Counted in characters of text; a parsed schema takes ten to twenty times that in memory.
_parsed: SizedCache[bytes, Schema] = SizedCache(6_000_000, seconds=IDLE_SECONDS)


class Source:
    __slots__ = ("_key", "_validated", "depth", "format", "references", "size", "text")

    def __init__(
        self, format: str, text: str, references: Mapping[str, "Source"] | None = None, key: bytes = b""
    ) -> None:
        """`key` is for unpickling, which spares a worker the hashing of a whole history."""
        self.format, self.text, self.references = format, text, references or {}
        self._validated: Schema | None = None
        self.depth: int = 0
        self.size: int = len(text)
        """Characters here and in the references, those reached by several routes counted each time."""
        for name, reference in self.references.items():
            if reference.format != format and reference.format not in schema_class(format).foreign_references:
                raise InvalidSchema(f"reference {name!r} is {reference.format}, but the schema is {format}")
            self.depth = max(self.depth, reference.depth + 1)
            self.size += reference.size
        if self.depth > MAX_REFERENCE_DEPTH:
            raise InvalidSchema(f"references are nested more than {MAX_REFERENCE_DEPTH} deep")
        self._key = key

    def __reduce__(self) -> tuple[type["Source"], tuple[object, ...]]:
        return Source, (self.format, self.text, self.references, self.key)

    @property
    def key(self) -> bytes:
        """A digest, made at first use. Most checks never need their candidate's, and a long text is slow to hash."""
        if not self._key:
            self._key = self._digest()
        return self._key

    def is_same(self, other: "Source") -> bool:
        """Whether their keys are equal. Mostly that shows without them."""
        if self.text != other.text or self.format != other.format:
            return False
        return not (self.references or other.references) or self.key == other.key

    @property
    def is_validated(self) -> bool:
        return self._validated is not None

    def parse(self) -> Schema:
        """The schema, trusted to be valid."""
        return (
            self._validated
            or _parsed.get(self.key)
            or _parsed.put(self.key, self._parse(validate=False), len(self.text) + 200)
        )

    def parse_once(self) -> Schema:
        """As `parse`, for a sweep over many schemas, which would push those in use out of the shared cache."""
        return _parsed.get(self.key) or self._parse(validate=False)

    def is_readable(self, format: str) -> bool:
        """An import can bring text that only another product's parser took."""
        try:
            return self.format == format and bool(self.parse())
        except InvalidSchema:
            return False

    def validate(self, earlier: "Source | None" = None) -> Schema:
        """The schema, after every check. Kept out of the shared cache, since most candidates are seen once.

        `earlier` is the version that it would follow. If that is already parsed, it saves work and changes no result.
        """
        if self._validated is None:
            known = _parsed.get(earlier.key) if earlier and earlier.format == self.format else None
            self._validated = known.revised(self.text, self._referenced()) if known else self._parse(validate=True)
        return self._validated

    def _digest(self) -> bytes:
        digest = sha256(f"{self.format} {len(self.text)} {self.text}".encode(errors="surrogatepass"))
        for name, reference in self.references.items():
            digest.update(f"{len(name)} {name}".encode() + reference.key)
        return digest.digest()

    def _parse(self, *, validate: bool) -> Schema:
        return schema_class(self.format).parse(self.text, self._referenced(), validate=validate)

    def _referenced(self) -> dict[str, Schema]:
        return {name: reference.parse() for name, reference in self.references.items()} if self.references else {}


class ConvertedSource(Source):
    """Its text was made from a file in another syntax, which is what the author sees and edits."""

    def restate(self, finding: Finding) -> None:
        """Make a finding about `text` one about what the author wrote."""
        raise NotImplementedError

    def one(self, name: str | None, *, how: str) -> Source:
        """One of the file's types, or its main one. `how` says how a user gives the name."""
        raise NotImplementedError


def mentions(source: Source, word: str) -> bool:
    """In its text or a reference's. Registries print the texts anew, so a keyword is not hidden by escapes."""
    if not source.references:
        return word in source.text
    sources, seen = [source], set[bytes]()
    for one in sources:
        sources += [each for each in one.references.values() if each.key not in seen]
        seen.update(each.key for each in one.references.values())
    return any(word in one.text for one in sources)


def is_costly(*inputs: Source | str) -> bool:
    """Whether even reading a job's inputs could hold up an event loop, so that the job belongs in a worker process."""
    total = 0.0
    for each in inputs:
        if isinstance(each, str):
            share, plain = len(each) / Schema.quick_characters, True
        else:
            kind = schema_class(each.format)
            share, plain = each.size / kind.quick_characters, kind.plain
        total += share
        if not plain or share > 1 or total > _INLINE_SCHEMAS:
            return True
    return False
