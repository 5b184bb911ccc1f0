"""Subjects, contexts and the scopes that settings apply to.

A subject's name is qualified, `:.staging:orders`, except in the default context, where it is bare. A scope is a
subject, a context (`:.staging:`, or the empty string for the default one), a group, or `GLOBAL_SCOPE`.
"""

import re

from schemary.model.errors import InvalidSubject

CONTEXT_MARK = ":."
"""What a qualified name begins with."""
DEFAULT_CONTEXT = "."
GLOBAL_CONTEXT = ".__GLOBAL"
GLOBAL_SCOPE = f":{GLOBAL_CONTEXT}:"
ANY_CONTEXT = ":*:"
DEFAULT_GROUP = "default"
MAX_NAME_LENGTH = 2000

_DEFAULT_PREFIX = f":{DEFAULT_CONTEXT}:"
_CONTROL = re.compile("[\x00-\x1f\x7f-\x9f]")
# No subject holds a control character, so no subject's scope can be taken for a group's.
_GROUP_MARK = "\x1d"


def is_qualified(name: str) -> bool:
    """Whether it names a context, and so means the same wherever it is read."""
    return name[:2] == CONTEXT_MARK


def split(subject: str) -> tuple[str, str]:
    """The context, and the name within it."""
    if subject[:2] != CONTEXT_MARK:
        return DEFAULT_CONTEXT, subject
    context, _, name = subject[1:].partition(":")
    return context, name


def context_of(subject: str) -> str:
    # Every read comes here, and most subjects are bare, so they are spared the call.
    return split(subject)[0] if subject[:2] == CONTEXT_MARK else DEFAULT_CONTEXT


def absolute(context: str, name: str = "") -> str:
    """With its context spelled out, even the default one: `:.:orders`."""
    return f":{context}:{name}"


def qualify(context: str, name: str = "") -> str:
    """The reverse of `split`. With no name, the scope of the context's settings."""
    return name if context == DEFAULT_CONTEXT else absolute(context, name)


def canonical(name: str) -> str:
    """The one spelling of a subject or a scope, under which a registry keeps it."""
    while name.startswith(_DEFAULT_PREFIX):
        name = name.removeprefix(_DEFAULT_PREFIX)
    return qualify(*split(name))


def in_context(context: str | None, subject: str = "") -> str:
    """`subject` in `context`, for a client to send. With no subject, the scope of the context's settings.

    A name that has its own context stays as written: at a URL that ends in a context, `:.:orders` is not `orders`.
    """
    return subject if not context or is_qualified(subject) else qualify(context, subject)


def within(context: str | None, subject: str) -> str:
    """The `canonical` name of `subject`, which is in `context` unless it names its own."""
    return canonical(subject) if is_qualified(subject) else qualify(context or DEFAULT_CONTEXT, subject)


def relative_to(context: str | None, subject: str) -> str:
    """The reverse of `within`: the shortest name that means `subject` when it is read in `context`."""
    own, name = split(subject)
    return name if own == (context or DEFAULT_CONTEXT) else absolute(own, name)


def is_in(context: str | None, subject: str) -> bool:
    """With no context chosen, every subject is."""
    return not context or context_of(subject) == context


def is_context_name(text: str) -> bool:
    return text.startswith(".") and ":" not in text


def context_named(text: str) -> str:
    """The context that `staging`, `.staging` or `:.staging:` means."""
    name = text.removeprefix(":").removesuffix(":")
    if ":" in name:
        raise InvalidSubject(f"Context name '{name}' cannot contain a colon")
    return name if name.startswith(".") else f".{name}"


def is_subject(scope: str) -> bool:
    name = split(scope)[1]
    return bool(name) and name[0] != _GROUP_MARK


def context_scope(scope: str) -> str:
    """The scope of the context that `scope` is in."""
    return qualify(context_of(scope))


def group_scope(context: str, group: str) -> str:
    return qualify(context, _GROUP_MARK + group)


def describe(scope: str) -> str:
    """A scope in words."""
    context, name = split(scope)
    if is_subject(scope):
        return f"subject '{scope}'"
    if name:
        return f"group '{qualify(context, name[1:])}'"
    return {DEFAULT_CONTEXT: "the default context", GLOBAL_CONTEXT: "all contexts"}.get(context, f"context '{context}'")


def checked_scope(scope: str) -> str:
    """Refuse what cannot be a subject or a context."""
    if len(scope) > MAX_NAME_LENGTH:
        raise InvalidSubject(f"A subject's name can have at most {MAX_NAME_LENGTH} characters, not {len(scope)}")
    if _CONTROL.search(scope):
        raise InvalidSubject(f"The subject {scope!r} is not valid: it holds a control character")
    if split(scope)[1] in ("__GLOBAL", "__EMPTY") or scope.startswith(ANY_CONTEXT):
        raise InvalidSubject(f"The subject '{scope}' is not valid: that name is reserved")
    return scope


def checked_subject(subject: str) -> str:
    context, name = split(checked_scope(subject))
    if not name or context == GLOBAL_CONTEXT:
        raise InvalidSubject(f"'{subject}' is not valid as a subject: it names a context or the global settings")
    return subject
