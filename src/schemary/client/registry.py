"""Confluent's REST API, one method a route. A subject may be qualified (see `contexts`)."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Literal, TypeVar

from schemary.api.confluent import (
    Association,
    ConfigBody,
    ContextId,
    ModeBody,
    SchemaReply,
    SchemaRequest,
    SubjectVersion,
    Verdict,
)
from schemary.client.base import ApiClient, path
from schemary.client.errors import BadReply, NotFound, Refused, refusal
from schemary.formats.limits import MAX_REFERENCE_DEPTH
from schemary.formats.source import Source
from schemary.model.contracts import Reference
from schemary.model.names import DEFAULT_CONTEXT, in_context, split

T = TypeVar("T")
Version = int | Literal["latest"]
Fetched = dict[tuple[str, int], Source]


class RegistryClient(ApiClient):
    """Safe to share between threads. Nothing is cached, and listings are always whole."""

    def subjects(self, *, prefix: str | None = None, deleted: bool = False) -> list[str]:
        query = {"subjectPrefix": prefix, "deleted": deleted}
        return self.listing("/subjects", list[str], query)

    def versions(self, subject: str, *, deleted: bool = False) -> list[int]:
        return self.listing(path("subjects", subject, "versions"), list[int], {"deleted": deleted})

    def version(
        self, subject: str, version: Version = "latest", *, deleted: bool = False, format: str | None = None
    ) -> SchemaReply:
        query = {"deleted": deleted, "format": format}
        return self.call("GET", path("subjects", subject, "versions", version), SchemaReply, query=query)

    def by_id(self, id: int, *, subject: str | None = None, format: str | None = None) -> SchemaReply:
        """`subject` says which context's ID is meant; a bare `:.name:` will do."""
        query = {"subject": subject or None, "format": format}
        reply = self.call("GET", path("schemas", "ids", id), SchemaReply, query=query)
        reply.id = id
        return reply

    def by_guid(self, guid: str, *, format: str | None = None) -> SchemaReply:
        return self.call("GET", path("schemas", "guids", guid), SchemaReply, query={"format": format})

    def guid_ids(self, guid: str) -> list[ContextId]:
        return self.call("GET", path("schemas", "guids", guid, "ids"), list[ContextId])

    def id_versions(self, id: int, *, subject: str | None = None, deleted: bool = False) -> list[SubjectVersion]:
        query = {"subject": subject or None, "deleted": deleted}
        return self.listing(path("schemas", "ids", id, "versions"), list[SubjectVersion], query)

    def schemas(
        self, *, prefix: str | None = None, deleted: bool = False, omit_text: bool = False, latest_only: bool = False
    ) -> Iterator[SchemaReply]:
        """Every version in the default context, or in all of them with the prefix `:*:`. Redpanda lacks this.

        Only Schemary heeds `omit_text`.
        """
        query = {"subjectPrefix": prefix, "deleted": deleted, "omitText": omit_text, "latestOnly": latest_only}
        for page in self.pages("/schemas", list[SchemaReply], query):
            yield from page

    def referenced_by(self, subject: str, version: Version, *, deleted: bool = False) -> list[int]:
        route = path("subjects", subject, "versions", version, "referencedby")
        return self.listing(route, list[int], {"deleted": deleted})

    def types(self) -> list[str]:
        return self.call("GET", "/schemas/types", list[str])

    def associations(self, resource: str, *, namespace: str = "-") -> list[Association]:
        return self.listing(path("associations", "resources", namespace, resource), list[Association], {})

    def register(
        self, subject: str, schema: SchemaRequest, *, normalize: bool = False, force: bool = False
    ) -> SchemaReply:
        """Other registries may fill in the `id` alone."""
        route, query = path("subjects", subject, "versions"), {"normalize": normalize, "force": force}
        return self.call("POST", route, SchemaReply, query=query, body=schema, repeatable=True)

    def lookup(
        self, subject: str, schema: SchemaRequest, *, normalize: bool = False, deleted: bool = False
    ) -> SchemaReply:
        query = {"normalize": normalize, "deleted": deleted}
        return self.call("POST", path("subjects", subject), SchemaReply, query=query, body=schema, repeatable=True)

    def check(
        self,
        subject: str,
        schema: SchemaRequest,
        version: Version | None = None,
        *,
        normalize: bool = False,
        explain: bool = False,
    ) -> Verdict:
        """With no version, as registration would check it. Only Schemary answers `explain` with findings."""
        route = path("compatibility", "subjects", subject, "versions", *([] if version is None else [version]))
        query = {"verbose": True, "normalize": normalize, "explain": explain}
        return self.call("POST", route, Verdict, query=query, body=schema, repeatable=True)

    def delete_subject(self, subject: str, *, permanent: bool = False, force: bool = False) -> list[int]:
        """One step: a permanent delete needs a soft one first, and `force` if a gateway saw the schema in use."""
        return self.call("DELETE", path("subjects", subject), list[int], query={"permanent": permanent, "force": force})

    def delete_version(self, subject: str, version: Version, *, permanent: bool = False, force: bool = False) -> int:
        """One step, as `delete_subject` is."""
        route = path("subjects", subject, "versions", version)
        return self.call("DELETE", route, int, query={"permanent": permanent, "force": force})

    def undelete_subject(self, subject: str) -> list[int]:
        """Undo the subject's last soft delete. Only Schemary can."""
        return self.call("POST", path("api", "v1", "subjects", subject, "undelete"), list[int])

    def undelete_version(self, subject: str, version: Version) -> int:
        return self.call("POST", path("api", "v1", "subjects", subject, "versions", version, "undelete"), int)

    def purge_subject(self, subject: str, *, force: bool = False) -> list[int]:
        """Delete for good, whether or not it is soft-deleted yet."""
        return _both_steps(partial(self.delete_subject, subject), force=force)

    def purge_version(self, subject: str, version: Version, *, force: bool = False) -> int:
        """Delete for good, whether or not it is soft-deleted yet."""
        if version == "latest":
            # Once the latest is soft-deleted, the registry's `latest` is the live version before it.
            version = max(self.versions(subject, deleted=True), default=1)
        return _both_steps(partial(self.delete_version, subject, version), force=force)

    def config(self, subject: str | None = None, *, inherited: bool = False) -> ConfigBody:
        """A subject with none of its own raises `NotFound`, unless `inherited`."""
        return self.call("GET", _scope("config", subject), ConfigBody, query={"defaultToGlobal": inherited})

    def level(self, subject: str | None = None, *, inherited: bool = False) -> str | None:
        config = self.config(subject, inherited=inherited)
        return config.compatibility_level or config.compatibility or None

    def set_config(self, subject: str | None, config: ConfigBody) -> ConfigBody:
        return self.call("PUT", _scope("config", subject), ConfigBody, body=config)

    def delete_config(self, subject: str | None) -> None:
        self.send("DELETE", _scope("config", subject))

    def mode(self, subject: str | None = None, *, inherited: bool = False) -> str | None:
        """A subject with none of its own raises `NotFound`, unless `inherited`."""
        return self.call("GET", _scope("mode", subject), ModeBody, query={"defaultToGlobal": inherited}).mode

    def set_mode(self, subject: str | None, mode: str, *, force: bool = False) -> None:
        self.send("PUT", _scope("mode", subject), query={"force": force}, body=ModeBody(mode))

    def delete_mode(self, subject: str | None) -> None:
        self.send("DELETE", _scope("mode", subject))

    def contexts(self) -> list[str]:
        return self.listing("/contexts", list[str], {})

    def delete_context(self, context: str) -> None:
        self.send("DELETE", path("contexts", context))

    def source(self, schema: SchemaReply, *, context: str | None = None, fetched: Fetched | None = None) -> Source:
        """The schema with all that it refers to. Pass one `fetched` to several calls to fetch each reference once.

        References are read in `context`, which defaults to that of the reply's subject.
        """
        return self._source(schema, context, {} if fetched is None else fetched, depth=0)

    def reference_sources(
        self, references: Sequence[Reference], *, context: str = DEFAULT_CONTEXT
    ) -> dict[str, Source]:
        """What a candidate's references stand for, by name."""
        return self._references(references, context, {}, depth=0)

    def _source(self, schema: SchemaReply, context: str | None, fetched: Fetched, depth: int) -> Source:
        if schema.schema is None:
            raise BadReply("The registry's reply holds no schema.")
        references = self._references(schema.references, context or split(schema.subject or "")[0], fetched, depth)
        return Source(schema.schema_type or "AVRO", schema.schema, references)

    def _references(
        self, references: Sequence[Reference], context: str, fetched: Fetched, depth: int
    ) -> dict[str, Source]:
        if depth > MAX_REFERENCE_DEPTH:
            raise BadReply(f"The schema's references form a cycle, or nest more than {MAX_REFERENCE_DEPTH} deep.")
        sources = {}
        for reference in references:
            subject = in_context(context, reference.subject)
            key = subject, reference.version
            if key not in fetched:
                reply = self.version(subject, reference.version, deleted=True)
                fetched[key] = self._source(reply, split(reply.subject or subject)[0], fetched, depth + 1)
            sources[reference.name] = fetched[key]
        return sources


def _both_steps(delete: Callable[..., T], *, force: bool) -> T:
    try:
        delete()
    except NotFound:
        return delete(permanent=True, force=force)
    try:
        return delete(permanent=True, force=force)
    except Refused as error:
        raise refusal(error.status, error.code, f"Soft-deleted, but not erased: {error}") from error


def _scope(setting: str, subject: str | None) -> str:
    return path(setting) if subject is None else path(setting, subject)
