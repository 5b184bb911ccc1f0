"""The templates, and what all of them can use. Everything is escaped unless it is `Markup`."""

import time
from datetime import UTC, datetime

import msgspec
from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from schemary.console.forms.revisions import revision_of
from schemary.console.rendering.assets import asset_url
from schemary.console.rendering.highlighting import Highlighter, as_content, highlighted
from schemary.console.rendering.json_layout import pretty_json, snug_json
from schemary.console.urls import url
from schemary.runtime.wording import counted

_UNITS = ((86400, "day"), (3600, "hour"), (60, "minute"))


def _moment(milliseconds: int, *, relative: bool = False) -> Markup:
    try:
        at = datetime.fromtimestamp(milliseconds / 1000, UTC)
    except (OverflowError, ValueError, OSError):
        return Markup.escape(milliseconds)
    exact, age = f"{at:%Y-%m-%d %H:%M:%S} UTC", int(time.time() - milliseconds / 1000)
    ago = next((f"{counted(age // size, unit)} ago" for size, unit in _UNITS if age >= size), "just now")
    text = ago if relative and -60 < age < 30 * 86400 else exact
    return Markup('<time datetime="{}" title="{}">{}</time>').format(at.isoformat(timespec="seconds"), exact, text)


def _prose(text: str) -> Markup:
    """Findings and errors put names between backticks."""
    parts = text.split("`")
    if len(parts) % 2 == 0:
        return Markup.escape(text)
    return Markup().join(Markup("<code>{}</code>").format(part) if at % 2 else part for at, part in enumerate(parts))


def _icon(name: str) -> Markup:
    return Markup('<svg class="icon" aria-hidden="true"><use href="{}#{}"/></svg>').format(asset_url("icons.svg"), name)


TEMPLATES = Environment(
    loader=PackageLoader("schemary.console"),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
    auto_reload=False,
)
TEMPLATES.globals |= {"url": url, "asset": asset_url, "icon": _icon, "Highlighter": Highlighter}
TEMPLATES.filters |= {
    "ago": lambda milliseconds: _moment(milliseconds, relative=True),
    "as_content": as_content,
    "compact_json": lambda value: msgspec.json.encode(value).decode(),
    "counted": counted,
    "highlighted": highlighted,
    "moment": _moment,
    "number": "{:,}".format,
    "pretty_json": pretty_json,
    "prose": _prose,
    "revision": revision_of,
    "snug_json": snug_json,
}
