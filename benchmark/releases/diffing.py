"""What changed from one release to another."""

from typing import NamedTuple

from ...core.files import PathLike
from ...core.records import Record
from ..samples import Sample
from .release import Release
from .versions import Identity, least_version_after


class Difference(Record, frozen=True, kw_only=True):
    """What changed from one release to another. Its lists hold samples' ids."""

    before: Identity
    after: Identity
    added: list[str]
    removed: list[str]
    repainted: list[str]
    """Other pixels, whatever their labels."""
    relabelled: list[str]
    """The same pixels, with another box, mask, concept, crowd box or drive."""
    unchanged: int
    comparable: bool
    """Whether a score on one holds for the other: they have one fingerprint."""
    least_version: str
    """The lowest that `after` may have as the successor of `before`."""


def diff(before: PathLike | Release, after: PathLike | Release) -> Difference:
    """List the samples that were added, removed, repainted or relabelled between releases.

    It reads no pictures: their hashes tell.
    """
    before, after = Release.open(before), Release.open(after)
    old, new = ({it.id: _content(each, it) for it in each.samples} for each in (before, after))
    shared = [key for key in new if key in old]
    changed = [key for key in shared if old[key] != new[key]]
    return Difference(
        before=before.identity,
        after=after.identity,
        added=[key for key in new if key not in old],
        removed=[key for key in old if key not in new],
        repainted=[key for key in changed if old[key].pixels != new[key].pixels],
        relabelled=[key for key in changed if old[key].pixels == new[key].pixels],
        unchanged=len(shared) - len(changed),
        comparable=before.fingerprint == after.fingerprint,
        least_version=str(least_version_after(before.identity, after.fingerprint)),
    )


class _Content(NamedTuple):
    pixels: object
    labels: object


def _content(release: Release, sample: Sample) -> _Content:
    scene = release.scenes[sample.scene]
    labels = sample.objects, sample.crowd, sample.control, sample.trial, scene.group
    return _Content((scene.pixels, sample.patches), labels)
