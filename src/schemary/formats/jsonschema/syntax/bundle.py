"""A schema and its references as one document, in one draft, that needs no other."""

from hashlib import sha256
from typing import Any
from urllib.parse import quote

from schemary.formats.errors import InvalidSchema
from schemary.formats.jsonschema.syntax import drafts
from schemary.formats.jsonschema.syntax.addresses import IDENTIFIERS, Addresses
from schemary.formats.jsonschema.syntax.document import Document
from schemary.formats.jsonschema.syntax.export import Style, exported
from schemary.formats.jsonschema.syntax.nodes import Equality
from schemary.formats.text import jsontext
from schemary.formats.text.jsonpointer import pointer

_REFERENCES = ("$ref", "$dynamicRef", "$recursiveRef")


def bundled(root: Document) -> Any:
    """The documents as they were written, if they mean the same together. Otherwise restated in draft 2020-12.

    They may not where their drafts differ, or where one overrides another's dynamic anchor.
    """
    bundle = _gathered(root)
    if Equality()(Document(bundle, {}, validate=False).lent(), root.root):
        return bundle
    own = {"$id": root.addresses.uri} if root.addresses.uri else {}
    return {"$schema": drafts.META_SCHEMAS[2020], **own, **exported(root.root, Style.ANNOTATED)}


def _gathered(root: Document) -> Any:
    """Each document once, under `definitions`, with every reference as a pointer from the top."""
    names = {root: ""}
    pending = [root]
    copies = []
    for document in pending:
        copies.append(jsontext.loads(jsontext.dumps(document.data)))
        for place, base in list(Addresses(copies[-1], document.draft).subschemas()):
            for keyword in _REFERENCES:
                if type(written := place.raw.get(keyword)) is not str:
                    continue
                other, target = document.locate(written, base)
                if other is None or target is None:
                    continue
                if other not in names:
                    digest = sha256(f"{len(names)} {jsontext.dumps(other.data)}".encode()).hexdigest()
                    names[other] = f"reference-{digest[:12]}"
                    pending.append(other)
                keys = target.keys if other is root else ("definitions", names[other], *target.keys)
                del place.raw[keyword]
                place.raw["$ref"] = "#" + quote(pointer(*keys), safe="/$:@")
            for keyword in IDENTIFIERS if place.keys or document is not root else ():
                if type(place.raw.get(keyword)) in (str, bool) and (keyword != "id" or document.draft == 4):
                    del place.raw[keyword]
    bundle, *others = copies
    if others:
        if type(own := bundle.get("definitions", {})) is not dict:
            raise InvalidSchema("it has no place for its references, since its `definitions` is not an object")
        bundle["definitions"] = own | {
            names[document]: data for document, data in zip(pending[1:], others, strict=True)
        }
    return bundle
