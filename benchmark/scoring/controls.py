"""How a detector reacts to control images."""

from collections.abc import Sequence
from pathlib import Path
from typing import get_args

import numpy as np

from ...core.records import Record
from ..geometry import Box
from ..predictions import Predictions
from ..samples import ControlKind
from ..truth import Floats, Truth, iou_table
from .resampling import Resamples, interval
from .settings import Settings

_DIGITS = 9  # some detectors score everything under 0.001


class Reaction(Record, frozen=True, kw_only=True):
    """To one kind of control."""

    kind: ControlKind
    images: int
    rate: float
    """The share with a box on the probe, at the score for one false alarm an image."""
    rate_at_threshold: float
    score_change: float | None = None
    """For smoothing: the mean of the best score on the probe, less that before smoothing."""
    intervals: dict[str, tuple[float, float]]


def reactions(
    truth: Truth, predictions: Predictions, settings: Settings, floors: Floats
) -> tuple[Reaction, ...]:
    """`floors` are the scores for one false alarm an image, as `Evaluation.floor_draws`."""
    if not truth.controls:
        return ()
    controls = dict(enumerate(truth.controls, start=len(truth.scored_images)))
    originals = {Path(it.file_name).stem: index for index, it in enumerate(truth.scored_images)}
    found = []
    for kind in get_args(ControlKind):
        own = {index: control for index, control in controls.items() if control.kind == kind}
        if not own:
            continue
        probes = [control.probe for control in own.values()]
        best = _best_scores(predictions, list(own), probes, settings.iou)
        figures: dict[str, np.ndarray] = {
            "rate": best >= floors[0],
            "rate_at_threshold": best >= settings.threshold,
        }
        mirrored = [originals.get(control.mirrors, -1) for control in own.values()]
        if kind == "smoothed" and -1 not in mirrored:
            before = _best_scores(predictions, mirrored, probes, settings.iou)
            figures["score_change"] = np.nan_to_num(best) - np.nan_to_num(before)
        resamples = Resamples.of([truth.images[index] for index in own], np.arange(len(own)))
        intervals = {name: _interval(each, resamples) for name, each in figures.items()}
        reacts = best >= np.resize(floors, len(resamples.weights))[:, None]
        rates = (resamples.weights[:, resamples.unit_of_image] * reacts).sum(1)
        ends = (*intervals["rate"], *interval((rates / resamples.images[:, 0]).clip(0, 1)))
        intervals["rate"] = min(ends), max(ends)
        found.append(
            Reaction(
                kind=kind,
                images=len(own),
                **{name: float(values.mean()) for name, values in figures.items()},
                intervals=intervals,
            )
        )
    return tuple(found)


def _interval(values: np.ndarray, resamples: Resamples) -> tuple[float, float]:
    """Resamples of a rate of 0 or 1 never vary. Those get Clopper and Pearson's bound."""
    if values.dtype == bool and values.all() == values.any():
        bound = round(0.025 ** (1 / resamples.weights.shape[1]), _DIGITS)
        return (bound, 1.0) if values.all() else (0.0, 1 - bound)
    return interval(resamples.mean(values)[1:], _DIGITS)


def _best_scores(
    predictions: Predictions, images: Sequence[int], probes: Sequence[Box], iou: float
) -> Floats:
    """NaN where no box overlaps the probe by more than `iou`."""
    starts, ends = (np.searchsorted(predictions.image, images, side) for side in ("left", "right"))
    best = np.full(len(images), np.nan)
    for index, (start, end, probe) in enumerate(zip(starts, ends, probes, strict=True)):
        on_probe = np.ravel(iou_table(predictions.boxes[start:end], [list(probe)])) > iou
        if on_probe.any():
            best[index] = predictions.scores[start:end][on_probe].max()
    return best
