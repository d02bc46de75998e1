"""A release: a folder that never changes, and how it opens."""

import hashlib
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cached_property, lru_cache
from itertools import pairwise
from typing import Self

import msgspec

from ...core.errors import UserError, some
from ...core.files import PathLike
from ...core.pictures import Pixels
from ..samples import Rejection, Sample, Scene, compose
from .files import ReleaseFiles
from .versions import Identity

LOWEST_IMAGE_ID = 10**8
SHOWN_FAULTS = 20


def fingerprint_of(samples: Iterable[Sample], scenes: Mapping[str, Scene]) -> str:
    """Hash decoded pixels, offsets and labels: all that a score depends on, and nothing else."""
    state = hashlib.sha256()
    for sample in samples:
        scene = scenes[sample.scene]
        patches = [(patch.pixels, patch.x, patch.y) for patch in sample.patches]
        labels = [(it.concept, it.box, it.mask.counts, it.target) for it in sample.objects]
        row = (sample.id, scene.group, scene.pixels, patches, labels, sample.crowd)
        marks = filter(None, (sample.control, sample.trial))
        state.update(msgspec.json.encode((*row, *marks)))
    return state.hexdigest()


def _misfits(samples: Sequence[Sample], scenes: Mapping[str, Scene], count: int) -> Iterator[str]:
    """What all readers rely on, and is quick to check. `verify` checks the rest."""
    if len(samples) != count:
        yield f"it has {len(samples):,} samples, and its manifest counts {count:,}"
    if len({sample.id for sample in samples}) < len(samples):
        yield "it has a repeated id"
    yield from (f"{it.id}: no scene {it.scene}" for it in samples if it.scene not in scenes)
    yield from (f"{it.id}: no object" for it in samples if not (it.objects or it.control))
    for before, sample in pairwise(samples):
        if (before.control and not sample.control) or bool(before.trial) != bool(sample.trial):
            yield f"{sample.id}: it is of another kind than the sample before it"


class Release:
    """A frozen benchmark, from a folder or `hf://OWNER/NAME@v1.0.0`.

    It opens lazily, and what is read is checked by its hash.
    """

    def __init__(self, path: PathLike | ReleaseFiles) -> None:
        files = path if isinstance(path, ReleaseFiles) else ReleaseFiles.open(path)
        self.address = files.address
        if files.manifest.patches_only:
            if not files.restored.exists():
                raise UserError(
                    f"{files} holds only painted patches. Add --source DIR, once, with your own "
                    f"download of {files.manifest.origin.scenes.name}.\n"
                    "In Python, call oddroad.builder.restore(RELEASE, source=DIR)."
                )
            files = ReleaseFiles(files.restored, cure=f"Delete {files.restored}, and add --source.")
        self.files, self.path, self.manifest = files, files.path, files.manifest
        self._background = lru_cache(maxsize=8)(self.scene_picture)

    @classmethod
    def open(cls, release: "PathLike | Self") -> Self:
        return release if isinstance(release, Release) else cls(release)

    def __len__(self) -> int:
        return self.manifest.counts.samples

    def __repr__(self) -> str:
        return f"<Release {self.identity}: {len(self)} samples>"

    @property
    def identity(self) -> Identity:
        return self.manifest.identity

    @property
    def fingerprint(self) -> str:
        return self.identity.fingerprint

    @property
    def is_scrod(self) -> bool:
        return "grid" in self.manifest.origin.recipe

    @cached_property
    def scenes(self) -> dict[str, Scene]:
        return {scene.id: scene for scene in self.files.records("scenes", Scene)}

    @cached_property
    def samples(self) -> list[Sample]:
        samples = list(self.files.records("samples", Sample))
        self.refuse(_misfits(samples, self.scenes, len(self)))
        return samples

    def refuse(self, faults: Iterable[str]) -> None:
        """If there are any."""
        if found := list(faults):
            listed = some(found, "\n  ", SHOWN_FAULTS)
            raise UserError(
                f"{self.files} would give wrong scores:\n  {listed}\nRelease its workspace again."
            )

    @cached_property
    def rejections(self) -> list[Rejection]:
        return list(self.files.records("rejected", Rejection))

    @cached_property
    def by_image_id(self) -> dict[int, Sample]:
        """The samples by COCO image id, which rises in their order and fits 32 bits.

        Ids start where the fingerprint says. So predictions that were made on another release, or
        renumbered from 1, name unknown images and are refused, where they would score wrongly.
        """
        first = LOWEST_IMAGE_ID + int(self.fingerprint, 16) % (19 * 10**8)
        return dict(enumerate(self.samples, start=first))

    def image(self, sample: Sample) -> Pixels:
        """The whole RGB frame."""
        background = self._background(self.scenes[sample.scene].pixels)
        return compose(background, sample.patches, self.patch_picture)

    def scene_picture(self, key: str) -> Pixels:
        return self.files.picture("scenes", key)

    def patch_picture(self, key: str) -> Pixels:
        return self.files.picture("patches", key)
