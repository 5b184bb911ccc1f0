"""Whether two parts of API documents say the same, for the parts that are refused whenever they change."""

from schemary.formats.documents.apidoc.cursor import Cursor, Steps

_DOCUMENTATION = ("description", "summary", "title", "example", "examples", "externalDocs", "tags", "bindingVersion")
_NAMED_BY_USERS = ("properties", "parameters", "headers", "requestBody")


def same(one: Cursor, other: Cursor) -> bool:
    """References are followed, and documentation is left out. Nothing equals an empty object."""
    seen: set[tuple[Steps, Steps]] = set()
    queue = [(one.followed(), other.followed())]
    for first, second in queue:
        if (first.steps, second.steps) in seen:
            continue
        seen.add((first.steps, second.steps))
        if isinstance(first.value, list) and isinstance(second.value, list) and len(first.value) == len(second.value):
            queue += zip(first.elements(), second.elements(), strict=True)
        elif all(isinstance(each.value, dict | None) for each in (first, second)):
            keys = dict.fromkeys((*(first.value or ()), *(second.value or ())))
            queue += ((first.at(key), second.at(key)) for key in keys if _matters(key, first))
        elif first.value != second.value:
            return False
    return True


def _matters(key: str, holder: Cursor) -> bool:
    named_by_users = bool(holder.steps) and holder.steps[-1] in _NAMED_BY_USERS
    return named_by_users or not (key in _DOCUMENTATION or key.startswith("x-"))
