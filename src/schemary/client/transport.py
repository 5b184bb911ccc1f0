"""The seam between the client and whatever carries its requests."""

from typing import Protocol

from schemary.outgoing.messages import Reply, Request


class Transport(Protocol):
    """Called from several threads at once."""

    def send(self, request: Request) -> Reply:
        """The target is from the registry's root. Return a reply of any status, or raise a `ClientError`."""

    def close(self) -> None: ...
