"""Schemary's API for rehearsing a change."""

from collections.abc import Callable
from math import inf
from time import monotonic
from typing import Any

from msgspec.structs import asdict, replace

from schemary.api.confluent import SchemaRequest
from schemary.api.impact import Impact, ImpactRequest
from schemary.client.base import ApiClient, path
from schemary.client.errors import only_in_schemary

UNSUPPORTED = "This registry cannot tell a change's impact. Only Schemary can, after release 0.2.0."


def impact_of(
    client: ApiClient,
    subject: str,
    schema: SchemaRequest,
    *,
    seconds: float = inf,
    on_progress: Callable[[Impact], None] | None = None,
    **options: Any,
) -> Impact:
    """`options` are those of `ImpactRequest`. It goes on until the reading is done, or for about `seconds`."""
    route, deadline = path("api", "v1", "subjects", subject, "impact"), monotonic() + seconds
    request = ImpactRequest(**asdict(schema), **options)
    while True:
        with only_in_schemary(UNSUPPORTED):
            impact = client.call("POST", route, Impact, body=request, repeatable=True)
        if not impact.more or monotonic() > deadline:
            return impact
        if on_progress:
            on_progress(impact)
        request = replace(request, resume=impact.topics)
