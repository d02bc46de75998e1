"""Running a detector over a release."""

import os
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import msgspec
import numpy as np

from ..core import VERSION
from ..core.devices import Precision
from ..core.engine import Progress, Stage, silent
from ..core.errors import UserError, log
from ..core.files import PathLike, atomic_file, file_digest
from ..core.folders import kind_of, own_folder
from ..core.journal import Journal
from ..core.models import pinned
from ..core.records import Record, write_json_list
from . import coco_classes
from .coco import CATEGORY
from .detectors import Detector, load_detector
from .detectors.checked import CheckedDetector, Row
from .release import Release
from .run import Run, RunManifest
from .samples import Sample

_JOURNAL = "unfinished.jsonl"


class _Found(Record, frozen=True):
    id: str
    per_prompt: list[msgspec.Raw]
    """Each a list of `Row`, left unparsed until its own file is written."""


def detect(
    release: PathLike | Release,
    detector: str | Detector,
    out: PathLike,
    *,
    prompts: Sequence[str] | None = None,
    model: str | None = None,
    precision: Precision = "fp32",
    device: str | None = None,
    progress: Progress = silent,
) -> Run:
    """Store a detector's best boxes for each image and prompt. An unfinished run is continued."""
    release = Release.open(release)
    earlier = RunManifest.read(out).detector.model if kind_of(Path(out)) == "run" else None
    with pinned([earlier] if earlier else []):
        loaded = load_detector(detector, model, precision, device)
        checked = CheckedDetector(*loaded, prompts, needs_classes=release.is_scrod)
    settings = checked.settings
    manifest = RunManifest(
        detector=settings,
        release=release.identity,
        release_paths=_ways_to(release, Path(out)),
        made_with=VERSION,
        witness=() if settings.model else _witness(release, checked),
    )
    with own_folder(out, manifest) as folder:
        stored = RunManifest.read(folder)
        _check_witness(stored, manifest, folder)
        if _is_whole(stored, folder):
            log.info(f"The run {folder} was finished already.")
        else:
            found = Journal(folder / _JOURNAL, _Found)
            _detect_all(release, checked, found, progress)
            for index, file_name in enumerate(settings.files):
                with atomic_file(folder / file_name) as file:
                    write_json_list(file, _coco_rows(release, found, index))
            files = {file_name: file_digest(folder / file_name) for file_name in settings.files}
            msgspec.structs.replace(manifest, files=files).write(folder)
        (folder / _JOURNAL).unlink(missing_ok=True)
    return Run(folder)


def _witness(release: Release, detector: CheckedDetector) -> tuple[float, ...]:
    """Its best box in the first, middle and last image."""
    detector.load()
    samples = (release.samples[index] for index in (0, len(release) // 2, -1))
    answers = (detector({it.id: release.image(it)})[0][0] for it in samples)
    return tuple(value for rows in answers for box, score, _ in rows[:1] for value in (*box, score))


def _check_witness(stored: RunManifest, now: RunManifest, folder: Path) -> None:
    """The same name may hide new weights or new code."""
    old, new = stored.witness, now.witness
    if len(old) != len(new) or not np.allclose(old, new, rtol=2e-3, atol=0):
        raise UserError(
            f"{now.detector.name} now finds other boxes than when it started the run {folder}. "
            "Choose a new folder."
        )


def _ways_to(release: Release, run: Path) -> tuple[str, ...]:
    if release.address:
        return (str(release.address),)
    absolute = release.path.resolve()
    with suppress(ValueError):  # on Windows, no relative path leads to another drive
        return Path(os.path.relpath(absolute, run.resolve())).as_posix(), str(absolute)
    return (str(absolute),)


def _is_whole(manifest: RunManifest, folder: Path) -> bool:
    return bool(manifest.files) and all(
        (folder / name).is_file() and file_digest(folder / name) == expected
        for name, expected in manifest.files.items()
    )


def _detect_all(
    release: Release, detector: CheckedDetector, found: Journal[_Found], progress: Progress
) -> None:
    if len(found) < len(release):
        detector.load()

    def work(samples: Sequence[Sample]) -> Iterator[_Found]:
        answers = detector({sample.id: release.image(sample) for sample in samples})
        for sample, answer in zip(samples, answers, strict=True):
            yield _Found(sample.id, [msgspec.Raw(msgspec.json.encode(rows)) for rows in answer])

    Stage(
        f"Detecting with {detector.settings.name}",
        work,
        batch_size=detector.batch_size,
        threads=2,  # one composes frames while the other has the model
        batch_key=lambda sample: release.scenes[sample.scene].frame,  # padding would move boxes
    ).run(release.samples, is_done=lambda it: it.id in found, keep=found.add, progress=progress)


def _coco_rows(release: Release, found: Journal[_Found], prompt: int) -> Iterator[list[Any]]:
    def category(label: str | None) -> int:
        return coco_classes.IDS.get(str(label).lower(), 0) if release.is_scrod else CATEGORY

    decoder = msgspec.json.Decoder(list[Row])
    for image_id, sample in release.by_image_id.items():
        yield [
            {"image_id": image_id, "category_id": category(label), "bbox": box, "score": score}
            | ({"label": label} if label else {})
            for box, score, label in decoder.decode(found[sample.id].per_prompt[prompt])
        ]
