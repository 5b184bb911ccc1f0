"""Selecting the backend for the registry of a request's connection."""

from schemary.console.backends.interface import Backend
from schemary.console.backends.local import LocalBackend
from schemary.console.backends.remote import RemoteBackend
from schemary.console.request import PageRequest


def backend_of(request: PageRequest) -> Backend:
    return LocalBackend(request) if request.connection.own_registry else RemoteBackend(request)


def backend_to_change(request: PageRequest) -> Backend:
    """This registry judges each change by the user's ACLs. Another knows only the connection's credentials."""
    if not request.connection.own_registry:
        request.require("manage")
    return backend_of(request)
