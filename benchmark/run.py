"""A run: one detector's predictions on one release, as a COCO results file per prompt."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Annotated

import numpy as np
from msgspec import Meta

from ..core.engine import Progress, Stage, silent
from ..core.errors import UserError, log, plural
from ..core.files import PathLike, digest, inside, read_bytes
from ..core.folders import MANIFEST, Manifest
from ..core.hub import Address
from ..core.models import ModelRef
from ..core.records import Record
from .predictions import MAX_BOXES, Predictions
from .readers import BoxFormat, parse_results, read_files
from .releases.release import Release
from .releases.versions import Identity
from .truth import Truth


class DetectorSettings(Record, frozen=True):
    """All that decides a run's boxes."""

    name: str
    model: ModelRef | None
    precision: str
    prompts: tuple[str, ...]
    """Empty for a closed-set detector."""

    @property
    def files(self) -> dict[str, str | None]:
        """The name of each results file, with its prompt."""
        if not self.prompts:
            return {"results.json": None}
        return {f"p{number}.json": text for number, text in enumerate(self.prompts, start=1)}


class RunManifest(Manifest, frozen=True, kw_only=True, tag="run"):
    detector: DetectorSettings
    release: Identity
    release_paths: Annotated[tuple[str, ...], Meta(min_length=1)]
    """Where the release was: on the Hub; or from the run and from the root, to survive a move."""
    made_with: str
    witness: tuple[float, ...] = ()
    """For a detector that names no model: some of its boxes, to know it again by."""
    files: dict[str, str] = {}  # noqa: RUF012
    """Each results file's SHA-256. Empty until the run is finished."""

    def binding(self) -> dict[str, object]:
        return {"detector": self.detector, "release": self.release.fingerprint}


class Run:
    """A finished run: one detector's boxes on one release. It serves wherever its path does."""

    def __init__(self, path: PathLike) -> None:
        self.path = Path(path)
        inside(self.path, MANIFEST)
        self.manifest = RunManifest.read(path)
        if not self.manifest.files:
            raise UserError(f"The run {path} is not finished. Repeat its `oddroad detect` command.")

    @classmethod
    def open(cls, run: PathLike) -> "Run":
        return run if isinstance(run, Run) else cls(run)

    def __fspath__(self) -> str:
        return str(self.path)

    def __repr__(self) -> str:
        return f"<Run of {self.manifest.detector.name} on {self.manifest.release}>"

    def find_release(self, *candidates: Release, cure: str = "Name it with --release.") -> Release:
        """The release that this run was made on: one of `candidates`, or where it was then."""
        wanted = self.manifest.release
        for release in candidates:
            if release.fingerprint == wanted.fingerprint:
                return release
        for place in self.manifest.release_paths:
            try:
                release = Release(place if Address.parse(place) else self.path / place)
            except UserError:
                continue
            if release.fingerprint == wanted.fingerprint:
                return release
        raise UserError(
            f"The run {self.path} was made on {wanted} (fingerprint {wanted.fingerprint[:12]}), "
            f"which is no longer at {self.manifest.release_paths[-1]}.\n{cure}"
        )

    def check_made_on(self, release: Identity | None) -> None:
        made_on = self.manifest.release
        if release is None or release.fingerprint != made_on.fingerprint:
            given = "a COCO file that names no release"
            if release:
                given = f"{release} ({release.fingerprint[:12]})"
            raise UserError(
                f"The run {self.path} was made on {made_on} ({made_on.fingerprint[:12]}), but the "
                f"ground truth is {given}.\nGive that release, or run the detector on this one."
            )

    def predictions(self, truth: Truth, progress: Progress = silent) -> list[Predictions]:
        self.check_made_on(truth.release)
        prompts = self.manifest.detector.files

        def read(names: Sequence[str]) -> Iterator[Predictions]:
            for name in names:
                path = inside(self.path, name)
                data = read_bytes(path)
                if digest(data) != self.manifest.files.get(name):
                    raise UserError(
                        f"{path} has changed. Repeat the run's `oddroad detect` command."
                    )
                yield parse_results(data, path, truth, prompts[name], "xywh")

        return Stage("Reading predictions", read, threads=1).collect(list(prompts), progress)


def as_run(source: PathLike) -> Run | None:
    """The run that `source` is; None if it is to be read as files."""
    return Run.open(source) if Path(source, MANIFEST).exists() else None


def read_predictions(
    source: PathLike, truth: Truth, box_format: BoxFormat | None = None, progress: Progress = silent
) -> list[Predictions]:
    """The predictions for each prompt, from a run or from a file."""
    run = as_run(source)
    per_prompt = (
        run.predictions(truth, progress) if run else read_files(Path(source), truth, box_format)
    )
    for predictions in per_prompt:
        _note_surprises(predictions, len(truth.scored_images))
    return per_prompt


def _note_surprises(predictions: Predictions, images: int) -> None:
    which = f" for '{predictions.prompt}'" if predictions.prompt else ""
    per_image = np.bincount(predictions.image)[:images]
    if (covered := np.count_nonzero(per_image)) < images:
        log.warning(
            f"{covered:,} of {plural(images, 'image')} have predictions{which}. "
            "Objects in the others count as missed."
        )
    if dropped := int((per_image - MAX_BOXES).clip(min=0).sum()):
        log.warning(
            f"Only each image's best {MAX_BOXES} boxes count: "
            f"{plural(dropped, 'row')}{which} left out."
        )
