"""The consumers that a manifest declares, and what every declared consumer makes of a plan's new versions."""

import os
from collections.abc import Callable, Collection, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from schemary.api.confluent import SchemaReply
from schemary.api.consumers import Consumer, ReaderRequest
from schemary.client import consumers as client
from schemary.client.errors import NotFound, Refused, Unavailable
from schemary.client.registry import Fetched
from schemary.errors import SchemaryError
from schemary.formats.findings import Comparison, Direction
from schemary.formats.source import Source
from schemary.model import consumers as model
from schemary.offline import buf
from schemary.offline.checking import within_limits
from schemary.offline.detection import is_idl
from schemary.offline.files import inside
from schemary.offline.loader import Loader
from schemary.runtime.isolation import TooCostly
from schemary.transfer.git.idl import idl_files
from schemary.transfer.git.manifest import Manifest, Read
from schemary.transfer.git.remote import Remote
from schemary.transfer.git.steps import Declare, Register, Step, Undeclare
from schemary.transfer.reader_files import ReaderFile, read_reader


class Wanted(NamedTuple):
    """One consumer of one subject, as the manifest has it."""

    name: str
    subject: str
    file: ReaderFile
    request: ReaderRequest


class ConsumerChanges:
    def __init__(self, remote: Remote, folder: Path, manifest: Manifest, *, own: Collection[str], prune: bool) -> None:
        """`own` has the subjects to which the plan may add versions."""
        self._remote = remote
        self.notes: list[str] = []
        self.early: list[Step] = []
        """They go before the new versions, which the declarations that they replace might refuse."""
        self._late: list[tuple[Wanted, Declare]] = []
        self._declared: dict[str, dict[str, Consumer]] = {}
        """By subject and name, as they will be after the early steps. A listed one has no schema until it is needed."""
        listed = remote.consumers()
        if listed is None and manifest.consumers:
            raise SchemaryError(client.UNSUPPORTED)
        wanted = list(_wanted(remote, folder, manifest))
        stated = {(each.subject, each.name) for each in wanted}
        for consumer in listed or ():
            name, subject = consumer.name, consumer.subject
            if name in manifest.consumers and remote.covers(subject) and (subject, name) not in stated:
                if prune and consumer.own:
                    self.early.append(Undeclare(subject, name))
                    continue
                why = " without --prune" if consumer.own else f", since {consumer.declared_by} declared it"
                self.notes.append(f"Consumer {name} of {subject} stays{why}.")
            self._declared.setdefault(subject, {})[name] = consumer
        for each in wanted:
            self._plan(each, may_change=each.subject in own)

    def judge(self, step: Register, source: Source, latest: Callable[[], Source] | None) -> None:
        """Add what the registry will say for the subject's consumers."""
        readers = []
        for consumer in self._with_schemas(step.subject):
            for reader in filter(None, (consumer.binding, consumer.pending)):
                if reader.references and not reader.imports:
                    self.notes.append(f"Consumer {consumer.name} is not checked: it refers to what you may not read.")
                else:
                    readers.append((consumer.name, reader, reader is consumer.binding))
        if not readers:
            return
        sources = [reader.source() for _, reader, _ in readers]
        verdicts = _compared(source, sources, "forward", latest() if latest else None)
        for (name, reader, binds), comparison in zip(readers, verdicts, strict=True):
            own = model.attributed(comparison, name, reader.owner, binds=binds)
            step.findings += own.findings
            step.warnings += own.warnings

    def late(self, registered: Sequence[Register], sources: Fetched) -> list[Step]:
        """Those that can read only what the plan registers. `sources` has those versions."""
        last = {step.subject: sources[step.subject, step.version] for step in registered}
        for wanted, step in self._late:
            if step.subject in last:
                request, source = wanted.request, wanted.file.source
                if request.references:
                    reply = SchemaReply(step.subject, schema_type=source.format, references=request.references)
                    reply.schema = source.text
                    source = self._remote.client.source(reply, fetched=sources)
                step.refusal, step.findings = None, _compared(source, [last[step.subject]], "backward")[0].findings
                wanted.file.place(step.findings)
        return [step for _, step in self._late]

    def _plan(self, wanted: Wanted, *, may_change: bool) -> None:
        name, subject = wanted.name, wanted.subject
        step = Declare(subject, name, str(wanted.file.path), wanted.request)
        try:
            declared = client.declare_consumer(self._remote.client, subject, name, wanted.request, dry_run=True)
        except Unavailable:
            raise
        except Refused as error:
            step.refusal = str(error).rstrip(".")
            # The plan may register the subject, or a version that the schema refers to.
            if may_change and (isinstance(error, NotFound) or (wanted.request.references and error.status == 422)):
                self._late.append((wanted, step))
            else:
                self.early.append(step)
            return
        wanted.file.place(declared.findings)
        step.findings, step.binds = declared.findings, declared.consumer.pending is None
        if declared.unwritten and not may_change:
            self.notes.append(f"{step.file}: {model.unwritten_note(declared.unwritten)}")
        if declared.change == "none":
            if declared.findings:
                self.notes.append(f"Consumer {name} cannot read the latest version of {subject}.")
            elif not step.binds:
                self.notes.append(f"Consumer {name} of {subject} only warns, until it is confirmed.")
        elif declared.findings and may_change:
            self._late.append((wanted, step))
        else:
            self.early.append(step)
            self._declared.setdefault(subject, {})[name] = declared.consumer

    def _with_schemas(self, subject: str) -> list[Consumer]:
        known = self._declared.get(subject, {})
        names = [name for name, consumer in known.items() if not consumer.newest.schema]
        fetched = self._remote.fan_out(
            "Reading consumers", lambda name: client.get_consumer(self._remote.client, subject, name), names
        )
        known.update(zip(names, fetched, strict=True))
        return list(known.values())


def reader_file(folder: Path, manifest: Manifest, subject: str, read: Read) -> ReaderFile:
    """No file outside the folder is sent, whatever a schema imports."""
    path, project = inside(folder, read.file), manifest.project(folder)
    if is_idl(path, read.type) and not read.references:
        return ReaderFile(path, idl_files(folder, project).schema(path, read.name, subject))
    loader = Loader(type=read.type, include=[*project.roots, *project.dependencies] if project else [folder])
    file = read_reader(loader, path, subject, type=read.type, name=read.name, references=read.references)
    for imported in loader.imported:
        if not Path(os.path.abspath(imported)).is_relative_to(buf.cache()):
            inside(folder, os.path.relpath(imported, folder))
    return file


def _wanted(remote: Remote, folder: Path, manifest: Manifest) -> Iterator[Wanted]:
    for name, consumer in manifest.consumers.items():
        for short, read in consumer.reads().items():
            file = reader_file(folder, manifest, subject := remote.full(short), read)
            yield Wanted(name, subject, file, file.request(group=read.group, owner=read.owner))


def _compared(
    candidate: Source, others: Sequence[Source], direction: Direction, latest: Source | None = None
) -> list[Comparison]:
    try:
        return within_limits([candidate, *others], model.compared, candidate, others, direction, latest, True)
    except TooCostly as error:
        return [model.undecided(str(error), direction) for _ in others]
