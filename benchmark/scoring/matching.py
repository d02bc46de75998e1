"""Which box found which object. Every score and analysis goes through `match`."""

from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from ..predictions import Predictions, ranks
from ..truth import Flags, Floats, Indices, Truth

NMS_IOU = 0.5
_PAIRS_AT_ONCE = 2**13  # so that they stay in the cache
_FAR = 2**20  # pixels


class Pairs(NamedTuple):
    """Boxes of one image that overlap: their rows, in rising order of `first`, and how much."""

    first: Indices
    second: Indices
    overlap: Floats

    def where(self, rows: Flags | Indices) -> "Pairs":
        return Pairs(self.first[rows], self.second[rows], self.overlap[rows])


@dataclass(frozen=True)
class Matches:
    """The outcome at one threshold. A box that is neither a hit nor ignored is a false alarm."""

    hits: Indices
    """Rows of the predictions."""
    found: Indices
    """For each hit, its row in the truth."""
    false_alarms: Flags
    """For each row of the predictions."""


def overlaps(
    first: Predictions, second: Predictions | Truth, crowd: Flags, at_least: float
) -> Pairs:
    """IoU as COCO computes it; with a crowd box, the share of the first box that lies in it."""
    bounds = np.searchsorted(second.image, np.arange(first.image.max(initial=-1) + 2))
    spans = bounds[first.image], bounds[first.image + 1]
    return _close_pairs(first.boxes, second.boxes, *spans, crowd, at_least)


@np.errstate(all="ignore")  # a box too large to have an area overlaps nothing
def _close_pairs(
    first: Floats, second: Floats, starts: Indices, ends: Indices, crowd: Flags, at_least: float
) -> Pairs:
    """Each of the first boxes is tried with those of the second from its start up to its end."""
    counts = ends - starts
    totals = np.cumsum(counts)
    cuts = np.searchsorted(totals, np.arange(0, totals.max(initial=0), _PAIRS_AT_ONCE), "right")
    found = [Pairs(np.empty(0, np.intp), np.empty(0, np.intp), np.empty(0))]
    for low, high in pairwise([*cuts.tolist(), len(first)]):
        own = counts[low:high]
        rows = np.repeat(np.arange(low, high), own)
        others = np.arange(len(rows)) + np.repeat(ends[low:high] - np.cumsum(own), own)
        a, b = first.take(rows, axis=0).T, second.take(others, axis=0).T
        width = np.minimum(a[0] + a[2], b[0] + b[2]) - np.maximum(a[0], b[0])
        height = np.minimum(a[1] + a[3], b[1] + b[3]) - np.maximum(a[1], b[1])
        meet = np.flatnonzero((width > 0) & (height > 0))
        rows, others, shared = rows[meet], others[meet], width[meet] * height[meet]
        area = a[2, meet] * a[3, meet]
        whole = np.where(crowd[others], area, area + b[2, meet] * b[3, meet] - shared)
        pairs = Pairs(rows, others, shared / whole)
        found.append(pairs.where(pairs.overlap >= at_least))
    return Pairs(*map(np.concatenate, zip(*found, strict=True)))


def _rivals(predictions: Predictions) -> tuple[Indices, Indices]:
    """The better and the worse of each two boxes that overlap by more than half.

    Each of those holds the other's centre. So with all images side by side, a box need only be
    tried with the next few by centre.
    """

    def along(share: float) -> np.ndarray:
        x = predictions.boxes[:, 0] + share * predictions.boxes[:, 2]
        return predictions.image * 4.0 * _FAR + x.clip(-_FAR, _FAR)

    order = np.argsort(centres := along(0.5))
    ends = np.searchsorted(centres[order], along(1.001)[order], "right")
    boxes, after = predictions.boxes.take(order, axis=0), np.arange(1, len(order) + 1)
    no_crowd = np.zeros(len(order), bool)
    pairs = _close_pairs(boxes, boxes, after, ends, no_crowd, np.nextafter(NMS_IOU, 1))
    one, other = order[pairs.first], order[pairs.second]
    return np.minimum(one, other), np.maximum(one, other)


def survivors(predictions: Predictions) -> Flags:
    """The boxes that greedy non-maximum suppression keeps."""
    better, worse = _rivals(predictions)
    # Each pass settles at least one more box of each image, and most chains are short.
    kept = np.ones(len(predictions), bool)
    while True:
        again = np.ones_like(kept)
        again[worse[kept[better]]] = False
        if np.array_equal(again, kept):
            return kept
        kept = again


class Matcher:
    """COCO's greedy matching, for all images at once."""

    def __init__(self, truth: Truth, predictions: Predictions, lowest_iou: float) -> None:
        pairs = overlaps(predictions, truth, truth.crowd, lowest_iou)
        in_crowd = truth.crowd[pairs.second]
        self._crowd_share = np.zeros(len(predictions))
        np.maximum.at(self._crowd_share, pairs.first[in_crowd], pairs.overlap[in_crowd])

        pairs = pairs.where(~in_crowd)
        rows, row_of_pair = np.unique(pairs.first, return_inverse=True)
        turn = ranks(predictions.image[rows])[row_of_pair]
        # A box prefers the higher overlap and, among equals, the later object, as in pycocotools.
        order = np.lexsort((-pairs.second, -pairs.overlap, pairs.first, turn))
        self._turns = [
            pairs.where(each) for each in np.split(order, np.flatnonzero(np.diff(turn[order])) + 1)
        ]
        self._truth_rows = len(truth.boxes)

    def match(self, iou: float, crowd_share: float, among: Flags) -> Matches:
        """Let the boxes `among` claim objects, best score first. Both thresholds are inclusive."""
        claimed_by = np.full(self._truth_rows, -1)
        for pairs in self._turns:  # one box from each image, so no two can want the same object
            free = (pairs.overlap >= iou) & among[pairs.first] & (claimed_by[pairs.second] < 0)
            boxes, objects = pairs.first[free], pairs.second[free]
            favourite = np.diff(boxes, prepend=-1) != 0
            claimed_by[objects[favourite]] = boxes[favourite]
        found = np.flatnonzero(claimed_by >= 0)
        false_alarms = among & (self._crowd_share < crowd_share)
        false_alarms[claimed_by[found]] = False
        return Matches(claimed_by[found], found, false_alarms)
