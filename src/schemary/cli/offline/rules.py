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
from schemary.transfer.git.layout import read_file_text
from schemary.transfer.git.listings import Listing, ManifestIndex
from schemary.transfer.git.manifest import digest

Loaders = Callable[[Tree, str | None], Loader]


def findings_on(checkout: Checkout, manifest: ManifestIndex, listing: Listing, loaders: Loaders) -> list[Finding]:
    """Of a subject's last version, unless the commit has just that."""
    config = manifest.in_force(listing.subject).config
    if Contract.of(listing.entry).once_registered(config).rule_set is None:
        return []
    new = _version(manifest, listing, loaders(DISK, listing.entry.type))
    latest, entries = None, []
    with suppress(BadFile):
        if earlier := checkout.manifests_then.at(manifest.folder):
            entries = earlier.subjects.get(listing.subject, [])
            last = Listing(listing.subject, entries or [listing.entry], -1)
            if checkout.commit.holds(earlier.path(last.entry)):
                latest = _version(earlier, last, loaders(checkout.commit, last.entry.type))
    pulled = listing.entry.pulled
    if pulled == digest(read_file_text(manifest.path(listing.entry))) and pulled not in (e.pulled for e in entries):
        # What this change pulled is in the registry already.
        return []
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
