"""The operations that are never sent, because the server would then call an address that a fuzzer made up."""

import re

LEFT_OUT = "|".join(
    [
        r"^(POST|PUT) .*/exporters(/|$)",
        r"^(POST|PUT) /api/v1/connections(/[^/]+(/test)?)?$",
        r"^POST /api/v1/connection-tests",
        r"^PUT /api/v1/usage/watches/",
        r"^\w+ /api/v1/standby/(demote|differences|rejoin)$",
        # A backup can hold any row, such as a connection's.
        r"^POST /api/v1/restore$",
        # This one calls nothing, but never ends.
        r"^GET /api/v1/events$",
    ]
)
"""Matches a method, a space, and a path as the OpenAPI document has it."""

ONLY_REMIXED = r"^POST /api/v1/(webhooks|standby/handover)$"
"""The remix puts its own receiver in their `url`."""


def is_left_out(method: str, path: str) -> bool:
    return bool(re.search(LEFT_OUT, f"{method} {path}"))
