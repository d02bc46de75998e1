"""Close-ups of a detector's hits, misses and false alarms."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache, partial
from typing import Literal, NamedTuple

import numpy as np
from PIL import Image

from ..benchmark.analyses.outcomes import Outcomes
from ..benchmark.geometry import Box
from ..benchmark.predictions import Predictions
from ..benchmark.releases.release import Release
from ..benchmark.scoring import Evaluation
from ..benchmark.truth import Floats, Indices, Truth
from ..core.pictures import encode_jpeg
from .drawing import data_url, spread

_SHOWN = 6
_LEAST_WIDTH = 128
CLOSE_UP = (320, 240)
_NO_BOXES = Predictions(None, np.empty(0, np.intp), np.empty((0, 4)), np.empty(0))


class Outline(NamedTuple):
    """A box, in percent of its picture."""

    kind: Literal["truth", "detection"]
    left: float
    top: float
    width: float
    height: float


@dataclass(frozen=True)
class Picture:
    url: str
    outlines: list[Outline]
    sample: str
    concept: str | None
    score: float | None


@dataclass(frozen=True)
class Row:
    title: str
    count: int
    pictures: list[Picture]


class Gallery:
    def __init__(self, release: Release, truth: Truth) -> None:
        self._release = release
        self._truth = truth
        self._close_up = cache(self._render)

    def rows(self, evaluation: Evaluation) -> list[Row]:
        """Pictures are spread evenly over each list, so they are typical and not the extremes."""
        outcomes = Outcomes.of(evaluation, self._truth)
        picture = partial(self.picture, evaluation.predictions)
        found = map(picture, _shown(outcomes.found), _shown(outcomes.hits))
        missed = [picture(label, None) for label in _shown(outcomes.missed)]
        alarms = [picture(None, box) for box in _shown(outcomes.false_alarms)]
        return [
            Row("Found", len(outcomes.hits), list(found)),
            Row("Missed", len(outcomes.missed), missed),
            Row("False alarms", len(outcomes.false_alarms), alarms),
        ]

    def row(self, title: str, file_names: Sequence[str]) -> Row:
        """The object in each of the first few of these images."""
        position = {image.file_name: at for at, image in enumerate(self._truth.images)}
        labels = np.searchsorted(self._truth.image, [position[it] for it in file_names[:_SHOWN]])
        return Row(title, len(file_names), [self.picture(_NO_BOXES, it, None) for it in labels])

    def picture(self, predictions: Predictions, label: int | None, box: int | None) -> Picture:
        truth = self._truth
        if label is not None:
            image, focus = int(truth.image[label]), truth.boxes[label]
        else:
            image, focus = int(predictions.image[box]), predictions.boxes[box]
        sample = self._release.samples[image]
        frame = self._release.scenes[sample.scene].frame
        # A controlled car's scale and place are what is shown, and a close-up would hide both.
        window = window_on(focus, frame, frame.width if sample.trial else _LEAST_WIDTH)

        own = np.flatnonzero((truth.image == image) & ~truth.crowd)
        outlines = [_outline("truth", truth.boxes[row], window) for row in own]
        if box is not None:
            outlines.append(_outline("detection", predictions.boxes[box], window))
        return Picture(
            self._close_up(image, window),
            outlines,
            sample.id,
            None if label is None else sample.objects[label - own[0]].concept,
            None if box is None else float(predictions.scores[box]),
        )

    def _render(self, image: int, window: Box) -> str:
        frame = Image.fromarray(self._release.image(self._release.samples[image]))
        view = frame.crop(window.corners).resize(CLOSE_UP)
        return data_url(encode_jpeg(np.asarray(view), 75), "jpeg")


def _shown(rows: Indices) -> list[int]:
    return rows[spread(len(rows), _SHOWN)].tolist()


def window_on(box: Floats, frame: Box, least_width: int = _LEAST_WIDTH) -> Box:
    """The box with its surroundings, slid into the frame; for a huge box, the whole frame."""
    aspect = CLOSE_UP[0] / CLOSE_UP[1]
    x, y, width, height = box
    own = max(width, height * aspect)
    fits, whole = sorted((frame.width, frame.height * aspect))
    across = min(max(2.5 * own, least_width), fits) if own < 0.95 * fits else 1.04 * whole
    down = across / aspect
    left = np.median((0, x + (width - across) / 2, frame.width - across))
    top = np.median((0, y + (height - down) / 2, frame.height - down))
    return Box(int(left), int(top), int(across), int(down))


def _outline(kind: Literal["truth", "detection"], box: Floats, window: Box) -> Outline:
    shares = (box - (window.x, window.y, 0, 0)) / ((window.width, window.height) * 2)
    return Outline(kind, *(100 * shares).round(1).tolist())
