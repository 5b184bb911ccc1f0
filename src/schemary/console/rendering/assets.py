"""Styles, scripts and icons. Their URLs change with their content, so browsers keep them for good."""

from functools import cache
from hashlib import sha256
from mimetypes import guess_type
from pathlib import Path

from starlette.responses import Response

from schemary.console.urls import url

_PREFIX = url("static", "")


@cache
def _files() -> dict[str, bytes]:
    return {file.name: file.read_bytes() for file in (Path(__file__).parents[1] / "static").iterdir()}


@cache
def asset_url(name: str) -> str:
    return url("static", name, v=sha256(_files()[name]).hexdigest()[:10])


def response_for(path: str) -> Response | None:
    if not path.startswith(_PREFIX) or (content := _files().get(path.removeprefix(_PREFIX))) is None:
        return None
    return Response(content, media_type=guess_type(path)[0], headers={"cache-control": "max-age=31536000, immutable"})
