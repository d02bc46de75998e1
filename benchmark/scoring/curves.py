"""Precision-recall curves, and the figures that are read from them."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ..predictions import Predictions
from ..truth import Floats, Indices
from .matching import Matches
from .resampling import Resamples

_COCO_RECALLS = np.linspace(0, 1, 101)
_NEAR_ONE = np.exp(np.linspace(-1, 1, 31) * np.abs(np.linspace(-1, 1, 31)))  # finest around 1


@dataclass(frozen=True)
class Curve:
    """Running counts as the score falls, along the last axis. Any other axis is the resample."""

    hits: Floats
    false_alarms: Floats
    objects: Floats
    images: Floats
    slack: float = 0
    """Resampled counts are rounded sums. Within this share, they have reached a threshold."""

    @cached_property
    def recall(self) -> Floats:
        return self.hits / self.objects

    @cached_property
    def precision(self) -> Floats:
        return self.hits / np.maximum(self.hits + self.false_alarms, 1e-9)

    def step_area(self) -> Floats:
        rises = np.diff(self.hits, prepend=0)
        return ((rises * self.precision).sum(-1, keepdims=True) / self.objects)[..., 0]

    def trapezoid_area(self) -> Floats:
        """From the first point on, as the paper has it."""
        return np.asarray(np.trapezoid(self.precision, self.recall))

    def coco_average_precision(self) -> Floats:
        """The mean, over 101 recalls, of the best precision at that recall or beyond."""
        envelope = np.maximum.accumulate(self.precision[..., ::-1], axis=-1)[..., ::-1]
        reached = np.searchsorted(_COCO_RECALLS, self.recall + self.slack, "right")
        return (np.diff(reached, prepend=0) * envelope).sum(-1) / len(_COCO_RECALLS)

    def final_recall(self) -> Floats:
        return self.recall.max(-1, initial=0)

    def recall_at_one_false_alarm(self) -> Floats:
        affordable = self.false_alarms <= self.images * (1 + self.slack)
        return np.where(affordable, self.recall, 0).max(-1, initial=0)


class Ranking:
    """All boxes by falling score. A cut is the number of them that count."""

    def __init__(self, predictions: Predictions, resamples: Resamples) -> None:
        self._order = np.argsort(-predictions.scores, kind="stable")
        self._rank = np.empty_like(self._order)
        self._rank[self._order] = np.arange(len(predictions))
        self._negated = -predictions.scores[self._order]
        self._unit = resamples.unit_of_image[predictions.image[self._order]]
        self._resamples = resamples

    def cuts_at_hits(self, matches: Matches) -> Indices:
        """As in COCO, equal scores are taken one by one."""
        return np.sort(self._rank[matches.hits]) + 1

    def cuts_at_scores(self, scores: Floats, inclusive: bool = True) -> Indices:
        """Equal scores are taken together."""
        return np.unique(np.searchsorted(self._negated, -scores, "right" if inclusive else "left"))

    def first_counted(self, matches: Matches) -> int:
        """The rank of the best box that is not ignored: before it, a curve has no point."""
        counted = np.concatenate([self._rank[matches.hits], self._rank[matches.false_alarms]])
        return int(counted.min(initial=len(self._rank)))

    def lowest_score_within(self, matches: Matches, false_alarms: int) -> float | None:
        """The lowest score that admits no more than this many false alarms, if any does."""
        alarms = np.flatnonzero(matches.false_alarms[self._order])
        cut = len(self._order)
        if len(alarms) > false_alarms:
            cut = int(np.searchsorted(self._negated, self._negated[alarms[false_alarms]]))
        return -float(self._negated[cut - 1]) if cut else None

    def resampled_floors(self, matches: Matches, floor: float | None) -> Floats:
        """`floor`, then each resample's score for one false alarm an image, in coarse steps."""
        resamples, alarms = self._resamples, np.flatnonzero(matches.false_alarms[self._order])
        floors = np.full(len(resamples.weights), np.inf if floor is None else floor)
        if floor is not None:
            allowed = (resamples.images[0] * _NEAR_ONE).astype(np.intp)
            cuts = np.unique(np.append(alarms, len(self._order))[allowed.clip(max=len(alarms))])
            cuts = cuts[cuts > 0] if cuts[-1] else cuts + 1
            fitting = (self._resampled_counts(alarms, cuts) <= resamples.images * (1 + 1e-5)).sum(1)
            floors[1:] = -self._negated[cuts[(fitting[1:] - 1).clip(0)] - 1]
        return floors

    def curves(self, matches: Matches, cuts: Indices, points: int) -> tuple[Curve, Curve]:
        """The exact curve, and the resampled curves at no more than `points` of its cuts."""
        hits = np.sort(self._rank[matches.hits])
        alarms = np.flatnonzero(matches.false_alarms[self._order])
        few = cuts
        if len(cuts) > points:
            few = cuts[np.linspace(0, len(cuts) - 1, points).round().astype(np.intp)]
        resamples = self._resamples
        exact = Curve(
            np.searchsorted(hits, cuts).astype(np.float64),
            np.searchsorted(alarms, cuts).astype(np.float64),
            resamples.objects[0],
            resamples.images[0],
        )
        resampled = Curve(
            self._resampled_counts(hits, few),
            self._resampled_counts(alarms, few),
            resamples.objects,
            resamples.images,
            slack=1e-5,
        )
        return exact, resampled

    def _resampled_counts(self, ranks: Indices, cuts: Indices) -> Floats:
        """Count once for each unit; all resamples are then one matrix product."""
        units = self._resamples.weights.shape[1]
        per_cut = np.diff(np.searchsorted(ranks, cuts), prepend=0)
        cut = np.repeat(np.arange(len(cuts)), per_cut)
        cells = self._unit[ranks[: len(cut)]] * len(cuts) + cut
        counts = np.zeros((units, len(cuts)), np.float32)
        np.add.at(counts.ravel(), cells, np.float32(1))
        weights = self._resamples.weights
        if units > len(weights):  # running sums of whichever has fewer rows
            return (weights @ counts).cumsum(axis=1, dtype=np.float64)
        return (weights @ counts.cumsum(axis=1)).astype(np.float64)
