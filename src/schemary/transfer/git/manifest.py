"""The manifest: which files are which versions of which subjects, and under what settings."""

from collections.abc import Iterator
from hashlib import sha256
from pathlib import Path
from typing import Any

import msgspec
from msgspec import UNSET, Struct
from msgspec.structs import replace

from schemary.api.confluent import ConfigBody
from schemary.formats.errors import InvalidSeverity
from schemary.formats.levels import LEVELS
from schemary.formats.severities import Severities, checked
from schemary.formats.text import yamltext
from schemary.model import names
from schemary.model.contracts import Metadata, Reference, RuleSet, require_known_keys
from schemary.offline.committed import Commit
from schemary.offline.files import BadFile, Tree, errors_in, require_text
from schemary.offline.project import MANIFEST as MANIFEST
from schemary.offline.project import MAX_MANIFEST_BYTES, Places, Project, with_lists

SEVERITIES = "severities"
LEVEL = "compatibility"

_SETTINGS = set(ConfigBody.__struct_encode_fields__) - {"compatibilityLevel"} | {SEVERITIES}

Config = dict[str, Any]
"""The body of Confluent's `PUT /config`. In a manifest, it may also have `SEVERITIES`."""


class Part(Struct, omit_defaults=True, rename="camel", forbid_unknown_fields=True):
    pass


class Entry(Part):
    file: str
    version: int | None = None
    """Its number where it was pulled from, by which references in the manifest know it."""
    pulled: str | None = None
    """The `digest` of the file as it was pulled, which tells history from an edit."""
    type: str | None = None
    references: tuple[Reference, ...] = ()
    metadata: Metadata | None = None
    rule_set: RuleSet | None = None
    name: str | None = None
    """Which type of an Avro IDL file it is."""


class Subject(Part):
    config: Config = {}
    versions: list[Entry | str] = []

    def entries(self) -> list[Entry]:
        return [Entry(entry) if isinstance(entry, str) else entry for entry in self.versions]


class Read(Part):
    """The schema that a consumer reads one subject with."""

    file: str
    type: str | None = None
    name: str | None = None
    references: tuple[Reference, ...] = ()
    owner: str | None = None
    """This and `group` replace the consumer's own. Empty stands for none."""
    group: str | None = None


class Consumer(Part, kw_only=True):
    owner: str | None = None
    group: str | None = None
    subjects: dict[str, Read | str]

    def reads(self) -> dict[str, Read]:
        """Each with the owner and the group that apply to it."""

        def whole(read: Read) -> Read:
            owner = self.owner if read.owner is None else read.owner
            group = self.group if read.group is None else read.group
            return replace(read, owner=owner or None, group=group or None)

        return {name: whole(Read(read) if isinstance(read, str) else read) for name, read in self.subjects.items()}

    def with_read(self, subject: str, read: Read) -> "Consumer":
        """The reverse of `reads`."""
        owner = None if read.owner == self.owner else read.owner or ""
        read = replace(read, owner=owner, group=None if read.group == self.group else read.group or "")
        return replace(self, subjects=self.subjects | {subject: read.file if read == Read(read.file) else read})


class Manifest(Part, kw_only=True):
    prefix: str = ""
    """The folder speaks only for subjects whose names start with this."""
    pulled: str | None = None
    """The digest of its settings, metadata and rules as they were pulled, which tells them from an edit."""
    roots: list[str] = []
    """This and the next three are its `Places`."""
    include: list[str] = []
    exclude: list[str] = []
    dependencies: list[str] = []
    config: Config | None = None
    contexts: dict[str, Config] = {}
    subjects: dict[str, Subject]
    """One with no versions gives only the settings of a subject that `include` or an import brings."""
    consumers: dict[str, Consumer] = {}

    @property
    def only_consumes(self) -> bool:
        """Such a folder has no say over any subject."""
        return bool(self.consumers) and not (self.subjects or self.include or self.config or self.contexts)

    def project(self, folder: Path) -> Project | None:
        return Project.of(folder, msgspec.convert(self, Places, from_attributes=True))

    def configs(self) -> Iterator[tuple[str, Config]]:
        for scope, settings in self.settings():
            yield scope, {key: value for key, value in settings.items() if key != SEVERITIES}

    def severities(self) -> Iterator[tuple[str, Severities]]:
        return ((scope, settings.get(SEVERITIES, {})) for scope, settings in self.settings())

    def settings(self) -> Iterator[tuple[str, Config]]:
        """By scope: the empty name, `:.context:`, or a subject."""
        if self.config is not None:
            yield "", self.config
        yield from ((names.absolute(context), config) for context, config in self.contexts.items())
        yield from ((name, subject.config) for name, subject in self.subjects.items())


def digest(text: str) -> str:
    return sha256(text.encode()).hexdigest()[:12]


def as_config(body: ConfigBody) -> Config:
    level = body.compatibility_level or body.compatibility
    body = replace(body, compatibility=level.upper() if level else UNSET, compatibility_level=UNSET)
    return {key: value for key, value in msgspec.to_builtins(body).items() if value is not None}


def read_manifest(folder: Path, commit: Commit | None = None) -> Manifest | None:
    """From the disk, or as a commit has it."""
    path = folder / MANIFEST
    if not (commit.holds(path) if commit else path.exists()):
        return None
    tree = commit or Tree()
    return parsed(tree.text(path, limit=MAX_MANIFEST_BYTES), tree.label(path))


def parsed(text: str, file: str) -> Manifest:
    try:
        with errors_in(file):
            data: Any = _in_full(yamltext.loads(require_text(text, file)))
            manifest = msgspec.convert(data, Manifest)
        for name, subject in manifest.subjects.items():
            for at, entry in enumerate(subject.versions):
                if isinstance(entry, Entry) and (entry.metadata or entry.rule_set):
                    _require_spelling(f"a version of {name!r}", data["subjects"][name]["versions"][at], entry)
        for scope, config in manifest.settings():
            typed = _checked(scope, config)
            config.clear()
            config.update(typed)
    except ValueError as error:
        raise BadFile(file, str(error)) from None
    if not all(map(names.is_context_name, manifest.contexts)):
        raise BadFile(file, "a context's name starts with a dot and has no colon")
    for name, subject in manifest.subjects.items():
        if not name or not (subject.versions or manifest.roots or manifest.include):
            raise BadFile(file, f"subject {name!r} needs a name and at least one version")
    return manifest


def _in_full(data: object) -> object:
    """A subject with one version may be given as just its file, and `include` or `consumers` need no subjects."""
    data = with_lists(data)
    if not isinstance(data, dict):
        return data
    subjects = (data.get("subjects") or {}) if data.get("include") or data.get("consumers") else data.get("subjects")
    if not isinstance(subjects, dict):
        return data
    full = {name: {"versions": [given]} if isinstance(given, str) else given for name, given in subjects.items()}
    return data | {"subjects": full}


def as_data(manifest: Manifest) -> dict[str, Any]:
    data: dict[str, Any] = msgspec.json.decode(msgspec.json.encode(manifest))
    return data


def manifest_text(manifest: Manifest) -> str:
    return yamltext.dumps(as_data(manifest))


def is_lenient(config: Config) -> bool:
    return str(config.get("compatibilityPolicy")).upper() == "LENIENT"


def _require_spelling(where: str, written: object, value: Struct) -> None:
    try:
        require_known_keys(written, value)
    except ValueError as error:
        raise ValueError(f"in {where}: {error}") from None


def _checked(scope: str, config: Config) -> Config:
    where = f"the config of {scope!r}" if scope else "the top-level config"
    if unknown := config.keys() - _SETTINGS:
        raise ValueError(f"{where} has {min(unknown)!r}; the settings are {', '.join(sorted(_SETTINGS))}")
    body = msgspec.convert(config, ConfigBody)
    _require_spelling(where, {key: value for key, value in config.items() if key != SEVERITIES}, body)
    typed = as_config(body)
    if typed.get("compatibility", "NONE") not in LEVELS:
        raise ValueError(f"{where} has level {config['compatibility']!r}; the levels are {', '.join(LEVELS)}")
    if given := config.get(SEVERITIES):
        if not isinstance(given, dict):
            raise ValueError(f"in {where}, {SEVERITIES} maps kinds of finding to error, warning or off")
        try:
            typed[SEVERITIES] = checked(given)
        except InvalidSeverity as error:
            raise ValueError(f"in {where}: {error}") from None
    return typed
