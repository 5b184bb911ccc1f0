"""The limit of open files. Each connection takes one, and the usual soft limit is only 1,024."""

import resource
from contextlib import suppress

_CEILINGS = (1 << 20, 10_240)
"""What Linux and macOS allow where the hard limit is "unlimited"."""


def raise_open_files_limit() -> int:
    """Raise the soft limit as far as the hard one allows, for this process and its children. Returns the limit."""
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    for ceiling in _CEILINGS:
        wanted = ceiling if hard == resource.RLIM_INFINITY else min(hard, ceiling)
        if soft == resource.RLIM_INFINITY or soft >= wanted:
            return wanted
        with suppress(ValueError, OSError):
            resource.setrlimit(resource.RLIMIT_NOFILE, (wanted, hard))
            return wanted
    return soft
