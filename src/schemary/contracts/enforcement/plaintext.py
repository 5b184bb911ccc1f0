"""Tells plaintext from ciphertext without the key, erring on the side of ciphertext.

Any 28 bytes have the shape of ciphertext, so bytes are also weighed: how much likelier are they as ordinary data than
as random bytes? Whatever the model of ordinary data, random bytes reach odds of 2**n at most once in 2**n times.
"""

import re
from collections.abc import Sequence
from math import floor, log2
from string import ascii_lowercase, ascii_uppercase, digits
from typing import Any, NamedTuple

from schemary.contracts.ciphertext import CannotDecrypt, Encryption

CERTAIN_BITS = 48
BITS_IF_VALID = 28
"""Enough for a payload that is also a value of its schema, which ciphertext seldom is."""

_SHARES = {
    ascii_lowercase.encode(): 0.42,
    digits.encode(): 0.14,
    ascii_uppercase.encode(): 0.08,
    b' "-.,:_@/': 0.11,
    b"\0": 0.03,
    bytes(range(1, 32)): 0.12,
}
_STEPS_PER_BIT, _ZERO = 8, 64
_HEAD, _MOST = 64, 256
_FEW_SYMBOLS = re.compile(r"[0-9a-f]{20,}|[0-9A-F]{20,}|.?[a-z]{31,}|[A-Z]{31,}|[^A-Z]{54,}|[^a-z]{54,}").fullmatch
"""Hexadecimal, and words run together. Random bytes in base64 are each of these at most once in 2**40 times."""


def _weights() -> bytes:
    """For each byte, the logarithm of its odds, rounded down."""
    chances = {byte: share / len(group) for group, share in _SHARES.items() for byte in group}
    rest = (1 - sum(_SHARES.values())) / (256 - len(chances))
    return bytes(_ZERO + floor(_STEPS_PER_BIT * log2(256 * chances.get(byte, rest))) for byte in range(256))


_WEIGHTS = _weights()


def evidence(data: bytes) -> float:
    """In bits, that the data is not random."""
    weights = data[:_MOST].translate(_WEIGHTS)
    head = weights[:_HEAD]
    return max(sum(head) - _ZERO * len(head), sum(weights) - _ZERO * len(weights)) / _STEPS_PER_BIT


class Secret(NamedTuple):
    """What the encryption rules that cover a field or a payload ask of it."""

    rule: str | None
    """The name of the first that is enforced, if any is."""
    encryptions: Sequence[Encryption]

    def may_be_ciphertext(self, value: Any) -> bool:
        if not isinstance(value, str | bytes) or (isinstance(value, str) and _FEW_SYMBOLS(value)):
            return False
        for each in self.encryptions:
            try:
                # Only what follows the DEK's version is random.
                if evidence(each.split(value)[1]) < CERTAIN_BITS:
                    return True
            except CannotDecrypt:
                continue
        return False
