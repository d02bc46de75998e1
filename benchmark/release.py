"""A release: a folder that never changes, and how it opens."""

import hashlib
from collections.abc import Iterable, Iterator, Mapping
from functools import cached_property, lru_cache
from pathlib import Path
from typing import Annotated, Any, Self, TypeVar

import msgspec

from ..core.errors import UserError
from ..core.files import PathLike, digest, read_bytes, write_atomic
from ..core.folders import MANIFEST, Manifest
from ..core.models import ModelRef
from ..core.pictures import Pixels, decode_stored
from ..core.records import Record, to_json
from ..core.shards import ShardReader
from .samples import Sample, Scene, Terms, compose

T = TypeVar("T")

CURE = "Get a fresh copy of the release."
_UNSEALED = "-" * 64

FileName = Annotated[str, msgspec.Meta(pattern=r"\A\w[\w.-]*\Z")]
Sha256 = Annotated[str, msgspec.Meta(pattern=r"\A[0-9a-f]{64}\Z")]


class Identity(Record, frozen=True):
    """How runs and boards refer to a release. The fingerprint alone decides."""

    name: str
    version: str
    fingerprint: Sha256

    def __str__(self) -> str:
        return f"{self.name} {self.version}"


class Counts(Record, frozen=True, omit_defaults=True):
    samples: int
    scenes: int
    drives: int
    concepts: dict[str, int]
    rejected: dict[str, int]
    """Samples that were planned but are not in the release, by reason."""
    skipped_scenes: dict[str, int]
    controls: dict[str, int] = {}  # noqa: RUF012
    """Those of the samples that are controls, by kind."""


class Origin(Record, frozen=True):
    """All that decides the pixels and labels, besides the source's own files."""

    recipe: dict[str, Any]
    seed: int
    built_with: str
    scenes: Terms
    objects: tuple[Terms, ...]
    objects_hash: str | None
    models: tuple[ModelRef, ...]


class Audited(Record, frozen=True):
    accepted: int
    """Paintings that nobody saw, on triage's word."""
    drawn: int
    failed: int
    """Of those that were drawn at random and reviewed."""
    failures_left: int
    """Among the accepted: at most so many, with 95% confidence."""
    model: ModelRef | None


class Curation(Record, frozen=True):
    """Who decided what."""

    kept: dict[str, int]
    rejected: dict[str, int]
    corrected: int
    repainted: int
    unreviewed: int
    audit: Audited | None


class ReleaseManifest(Manifest, frozen=True, kw_only=True, tag="release"):
    identity: Identity
    made_with: str
    origin: Origin
    counts: Counts
    curation: Curation | None = None
    files: dict[FileName, Sha256]
    seal: str = _UNSEALED
    """The SHA-256 of this file with dashes in this place: it covers what `files` cannot."""

    def write(self, folder: Path) -> None:
        seal = digest(to_json(msgspec.structs.replace(self, seal=_UNSEALED)))
        write_atomic(folder / MANIFEST, to_json(msgspec.structs.replace(self, seal=seal)))


def fingerprint_of(samples: Iterable[Sample], scenes: Mapping[str, Scene]) -> str:
    """Hash decoded pixels, offsets and labels: all that a score depends on, and nothing else."""
    state = hashlib.sha256()
    for sample in samples:
        scene = scenes[sample.scene]
        patches = [(patch.pixels, patch.x, patch.y) for patch in sample.patches]
        labels = [(it.concept, it.box, it.mask.counts, it.target) for it in sample.objects]
        row = (sample.id, scene.group, scene.pixels, patches, labels, sample.crowd)
        state.update(msgspec.json.encode((*row, sample.control) if sample.control else row))
    return state.hexdigest()


class Release:
    """A release, opened lazily. Whatever is read from it is checked against its hash."""

    def __init__(self, path: PathLike) -> None:
        self.path = Path(path)
        self.manifest = ReleaseManifest.read(path)
        unsealed = read_bytes(self.path / MANIFEST).replace(
            self.manifest.seal.encode(), _UNSEALED.encode()
        )
        if digest(unsealed) != self.manifest.seal:
            raise UserError(f"{self.path / MANIFEST} has changed. {CURE}")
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

    @cached_property
    def scenes(self) -> dict[str, Scene]:
        return {scene.id: scene for scene in self._records("scenes", Scene)}

    @cached_property
    def samples(self) -> list[Sample]:
        return list(self._records("samples", Sample))

    @cached_property
    def by_image_id(self) -> dict[int, Sample]:
        """The samples by COCO image id, which rises in their order and fits 32 bits.

        Ids start where the fingerprint says. So predictions that were made on another release, or
        renumbered from 1, name unknown images and are refused, where they would score wrongly.
        """
        first = 10**8 + int(self.fingerprint, 16) % (19 * 10**8)
        return dict(enumerate(self.samples, start=first))

    def image(self, sample: Sample) -> Pixels:
        """The whole RGB frame."""
        background = self._background(self.scenes[sample.scene].pixels)
        return compose(background, sample.patches, self.patch_picture)

    def scene_picture(self, key: str) -> Pixels:
        return self._picture(self._scene_shards, key)

    def patch_picture(self, key: str) -> Pixels:
        return self._picture(self._patch_shards, key)

    def _picture(self, shards: ShardReader, key: str) -> Pixels:
        return decode_stored(shards.read(f"{key}.png"), key, f"{key}.png in {self.path}", CURE)

    @cached_property
    def _scene_shards(self) -> ShardReader:
        return ShardReader(self._shards("scenes", ".zip"), CURE)

    @cached_property
    def _patch_shards(self) -> ShardReader:
        return ShardReader(self._shards("patches", ".zip"), CURE)

    def _shards(self, stem: str, suffix: str) -> list[Path]:
        names = sorted(self.manifest.files)
        return [self.path / it for it in names if it.startswith(stem) and it.endswith(suffix)]

    def _records(self, stem: str, shape: type[T]) -> Iterator[T]:
        for path in self._shards(stem, ".jsonl"):
            data = read_bytes(path)
            if digest(data) != self.manifest.files[path.name]:
                raise UserError(f"{path} has changed. {CURE}")
            try:
                yield from msgspec.json.Decoder(shape).decode_lines(data)
            except ValueError as error:
                raise UserError(f"{path} has the wrong content: {error}. {CURE}") from error
