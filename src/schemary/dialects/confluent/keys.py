"""`/dek-registry/v1`."""

from functools import partial

from schemary.api.keys import ALGORITHMS, DEFAULT_ALGORITHM, Dek, DekRequest, Kek, KekChange, KekRequest
from schemary.dialects.confluent.requests import PAGING, page, version_in
from schemary.model import names
from schemary.registry.engine.transaction import Transaction
from schemary.registry.keys import deks, grants, keks, listing
from schemary.registry.keys.rows import KekRow
from schemary.web.errors import BadRequest
from schemary.web.request import Request
from schemary.web.routes import Routes, on_kek, on_results, on_subject

routes = Routes()

_KEKS = "/dek-registry/v1/keks"
_KEK = _KEKS + "/{name}"
_DEK = _KEK + "/deks/{subject}"
_DEK_OR_VERSION = [_DEK, _DEK + "/versions/{version}"]
_DELETED, _ALGORITHM = {"deleted": bool}, {"algorithm": str}
_REWRAP = {"rewrap": bool, "force": bool}


@routes.add("GET", _KEKS, on_results("describe"), query={"subjectPrefix": str, **_DELETED, **PAGING}, reply=list[str])
def list_keks(tx: Transaction, request: Request) -> list[str]:
    """List KEKs, or those with a DEK for a subject that has one of the prefixes."""
    prefixes = [names.within(request.context, prefix) for prefix in request.texts("subjectPrefix")]
    return page(request, listing.kek_names(tx, prefixes, deleted=request.flag("deleted")))


@routes.add("POST", _KEKS, on_kek("write"), query={"testSharing": bool, "context": str}, body=KekRequest, reply=Kek)
async def create_kek(tx: Transaction, request: Request) -> Kek:
    """Create a KEK. `testSharing` first has the server try a shared one."""
    body = request.json(KekRequest, coerce=True)
    scope = names.qualify(names.context_named(request.text("context") or request.context))
    if body.shared and request.flag("testSharing"):
        await request.services.shared_keks.test(keks.proposed(tx, body, scope))
    return await request.decide(tx, lambda tx: _shown(tx, keks.create(tx, body, scope)))


@routes.add("GET", _KEK, on_kek("describe"), query=_DELETED, reply=Kek)
def get_kek(tx: Transaction, request: Request) -> Kek:
    """Get a KEK. Its secret properties are left out if it is shared, or the caller may not read it."""
    return _shown(tx, keks.get(tx, request.params["name"], deleted=request.flag("deleted")))


@routes.add("PUT", _KEK, on_kek("alter"), query={"testSharing": bool, "force": bool}, body=KekChange, reply=Kek)
async def update_kek(tx: Transaction, request: Request) -> Kek:
    """Change a KEK's properties, description or sharing."""
    name, change = request.params["name"], request.json(KekChange, coerce=True)
    if request.flag("testSharing") and (kek := keks.changed(tx, name, change)).shared:
        await request.services.shared_keks.test(kek)
    return await request.decide(tx, lambda tx: _shown(tx, keks.update(tx, name, change, force=request.flag("force"))))


@routes.add("DELETE", _KEK, on_kek("delete"), query={"permanent": bool})
def delete_kek(tx: Transaction, request: Request) -> None:
    """Delete a KEK whose DEKs are deleted."""
    keks.delete(tx, request.params["name"], permanent=request.flag("permanent"))


@routes.add("POST", _KEK + "/undelete", on_kek("delete"))
def undelete_kek(tx: Transaction, request: Request) -> None:
    """Undo a KEK's soft delete."""
    keks.undelete(tx, request.params["name"])


@routes.add("POST", _KEK + "/test", on_kek("alter"), reply=Kek)
async def test_kek(tx: Transaction, request: Request) -> Kek:
    """Have the server wrap and unwrap a new key with a shared KEK."""
    await request.services.shared_keks.test(kek := keks.to_test(tx, request.params["name"]))
    return _shown(tx, kek)


@routes.add("GET", _KEK + "/deks", on_kek("describe"), query={**_DELETED, **PAGING}, reply=list[str])
def list_dek_subjects(tx: Transaction, request: Request) -> list[str]:
    """List the subjects that have a DEK under a KEK."""
    return page(request, listing.subjects(tx, request.params["name"], deleted=request.flag("deleted")))


@routes.add("POST", [_DEK, _KEK + "/deks"], on_subject("write"), query=_REWRAP, body=DekRequest, reply=Dek)
async def create_dek(tx: Transaction, request: Request) -> Dek:
    """Store a wrapped DEK, or under a shared KEK have one made. `rewrap` replaces the wrapping of one that exists."""
    body, kek, is_in_path = request.json(DekRequest), request.params["name"], "subject" in request.params
    rewrap = is_in_path and request.flag("rewrap")

    def propose(tx: Transaction) -> deks.Proposal:
        if is_in_path:
            # Whoever read the DEK through an alias has the other subject's name for the body.
            subject = _subject_in(tx, request, changing=rewrap and body.subject == request.params["subject"])
        else:
            subject = names.within(request.context, body.subject or "")
        return deks.proposed(tx, kek, subject, body, rewrap=rewrap, force=request.flag("force"))

    return await request.services.shared_keks.create(tx, partial(request.decide, tx), propose)


@routes.add("GET", _DEK_OR_VERSION, on_subject("read"), query={**_ALGORITHM, **_DELETED}, reply=Dek)
async def get_dek(tx: Transaction, request: Request) -> Dek:
    """Get a version of a DEK: by default the first, and not the latest."""
    kek, dek = deks.get(tx, _series_in(tx, request), _version_in(request) or 1, deleted=request.flag("deleted"))
    return await request.services.shared_keks.served(tx, kek, dek)


@routes.add(
    "GET", _DEK + "/versions", on_subject("describe"), query={**_ALGORITHM, **_DELETED, **PAGING}, reply=list[int]
)
def list_dek_versions(tx: Transaction, request: Request) -> list[int]:
    """List a DEK's versions."""
    return page(request, deks.versions(tx, _series_in(tx, request), deleted=request.flag("deleted")))


@routes.add("DELETE", _DEK_OR_VERSION, on_subject("delete"), query={**_ALGORITHM, "permanent": bool, "force": bool})
def delete_dek(tx: Transaction, request: Request) -> None:
    """Delete a version of a DEK, or all. After a permanent delete, what it encrypted cannot be read."""
    series, version = _series_in(tx, request, changing=True), _version_in(request)
    deks.delete(tx, series, version, permanent=request.flag("permanent"), force=request.flag("force"))


@routes.add("POST", [path + "/undelete" for path in _DEK_OR_VERSION], on_subject("delete"), query=_ALGORITHM)
def undelete_dek(tx: Transaction, request: Request) -> None:
    """Undo the soft delete of a version of a DEK, or of all."""
    deks.undelete(tx, _series_in(tx, request, changing=True), _version_in(request))


def _shown(tx: Transaction, kek: KekRow) -> Kek:
    return kek.body(grants.shown_props(tx, kek))


def _subject_in(tx: Transaction, request: Request, *, changing: bool) -> str:
    name = names.within(request.context, request.params["subject"])
    return deks.own_or_aliased(tx, request.params["name"], name) if changing else deks.follow_alias(tx, name)


def _series_in(tx: Transaction, request: Request, *, changing: bool = False) -> deks.Series:
    algorithm = request.text("algorithm") or DEFAULT_ALGORITHM
    if algorithm not in ALGORITHMS:
        raise BadRequest(f"The algorithm {algorithm!r} is not one of {', '.join(ALGORITHMS)}")
    return deks.Series(request.params["name"], _subject_in(tx, request, changing=changing), algorithm)


def _version_in(request: Request) -> int | None:
    return version_in(request) if "version" in request.params else None
