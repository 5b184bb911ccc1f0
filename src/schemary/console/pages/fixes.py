"""Apply this fix: the editor's text with a finding's edit made. Nothing is stored."""

from typing import Any

import msgspec
from msgspec import Struct
from starlette.responses import PlainTextResponse, Response

from schemary.console.request import PageRequest
from schemary.console.routing import Pages
from schemary.formats.findings import TextEdit
from schemary.formats.fixes import fixed
from schemary.web.errors import BadRequest

pages = Pages()


class _Fix(Struct):
    patch: list[dict[str, Any]] | None = None
    edits: list[TextEdit] | None = None


@pages.post("/fix")
def apply_fix(request: PageRequest) -> Response:
    try:
        fix = msgspec.json.decode(request.form.exact("fix"), type=_Fix)
    except (msgspec.DecodeError, RecursionError) as error:
        raise BadRequest(f"The fix cannot be read: {error}") from None
    return PlainTextResponse(request.isolated(fixed, request.form.exact("schema"), fix.patch, fix.edits))
