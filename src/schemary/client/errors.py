"""What can go wrong between a caller and a registry. No message here holds a secret."""

from collections.abc import Iterator
from contextlib import contextmanager

from schemary.errors import SchemaryError


class ClientError(SchemaryError):
    pass


class BadSettings(ClientError):
    """An address, header or certificate cannot be used."""


class Unreachable(ClientError):
    """No host gave an answer."""


class BadReply(ClientError):
    """Something answered, but not as a registry does."""


class Refused(ClientError):
    """The registry answered with an error. `code` is its `error_code`, or the HTTP status if it gave none."""

    def __init__(self, status: int, code: int, message: str) -> None:
        super().__init__(status, code, message)
        self.status, self.code, self.message = status, code, message

    def __str__(self) -> str:
        return self.message


class Denied(Refused):
    """401 or 403."""


class NotFound(Refused):
    """404."""


class Conflict(Refused):
    """409, which on a registration means an incompatible schema."""


class Unavailable(Refused):
    """The registry is up but cannot serve the request now."""


def refusal(status: int, code: int, message: str) -> Refused:
    by_status = {401: Denied, 403: Denied, 404: NotFound, 408: Unavailable, 409: Conflict, 429: Unavailable}
    return by_status.get(status, Unavailable if status >= 500 and status != 501 else Refused)(status, code, message)


@contextmanager
def optional() -> Iterator[None]:
    """Around a call that a product may not have. A refusal of the caller, or a failure, is never taken for that."""
    try:
        yield
    except (Denied, Unavailable):
        raise
    except Refused:
        pass


@contextmanager
def only_in_schemary(unsupported: str) -> Iterator[None]:
    """Around a call of Schemary's own API. A 404 with no code of its own means that the registry lacks the route."""
    try:
        yield
    except NotFound as error:
        if error.code != error.status:
            raise
        raise NotFound(404, 404, unsupported) from None
