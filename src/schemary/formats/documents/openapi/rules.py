"""What an OpenAPI comparison says. Backward, old clients meet the new server; forward, new clients meet the old."""

from schemary.formats.documents.report import Rules, Wording

_UPGRADE = "or use level BACKWARD and upgrade the servers first."

RULES: Rules = {
    "missing": (
        Wording(
            "{label}_REMOVED",
            "{what} was removed, and existing clients may rely on it.",
            "Put it back until no client uses it.",
        ),
        Wording(
            "{label}_ADDED",
            "{what} is new, so clients that rely on it fail against servers on the earlier version.",
            f"Leave it out, {_UPGRADE}",
        ),
    ),
    "ignored": (
        Wording(
            "{label}_ADDED",
            "{what} is new, so servers on the earlier version ignore it.",
            "Upgrade the servers before clients rely on it.",
        ),
    ),
    "required": (
        Wording(
            "REQUIRED_{label}_ADDED",
            "{what} is now required, and existing clients may not send it.",
            "Set required: false on it.",
        ),
        Wording(
            "REQUIRED_{label}_REMOVED",
            "{what} is no longer required, but servers on the earlier version reject requests without it.",
            "Keep it, with required: true.",
        ),
    ),
    "promised": (
        Wording(
            "REQUIRED_RESPONSE_HEADER_REMOVED",
            "{what} is no longer promised, and existing clients may rely on it.",
            "Keep it, with required: true.",
        ),
        Wording(
            "REQUIRED_RESPONSE_HEADER_ADDED",
            "{what} is now promised, but servers on the earlier version may not send it.",
            "Set required: false on it.",
        ),
    ),
    "style": (
        Wording(
            "PARAMETER_STYLE_CHANGED",
            "{what} was written as {earlier} and is now written as {candidate}, so servers misread it.",
            "Restore its style and explode, or its collectionFormat.",
        ),
    ),
    "address": (
        Wording(
            "SERVER_REMOVED",
            "The API is no longer served at {lost}, where existing clients call it. It is now at {candidate}.",
            "Keep {lost} among the servers, or restore schemes, host and basePath.",
        ),
        Wording(
            "SERVER_ADDED",
            "New clients call {lost}, and the earlier version is served only at {earlier}.",
            "Keep one of the earlier addresses among the servers.",
        ),
    ),
    "changed": (
        Wording(
            "{label}_CHANGED",
            "{what} changed, so one side may reject or misread what the other sends.",
            "Restore it, and offer the new form beside it.",
        ),
    ),
    "security": (
        Wording(
            "SECURITY_TIGHTENED",
            "{what} no longer takes {sent}, which existing clients may send.",
            "Keep the earlier requirement as one of the alternatives under security.",
        ),
        Wording(
            "SECURITY_LOOSENED",
            "{what} now takes {sent}, which servers on the earlier version turn away.",
            f"Keep the earlier security requirements, {_UPGRADE}",
        ),
    ),
    "unexpected": (
        Wording(
            "RESPONSE_ADDED",
            "{what} is new, and existing clients may not handle it.",
            "Make sure that clients handle statuses that they do not know.",
        ),
        Wording(
            "RESPONSE_REMOVED",
            "{what} was removed, but servers on the earlier version may still send it.",
            "Keep it until every server is upgraded.",
        ),
    ),
}
