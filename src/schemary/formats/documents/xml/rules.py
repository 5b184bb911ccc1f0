"""What an XML Schema comparison says."""

from schemary.formats.documents.report import Rules, Wording

OPTIONAL = {"element": 'minOccurs="0"', "attribute": 'use="optional"'}
FEATURES = {
    "NILLABLE": ("xsi:nil", 'nillable="true"'),
    "DEFAULT": ("an empty value", "the default"),
    "MIXED_CONTENT": ("text between its children", 'mixed="true"'),
    "ANY_ATTRIBUTE": ("some undeclared attributes", "the xs:anyAttribute"),
}

RULES: Rules = {
    "unknown": (
        Wording(
            "{label}_REMOVED",
            "The {what} {name} was removed, so existing documents that have it are rejected.",
            "Put {name} back; it can be optional.",
        ),
        Wording(
            "{label}_ADDED",
            "The {what} {name} is new, so readers on the earlier version reject documents that have it.",
            "Leave {name} out, or use level BACKWARD and upgrade the readers first.",
        ),
    ),
    "root": (
        Wording(
            "ROOT_ELEMENT_REMOVED",
            "The top-level element {name} was removed, so existing documents that start with it are rejected.",
            "Declare {name} again, in the same target namespace.",
        ),
        Wording(
            "ROOT_ELEMENT_ADDED",
            "The top-level element {name} is new, so readers on the earlier version reject documents that start "
            "with it.",
            "Leave {name} out, or use level BACKWARD and upgrade the readers first.",
        ),
    ),
    "required": (
        Wording(
            "REQUIRED_{label}_ADDED",
            "The {what} {name} is now required, and existing documents may lack it.",
            "Give {name} {optional}.",
        ),
        Wording(
            "REQUIRED_{label}_REMOVED",
            "Readers on the earlier version require the {what} {name}, and new documents may lack it.",
            "Keep {name} as a required {what}.",
        ),
    ),
    "occurs": (
        Wording(
            "OCCURRENCES_NARROWED",
            "{name} must now occur {candidate} times, and existing documents have it {earlier} times.",
            "Set minOccurs and maxOccurs on {name} to allow {earlier}.",
        ),
        Wording(
            "OCCURRENCES_WIDENED",
            "{name} may now occur {candidate} times, and readers on the earlier version take only {earlier}.",
            "Keep minOccurs and maxOccurs on {name} within {earlier}.",
        ),
    ),
    "content": (
        Wording(
            "CONTENT_MODEL_NARROWED",
            "{name} no longer takes the children ({children}), which existing documents may have in that order.",
            "Restore the earlier order, choices and wildcards in {name}.",
        ),
        Wording(
            "CONTENT_MODEL_WIDENED",
            "{name} now takes the children ({children}), which readers on the earlier version reject.",
            "Keep the earlier order, choices and wildcards in {name}.",
        ),
    ),
    "undecided": (
        Wording(
            "CONTENT_MODEL_UNDECIDED",
            "The children of {name} changed, and allow too many orders to tell whether every one still passes.",
            "Keep the earlier groups in {name}, or replace a large maxOccurs with unbounded.",
        ),
    ),
    "value": (
        Wording(
            "VALUES_NARROWED",
            "{name} changed from {earlier} to {candidate}, which may reject values in existing documents.",
            "Keep {name} as {earlier}, or give it a type that takes all of those values.",
        ),
        Wording(
            "VALUES_WIDENED",
            "{name} changed from {earlier} to {candidate}, which may allow values that readers on the earlier "
            "version reject.",
            "Keep {name} as {earlier}, or give it a narrower type.",
        ),
    ),
    "identity": (
        Wording(
            "IDENTITY_CONSTRAINT_ADDED",
            "{name} now has the constraint {constraint}, which existing documents may violate.",
            "Take {constraint} off {name}, or restore its selector and fields.",
        ),
        Wording(
            "IDENTITY_CONSTRAINT_REMOVED",
            "New documents may violate the constraint {constraint} on {name}, which the earlier version enforces.",
            "Put {constraint} back on {name}.",
        ),
    ),
    "keyed": (
        Wording(
            "KEY_FIELD_CHANGED",
            "{name} is part of a key or an ID, and this change may alter which of its values are equal or present.",
            "Keep the earlier type, default and nillable of {name}.",
        ),
    ),
    "abstract": (
        Wording(
            "ABSTRACT_ADDED",
            "{name} or its type is now abstract, so existing documents that use it as it is are rejected.",
            'Take abstract="true" off again.',
        ),
        Wording(
            "ABSTRACT_REMOVED",
            "{name} or its type is no longer abstract, so readers on the earlier version reject documents that use it "
            "as it is.",
            'Put abstract="true" back.',
        ),
    ),
    "replacement": (
        Wording(
            "DERIVED_TYPE_BLOCKED",
            "{name} no longer takes {type} as its xsi:type, which existing documents may have.",
            "Restore the earlier block, blockDefault and base types.",
        ),
        Wording(
            "DERIVED_TYPE_ALLOWED",
            "{name} now takes {type} as its xsi:type, which readers on the earlier version reject.",
            "Restore the earlier block, blockDefault and base types.",
        ),
    ),
    "unchecked": (
        Wording(
            "WILDCARD_NARROWED",
            "{name} is now checked against the top-level declarations, and existing documents may have anything there.",
            'Give the wildcard processContents="skip", or declare new elements locally.',
        ),
        Wording(
            "WILDCARD_WIDENED",
            "{name} may now hold what readers on the earlier version check against their top-level declarations.",
            "Keep the earlier processContents and top-level elements.",
        ),
    ),
    "default": (
        Wording(
            "DEFAULT_CHANGED",
            "The default of {name} changed from {earlier} to {candidate}, so documents that rely on it are misread.",
            "Keep the default of {name} as {earlier}.",
        ),
    ),
    "final": (
        Wording(
            "FINAL_ADDED",
            "{name} is now final. No document breaks, but other schemas that derive from it no longer compile.",
            "Restore the earlier final or finalDefault if other schemas build on {name}.",
        ),
    ),
    "feature": (
        Wording(
            "{label}_REMOVED",
            "{name} no longer allows {what}, which existing documents may have.",
            "Put {setting} back on {name}.",
        ),
        Wording(
            "{label}_ADDED",
            "{name} now allows {what}, which readers on the earlier version reject.",
            "Take {setting} off {name}.",
        ),
    ),
}
