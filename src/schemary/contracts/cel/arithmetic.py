"""Operators, conversions between numbers, and the `math` and `decimals` functions.

Where one of Confluent's clients mixes kinds of number, as in `price * 2`, they mix here too.
"""

import decimal
import math
import operator
from collections.abc import Callable
from decimal import Decimal
from functools import partial
from typing import Any

from google.protobuf.message import Message

from schemary.contracts.cel.overloads import Functions, by_length
from schemary.contracts.cel.values import NUMBERS, Duration, Timestamp, UInt
from schemary.contracts.errors import RuleFailed

MAX_DECIMAL_BYTES = 400
_WHOLE = (int, UInt)
_REAL = (int, UInt, float)
_FAULTS = [decimal.InvalidOperation, decimal.DivisionByZero, decimal.Overflow]
_EXACT = decimal.Context(prec=1000, Emin=-1000, Emax=1000, traps=[*_FAULTS, decimal.Inexact])
_ROUNDING = decimal.Context(prec=1000, Emin=-1000, Emax=1000, traps=_FAULTS)
_DIVIDING = decimal.Context(prec=38, rounding=decimal.ROUND_HALF_UP, Emin=-1000, Emax=1000, traps=_FAULTS)
_ORDER = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}


def declare(functions: Functions) -> None:
    _declare_operators(functions)
    _declare_conversions(functions)
    _declare_math(functions)
    _declare_decimals(functions)


def signed(number: int) -> int:
    if not -(2**63) <= number < 2**63:
        raise RuleFailed("an int overflows")
    return number


def scaled(unscaled: bytes, scale: int) -> Decimal:
    if len(unscaled) > MAX_DECIMAL_BYTES:
        raise RuleFailed("a decimal has too many digits")
    return _EXACT.scaleb(Decimal(int.from_bytes(unscaled, signed=True)), -scale)


def _unsigned(number: int) -> UInt:
    if not 0 <= number < 2**64:
        raise RuleFailed("a uint overflows")
    return UInt(number)


def _within(check: Callable[[int], int], function: Callable[..., int]) -> Callable[..., int]:
    return lambda *arguments: check(function(*arguments))


def _quotient(dividend: int, divisor: int) -> int:
    """Rounded towards zero."""
    if not divisor:
        raise RuleFailed("it divides by zero")
    whole = abs(dividend) // abs(divisor)
    return whole if (dividend < 0) == (divisor < 0) else -whole


def _remainder(dividend: int, divisor: int) -> int:
    return dividend - divisor * _quotient(dividend, divisor)


def _ratio(dividend: float, divisor: float) -> float:
    return dividend / divisor if divisor else dividend * math.copysign(math.inf, divisor)


def _declare_operators(functions: Functions) -> None:
    add = functions.add
    for sign, compare in _ORDER.items():
        add(sign, [NUMBERS, NUMBERS], bool, compare)
        for kind in (bool, str, bytes, Timestamp, Duration):
            add(sign, [kind, kind], bool, compare)
    common: dict[str, Callable[..., Any]] = {"+": operator.add, "-": operator.sub, "*": operator.mul}
    for sign, function in (common | {"/": _ratio}).items():
        add(sign, [_REAL, _REAL], float, function)
    for sign, function in (common | {"/": _quotient, "%": _remainder}).items():
        add(sign, [int, _WHOLE], int, _within(signed, function))
        add(sign, [UInt, _WHOLE], UInt, _within(_unsigned, function))
    for sequence in (str, bytes, list):
        add("+", [sequence, sequence], sequence, operator.add)
    add("-", [int], int, _within(signed, operator.neg))
    add("-", [float], float, operator.neg)
    add("!", [bool], bool, operator.not_)


def _declare_conversions(functions: Functions) -> None:
    add = functions.add
    add("int", [(*NUMBERS, bool, str)], int, _within(signed, int))
    add("uint", [(*NUMBERS, str)], UInt, _within(_unsigned, int))
    add("double", [(*NUMBERS, str)], float, float)
    add("bool", [bool], bool, bool)
    truths = dict.fromkeys(("1", "t", "true", "TRUE", "True"), True)
    add("bool", [str], bool, (truths | dict.fromkeys(("0", "f", "false", "FALSE", "False"), False)).__getitem__)


def _rounded(rounding: Any, number: float) -> float:
    return float(rounding(number)) if math.isfinite(number) else number


def _half_away(number: float) -> int:
    return int(Decimal(number).to_integral_value(decimal.ROUND_HALF_UP))


def _sign(number: Any) -> int:
    return int(number > 0) - int(number < 0)


def _extreme(choose: Callable[..., Any], numbers: list[Any]) -> Any:
    if not all(type(each) in NUMBERS for each in numbers):
        raise RuleFailed("only numbers have a least and a greatest")
    return choose(numbers)


def _wrapped(number: int) -> int:
    return (number + 2**63) % 2**64 - 2**63


def _declare_math(functions: Functions) -> None:
    add = functions.add
    for name, choose in {"math.greatest": max, "math.least": min, "min": min}.items():
        add(name, [list], None, partial(_extreme, choose))
    for name, rounding in {"ceil": math.ceil, "floor": math.floor, "trunc": math.trunc, "round": _half_away}.items():
        add(f"math.{name}", [_REAL], float, partial(_rounded, rounding))
    for name, test in {"isInf": math.isinf, "isNaN": math.isnan, "isFinite": math.isfinite}.items():
        add(f"math.{name}", [_REAL], bool, test)
    add("math.sqrt", [_REAL], float, lambda number: math.sqrt(number) if number >= 0 else math.nan)
    add("math.abs", [float], float, abs)
    add("math.sign", [float], float, lambda number: number if math.isnan(number) else float(_sign(number)))
    wraps: dict[type, Callable[[int], int]] = {int: _wrapped, UInt: lambda number: UInt(number % 2**64)}
    for kind, wrap in wraps.items():
        add("math.abs", [kind], kind, _within(signed if kind is int else _unsigned, abs))
        add("math.sign", [kind], kind, _within(wrap, _sign))
        add("math.bitNot", [kind], kind, _within(wrap, operator.invert))
        for name, function in {"And": operator.and_, "Or": operator.or_, "Xor": operator.xor}.items():
            add(f"math.bit{name}", [kind, kind], kind, _within(wrap, function))
        add("math.bitShiftLeft", [kind, int], kind, _within(wrap, lambda number, by: number << min(by, 64)))
        add("math.bitShiftRight", [kind, int], kind, _within(wrap, lambda number, by: number % 2**64 >> by))


def _decimal(value: Any) -> Decimal:
    if isinstance(value, Message):
        record: Any = value
        if record.DESCRIPTOR.full_name != "confluent.type.Decimal":
            raise RuleFailed("decimal() is given a message that is no confluent.type.Decimal")
        return scaled(record.value, record.scale)
    number = _EXACT.create_decimal(repr(value) if type(value) is float else value)
    if not number.is_finite():
        raise RuleFailed("a decimal is not finite")
    return number


def _to_scale(rounding: str, number: Decimal, scale: int = 0) -> Decimal:
    if rounding == decimal.ROUND_DOWN and scale >= -int(number.as_tuple().exponent):
        return number
    return number.quantize(_EXACT.scaleb(1, -scale), rounding, _ROUNDING)


def _declare_decimals(functions: Functions) -> None:
    add = partial(functions.add, cost=lambda *arguments: 20 + by_length(*arguments))
    add("decimal", [(*NUMBERS, str, Message)], Decimal, _decimal)
    add("decimal", [bytes, int], Decimal, scaled)
    add("string", [Decimal], str, lambda number: f"{number:f}")
    # Confluent's Python client gives rules Python's own decimals, which have operators.
    operators = {"+": _EXACT.add, "-": _EXACT.subtract, "*": _EXACT.multiply, "%": _EXACT.remainder}
    for sign, function in (operators | {"/": _DIVIDING.divide}).items():
        add(sign, [Decimal, (Decimal, *_WHOLE)], Decimal, function)
        add(sign, [_WHOLE, Decimal], Decimal, function)
    add("-", [Decimal], Decimal, _EXACT.minus)
    add("decimals.sign", [Decimal], int, _sign)
    for name in ("eq", "lt", "le", "gt", "ge"):
        add(f"decimals.{name}", [Decimal, Decimal], bool, getattr(operator, name))
    exact = {"add": _EXACT.add, "sub": _EXACT.subtract, "mul": _EXACT.multiply, "mod": _EXACT.remainder}
    for name, binary in (exact | {"div": _DIVIDING.divide, "greatest": _EXACT.max, "least": _EXACT.min}).items():
        add(f"decimals.{name}", [Decimal, Decimal], Decimal, binary)
    for name, unary in {"neg": _EXACT.minus, "abs": _EXACT.abs, "sqrt": _DIVIDING.sqrt}.items():
        add(f"decimals.{name}", [Decimal], Decimal, unary)
    for name, rounding in {"round": decimal.ROUND_HALF_UP, "trunc": decimal.ROUND_DOWN}.items():
        add(f"decimals.{name}", [Decimal], Decimal, partial(_to_scale, rounding))
        add(f"decimals.{name}", [Decimal, int], Decimal, partial(_to_scale, rounding))
    for name, rounding in {"floor": decimal.ROUND_FLOOR, "ceil": decimal.ROUND_CEILING}.items():
        add(f"decimals.{name}", [Decimal], Decimal, partial(_to_scale, rounding))
