"""Running a detector over a release."""

import os
import threading
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import msgspec
import numpy as np

from ..core import VERSION
from ..core.engine import Progress, Stage, silent
from ..core.errors import UserError
from ..core.files import PathLike, atomic_file, file_digest
from ..core.folders import own_folder
from ..core.journal import Journal
from ..core.models import Precision
from ..core.records import Record, write_json_list
from .coco import CATEGORY
from .detectors import PROMPTS, Detections, Detector, load_detector
from .predictions import MAX_BOXES, canonical_order
from .release import Release
from .run import DetectorSettings, Run, RunManifest
from .samples import Sample

_JOURNAL = "unfinished.jsonl"

_Row = tuple[list[float], float, str | None]
"""Box as x, y, width, height; score; class name."""


class _Found(Record, frozen=True):
    id: str
    per_prompt: list[msgspec.Raw]
    """Each a list of `_Row`, left unparsed until its own file is written."""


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
    if isinstance(detector, str):
        name, detector = load_detector(detector, model, precision, device)
    else:
        name = type(detector).__name__
    settings = DetectorSettings(
        name, getattr(detector, "model", None), precision, _prompts(name, detector, prompts)
    )
    manifest = RunManifest(
        detector=settings,
        release=release.identity,
        release_paths=_ways_to(release.path, Path(out)),
        made_with=VERSION,
    )
    with own_folder(out, manifest, same=("detector", "release")) as folder:
        if not _is_whole(folder):
            found = Journal(folder / _JOURNAL, _Found)
            _detect_all(release, detector, settings, found, progress)
            for index, file_name in enumerate(settings.files):
                with atomic_file(folder / file_name) as file:
                    write_json_list(file, _coco_rows(release, found, index))
            files = {file_name: file_digest(folder / file_name) for file_name in settings.files}
            msgspec.structs.replace(manifest, files=files).write(folder)
        (folder / _JOURNAL).unlink(missing_ok=True)
    return Run(folder)


def _prompts(name: str, detector: Detector, asked: Sequence[str] | None) -> tuple[str, ...]:
    if not detector.open_vocabulary:
        if asked:
            raise UserError(f"{name} has fixed classes and takes no prompt. Leave out --prompt.")
        return ()
    texts = [asked] if isinstance(asked, str) else asked or PROMPTS
    if not all(text.strip(" .") for text in texts):
        raise UserError("A prompt is empty. Give words, such as 'object on the street'.")
    return tuple(dict.fromkeys(text.strip() for text in texts))


def _ways_to(release: Path, run: Path) -> tuple[str, ...]:
    absolute = release.resolve()
    with suppress(ValueError):  # on Windows, no relative path leads to another drive
        return Path(os.path.relpath(absolute, run.resolve())).as_posix(), str(absolute)
    return (str(absolute),)


def _is_whole(folder: Path) -> bool:
    files = RunManifest.read(folder).files
    return bool(files) and all(
        (folder / name).is_file() and file_digest(folder / name) == expected
        for name, expected in files.items()
    )


def _detect_all(
    release: Release,
    detector: Detector,
    settings: DetectorSettings,
    found: Journal[_Found],
    progress: Progress,
) -> None:
    if len(found) < len(release) and (load := getattr(detector, "load", None)):
        load(settings.prompts)
    model_in_use = threading.Lock()

    def work(samples: Sequence[Sample]) -> Iterator[_Found]:
        images = [release.image(sample) for sample in samples]
        with model_in_use:
            answers = detector.detect(images, settings.prompts)
        if [len(answer) for answer in answers] != [len(settings.files)] * len(samples):
            raise UserError(
                f"{settings.name} must return a list for each image, which holds one Detections "
                "for each prompt, or a single one if it takes no prompts."
            )
        for sample, answer in zip(samples, answers, strict=True):
            rows = (_best_rows(each, settings.name, sample) for each in answer)
            yield _Found(sample.id, [msgspec.Raw(msgspec.json.encode(each)) for each in rows])

    Stage(
        f"Detecting with {settings.name}",
        work,
        batch_size=getattr(detector, "batch_size", 1),
        threads=2,  # one composes frames while the other has the model
        batch_key=lambda sample: release.scenes[sample.scene].frame,  # padding would move boxes
    ).run(release.samples, is_done=lambda it: it.id in found, keep=found.add, progress=progress)


def _best_rows(detections: Detections, name: str, sample: Sample) -> list[_Row]:
    boxes = np.array(detections.boxes, np.float64).reshape(-1, 4)
    scores = np.array(detections.scores, np.float64).reshape(-1)
    if not (np.isfinite(boxes).all() and np.isfinite(scores).all()):
        raise UserError(
            f"{name} returned NaN or infinity on {sample.id}. Check its weights and precision."
        )
    boxes[:, 2:] -= boxes[:, :2]
    if len(boxes) != len(scores) or (boxes[:, 2:] < 0).any():
        raise UserError(
            f"{name} returned malformed boxes on {sample.id}. "
            "Expected left, top, right, bottom in pixels, and one score for each."
        )
    boxes, labels = boxes.round(2), detections.labels
    best = canonical_order(np.zeros(len(scores), np.intp), boxes, scores)[:MAX_BOXES]
    return [
        (boxes[row].tolist(), float(scores[row]), None if labels is None else str(labels[row]))
        for row in best
    ]


def _coco_rows(release: Release, found: Journal[_Found], prompt: int) -> Iterator[list[Any]]:
    decoder = msgspec.json.Decoder(list[_Row])
    for image_id, sample in enumerate(release.samples, start=1):
        yield [
            {"image_id": image_id, "category_id": CATEGORY, "bbox": box, "score": score}
            | ({"label": label} if label else {})
            for box, score, label in decoder.decode(found[sample.id].per_prompt[prompt])
        ]
