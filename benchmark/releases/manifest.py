"""What a release says about itself."""

from pathlib import Path
from typing import Annotated, Any

import msgspec

from ...core.files import digest, write_atomic
from ...core.folders import MANIFEST, Manifest
from ...core.models import ModelRef
from ...core.records import Record, to_json
from ..samples import Terms
from .versions import Identity, Sha256

UNSEALED = "-" * 64
MAX_SAMPLES = 10**7

Count = Annotated[int, msgspec.Meta(ge=0, le=10**9)]
FileName = Annotated[str, msgspec.Meta(pattern=r"\A\w[\w.-]*\Z")]


class Counts(Record, frozen=True, omit_defaults=True):
    samples: Annotated[int, msgspec.Meta(ge=1, le=MAX_SAMPLES)]
    scenes: Count
    drives: Count
    concepts: dict[str, Count]
    rejected: dict[str, Count]
    """Samples that were planned but are not in the release, by reason."""
    skipped_scenes: dict[str, Count]
    controls: dict[str, Count] = {}  # noqa: RUF012
    """Those of the samples that are controls, by kind."""


class Sought(Record, frozen=True):
    """A systematic error that a search confirmed."""

    detector: str
    where: dict[str, str]
    bar: float
    """The rate above which that detector's is high."""
    cure: tuple[str, str] | None
    """An attribute, and the value that removes the error."""


class Search(Record, frozen=True):
    detectors: tuple[str, ...]
    findings: tuple[Sought, ...]


class Origin(Record, frozen=True):
    """All that decides the pixels and labels, besides the source's own files."""

    recipe: dict[str, Any]
    seed: int
    built_with: str
    scenes: Terms
    objects: tuple[Terms, ...]
    objects_hash: str | None
    models: tuple[ModelRef, ...]
    planned: int | None = None
    """The samples that were built, rejects included. Format 1 does not say."""
    search: Search | None = None
    """If a search chose the images. Such a release is never ranked."""


class Audited(Record, frozen=True):
    accepted: Count
    """Paintings that nobody saw, on triage's word."""
    drawn: Count
    failed: Count
    """Of those that were drawn at random and reviewed."""
    failures_left: Count
    """Among the accepted: at most so many, with 95% confidence."""
    model: ModelRef | None


class Curation(Record, frozen=True):
    """Who decided what."""

    kept: dict[str, Count]
    rejected: dict[str, Count]
    corrected: Count
    repainted: Count
    unreviewed: Count
    audit: Audited | None


class ReleaseManifest(Manifest, frozen=True, kw_only=True, tag="release"):
    format: int = 2
    identity: Identity
    predecessor: Identity | None = None
    patches_only: bool = False
    """Whether all that comes from the source is left out, to be derived from it again."""
    made_with: str
    origin: Origin
    counts: Counts
    curation: Curation | None = None
    files: dict[FileName, Sha256]
    seal: str = UNSEALED
    """The SHA-256 of this file with dashes in this place: it covers what `files` cannot."""

    def write(self, folder: Path) -> None:
        seal = digest(to_json(msgspec.structs.replace(self, seal=UNSEALED)))
        write_atomic(folder / MANIFEST, to_json(msgspec.structs.replace(self, seal=seal)))
