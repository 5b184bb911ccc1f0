"""What a GraphQL comparison says. Backward, old clients meet the new server; forward, new clients meet the old."""

from schemary.formats.documents.report import Rules, Wording

RULES: Rules = {
    "missing": (
        Wording(
            "{label}_REMOVED",
            "The {what} {name} was removed, so existing queries that use it are rejected.",
            "Put {name} back until no client uses it.",
        ),
        Wording(
            "{label}_ADDED",
            "The {what} {name} is new, so servers on the earlier version reject queries that use it.",
            "Leave {name} out, or use level BACKWARD and upgrade the servers first.",
        ),
    ),
    "unlinked": (
        Wording(
            "{label}_REMOVED",
            "{name} no longer lists the {what} {link}, so existing queries that rely on it are rejected.",
            "Put {link} back in the definition of {name}.",
        ),
        Wording(
            "{label}_ADDED",
            "{name} now lists the {what} {link}, so servers on the earlier version reject queries that rely on it.",
            "Take {link} out of the definition of {name}.",
        ),
    ),
    "required": (
        Wording(
            "REQUIRED_{label}_ADDED",
            "The {what} {name} is now required, and existing queries may not send it.",
            "Give {name} a default, or drop the ! from its type.",
        ),
        Wording(
            "REQUIRED_{label}_REMOVED",
            "Servers on the earlier version require the {what} {name}, and new queries may not send it.",
            "Keep {name} as {earlier}, with no default.",
        ),
    ),
    "input type": (
        Wording(
            "{label}_TYPE_CHANGED",
            "The {what} {name} changed from {earlier} to {candidate}, which rejects what existing queries may send.",
            "Keep {name} as {earlier}, and add an optional {what} of type {candidate} under a new name.",
        ),
        Wording(
            "{label}_TYPE_CHANGED",
            "The {what} {name} changed from {earlier} to {candidate}, "
            "so new queries may send what servers on the earlier version reject.",
            "Keep {name} as {earlier}.",
        ),
    ),
    "output type": (
        Wording(
            "FIELD_TYPE_CHANGED",
            "The field {name} changed from {earlier} to {candidate}, so it can return what existing clients "
            "do not expect.",
            "Keep {name} as {earlier}, and add a field of type {candidate} under a new name.",
        ),
        Wording(
            "FIELD_TYPE_CHANGED",
            "The field {name} changed from {earlier} to {candidate}, so servers on the earlier version can return "
            "what new clients do not expect.",
            "Keep {name} as {earlier}.",
        ),
    ),
    "kind": (
        Wording(
            "TYPE_KIND_CHANGED",
            "{name} changed from {earlier} to {candidate}, so queries written for one fail against the other.",
            "Declare it as {earlier} {name}, and give the {candidate} a new name.",
        ),
    ),
    "root": (
        Wording(
            "ROOT_TYPE_CHANGED",
            "The {name} root changed from {earlier} to {candidate}, so operations written for one fail on the other.",
            "Keep the {name} root as {earlier}.",
        ),
    ),
    "repeatable": (
        Wording(
            "REPEATABLE_REMOVED",
            "{name} is no longer repeatable, so existing queries that use it twice in one place are rejected.",
            "Declare {name} repeatable again.",
        ),
        Wording(
            "REPEATABLE_ADDED",
            "{name} is now repeatable, so servers on the earlier version reject queries that repeat it.",
            "Leave repeatable out, or use level BACKWARD and upgrade the servers first.",
        ),
    ),
    "scalar": (
        Wording(
            "SCALAR_SPECIFICATION_CHANGED",
            "{name} was specified by {earlier} and is now specified by {candidate}, so its values may be misread.",
            "Keep {name} as it was, and add a scalar under a new name.",
        ),
    ),
    "default": (
        Wording(
            "DEFAULT_CHANGED",
            "The default of {name} changed, so queries that leave it out behave differently.",
            "Keep the earlier default, or have clients send {name}.",
        ),
    ),
    "unknown value": (
        Wording(
            "ENUM_VALUE_ADDED",
            "Existing clients may be sent {name}, which they do not know.",
            "Make sure that clients tolerate unknown values before returning {name}.",
        ),
        Wording(
            "ENUM_VALUE_REMOVED",
            "Servers on the earlier version may return {name}, which new clients do not know.",
            "Keep {name}, marked @deprecated.",
        ),
    ),
}
