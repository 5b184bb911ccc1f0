"""From a tree to a function that evaluates it.

The CEL libraries bound only the count of loop turns, at a fixed number. That fails a long list, and lets a few turns
double a string until memory runs out. Here each turn and each function pays for its work in advance.
"""

from collections.abc import Callable, Iterable, Sequence
from itertools import product
from typing import Any

from google.protobuf.message import Message

from schemary.contracts.cel import arithmetic, messages, regexes, strings, times
from schemary.contracts.cel.overloads import Functions, Overload
from schemary.contracts.cel.syntax import Node
from schemary.contracts.cel.values import Logical, Run, TypeValue, UInt, equal, type_name
from schemary.contracts.errors import RuleFailed
from schemary.formats.errors import Unsupported

Program = Callable[[Run], Any]

FUNCTIONS = Functions()
for _library in (arithmetic, strings, times):
    _library.declare(FUNCTIONS)

VARIADIC = ("math.greatest", "math.least")
_KEYS = (str, int, UInt, bool)
_SCALARS = (*_KEYS, float, type(None))


def compiled(node: Node, *, whole_matches: bool) -> Program:
    """Raises `Unsupported` if the tree uses something that only a client can evaluate."""
    parts = [compiled(part, whole_matches=whole_matches) for part in node.parts]
    name, value = node.name, node.value
    match node.form:
        case "literal":
            return lambda run: value
        case "name":
            return _variable(name)
        case "select":
            return _select(parts[0], name)
        case "has":
            return lambda run: _has(run, parts[0](run), name)
        case "list":
            return lambda run: [part(run) for part in parts]
        case "map":
            return lambda run: _map([part(run) for part in parts])
        case "&&" | "||":
            decisive = node.form == "||"
            return lambda run: _decided(run, parts, decisive)
        case "?":
            return _choice(parts)
        case "loop":
            return _loop(node, parts)
        case "message":
            raise Unsupported(f"it builds a {name} message, which Schemary does not evaluate")
    if name == "matches" and len(parts) == 2:
        return _matches(parts[0], parts[1], node.parts[1], whole_matches)
    return _generic_call(node, parts) or _call(name, parts)


def _variable(name: str) -> Program:
    def variable(run: Run) -> Any:
        try:
            return run.variables[name]
        except KeyError:
            raise RuleFailed(f"there is no variable '{name}'") from None

    return variable


def _select(of: Program, name: str) -> Program:
    def select(run: Run) -> Any:
        record = of(run)
        if type(record) is dict:
            try:
                return record[name]
            except KeyError:
                raise RuleFailed(f"the field '{name}' is missing") from None
        if isinstance(record, Message):
            return messages.read(run, record, name)
        raise RuleFailed(f"the field '{name}' is read from a value of type {type_name(record)}")

    return select


def _has(run: Run, record: Any, name: str) -> bool:
    if isinstance(record, Message):
        return name in record.DESCRIPTOR.fields_by_name and messages.is_set(run, record, name)
    return type(record) is dict and name in record


def _map(items: list[Any]) -> dict[Any, Any]:
    if not all(type(key) in _KEYS for key in items[::2]):
        raise RuleFailed("a map's key is no string, integer or bool")
    entries = dict(zip(items[::2], items[1::2], strict=True))
    if 2 * len(entries) < len(items):
        raise RuleFailed("a map repeats a key")
    return entries


def _truth(value: Any) -> bool:
    if type(value) is not bool:
        raise RuleFailed(f"a condition is of type {type_name(value)}, not bool")
    return value


def _decided(run: Run, clauses: Iterable[Program], decisive: bool) -> bool:
    """A clause with the decisive value settles it, even if another has failed."""
    failure = None
    for clause in clauses:
        try:
            value = clause(run)
            if value is decisive:
                return value is True
            if type(value) is not bool:
                _truth(value)
        except RuleFailed as error:
            run.spend(10)
            failure = failure or error
    if failure:
        raise failure
    return not decisive


def _choice(parts: list[Program]) -> Program:
    cases, otherwise = list(zip(parts[:-1:2], parts[1::2], strict=True)), parts[-1]

    def choice(run: Run) -> Any:
        for condition, result in cases:
            if _truth(condition(run)):
                return result(run)
        return otherwise(run)

    return choice


def _size(node: Node) -> int:
    return 1 + sum(map(_size, node.parts))


def _loop(node: Node, parts: list[Program]) -> Program:
    macro, variable, steps = node.name, node.value, 1 + sum(map(_size, node.parts[1:]))
    over, first, last = parts[0], parts[1], parts[-1]

    def turns(run: Run, items: Iterable[Any]) -> Iterable[Program]:
        for item in items:
            run.spend(steps)
            run.variables[variable] = item
            yield first

    def loop(run: Run) -> Any:
        items, outer = over(run), run.variables
        if type(items) not in (list, dict):
            raise RuleFailed(f"{macro}() is applied to a value of type {type_name(items)}")
        run.variables = dict(outer)
        try:
            if macro in ("all", "exists"):
                return _decided(run, turns(run, items), macro == "exists")
            if macro == "map":
                return [last(run) for test in turns(run, items) if test is last or _truth(test(run))]
            kept = [run.variables[variable] for test in turns(run, items) if _truth(test(run))]
            return kept if macro == "filter" else len(kept) == 1
        finally:
            run.variables = outer

    return loop


def _matches(subject: Program, pattern: Program, written: Node, whole: bool) -> Program:
    fixed = None
    if type(written.value) is str and written.form == "literal":
        try:
            fixed = regexes.compiled(written.value, whole=whole)
        except RuleFailed:
            raise Unsupported("it has a pattern that Schemary cannot run") from None

    def matches(run: Run) -> bool:
        text, source = subject(run), pattern(run)
        if type(text) is not str or type(source) is not str:
            raise _misfit("matches", (text, source))
        if fixed:
            return fixed.is_in(run, text)
        return regexes.built_for(run, source, whole=whole).is_in(run, text)

    return matches


def _generic_call(node: Node, parts: list[Program]) -> Program | None:
    """The functions that take values of any type."""
    match node.name, parts:
        case "==", [left, right]:
            return lambda run: equal(run, left(run), right(run))
        case "!=", [left, right]:
            return lambda run: not equal(run, left(run), right(run))
        case "in", [left, right]:
            return _membership(left, right, node.parts[1].value)
        case "[]", [left, right]:
            return lambda run: _item(run, left(run), right(run))
        case "dyn", [only]:
            return only
        case "type", [only]:
            return lambda run: TypeValue(type_name(only(run)))
    return None


def _membership(member: Program, collection: Program, written: Any) -> Program:
    texts = frozenset(each for each in written if type(each) is str) if type(written) is list else None

    def membership(run: Run) -> bool:
        wanted, items = member(run), collection(run)
        if texts is not None and type(wanted) is str:
            return wanted in texts
        if type(items) is list:
            run.spend(2 * len(items))
            return any(equal(run, wanted, item) for item in items)
        if type(items) is dict:
            return type(wanted) in _SCALARS and wanted in items
        if isinstance(items, Message) and type(wanted) is str:
            return wanted in items.DESCRIPTOR.fields_by_name
        raise _misfit("in", (wanted, items))

    return membership


def _item(run: Run, items: Any, key: Any) -> Any:
    if type(items) is dict and type(key) in _SCALARS:
        if key not in items:
            raise RuleFailed("a map lacks the key that is asked for")
        return items[key]
    if type(items) is list and (type(key) in (int, UInt) or (type(key) is float and key.is_integer())):
        if not 0 <= key < len(items):
            raise RuleFailed("an index is outside its list")
        return items[int(key)]
    if isinstance(items, Message) and type(key) is str:
        return messages.read(run, items, key)
    raise _misfit("[]", (items, key))


def _call(name: str, parts: list[Program]) -> Program:
    if name not in FUNCTIONS:
        raise Unsupported(f"it calls {name}(), which Schemary does not evaluate")
    overloads = FUNCTIONS[name]

    def call(run: Run) -> Any:
        arguments: Sequence[Any]
        if len(parts) == 2:
            arguments = parts[0](run), parts[1](run)
            overload = overloads.get((type(arguments[0]), type(arguments[1])))
        else:
            arguments = [part(run) for part in parts]
            overload = overloads.get(tuple(map(type, arguments)))
        if overload is None:
            overload, arguments = _adapted(name, arguments)
        if overload.cost:
            run.spend(overload.cost(*arguments))
        try:
            return overload.function(*arguments)
        except (ValueError, ArithmeticError, LookupError, TypeError):
            raise RuleFailed(f"{described(name)} is given a value that it cannot take") from None

    return call


def _adapted(name: str, arguments: Sequence[Any]) -> tuple[Overload, Sequence[Any]]:
    """For arguments that fit no overload as they are."""
    if name in VARIADIC:
        return FUNCTIONS[name][list,], [[each.stored if type(each) is Logical else each for each in arguments]]
    if len(arguments) <= 4:
        # The meaning comes first: timestamp() would take stored milliseconds for seconds.
        for chosen in product(*(each[::-1] if type(each) is Logical else (each,) for each in arguments)):
            kinds = tuple(Message if isinstance(each, Message) else type(each) for each in chosen)
            if overload := FUNCTIONS[name].get(kinds):
                return overload, chosen
    raise _misfit(name, arguments)


def described(function: str) -> str:
    return f"{function}()" if function[0].isalpha() and function != "in" else f"'{function}'"


def _misfit(function: str, arguments: Sequence[Any]) -> RuleFailed:
    return RuleFailed(f"{described(function)} does not apply to {' and '.join(map(type_name, arguments))}")
