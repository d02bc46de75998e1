"""Running a detector over a release."""

import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, suppress
from functools import cache, partial
from pathlib import Path
from typing import Any

import msgspec
import numpy as np

from ..core import VERSION
from ..core.cluster import Once, Scheduler, Work, Workers
from ..core.devices import Precision
from ..core.engine import Progress, Stage, silent
from ..core.errors import UserError, log
from ..core.files import PathLike, atomic_file, file_digest
from ..core.folders import kind_of, own_folder
from ..core.journal import Journal
from ..core.models import ModelRef, pinned
from ..core.records import Record, write_json_list
from . import coco_classes
from .detectors import Detector, is_built_in, load_detector
from .detectors.checked import CheckedDetector, Row
from .releases.coco import CATEGORY
from .releases.release import Release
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
    workers: int | None = None,
    scheduler: Scheduler = None,
    progress: Progress = silent,
) -> Run:
    """Store a detector's best boxes for each image and prompt. An unfinished run is continued."""
    release = Release.open(release)
    checked = Once(partial(_checked, detector, model, precision, device, prompts, release.is_scrod))
    with _pinned_to(_model_of(Path(out))):
        settings = checked().settings
    crew = Workers(workers, scheduler, device, is_built_in(detector))
    with crew, _pinned_to(settings.model):
        stage = cache(partial(_stage, release, checked, crew))  # a finished run loads no model
        manifest = RunManifest(
            detector=settings,
            release=release.identity,
            release_paths=_ways_to(release, Path(out)),
            made_with=VERSION,
            witness=() if settings.model else _witness(release, stage()),
        )
        with own_folder(out, manifest) as folder:
            _complete(folder, manifest, release, stage, progress)
    return Run(folder)


def _checked(
    detector: str | Detector,
    model: str | None,
    precision: Precision,
    device: str | None,
    prompts: Sequence[str] | None,
    is_scrod: bool,
) -> CheckedDetector:
    return CheckedDetector(*load_detector(detector, model, precision, device), prompts, is_scrod)


def _model_of(out: Path) -> ModelRef | None:
    """The one that this folder was started with, if it was."""
    return RunManifest.read(out).detector.model if kind_of(out) == "run" else None


def _pinned_to(model: ModelRef | None) -> AbstractContextManager[None]:
    return pinned([model] if model else [])


def _stage(
    release: Release, checked: Once[CheckedDetector], crew: Workers
) -> Stage[Sample, _Found]:
    settings = checked().settings
    opened = Once(partial(_reopened, str(release.files), release.fingerprint), release)
    return crew.stage(
        f"Detecting with {settings.name}",
        lambda: _work(checked().loaded(settings), opened()),
        name_of=lambda sample: sample.id,
        batch_key=lambda sample: release.scenes[sample.scene].frame,  # padding would move boxes
    )


def _reopened(place: str, fingerprint: str) -> Release:
    """On a worker, whose machine may have something else under that name."""
    if (release := Release(place)).fingerprint != fingerprint:
        raise UserError(f"A worker finds another release at {place}. Give all the same.")
    return release


def _work(detector: CheckedDetector, release: Release) -> Work[Sample, _Found]:
    def do(samples: Sequence[Sample]) -> Iterator[_Found]:
        answers = detector({sample.id: release.image(sample) for sample in samples})
        for sample, answer in zip(samples, answers, strict=True):
            yield _Found(sample.id, [msgspec.Raw(msgspec.json.encode(it)) for it in answer])

    return Work(do, detector.batch_size)


def _complete(
    folder: Path,
    manifest: RunManifest,
    release: Release,
    stage: Callable[[], Stage[Sample, _Found]],
    progress: Progress,
) -> None:
    """Boxes go into a journal as they are found, and from there into the results files."""
    stored = RunManifest.read(folder)
    _check_witness(stored, manifest, folder)
    if _is_whole(stored, folder):
        log.info(f"The run {folder} was finished already.")
    else:
        found = Journal(folder / _JOURNAL, _Found)
        if len(found) < len(release):
            stage().run(
                sorted(release.samples, key=lambda it: it.scene),  # so each is decoded once
                is_done=lambda sample: sample.id in found,
                keep=found.add,
                progress=progress,
            )
        _write_results(manifest, release, found, folder)
    (folder / _JOURNAL).unlink(missing_ok=True)


def _write_results(
    manifest: RunManifest, release: Release, found: Journal[_Found], folder: Path
) -> None:
    names = manifest.detector.files
    for prompt, name in enumerate(names):
        with atomic_file(folder / name) as file:
            write_json_list(file, _coco_rows(release, found, prompt))
    files = {name: file_digest(folder / name) for name in names}
    msgspec.structs.replace(manifest, files=files).write(folder)


def _witness(release: Release, stage: Stage[Sample, _Found]) -> tuple[float, ...]:
    """What a detector that names no model is known by: its best box in three images."""
    found = (stage.collect([release.samples[at]])[0] for at in (0, len(release) // 2, -1))
    answers = (msgspec.json.decode(each.per_prompt[0], type=list[Row]) for each in found)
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
