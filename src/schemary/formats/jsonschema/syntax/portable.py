"""A schema's text as every validator resolves it. Those of Confluent's clients know a document only by its URI."""

from collections.abc import Mapping
from typing import Any

from schemary.formats.jsonschema.syntax import drafts
from schemary.formats.jsonschema.syntax.addresses import Addresses, join
from schemary.formats.text import jsontext


def uri_of(text: str) -> str:
    """Its `$id`, or nothing."""
    return _addresses(jsontext.loads(text)).uri


def portable(text: str, ids: Mapping[str, str]) -> tuple[str, list[tuple[str, str]]]:
    """`ids` has, by each reference's name, the `$id` of the schema that it names, which may be empty.

    Returns the text, in which each `$ref` leads to that `$id` and `$schema` is spelled as its draft publishes it;
    and each name that a `$ref` uses, with the URI at which a validator then looks for it.
    """
    data = jsontext.loads(text)
    if type(data) is not dict:
        return text, []
    changed, wanted = False, []
    standard = drafts.META_SCHEMAS.get(drafts.named_draft(str(data.get("$schema"))) or 0)
    if standard and data["$schema"].removesuffix("#") != standard.removesuffix("#"):
        data["$schema"], changed = standard, True
    for place, base in _addresses(data).subschemas() if ids else ():
        written = place.raw.get("$ref")
        name, mark, fragment = written.partition("#") if type(written) is str else ("", "", "")
        if name not in ids:
            continue
        target = ids[name]
        if target and join(base, name) != target and join(base, target) == target:
            place.raw["$ref"], changed = target + mark + fragment, True
        wanted.append((name, join(base, place.raw["$ref"])))
    return jsontext.dumps(data) if changed else text, sorted(set(wanted))


def _addresses(data: Any) -> Addresses:
    return Addresses(data, drafts.draft_of(data))
