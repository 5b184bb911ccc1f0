"""The bodies of Confluent's calls that create, change and batch associations."""

from typing import Literal

from schemary.api.confluent import Body, ErrorBody, SchemaReply, SchemaRequest

Lifecycle = Literal["STRONG", "WEAK"]


class AssociationEntry(Body):
    subject: str | None = None
    association_type: str | None = None
    lifecycle: Lifecycle | None = None
    frozen: bool | None = None
    schema: SchemaRequest | None = None
    normalize: bool | None = None
    op_type: Literal["CREATE", "UPSERT", "DELETE"] | None = None
    """This and `cascade_lifecycle` are for batches."""
    cascade_lifecycle: bool | None = None


class ResourceBody(Body):
    resource_name: str | None = None
    resource_namespace: str | None = None
    resource_id: str | None = None
    resource_type: str | None = None


class AssociationRequest(ResourceBody):
    associations: list[AssociationEntry] = []


class AssociationQuery(ResourceBody):
    association_types: list[str] | None = None
    lifecycle: Lifecycle | None = None


class AssociationInfo(Body):
    subject: str
    association_type: str
    lifecycle: Lifecycle
    frozen: bool
    schema: SchemaReply | None = None


class AssociationReply(ResourceBody):
    associations: list[AssociationInfo] = []


class AssociationResult(Body):
    error: ErrorBody | None = None
    result: AssociationReply | None = None


class BatchGet(Body):
    requests: list[AssociationQuery]


class BatchMutate(Body):
    requests: list[AssociationRequest]


class BatchReply(Body):
    results: list[AssociationResult]
