"""The functions of strings: the standard ones, the `strings` extension, and Confluent's tests such as `isEmail`."""

import re
from collections.abc import Callable
from functools import partial
from ipaddress import IPv4Address, IPv6Address
from math import isfinite
from typing import Any
from uuid import UUID

from schemary.contracts.cel.overloads import Functions, by_length
from schemary.contracts.cel.values import CHARACTERS_PER_STEP, Logical, UInt
from schemary.contracts.errors import RuleFailed

_LABEL = re.compile(r"(?!-)[A-Za-z0-9-]{1,63}(?<!-)")
_ATOM = r"[\w!#$%&'*+/=?^`{|}~\x80-\U0010ffff-]++"
_MAILBOX = re.compile(rf'{_ATOM}(?:\.{_ATOM})*+|"(?:\\.|[^"\\])*+"')
_URI_REFERENCE = re.compile(r"""(?:[^\x00-\x20\x7f"<>\\^`{|}%]|%[0-9A-Fa-f]{2})++""")
_SCHEME = re.compile(r"[A-Za-z][A-Za-z0-9+.-]*+:.")
_CLAUSE = re.compile(r"%(?:\.(\d{1,2}))?(.?)", re.DOTALL)
_QUOTED = {ord(raw): f"\\{letter}" for raw, letter in zip('\a\b\f\n\r\t\v\\"', 'abfnrtv\\"', strict=True)}


def declare(functions: Functions) -> None:
    add = functions.add
    add("size", [(str, bytes, list, dict)], int, len, None)
    add("string", [(str, int, UInt, float, bool, bytes)], str, _text)
    add("bytes", [str], bytes, str.encode)
    add("bytes", [bytes], bytes, bytes)
    for kind in (str, bytes):
        add("contains", [kind, kind], bool, kind.__contains__)
        add("startsWith", [kind, kind], bool, kind.startswith, lambda text, part: len(part) // 64)
        add("endsWith", [kind, kind], bool, kind.endswith, lambda text, part: len(part) // 64)
    add("charAt", [str, int], str, lambda text, at: text[_offset(text, at) : at + 1], None)
    add("indexOf", [str, str], int, str.find)
    add("indexOf", [str, str, int], int, lambda text, part, at: text.find(part, _offset(text, at)))
    add("lastIndexOf", [str, str], int, str.rfind, _backward_search_cost)
    add("lastIndexOf", [str, str, int], int, _last_index, _backward_search_cost)
    add("lowerAscii", [str], str, lambda text: text.encode().lower().decode())
    add("upperAscii", [str], str, lambda text: text.encode().upper().decode())
    add("trim", [str], str, str.strip)
    add("reverse", [str], str, lambda text: text[::-1])
    add("substring", [str, int], str, lambda text, start: text[_offset(text, start) :])
    add("substring", [str, int, int], str, _substring)
    add("strings.quote", [str], str, lambda text: f'"{text.translate(_QUOTED)}"', len)
    add("replace", [str, str, str], str, str.replace, _replacing_cost)
    add("replace", [str, str, str, int], str, str.replace, _replacing_cost)
    add("split", [str, str], list, _split, _splitting_cost)
    add("split", [str, str, int], list, _split, _splitting_cost)
    add("join", [list], str, "".join, _joining_cost)
    add("join", [list, str], str, lambda items, between: between.join(items), _joining_cost)
    add("format", [str, list], str, _format, lambda text, items: 4 * len(text) + _joining_cost(items))
    _declare_tests(functions)


def _text(value: Any) -> str:
    if type(value) is bytes:
        return value.decode()
    if type(value) is bool or value is None:
        return {True: "true", False: "false", None: "null"}[value]
    if type(value) is float and not isfinite(value):
        return str(value).replace("inf", "Infinity").replace("nan", "NaN")
    if type(value) not in (str, int, UInt, float):
        raise RuleFailed("format() is given a value that is no string, number or bool")
    return str(value)


def _offset(text: str, at: int) -> int:
    if not 0 <= at <= len(text):
        raise RuleFailed("an index is outside its string")
    return at


def _last_index(text: str, part: str, at: int) -> int:
    return text.rfind(part, 0, _offset(text, at) + len(part))


def _substring(text: str, start: int, end: int) -> str:
    if start > end:
        raise RuleFailed("a substring ends before it starts")
    return text[_offset(text, start) : _offset(text, end)]


def _split(text: str, separator: str, most: int = -1) -> list[str]:
    if not most:
        return []
    if separator:
        return text.split(separator, most - 1 if most > 0 else -1)
    return [*text[: most - 1], text[most - 1 :]] if 0 < most < len(text) else list(text)


def _format(template: str, values: list[Any]) -> str:
    left = [each.stored if type(each) is Logical else each for each in reversed(values)]

    def filled(clause: re.Match[str]) -> str:
        precision, verb = clause.groups()
        if verb == "%":
            return "%"
        value: Any = left.pop()
        if verb == "s":
            return _text(value)
        if verb in ("x", "X") and type(value) in (str, bytes):
            digits: str = (value.encode() if type(value) is str else value).hex()
            return digits.upper() if verb == "X" else digits
        if verb not in tuple("dfeboxX"):
            raise RuleFailed("format() is given an unknown clause")
        return format(value, f".{precision or 6}{verb}" if verb in "fe" else verb)

    return _CLAUSE.sub(filled, template)


def _backward_search_cost(text: str, part: str, at: int = 0) -> int:
    return len(text) * (1 + len(part) // 16) // CHARACTERS_PER_STEP


def _replacing_cost(text: str, old: str, new: str, most: int = -1) -> int:
    return (len(text) + len(old) + text.count(old) * len(new)) // CHARACTERS_PER_STEP


def _splitting_cost(text: str, separator: str, most: int = -1) -> int:
    return by_length(text, separator) + 2 * text.count(separator)


def _joining_cost(items: list[Any], between: str = "") -> int:
    return len(items) * (CHARACTERS_PER_STEP + len(between)) // CHARACTERS_PER_STEP + by_length(*items)


def _declare_tests(functions: Functions) -> None:
    add = partial(functions.add, cost=lambda text: 20 + len(text) // 4)
    add("isEmail", [str], bool, _is_email)
    add("isHostname", [str], bool, _is_hostname)
    add("isUri", [str], bool, lambda text: bool(_SCHEME.match(text) and _URI_REFERENCE.fullmatch(text)))
    add("isUriRef", [str], bool, lambda text: bool(_URI_REFERENCE.fullmatch(text)))
    add("isUuid", [str], bool, partial(_parses, UUID))
    add("isIpv4", [(str, bytes)], bool, partial(_parses, IPv4Address))
    add("isIpv6", [(str, bytes)], bool, partial(_parses, IPv6Address))


def _is_hostname(text: str) -> bool:
    labels = text.removesuffix(".").split(".")
    return len(text) <= 253 and all(map(_LABEL.fullmatch, labels)) and not labels[-1].isdigit()


def _is_email(text: str) -> bool:
    mailbox, _, host = text.rpartition("@")
    return len(text) <= 254 and len(mailbox) <= 64 and bool(_MAILBOX.fullmatch(mailbox)) and _is_hostname(host)


def _parses(parser: Callable[[Any], object], text: str | bytes) -> bool:
    try:
        parser(text)
    except ValueError:
        return False
    return True
