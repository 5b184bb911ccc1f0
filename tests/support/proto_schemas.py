"""Random .proto files and random edits to them, in all three syntaxes. Nothing here comes from the product."""

from copy import deepcopy
from dataclasses import dataclass, field, replace

PACKAGE = "p0000000"
KEYS = ["int32", "int64", "uint32", "uint64", "bool", "sint32", "sint64", "fixed32", "sfixed32", "string"]
SCALARS = [*KEYS, "fixed64", "sfixed64", "float", "double", "bytes", "string", "int32", "int64"]
KIN = [KEYS[:5], ["sint32", "sint64"], ["fixed32", "sfixed32"], ["fixed64", "sfixed64"], ["string", "bytes"]]
NAMES = ["id", "amount", "fee", "city", "email", "note", "count", "size", "tag", "rank", "owner", "price"]
CONSTANTS = ["NEW", "PAID", "VOID", "LATE", "SENT", "HELD", "LOST"]
LABELS = ["optional", "optional", "implicit", "implicit", "repeated", "required"]
SYNTAXES = ["proto2", "proto3", "2023"]
FEATURES = {
    "field_presence": "IMPLICIT",
    "enum_type": "CLOSED",
    "message_encoding": "DELIMITED",
    "utf8_validation": "NONE",
    "repeated_field_encoding": "EXPANDED",
}
DEFAULTS = {"bool": ["false", "true"], "string": ['""', '"a"', '"b"'], "bytes": ['""', '"a"', '"\\141"']}


@dataclass
class Field:
    """What a syntax cannot say is left out when the field is printed."""

    name: str
    number: int
    type: str
    label: str = "optional"
    key: str = ""
    oneof: str = ""
    default: int | None = None
    packed: bool | None = None
    group: bool = False
    any_bytes: bool = False


@dataclass
class Type:
    name: str
    imported: bool = False
    fields: list[Field] = field(default_factory=list)
    """Those from number 100 are extensions, which the main file declares."""
    constants: dict[str, int] = field(default_factory=dict)
    reserved: set[int] = field(default_factory=set)
    closed: bool | None = None


@dataclass
class Schema:
    syntax: dict[bool, str]
    """Of the main file (False) and of the imported one (True)."""
    features: dict[bool, set[str]]
    types: list[Type]

    def type(self, name):
        return next((each for each in self.types if each.name == name), None)

    def is_closed(self, enum):
        syntax = self.syntax[enum.imported]
        if syntax != "2023":
            return syntax == "proto2"
        return "enum_type" in self.features[enum.imported] if enum.closed is None else enum.closed


def new_schema(random):
    syntax = random.choice(SYNTAXES)
    types = [Type("Order"), Type("Line"), Type("Place", imported=True)]
    for name in ("State", "Kind", "Zone"):
        names = [name[0] + each for each in random.sample(CONSTANTS, random.randint(1, 3))]
        start = int(syntax == "proto2" and random.random() < 0.5)
        types.append(Type(name, name == "Zone", constants={each: n for n, each in enumerate(names, start)}))
    features = {side: {each for each in FEATURES if random.random() < 0.15} for side in (False, True)}
    schema = Schema({False: syntax, True: random.choice([syntax, syntax, "proto3"])}, features, types)
    for message in types[:3]:
        for _ in range(random.randint(1, 4)):
            add_field(random, schema, message, None)
    types[0].fields.append(Field("place", 20, "Place", random.choice(["optional", "repeated"])))
    return schema if is_valid(schema) else new_schema(random)


def edited(random, schema, edits=None):
    """With these edits to one message and one of its fields, or with one or two random ones."""
    for _ in range(200):
        copy = deepcopy(schema)
        for edit in edits or random.choices(EDITS, k=random.choice([1, 1, 1, 2])):
            message = random.choice([each for each in copy.types if not each.constants])
            edit(random, copy, message, random.choice(message.fields or [Field("none", 1, "bool")]))
        if is_valid(copy) and texts(copy) != texts(schema):
            return copy
    return edited(random, schema)


def any_type(random, schema, message):
    named = [each.name for each in schema.types if each.imported >= message.imported and each.name != "Order"]
    return random.choice(named if random.random() < 0.4 else SCALARS)


def free(random, used, first=1):
    return random.choice([number for number in range(first, first + 19) if number not in used][:3])


def add_field(random, schema, message, _):
    name = random.choice([each for each in NAMES if each not in {f.name for f in message.fields}])
    number = free(random, {each.number for each in message.fields}, 100 if random.random() < 0.12 else 1)
    message.reserved.discard(number)
    new = Field(name, number, any_type(random, schema, message), random.choice(LABELS))
    for change in (set_key, set_oneof, set_default, set_packed, set_group, set_any_bytes):
        if random.random() < 0.15:
            change(random, schema, message, new)
    message.fields.append(new)


def remove_field(random, schema, message, chosen):
    message.fields = [each for each in message.fields if each is not chosen]
    if random.random() < 0.4:
        message.reserved.add(chosen.number)


def rename_field(random, schema, message, chosen):
    chosen.name = random.choice(NAMES)


def renumber(random, schema, message, chosen):
    old, chosen.number = chosen.number, free(random, {f.number for f in message.fields}, random.choice([1, 1, 1, 100]))
    if random.random() < 0.5:
        message.reserved.add(old)


def swap_numbers(random, schema, message, chosen):
    other = random.choice(message.fields or [chosen])
    chosen.number, other.number = other.number, chosen.number


def retype(random, schema, message, chosen):
    chosen.type = any_type(random, schema, message)


def retype_to_kin(random, schema, message, chosen):
    varints = [*KIN[0], "State", "Kind", "Zone"]
    chosen.type = random.choice(next((kin for kin in (varints, *KIN) if chosen.type in kin), ["Line", "Place"]))


def relabel(random, schema, message, chosen):
    chosen.label = random.choice(LABELS)


def set_key(random, schema, message, chosen):
    chosen.key = random.choice(["", "string", *KEYS[:5], random.choice(KEYS)])


def set_oneof(random, schema, message, chosen):
    chosen.oneof = random.choice(["", "first", "first", "second"])


def set_default(random, schema, message, chosen):
    chosen.default = random.choice([None, 0, 1, 2])


def set_packed(random, schema, message, chosen):
    chosen.packed = random.choice([None, False, True])


def set_group(random, schema, message, chosen):
    chosen.group = not chosen.group


def set_any_bytes(random, schema, message, chosen):
    chosen.any_bytes = not chosen.any_bytes


def change_file(random, schema, message, _):
    if random.random() < 0.5:
        schema.syntax[message.imported] = random.choice(SYNTAXES)
    else:
        schema.features[message.imported] ^= {random.choice(list(FEATURES))}


def change_messages(random, schema, message, _):
    if random.random() < 0.6:
        random.shuffle(schema.types)
    elif extra := schema.type("Extra"):
        schema.types.remove(extra)
    else:
        schema.types.append(Type("Extra", fields=[Field("id", 1, "string")]))


def rename_enum(random, schema, message, _):
    enum = random.choice([each for each in schema.types if each.constants])
    for each in (f for owner in schema.types for f in owner.fields if f.type == enum.name):
        each.type += "2"
    enum.name += "2"


def change_enum(random, schema, message, chosen):
    held = schema.type(chosen.type)
    enum = held if held and held.constants else random.choice([each for each in schema.types if each.constants])
    items = list(enum.constants.items())
    one, other = random.randrange(len(items)), random.randrange(len(items))
    (name, number), fresh = items[one], enum.name[0] + random.choice(CONSTANTS)
    unused = random.choice([free(random, enum.constants.values())] * 5 + [-1])
    match random.choice(["add", "add", "remove", "rename", "renumber", "swap", "reorder", "insert", "close"]):
        case "add":
            items.insert(random.choice([len(items), one]), (fresh, unused))
            enum.reserved.discard(unused)
        case "remove" | "renumber" as how:
            items[one : one + 1] = [(name, unused)] if how == "renumber" else []
            enum.reserved |= {number} if random.random() < 0.4 else set()
        case "rename":
            items[one] = fresh, number
        case "swap":
            items[one], items[other] = (name, items[other][1]), (items[other][0], number)
        case "reorder":
            random.shuffle(items)
        case "insert":
            items = [*items[:one], (fresh, number), *((each, n + 1) for each, n in items[one:])]
        case "close":
            enum.closed = not schema.is_closed(enum)
    enum.constants = dict(items) or enum.constants


EDITS = [add_field, remove_field, rename_field, renumber, swap_numbers, retype, retype_to_kin, retype_to_kin, relabel]
EDITS += [set_key, set_oneof, set_default, set_packed, set_group, set_any_bytes, change_file, change_messages]
EDITS += [rename_enum, change_enum, change_enum, change_enum]


def is_valid(schema):
    for each in schema.types:
        numbers = [*each.constants.values(), *(f.number for f in each.fields)]
        if len(set(numbers)) < len(numbers) or each.reserved & {*numbers, *range(100, 200)}:
            return False
        if each.constants and numbers[0] != 0 and not schema.is_closed(each):
            return False
        if len({f.name for f in each.fields}) < len(each.fields):
            return False
        if not all(_can_hold(schema, each, f) for f in each.fields):
            return False
    return True


def _can_hold(schema, message, member):
    target, side = schema.type(member.type), message.imported and member.number < 100
    if member.number >= 100 and "proto3" in (schema.syntax[False], schema.syntax[message.imported]):
        return False
    if member.number >= 100 and (member.key or member.oneof):
        return False
    if target is None:
        return member.type in SCALARS
    if target.imported < message.imported:
        return False
    if not target.constants:
        return member.label != "required" or (target.imported > message.imported)
    if member.key and next(iter(target.constants.values())) != 0:
        return False
    by_file = member.key or member.oneof or member.label == "repeated" or member.number >= 100
    implicit = "field_presence" in schema.features[side] if by_file else member.label == "implicit"
    return not schema.is_closed(target) or not {"proto2": False, "proto3": True, "2023": implicit}[schema.syntax[side]]


def texts(schema, package=PACKAGE):
    """The main file and the one that it imports as PACKAGE/shared.proto."""
    return _file(schema, package, imported=False), _file(schema, package, imported=True)


def _file(schema, package, *, imported):
    syntax = schema.syntax[imported]
    lines = [f'{"edition" if syntax == "2023" else "syntax"} = "{syntax}";', f"package {package};"]
    lines += [] if imported else [f'import "{package}/shared.proto";']
    if syntax == "2023":
        lines += [f"option features.{name} = {FEATURES[name]};" for name in sorted(schema.features[imported])]
    for each in (each for each in schema.types if each.imported == imported):
        lines.append(f"{'enum' if each.constants else 'message'} {each.name} {{")
        if each.closed is not None and syntax == "2023":
            lines.append(f"  option features.enum_type = {'CLOSED' if each.closed else 'OPEN'};")
        lines += [f"  {name} = {number};" for name, number in each.constants.items()]
        own = [member for member in each.fields if member.number < 100]
        lines += [f"  {_field(schema, imported, f)}" for f in own if f.key or not f.oneof]
        for oneof in sorted({f.oneof for f in own if f.oneof and not f.key}):
            members = [f"    {_field(schema, imported, f)}" for f in own if f.oneof == oneof and not f.key]
            lines += [f"  oneof {oneof} {{", *members, "  }"]
        lines += [f"  reserved {number};" for number in sorted(each.reserved)]
        lines += ["}" if each.constants or syntax == "proto3" else "  extensions 100 to 199;\n}"]
    for each in () if imported else schema.types:
        for member in (replace(f, name=f"{each.name.lower()}_{f.name}") for f in each.fields if f.number >= 100):
            lines.append(f"extend {each.name} {{ {_field(schema, imported, member)} }}")
    return "\n".join(lines) + "\n"


def _field(schema, imported, member):
    syntax, target, options = schema.syntax[imported], schema.type(member.type), []
    is_message, is_plain = target and not target.constants, not member.oneof and member.number < 100
    label = "" if member.key or member.oneof else member.label
    if label == "required" and (syntax == "proto3" or not is_plain):
        label = "optional"
    if label == "implicit" and (syntax == "proto2" or is_message or not is_plain):
        label = "optional"
    inherits_implicit = syntax == "2023" and not is_plain and "field_presence" in schema.features[imported]
    takes_default = syntax != "proto3" and label not in ("repeated", "implicit") and not inherits_implicit
    if member.default is not None and takes_default and not (is_message or member.key):
        choices = list(target.constants) if target else DEFAULTS.get(member.type, ["0", "7", "0x7"])
        options.append(f"default = {choices[member.default % len(choices)]}")
    if member.packed is not None and label == "repeated" and not is_message and member.type not in KIN[-1]:
        feature = f"features.repeated_field_encoding = {'PACKED' if member.packed else 'EXPANDED'}"
        options.append(feature if syntax == "2023" else f"packed = {str(member.packed).lower()}")
    if syntax == "2023":
        presence = {"optional": "EXPLICIT", "implicit": "IMPLICIT", "required": "LEGACY_REQUIRED"}.get(label)
        inherited = "IMPLICIT" if "field_presence" in schema.features[imported] else "EXPLICIT"
        if presence not in (None, inherited) and is_plain:
            options.append(f"features.field_presence = {presence}")
        if member.group and is_message and not member.key:
            options.append("features.message_encoding = DELIMITED")
        if member.any_bytes and "string" in (member.type, member.key):
            options.append("features.utf8_validation = NONE")
    label = "" if label == "implicit" or (syntax == "2023" and label != "repeated") else label
    if syntax == "proto2" and member.group and is_message and not member.key:
        body = [
            _field(schema, imported, replace(f, oneof=""))
            for f in target.fields
            if f.type in SCALARS and f.number < 100
        ]
        return f"{label} group {member.name.capitalize()} = {member.number} {{ {' '.join(body)} }}".lstrip()
    type = f"map<{member.key}, {member.type}>" if member.key else member.type
    suffix = f" [{', '.join(options)}]" if options else ""
    return f"{label} {type} {member.name} = {member.number}{suffix};".lstrip()
