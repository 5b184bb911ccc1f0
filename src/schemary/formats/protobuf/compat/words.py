"""Each kind of change in words: what breaks and for whom, and the edit to the candidate that avoids it."""

from typing import NamedTuple


class Words(NamedTuple):
    """`{old}` and `{new}` are the field in the earlier version and in the candidate, whichever of them writes."""

    backward: str
    backward_hint: str
    forward: str = ""
    forward_hint: str = ""


_RETYPED = (
    "Field {number} of {message} ({new.name}) changes from {old.type} to {new.type}, "
    "so {readers} would lose or misread its value in {records}."
)
_MOVE_OUT = "Keep {rivals} apart as they were. For a choice between them, add a oneof whose members have new numbers."
_ONEOF = Words(
    "{rivals} of {message} now share oneof {new.oneof}, so of an old record that sets more than one, "
    "upgraded consumers would keep only the last.",
    _MOVE_OUT,
    "{rivals} of {message} no longer share oneof {old.oneof}, so of a new record that sets more than one, "
    "consumers on the earlier version would keep only the last.",
    "Put {rivals} back in oneof {old.oneof}.",
)
_KEEP_CONSTANTS = "Keep {constants}, with `[deprecated = true]` if nothing should use it any more."
_RETIRE_CONSTANT = "Write `{read_constant} = {free};` and keep {number} out of use with `reserved {number};`."

WORDS = {
    "PACKAGE_CHANGED": Words(
        "The package changes from {old_package} to {new_package}, which renames every type for consumers that "
        "look types up by name.",
        "{restore_package}, or register the renamed schema under a new subject.",
    ),
    "MESSAGE_REMOVED": Words(
        "Message {message} is gone, so upgraded consumers would have no type to read old {message} records with.",
        "Keep message {message}, marked `option deprecated = true;` if nothing should use it any more.",
        "Message {message} is new, so consumers on the earlier version have no type to read {message} records with.",
        "Declare {message} in a file of its own and import it as a reference.",
    ),
    "FIELD_KIND_CHANGED": Words(_RETYPED, "{retype}"),
    "FIELD_SCALAR_KIND_CHANGED": Words(_RETYPED, "{retype}"),
    "FIELD_NAMED_TYPE_CHANGED": Words(
        "Field {number} of {message} ({new.name}) changes from {old.type} to {new.type}, "
        "so {readers} would take one message for the other in {records}.",
        "{retype}",
    ),
    "FIELD_NUMERIC_LABEL_CHANGED": Words(
        "Field {number} of {message} ({new.name}) changes from {old.label} to {new.label}, "
        "so {readers} would expect {read.count} where {records} hold {written.count}.",
        "{relabel}",
    ),
    "REQUIRED_FIELD_ADDED": Words(
        "Field {new.name} of {message} is new and required, so upgraded consumers would reject every old record.",
        "Make it optional: `{new.optional}`",
        "Required field {old.name} of {message} is gone, so consumers on the earlier version would reject every "
        "new record.",
        "Put it back: `{old.line}`",
    ),
    "REQUIRED_FIELD_REMOVED": Words(
        "Required field {old.name} of {message} is gone, so upgraded consumers would drop a value that every old "
        "record holds.",
        "Put it back: `{old.line}`",
        "Field {new.name} of {message} is new and required, but consumers on the earlier version would drop it.",
        "Make it optional: `{new.optional}`",
    ),
    "ONEOF_FIELD_REMOVED": Words(
        "{old.name} is gone from oneof {old.oneof} of {message}, so to upgraded consumers an old record that chose "
        "it would seem to have chosen nothing.",
        "Keep `{old.line}` in the oneof, with `[deprecated = true]` if nothing should set it any more.",
        "{new.name} is new in oneof {new.oneof} of {message}, so to consumers on the earlier version a record that "
        "chooses it would seem to have chosen nothing.",
        "Declare `{new.optional}` outside the oneof.",
    ),
    "MULTIPLE_FIELDS_MOVED_TO_ONEOF": _ONEOF,
    "FIELD_MOVED_TO_EXISTING_ONEOF": _ONEOF,
    # Confluent passes the rest.
    "FIELD_TYPE_NARROWED": Words(
        "Field {number} of {message} ({new.name}) changes from {old.type} to {new.type}, "
        "so {readers} would mangle any value in {records} that does not fit {read.type}.",
        "{retype}",
    ),
    "FIELD_NO_LONGER_REPEATED": Words(
        "Field {number} of {message} ({new.name}) is no longer repeated, so upgraded consumers would lose values "
        "from the lists in old records.",
        "{relabel}",
        "Field {number} of {message} ({new.name}) becomes repeated, so consumers on the earlier version would lose "
        "values from the lists in new records.",
    ),
    "FIELD_MADE_REQUIRED": Words(
        "Field {new.name} of {message} becomes required, so upgraded consumers would reject old records without it.",
        "Leave it as it was: `{old.line}`",
        "Field {new.name} of {message} is no longer required, so consumers on the earlier version would reject new "
        "records without it.",
    ),
    "FIELD_DEFAULT_CHANGED": Words(
        "The default of {new.name} in {message} changes from {old.default} to {new.default}, so {records} that "
        "leave it out would mean something else to {readers}.",
        "Keep the default at {old.default}, and have producers set the new value explicitly.",
    ),
    "FIELD_PRESENCE_CHANGED": Words(
        "Field {new.name} of {message} {presence}, so {readers} cannot tell whether {records} left it out or set it "
        "to {new.default}.",
        "Keep its presence as it was if any consumer asks whether it is set.",
    ),
    "UTF8_VALIDATION_CHANGED": Words(
        "Field {new.name} of {message} must now be UTF-8, so upgraded consumers would reject old records that hold "
        "other bytes in it.",
        "Keep `features.utf8_validation = NONE`, or make it bytes.",
        "Field {new.name} of {message} need no longer be UTF-8, so consumers on the earlier version would reject new "
        "records that hold other bytes in it.",
        "Leave utf8_validation at VERIFY, and put other bytes in a new field of type bytes.",
    ),
    "STRING_VERIFICATION_CHANGED": Words(
        "Strings such as {message}.{new.name} are now checked to be UTF-8, so upgraded consumers would reject old "
        "records from any producer that broke that rule.",
        "Make a field bytes if producers have put anything but UTF-8 in it.",
        "Strings such as {message}.{new.name} are no longer checked to be UTF-8, so consumers on the earlier version "
        "would reject new records from any producer that breaks that rule.",
        "Have producers go on writing only UTF-8.",
    ),
    "FIELD_NUMBER_CHANGED": Words(
        "In {message}, {moves}, so {readers} would miss values in {records} or read them under another field.",
        "Keep {kept}. To replace a field, give the new one an unused number and reserve the old number.",
    ),
    "FIELD_NUMBER_REUSED": Words(
        "Number {number} of {message} once held {old.type} {old.name} and now holds {new.type} {new.name}, "
        "so records from that time would be read as {new.name} or lose the value.",
        "{retire}",
    ),
    "RESERVED_NUMBER_USED": Words(
        "Field {new.name} of {message} takes number {number}, which was reserved because old records may still "
        "hold something else there.",
        "{retire}",
    ),
    "MESSAGE_MOVED": Words(
        "Message {message} changes its place in the file, and so its message index. Records that name the version "
        "they were written with are safe, but not those of a producer that takes the latest version's ID and the "
        "index from its own generated code.",
        "Keep messages in their order, and declare new ones last.",
    ),
}

ENUM_WORDS = {
    "ENUM_CONST_NUMBER_CHANGED": Words(
        "In enum {enum}, {moves}, so {readers} would take a constant in {records} for another or for none.",
        "Keep {kept}, and give new constants unused numbers.",
    ),
    "ENUM_REPLACED": Words(
        "Field {number} of {message} ({new.name}) changes from enum {old.type} to {new.type}, "
        "so {readers} would read {written_constant} in {records} as {read_constant}.",
        "{retype}",
    ),
    "ENUM_CONST_REMOVED": Words(
        "Enum {enum} loses {constants}, so upgraded consumers would find only a number in old records.",
        _KEEP_CONSTANTS,
        "Enum {enum} gains {constants}, so consumers on the earlier version would find only a number in new records.",
        "Upgrade consumers before any producer sends {constants}.",
    ),
    "CLOSED_ENUM_CONST_REMOVED": Words(
        "Closed enum {enum} loses {constants}, so upgraded consumers would drop that value from old records.",
        _KEEP_CONSTANTS,
        "Closed enum {enum} gains {constants}, so consumers on the earlier version would drop that value from new "
        "records.",
        "Leave {enum} as it was, and send the new values in a new field with an enum of its own.",
    ),
    "ENUM_OPENNESS_CHANGED": Words(
        "Enum {enum} becomes closed, so upgraded consumers would drop any number in old records that has no constant.",
        "Keep {enum} and its fields in proto3, or in an edition with `features.enum_type = OPEN`.",
        "Enum {enum} becomes open, so consumers on the earlier version would drop any number in new records that has "
        "no constant.",
        "Keep {enum} and its fields in proto2, or in an edition with `features.enum_type = CLOSED`.",
    ),
    "FIELD_DEFAULT_CHANGED": Words(
        "The first constant of {enum}, which is the default, changes from {old.default} to {new.default}, so "
        "{records} that leave out {message}.{new.name} would mean something else to {readers}.",
        "Keep {old.default} first, or give each field of {enum} `[default = {old.default}]`.",
    ),
    "ENUM_CONST_NUMBER_REUSED": Words(
        "Number {number} of enum {enum} once meant {written_constant} and now means {read_constant}, "
        "so records from that time would be read as {read_constant}.",
        _RETIRE_CONSTANT,
    ),
    "RESERVED_NUMBER_USED": Words(
        "{read_constant} of enum {enum} takes number {number}, which was reserved because old records may still "
        "mean something else by it.",
        _RETIRE_CONSTANT,
    ),
}

# Confluent has one name for a member that is deleted and for one that only leaves its oneof.
LEFT_ONEOF = Words(
    "{old.name} leaves oneof {old.oneof} of {message}, so to upgraded consumers an old record that chose it would "
    "have no case set in {old.oneof}.",
    "Keep `{old.line}` in oneof {old.oneof}.",
    "{new.name} joins oneof {new.oneof} of {message}, so to consumers on the earlier version a record that chooses "
    "it would have no case set in {new.oneof}.",
    "Keep {new.name} where it was, outside oneof {new.oneof}.",
)

FORWARD_KINDS = {
    "MESSAGE_REMOVED": "MESSAGE_ADDED",
    "ONEOF_FIELD_REMOVED": "ONEOF_FIELD_ADDED",
    "REQUIRED_FIELD_REMOVED": "REQUIRED_FIELD_ADDED",
    "REQUIRED_FIELD_ADDED": "REQUIRED_FIELD_REMOVED",
    "ENUM_CONST_REMOVED": "ENUM_CONST_ADDED",
    "CLOSED_ENUM_CONST_REMOVED": "CLOSED_ENUM_CONST_ADDED",
}
"""Where the candidate writes, what the reader lacks is something that the edit added."""
