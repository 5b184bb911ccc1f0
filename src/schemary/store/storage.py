"""What every kind of storage carries: a format version, and a nonce for each commit."""

import random

from schemary.store.errors import Unusable

FORMAT = 1

# Seeding the shared generator, or forking, must not make two nodes draw the same nonces.
_random = random.SystemRandom()


def new_nonce() -> int:
    """Positive, and fits a signed 64-bit column."""
    return _random.getrandbits(62) + 1


def check_format(found: int, location: str, *, newest: int = FORMAT) -> None:
    if found > newest:
        raise Unusable(
            f"{location} has storage format {found}, and this release reads up to format {newest}. Upgrade Schemary."
        )
