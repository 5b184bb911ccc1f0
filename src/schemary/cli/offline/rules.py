"""For `check --against`: what a registry would say to the rules that a manifest gives a subject."""

from collections.abc import Callable
from contextlib import suppress

from schemary.cli.offline.checkout import DISK, Checkout
from schemary.contracts.admission.versions import Contracted
from schemary.formats.findings import Finding
from schemary.offline.checking import rule_verdict
from schemary.offline.files import BadFile, Tree
from schemary.offline.loader import Loader
from schemary.transfer.git.contracts import Contract, configured_rules
from schemary.transfer.git.listings import Listing, ManifestIndex

Loaders = Callable[[Tree, str | None], Loader]


def findings_on(checkout: Checkout, manifest: ManifestIndex, listing: Listing, loaders: Loaders) -> list[Finding]:
    """Of a subject's last version, unless the commit has just that."""
    config = manifest.in_force(listing.subject).config
    if Contract.of(listing.entry).once_registered(config).rule_set is None:
        return []
    new = _version(manifest, listing, loaders(DISK, listing.entry.type))
    latest = None
    with suppress(BadFile):
        earlier = checkout.manifests_then.at(manifest.folder)
        entries = (earlier.subjects.get(listing.subject) if earlier else None) or [listing.entry]
        last = Listing(listing.subject, entries, len(entries) - 1)
        if earlier and checkout.commit.holds(earlier.path(last.entry)):
            latest = _version(earlier, last, loaders(checkout.commit, last.entry.type))
    if latest and (latest.source.key, *latest[1:]) == (new.source.key, *new[1:]):
        return []
    if listing.position and (latest is None or len(listing.entries) > len(entries)):
        # The change adds entries, so it follows the one before it.
        before = listing._replace(position=listing.position - 1)
        latest = _version(manifest, before, loaders(DISK, before.entry.type))
    return rule_verdict(new, latest, configured_rules(config))


def _version(manifest: ManifestIndex, listing: Listing, loader: Loader) -> Contracted:
    contract = Contract.of(listing.entry).once_registered(manifest.in_force(listing.subject).config)
    return Contracted(loader.load(manifest.path(listing.entry)), *contract)
