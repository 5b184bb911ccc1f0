"""A version's state. DISABLED is the other dialects' soft delete, so entering it is a delete and leaving it is a
registration.
"""

from msgspec.structs import replace

from schemary.registry.apicurio import catalog, publishing
from schemary.registry.apicurio.addresses import Address
from schemary.registry.apicurio.errors import InvalidState
from schemary.registry.apicurio.rows import ArtifactState, Draft
from schemary.registry.engine.transaction import Transaction
from schemary.registry.subjects import deleting, undeleting
from schemary.registry.subjects.hooks import warn_of_users
from schemary.registry.subjects.inheritance import require_open


def change(tx: Transaction, where: Address, expression: str, state: ArtifactState, *, upload: bool) -> None:
    found = catalog.revision(tx, "delete" if state == "DISABLED" else "write", where, expression)
    require_open(tx.state, where.subject)
    if found.state == state:
        return
    if state == "DRAFT":
        raise InvalidState(f"Version '{found.label}' is {found.state}, and a version cannot become a draft again.")
    version = publishing.publish(tx, where, found, upload=upload) if isinstance(found, Draft) else found
    if state == "DISABLED":
        deleting.delete_version(tx, where.subject, version.number, permanent=False)
    elif version.state != state:
        users = warn_of_users(tx, [version]) if state == "DEPRECATED" else {}
        if version.deleted:
            undeleting.restore(tx, [version], state)
        else:
            tx.put(replace(version, state=state))
        before = {"version": version.number, "state": version.state}
        tx.audit("version.state", where.subject, before=before, after=before | {"state": state} | users)
