"""Refusals that are about HTTP itself, and the status that each kind of error has by default."""

from collections.abc import Mapping
from typing import ClassVar, TypeVar

from schemary.errors import SchemaryError
from schemary.formats.errors import FormatError
from schemary.model.errors import Invalid
from schemary.registry import errors as registry
from schemary.runtime.vault import VaultError
from schemary.runtime.workers import Busy, TooCostly
from schemary.store import errors as store

T = TypeVar("T")


class HttpError(SchemaryError):
    status: ClassVar[int]

    def __init__(self, message: str, headers: Mapping[str, str] | None = None) -> None:
        super().__init__(message)
        self.headers = headers


class BadRequest(HttpError):
    status = 400


class Unauthorized(HttpError):
    status = 401


class ForeignRequest(HttpError):
    """From a page of another origin, or for a host name that is not ours."""

    status = 403


class NoRoute(HttpError):
    status = 404


class WrongMethod(HttpError):
    status = 405


class BodyTooSlow(HttpError):
    status = 408


class BodyTooLarge(HttpError):
    status = 413


class UnknownEncoding(HttpError):
    status = 415


class WrongShape(HttpError):
    """The body is JSON, but not what the route takes."""

    status = 422


class Throttled(HttpError):
    status = 429


class Unexpected(HttpError):
    status = 500


STATUSES: dict[type[SchemaryError], int] = {
    registry.Forbidden: 403,
    registry.NotFound: 404,
    registry.Conflict: 409,
    Invalid: 422,
    registry.InvalidAcl: 400,
    VaultError: 409,
    registry.NotReady: 503,
    FormatError: 422,
    TooCostly: 422,
    Busy: 503,
    store.TooLarge: 413,
    store.Full: 507,
    store.StoreError: 503,
}


def closest(table: Mapping[type[SchemaryError], T], error: SchemaryError) -> T | None:
    """The entry for the error's most specific class."""
    return next((table[kind] for kind in type(error).__mro__ if kind in table), None)


def status_of(error: SchemaryError) -> int:
    return error.status if isinstance(error, HttpError) else closest(STATUSES, error) or 500
