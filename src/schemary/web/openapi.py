"""The OpenAPI document, made from the route table."""

import inspect
import re
from collections.abc import Sequence
from typing import Any

import msgspec

from schemary.web.router import Endpoint

_NEEDS = {
    "nothing": "Needs no credentials.",
    "sign-in": "Needs only authentication.",
    "registry": "Needs `{}` on the registry.",
    "admin": "Needs `{}` on the admin resource `{}`.",
    "subject": "Needs `{}` on the subject.",
    "kek": "Needs `{}` on the KEK. For what a serializer does, that on any subject is enough.",
    "results": "Shows only what the caller may `{}`.",
}
_TEXT = {"type": "string"}


def document(endpoints: Sequence[Endpoint], version: str) -> dict[str, Any]:
    routes = [endpoint.route for endpoint in endpoints]
    kinds = [kind for route in routes for kind in (route.body, route.reply, *route.query.values()) if kind]
    kinds = list(dict.fromkeys(kind for kind in kinds if kind is not bytes))
    schemas, components = msgspec.json.schema_components(kinds, ref_template="#/components/schemas/{name}")
    schema_of = dict(zip(kinds, schemas, strict=True))
    paths: dict[str, dict[str, Any]] = {}
    for endpoint in endpoints:
        path = endpoint.api.prefixes[0] + endpoint.route.path
        paths.setdefault(path, {})[endpoint.route.method.lower()] = _operation(endpoint, path, schema_of)
    return {
        "openapi": "3.1.0",
        "info": {"title": "Schemary", "version": version},
        "paths": paths,
        "security": [{}, {"basic": []}, {"bearer": []}],
        "components": {
            "schemas": components,
            "securitySchemes": {scheme: {"type": "http", "scheme": scheme} for scheme in ("basic", "bearer")},
        },
    }


def _operation(endpoint: Endpoint, path: str, schema_of: dict[Any, Any]) -> dict[str, Any]:
    route = endpoint.route

    def content(kind: Any) -> dict[str, Any]:
        if kind is bytes:
            return {"content": {"*/*": {"schema": _TEXT}}}
        return {"content": {endpoint.api.media_type: {"schema": schema_of[kind]}}} if kind else {}

    summary, _, details = (inspect.getdoc(route.handler) or "").partition("\n\n")
    in_path = [{"name": n, "in": "path", "required": True, "schema": _TEXT} for n in re.findall(r"{(\w+)}", path)]
    in_query = [{"name": name, "in": "query", "schema": schema_of[kind]} for name, kind in route.query.items()]
    operation = {
        "tags": [endpoint.api.name],
        "summary": summary,
        "description": f"{details}\n\n{_NEEDS[route.permission.on].format(*route.permission[1:])}".strip(),
        "parameters": in_path + in_query,
        "responses": {
            "2XX": {"description": "Done.", **content(route.reply)},
            "default": {"description": "Refused or failed, in this API's shape for errors."},
        },
    }
    return operation | ({"requestBody": content(route.body)} if route.body else {})
