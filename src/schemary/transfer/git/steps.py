"""A plan's steps, and how each is carried out."""

from collections.abc import Iterator

import msgspec
from msgspec import Struct

from schemary.api.confluent import ConfigBody, SchemaRequest
from schemary.api.consumers import ReaderRequest
from schemary.api.impact import Impact
from schemary.client.consumers import declare_consumer, delete_consumer
from schemary.client.errors import Refused
from schemary.client.severities import set_severities
from schemary.errors import SchemaryError
from schemary.formats.diff import Change
from schemary.formats.findings import Finding
from schemary.model.contracts import rules_in
from schemary.transfer.git.manifest import Config
from schemary.transfer.git.remote import Remote


class _Refusable(Struct, kw_only=True):
    refusal: str | None = None
    """Why it cannot be done, apart from its findings: a mode, a change that the folder has not seen, or `weakens`."""
    weakens: list[str] = []
    """The guarantees that it gives up, which has to be allowed."""


class Step(_Refusable, tag_field="action", tag=str.lower, omit_defaults=True):
    subject: str

    def perform(self, remote: Remote) -> None:
        raise TypeError(f"{type(self).__name__} is not a kind of step")


class Configure(Step):
    """`subject` may also be a context, as `:.name:`, or empty for the registry. None resets a setting."""

    before: Config
    after: Config
    resets_all: bool = False

    def perform(self, remote: Remote) -> None:
        if self.resets_all:
            remote.client.delete_config(self.subject or None)
        else:
            remote.client.set_config(self.subject or None, msgspec.convert(self.after, ConfigBody))


class SetSeverities(Configure, tag="severities"):
    """`before` and `after` are by kind of finding."""

    def perform(self, remote: Remote) -> None:
        set_severities(remote.client, self.subject, self.after)


class Register(Step):
    version: int
    file: str
    request: SchemaRequest
    level: str
    replayed: bool = False
    """Pulled history for a subject that the registry lacks. It has no consumers there, so nothing can break."""
    unchecked: bool = False
    """Whether the registry is asked to skip its check for this one request, should it refuse. Only Schemary can."""
    restores: int | None = None
    """The earlier version whose schema becomes the latest again."""
    removes: list[str] = []
    """The properties, tags and rules that the version before it has, and it lacks."""
    changes: list[Change] = []
    """From the version before it."""
    lines: list[str] = []
    """A unified diff, if no field changed."""
    findings: list[Finding] = []
    warnings: list[Finding] = []
    impact: Impact | None = None
    """If anything is known of the subject's consumers or topics."""

    def perform(self, remote: Remote) -> None:
        client = remote.client
        try:
            reply = client.register(self.subject, self.request)
        except Refused as error:
            # 422 is what a comparison that costs too much gets.
            if not (self.unchecked and error.status in (409, 422)):
                raise
            reply = client.register(self.subject, self.request, force=True)
        # Later steps may refer to this version by its number.
        if (version := reply.version or client.lookup(self.subject, self.request).version) != self.version:
            raise SchemaryError(f"it became version {version}, not {self.version}, so the registry is not as planned.")
        if rules_in(self.request.rule_set) and not rules_in(client.version(self.subject, self.version).rule_set):
            raise SchemaryError(
                "the registry took the schema but dropped its rules, as one without data contracts does."
            )


class Delete(Step):
    """A soft delete: records that use the schema can still be read."""

    version: int | None = None

    def perform(self, remote: Remote) -> None:
        if self.version is None:
            remote.client.delete_subject(self.subject)
        else:
            remote.client.delete_version(self.subject, self.version)


class Declare(Step):
    consumer: str
    file: str
    request: ReaderRequest
    binds: bool | None = None
    """Whether it will bind the subject at once. Not known for a subject that the plan has yet to register."""
    findings: list[Finding] = []
    """Why it cannot read the latest version."""

    def perform(self, remote: Remote) -> None:
        declare_consumer(remote.client, self.subject, self.consumer, self.request)


class Undeclare(Step):
    consumer: str

    def perform(self, remote: Remote) -> None:
        delete_consumer(remote.client, self.subject, self.consumer)


class Plan(Struct):
    steps: list[Step]
    notes: list[str]

    @property
    def is_compatible(self) -> bool:
        return not any(isinstance(step, Register | Declare) and step.findings for step in self.steps)

    @property
    def refused(self) -> list[Step]:
        return [step for step in self.steps if step.refusal]

    def perform(self, remote: Remote) -> Iterator[Step]:
        """Yields each step once it is done."""
        if not self.is_compatible:
            raise SchemaryError("Nothing was changed, since the plan has incompatible schemas.")
        if refused := self.refused:
            raise SchemaryError(f"Nothing was changed, since {refused[0].refusal}.")
        for done, step in enumerate(self.steps):
            try:
                step.perform(remote)
            except SchemaryError as error:
                code = f" ({error.code})" if isinstance(error, Refused) else ""
                raise SchemaryError(
                    f"Stopped at {step.subject or 'the global config'}, with {done} of {len(self.steps)} steps done: "
                    f"{error}{code} Applying again carries on from there."
                ) from error
            yield step
