"""The ways in which the DEK registry refuses."""

from schemary.model.errors import Invalid
from schemary.registry.errors import Conflict, NotFound


class KeyNotFound(NotFound):
    def __init__(self, name: str) -> None:
        super().__init__(f"Key '{name}' not found")


class KeyNotSoftDeleted(Conflict):
    def __init__(self, name: str) -> None:
        super().__init__(f"Key '{name}' was not deleted first before being permanently deleted")


class KekSoftDeleted(Conflict):
    def __init__(self, name: str) -> None:
        super().__init__(f"The KEK '{name}' must be undeleted first")


class KeyExists(Conflict):
    def __init__(self, name: str) -> None:
        super().__init__(f"Key '{name}' already exists")


class TooManyKeys(Conflict):
    pass


class InvalidKey(Invalid):
    pass


class KekHasDeks(Conflict):
    pass
