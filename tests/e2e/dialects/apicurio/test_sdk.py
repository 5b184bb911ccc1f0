"""Apicurio's own Python SDK for v3, against a real server."""

import asyncio
import json

import pytest
from apicurioregistrysdk.client.groups.item.artifacts.artifacts_request_builder import ArtifactsRequestBuilder
from apicurioregistrysdk.client.models.artifact_reference import ArtifactReference
from apicurioregistrysdk.client.models.create_artifact import CreateArtifact
from apicurioregistrysdk.client.models.create_branch import CreateBranch
from apicurioregistrysdk.client.models.create_group import CreateGroup
from apicurioregistrysdk.client.models.create_rule import CreateRule
from apicurioregistrysdk.client.models.create_version import CreateVersion
from apicurioregistrysdk.client.models.if_artifact_exists import IfArtifactExists
from apicurioregistrysdk.client.models.labels import Labels
from apicurioregistrysdk.client.models.new_comment import NewComment
from apicurioregistrysdk.client.models.problem_details import ProblemDetails
from apicurioregistrysdk.client.models.rule_type import RuleType
from apicurioregistrysdk.client.models.rule_violation_problem_details import RuleViolationProblemDetails
from apicurioregistrysdk.client.models.version_content import VersionContent
from apicurioregistrysdk.client.registry_client import RegistryClient
from apicurioregistrysdk.client.search.artifacts.artifacts_request_builder import ArtifactsRequestBuilder as Search
from kiota_abstractions.authentication.anonymous_authentication_provider import AnonymousAuthenticationProvider
from kiota_abstractions.base_request_configuration import RequestConfiguration
from kiota_http.httpx_request_adapter import HttpxRequestAdapter

from tests.support.apicurio import V3
from tests.support.server import record

pytestmark = pytest.mark.filterwarnings("ignore::DeprecationWarning")


def version_of(text, references=None):
    return CreateVersion(content=VersionContent(content=text, content_type="application/json", references=references))


async def walk_through(url, name):
    adapter = HttpxRequestAdapter(AnonymousAuthenticationProvider())
    adapter.base_url = url + V3
    client = RegistryClient(adapter)
    assert (await client.groups.post(CreateGroup(group_id=name, description="Sales"))).created_on.year >= 2025
    group = client.groups.by_group_id(name)
    address = group.artifacts.by_artifact_id("address")

    first = version_of(record("Address", "city"))
    wanted = CreateArtifact(artifact_id="address", labels=Labels({"team": name}), first_version=first)
    created = await group.artifacts.post(wanted)
    assert (created.artifact.artifact_type, created.version.version) == ("AVRO", "1")
    query = ArtifactsRequestBuilder.ArtifactsRequestBuilderPostQueryParameters(
        if_exists=IfArtifactExists.FIND_OR_CREATE_VERSION
    )
    again = await group.artifacts.post(wanted, RequestConfiguration(query_parameters=query))
    assert again.version.global_id == created.version.global_id

    await address.rules.post(CreateRule(rule_type=RuleType.COMPATIBILITY, config="FULL"))
    second = await address.versions.post(version_of(record("Address", "city", optional=["zip"])))
    assert (await address.versions.by_version_expression("branch=latest").get()).global_id == second.global_id
    with pytest.raises(RuleViolationProblemDetails) as refused:
        await address.versions.post(version_of(record("Address", "city", "street")))
    assert (refused.value.status, refused.value.name) == (409, "RuleViolationException")
    assert "street" in refused.value.causes[0].description

    await address.branches.post(CreateBranch(branch_id="stable", versions=["1"]))
    stable = address.versions.by_version_expression("branch=stable")
    assert (await stable.content.get()).decode() == record("Address", "city")
    await stable.comments.post(NewComment(value="In production"))
    assert [comment.value for comment in await stable.comments.get()] == ["In production"]

    by_label = Search.ArtifactsRequestBuilderGetQueryParameters(labels=[f"team:{name}"])
    found = await client.search.artifacts.get(RequestConfiguration(query_parameters=by_label))
    assert [(one.group_id, one.artifact_id) for one in found.artifacts] == [(name, "address")]

    text = json.dumps({"type": "record", "name": "Order", "fields": [{"name": "to", "type": "Address"}]})
    reference = ArtifactReference(group_id=name, artifact_id="address", version="2", name="Address")
    order = await group.artifacts.post(
        CreateArtifact(artifact_id="order", artifact_type="AVRO", first_version=version_of(text, [reference]))
    )
    by_id = client.ids.global_ids.by_global_id(order.version.global_id)
    assert (await by_id.get()).decode() == text
    assert [(one.artifact_id, one.version) for one in await by_id.references.get()] == [("address", "2")]

    await group.artifacts.by_artifact_id("order").delete()
    await address.delete()
    with pytest.raises(ProblemDetails) as missing:
        await address.get()
    assert missing.value.name == "ArtifactNotFoundException"
    await group.delete()


def test_the_sdk_creates_evolves_searches_refers_and_deletes(api, name):
    asyncio.run(walk_through(api.url, name))
