"""A version's text and references as Apicurio sees them, and finding versions by ID, hash or text."""

from collections.abc import Iterable, Sequence
from hashlib import sha256

import msgspec

from schemary.formats.errors import InvalidSchema
from schemary.formats.source import Source
from schemary.model import names
from schemary.model.contracts import Reference
from schemary.registry.apicurio import catalog
from schemary.registry.apicurio.addresses import Address, address, address_of
from schemary.registry.apicurio.canonical import canonical_form
from schemary.registry.apicurio.errors import Cause, Missing, RuleViolated, Thing
from schemary.registry.apicurio.rows import Draft, Link, Revision
from schemary.registry.engine.indexes import Index
from schemary.registry.engine.schema_rows import Content, Version
from schemary.registry.engine.state import State
from schemary.registry.engine.transaction import Transaction
from schemary.registry.errors import SchemaNotFound
from schemary.registry.subjects import analysis, queries, references
from schemary.runtime.cache import SizedCache

BOM = "\ufeff"

_BY_TEXT = Index(Content, lambda content: ((content.context, hash_of(as_sent(content))),))
_REFERRING = Index(Content, lambda content: (True,) if content.references else ())
# By the row's identity, which is safe because the entry keeps the row alive.
_hashes: SizedCache[int, tuple[Content, set[str]]] = SizedCache(200_000)


def as_sent(content: Content) -> str:
    return content.original or content.text


def text_of(state: State, of: Revision) -> str:
    return of.text if isinstance(of, Draft) else as_sent(state.content(of))


def hash_of(text: str, links: Sequence[Link] = (), *, default_group: str | None = None) -> str:
    """Apicurio's contentHash."""
    return sha256(text.encode() + (serialized(links, default_group) if links else b"")).hexdigest()


def serialized(links: Iterable[Link], default_group: str | None = None) -> bytes:
    """As Apicurio hashes and exports references."""
    return msgspec.json.encode(
        [
            {
                "groupId": default_group if link.group == names.DEFAULT_GROUP else link.group,
                "artifactId": link.artifact,
                "version": link.label,
                "name": link.name,
            }
            for link in links
        ]
    )


def links_of(state: State, of: Revision) -> Sequence[Link]:
    return of.links if isinstance(of, Draft) else links_in(state, state.content(of))


def links_in(state: State, content: Content) -> list[Link]:
    links = []
    for reference in content.references:
        where = address_of(state, references.target(content.context, reference)[0])
        found = target_of(state, content, reference)
        links.append(Link(reference.name, where.group, where.artifact, found.label if found else None))
    return links


def target_of(state: State, content: Content, reference: Reference) -> Version | None:
    """None only if the reference was already dangling when it was imported."""
    subject, number = references.target(content.context, reference)
    return queries.pick(state.subjects.get(subject, ()), number, deleted=True)


def inbound(tx: Transaction, to: Revision) -> list[tuple[Version, str]]:
    """The versions that refer to this one and that the caller may see, each with its name for it."""
    if isinstance(to, Draft):
        return []
    return [
        (referrer, reference.name)
        for referrer in sorted(references.visible_referrers(tx, to, deleted=True), key=lambda v: v.global_id)
        for reference in tx.state.content(referrer).references
        if references.target(names.context_of(referrer.subject), reference) == (to.subject, to.number)
    ]


def references_for(tx: Transaction, context: str, links: Iterable[Link]) -> tuple[Reference, ...]:
    """A link with no version is to the latest."""
    found, causes = [], []
    for link in links:
        where = address(context, link.group, link.artifact)
        try:
            target = catalog.revision(tx, "read", where, link.label or catalog.NEWEST)
        except Missing as error:
            causes.append(Cause(f"The reference '{link.name}' leads nowhere. {error}", link.name))
            continue
        if target.state in ("DRAFT", "DISABLED"):
            causes.append(Cause(f"The reference '{link.name}' is to a version that is {target.state}.", link.name))
        found.append(Reference(link.name, names.split(where.subject)[1], target.number))
    if causes:
        raise RuleViolated("INTEGRITY", causes)
    return tuple(found)


def by_global_id(tx: Transaction, context: str, global_id: int) -> Version:
    for found in tx.find(catalog.BY_GLOBAL_ID, (context, global_id)):
        if tx.may("read", found.subject) and queries.shown(tx, found):
            # While the rules are waived, this logs the refusal that was due.
            tx.require("read", found.subject)
            return found
    raise _unknown(tx, "Artifact", f"with global ID {global_id}")


def by_content_id(tx: Transaction, context: str, id: int) -> Version:
    try:
        return queries.by_id(tx, id, names.qualify(context))
    except SchemaNotFound:
        raise Missing("Content", f"with ID {id}") from None


def by_hash(tx: Transaction, context: str, digest: str) -> Version:
    state, key = tx.state, (context, digest.lower())
    found = [content for content in tx.find(_BY_TEXT, key) if not content.references]
    if not found and tx.find(_REFERRING, True):
        found = state.derived(_referring, Content).get(key, [])
    for content in sorted(found, key=lambda content: content.id):
        if any(tx.may("read", holder.subject) for holder in state.holders(content.key)):
            return by_content_id(tx, context, content.id)
    raise _unknown(tx, "Content", f"with hash '{digest}'")


def look_up(tx: Transaction, where: Address, text: str, links: Sequence[Link] | None, *, canonical: bool) -> Version:
    """The artifact's newest version that has this content and is not disabled."""
    catalog.require(tx, "read", where)
    live = queries.live(catalog.versions(tx.state, where.subject))
    if found := matching(tx, live, text, links, canonical=canonical):
        return found[-1]
    raise Missing("Artifact", f"{where} with this content")


async def holding(state: State, context: str, text: str) -> list[Version]:
    """The versions that have exactly this text. Checks no permission."""
    await state.build_gradually(_BY_TEXT)
    return [v for content in state.find(_BY_TEXT, (context, hash_of(text))) for v in state.holders(content.key)]


def matching(
    tx: Transaction, versions: Iterable[Version], text: str, links: Sequence[Link] | None, *, canonical: bool
) -> list[Version]:
    """Those of the versions that have this text, or one with its canonical form. `links` of None match any."""
    state = tx.state
    chosen = [
        version
        for version in versions
        if (canonical or as_sent(state.content(version)) == text)
        and (links is None or _same_links(links, links_of(state, version)))
    ]
    if not canonical:
        return chosen
    # The text is read with each version's own references, since a search sends none.
    kinds = {(c.context, c.format, c.references): version for version in chosen if (c := state.content(version))}
    probes = [source_of(state, version) for version in kinds.values()]
    sent = [Source(probe.format, text.removeprefix(BOM), probe.references) for probe in probes]
    wanted = set(analysis.identities(tx, sent, canonical_form))
    digests = analysis.version_identities(tx, chosen, lambda version: source_of(state, version), canonical_form)
    return [version for version, digest in zip(chosen, digests, strict=True) if digest in wanted]


def source_of(state: State, version: Version) -> Source:
    """Without its references, if an import left one of them dangling."""
    content = state.content(version)
    try:
        return references.source_of(state, content)
    except InvalidSchema:
        return Source(content.format, content.text)


def _referring(state: State) -> dict[tuple[str, str], list[Content]]:
    """By context and hash. With references a hash covers their labels, which are in other rows, so no index can."""
    result: dict[tuple[str, str], list[Content]] = {}
    for content in state.find(_REFERRING, True):
        if not (known := _hashes.get(id(content))):
            # Apicurio hashes the default group as its client spelled it.
            text, links = as_sent(content), links_in(state, content)
            digests = {hash_of(text, links), hash_of(text, links, default_group=names.DEFAULT_GROUP)}
            known = _hashes.put(id(content), (content, digests), 1)
        for digest in known[1]:
            result.setdefault((content.context, digest), []).append(content)
    return result


def _same_links(sent: Sequence[Link], stored: Sequence[Link]) -> bool:
    """In any order, because serializers keep references in a set."""
    places = {(link.name, link.group, link.artifact): link.label for link in stored}
    return {link.name for link in sent} == {link.name for link in stored} and all(
        (key := (link.name, link.group, link.artifact)) in places and link.label in (None, places[key]) for link in sent
    )


def _unknown(tx: Transaction, thing: Thing, which: str) -> Missing:
    # Only someone who could have read any schema learns that there is none.
    tx.require("read")
    return Missing(thing, which)
