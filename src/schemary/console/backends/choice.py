"""The catalog of a visit's connection."""

from schemary.console.backends.own import OwnCatalog
from schemary.console.backends.remote import RemoteCatalog
from schemary.console.backends.shapes import Catalog
from schemary.console.request import PageRequest


def catalog_of(visit: PageRequest) -> Catalog:
    return OwnCatalog(visit) if visit.connection.own_registry else RemoteCatalog(visit)


def catalog_to_change(visit: PageRequest) -> Catalog:
    """This registry judges each change by the user's own rules. Another knows only the connection's credentials."""
    if not visit.connection.own_registry:
        visit.require("manage")
    return catalog_of(visit)
