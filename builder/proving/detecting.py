"""Detectors: as the model on trial, and as the judge of a painting."""

from collections.abc import Sequence

import numpy as np
from pycocotools.mask import iou as box_ious
from skimage import data

from ...benchmark import coco_classes
from ...benchmark.detectors import load_detector
from ...benchmark.detectors.checked import CheckedDetector, Row
from ...benchmark.geometry import Box
from ...core.pictures import Pixels
from .known import CUP
from .trial import Outcome, Setup

JUDGE = "detr"

_LEAST_IOU = 0.5
_WORST_RANK = 10
_LEAST_SCORE = 0.5  # of the judge
_LEAST_OVERLAP = 0.2  # a painted thing need not fill its area


def finds_the_cup(name: str, setup: Setup) -> Outcome:
    """In two places, since an untrained detector may box the middle of any picture."""
    name, detector = load_detector(name, setup.model, setup.precision or "fp32", setup.device)
    prompts = ("cup", coco_classes.PROMPT) if detector.open_vocabulary else None
    checked = CheckedDetector(name, detector, prompts)
    checked.loaded(checked.settings)
    photo = data.coffee()
    shift = photo.shape[1] // 2
    moved = np.pad(photo, ((0, 0), (shift, 0), (0, 0)), constant_values=128)
    answers = checked({"the cup": photo, "the moved cup": moved})
    found = [
        _best("cup", rows, cup)
        for answer, cup in zip(answers, (CUP, CUP.moved(shift, 0)), strict=True)
        for rows in answer
    ]
    worst = min(found)
    return Outcome(worst > _LEAST_IOU, f"the cup's box has IoU {worst:.2f}, needs {_LEAST_IOU}")


def _best(label: str, rows: Sequence[Row], truth: Box) -> float:
    """The IoU of the best-scoring box of that name, if it is among the first few."""
    boxes = (box for box, _, name in rows[:_WORST_RANK] if _is(label, name))
    return next((_iou(box, truth) for box in boxes), 0.0)


def sightings(label: str, frames: Sequence[Pixels], place: Box, device: str | None) -> int:
    """In how many of the frames the judge sees such a thing in that place."""
    judge = CheckedDetector(*load_detector(JUDGE, None, "fp32", device), None)
    judge.loaded(judge.settings)
    answers = judge({f"painting {number}": it for number, it in enumerate(frames, 1)})
    return sum(
        any(
            _is(label, name) and score >= _LEAST_SCORE and _iou(box, place) >= _LEAST_OVERLAP
            for box, score, name in rows
        )
        for (rows,) in answers
    )


def _is(label: str, name: str | None) -> bool:
    return coco_classes.class_name(name or "") == label


def _iou(box: Sequence[float], truth: Box) -> float:
    return np.asarray(box_ious(np.array([box], float), np.array([truth], float), [0])).item()
