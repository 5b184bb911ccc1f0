"""The features that protoc defines for single languages, in files that ship with it but not with the runtime."""

from schemary.formats.protobuf import wire
from schemary.formats.protobuf.syntax.tree import Value, Word

# By language: its number in FeatureSet, and its features from number 1. Each is a Boolean, or an enum that is given
# as its name and its constants from 0.
_FEATURES: dict[str, tuple[int, dict[str, str]]] = {
    "cpp": (
        1000,
        {
            "legacy_closed_enum": "",
            "string_type": "StringType STRING_TYPE_UNKNOWN VIEW CORD STRING",
            "enum_name_uses_string_view": "",
        },
    ),
    "java": (
        1001,
        {
            "legacy_closed_enum": "",
            "utf8_validation": "Utf8Validation UTF8_VALIDATION_UNKNOWN DEFAULT VERIFY",
            "large_enum": "",
            "use_old_outer_classname_default": "",
            "nest_in_file_class": "NestInFileClass NEST_IN_FILE_CLASS_UNKNOWN NO YES LEGACY",
        },
    ),
    "go": (
        1002,
        {
            "legacy_unmarshal_json_enum": "",
            "api_level": "APILevel API_LEVEL_UNSPECIFIED API_OPEN API_HYBRID API_OPAQUE",
            "strip_enum_prefix": "StripEnumPrefix STRIP_ENUM_PREFIX_UNSPECIFIED STRIP_ENUM_PREFIX_KEEP "
            "STRIP_ENUM_PREFIX_GENERATE_BOTH STRIP_ENUM_PREFIX_STRIP",
            "optimize_mode": "OptimizeMode OPTIMIZE_MODE_UNSPECIFIED SPEED CODE_SIZE",
        },
    ),
}

PATHS = {f"google/protobuf/{language}_features.proto": language for language in _FEATURES}


def source(path: str) -> str:
    language = PATHS[path]
    extension, features = _FEATURES[language]
    members = []
    for number, (name, enum) in enumerate(features.items(), 1):
        type, *constants = enum.split() or ["bool"]
        members.append(f"optional {type} {name} = {number};")
        if constants:
            members.append(f"enum {type} {{ {' '.join(f'{each} = {n};' for n, each in enumerate(constants))} }}")
    message = f"{language.capitalize()}Features"
    return f"""
        package pb;
        import "google/protobuf/descriptor.proto";
        message {message} {{ {" ".join(members)} }}
        extend google.protobuf.FeatureSet {{ optional {message} {language} = {extension}; }}
    """


def settings(members: dict[int, list[bytes]]) -> dict[str, Value]:
    """What a FeatureSet's extensions set, as an option's value. Features newer than this table are left out."""
    found: dict[str, Value] = {}
    for language, (extension, features) in _FEATURES.items():
        data = memoryview(b"".join(members.get(extension, [])))
        given = {n: wire.read_varint(value, 0)[0] for n, kind, value in wire.members(data) if kind == wire.VARINT}
        own = {}
        for number, (name, enum) in enumerate(features.items(), 1):
            words = enum.split()[1:] or ["false", "true"]
            if given.get(number, len(words)) < len(words):
                own[name] = Word(words[given[number]])
        if own:
            found[f"[pb.{language}]"] = own
    return found
