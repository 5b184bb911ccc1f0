"""Who is asking, and what they can ask for. `security/` decides whether they may."""

from typing import Literal

from msgspec import Struct

Action = Literal["read", "write", "delete", "describe", "alter", "describe_configs", "alter_configs"]
ResourceType = Literal["SUBJECT", "REGISTRY", "ADMIN", "CONNECTION", "KEK"]
AdminArea = Literal[
    "users", "acls", "audit", "backups", "settings", "sightings", "standby", "usage", "webhooks", "exporters", "keys"
]
"""The resources of type ADMIN. No ACL on the registry or on subjects reaches them."""


class Caller(Struct, frozen=True, gc=False, cache_hash=True):
    principal: str
    """A user's name."""
    host: str = ""
    unrestricted: bool = False
    """A superuser, the server itself, or anyone while sign-in is off."""
    groups: tuple[str, ...] = ()
    signed_in_by: Literal["nothing", "password", "token", "oidc"] = "nothing"
