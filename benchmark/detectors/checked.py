"""A detector behind the checks that keep its mistakes from becoming scores."""

import threading
from collections.abc import Sequence
from typing import Any, Self

import numpy as np

from ...core.errors import UserError, some
from ...core.models import ModelRef
from ...core.pictures import Pixels
from .. import coco_classes
from ..predictions import MAX_BOXES, canonical_order
from ..readers.box_formats import are_fractions
from ..run import DetectorSettings
from . import PROMPTS, Detections, Detector

Row = tuple[list[float], float, str | None]
"""Box as x, y, width, height; score; class name."""


class NotFinite(UserError):
    def __init__(self, who: str = "The model") -> None:
        super().__init__(f"{who} returned NaN or infinity. Check its weights and precision.")


class CheckedDetector:
    """Safe to call from several threads: they take turns with the model."""

    def __init__(
        self,
        name: str,
        detector: Detector,
        prompts: Sequence[str] | None,
        needs_classes: bool = False,
    ) -> None:
        """With `needs_classes`, as on SCROD, the prompt is COCO's classes."""
        self._detector, self._needs_classes = detector, needs_classes
        if needs_classes and detector.open_vocabulary:
            if prompts:
                raise UserError("On SCROD, all detectors get COCO's classes. Leave out --prompt.")
            prompts = [coco_classes.PROMPT]
        self._in_use = threading.Lock()
        model = getattr(detector, "model_ref", None)
        self.batch_size: int = getattr(detector, "batch_size", 1)
        self.settings = DetectorSettings(
            name,
            model if isinstance(model, ModelRef) else None,
            str(getattr(detector, "precision", "unstated")),
            _prompts(name, detector, prompts),
        )

    def loaded(self, expected: DetectorSettings) -> Self:
        if self.settings != expected:
            raise UserError(f"A worker finds other weights for {expected.name}. Give all the same.")
        if load := getattr(self._detector, "load", None):
            load(self.settings.prompts)
        return self

    def __call__(self, images: dict[str, Pixels]) -> list[list[list[Row]]]:
        """For each named image and each prompt, the best rows in canonical order."""
        with self._in_use:
            try:
                answers = self._detector.detect(list(images.values()), self.settings.prompts)
            except NotFinite:
                raise NotFinite(f"{self.settings.name}, on {some(list(images))},") from None
        if not _is_list(answers, len(images)) or not all(map(self._is_answer, answers)):
            raise UserError(
                f"{self.settings.name} must return a list for each image, which holds one "
                "`Detections` for each prompt, or a single one if it takes no prompts."
            )
        answers = [[_off_device(each) for each in answer] for answer in answers]
        unnamed = (it.labels is None and np.size(it.scores) for answer in answers for it in answer)
        if self._needs_classes and any(unnamed):
            raise UserError(
                f"{self.settings.name} returned no `labels`, and on SCROD the class decides. "
                "Return a name such as 'car' for each box."
            )
        return [
            [_best_rows(each, f"{self.settings.name}, on {name},") for each in answer]
            for name, answer in zip(images, answers, strict=True)
        ]

    def _is_answer(self, answer: Any) -> bool:
        prompts = len(self.settings.files)
        return _is_list(answer, prompts) and all(isinstance(it, Detections) for it in answer)


def _is_list(value: object, length: int) -> bool:
    return isinstance(value, Sequence) and len(value) == length


def _off_device(found: Detections) -> Detections:
    """NumPy cannot read every tensor, and a class number would be recorded as `tensor(3)`."""

    def plain(values: Any) -> Any:
        return values.tolist() if hasattr(values, "detach") else values

    labels = found.labels
    return Detections(
        plain(found.boxes),
        plain(found.scores),
        None if labels is None else [plain(label) for label in plain(labels)],
    )


def _prompts(name: str, detector: Detector, asked: Sequence[str] | None) -> tuple[str, ...]:
    if not detector.open_vocabulary:
        if asked:
            raise UserError(f"{name} has fixed classes and takes no prompt. Leave out --prompt.")
        return ()
    texts = [asked] if isinstance(asked, str) else asked or PROMPTS
    if not all(text.strip(" .") for text in texts):
        raise UserError("A prompt is empty. Give words, such as 'object on the street'.")
    return tuple(dict.fromkeys(text.strip() for text in texts))


def _best_rows(detections: Detections, who: str) -> list[Row]:
    boxes = np.asarray(detections.boxes, np.float64).copy()
    scores, labels = np.asarray(detections.scores, np.float64).reshape(-1), detections.labels
    if not (np.isfinite(boxes).all() and np.isfinite(scores).all()):
        raise NotFinite(who)
    if not (boxes.size or scores.size):
        return []
    if (
        boxes.shape != (len(scores), 4)
        or (boxes[:, 2:] < boxes[:, :2]).any()
        or are_fractions(boxes)
    ):
        raise UserError(
            f"{who} returned boxes such as {boxes[:1].round(3).tolist()}. "
            "Expected left, top, right, bottom in pixels, and one score for each."
        )
    if labels is not None and len(labels) != len(scores):
        raise UserError(f"{who} returned labels that do not match its boxes. Give one for each.")
    boxes[:, 2:] -= boxes[:, :2]
    boxes = boxes.round(2)
    best = canonical_order(np.zeros(len(scores), np.intp), boxes, scores)[:MAX_BOXES]
    return [
        (boxes[row].tolist(), float(scores[row]), None if labels is None else str(labels[row]))
        for row in best
    ]
