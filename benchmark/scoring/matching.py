"""Which box found which object. Every score and analysis goes through `match`."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from pycocotools import mask as coco_mask

from ..predictions import Predictions, ranks
from ..truth import Flags, Floats, Indices, Truth

NMS_IOU = 0.5
_PAIRS_AT_ONCE = 2**20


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
    images = np.arange(first.image.max(initial=-1) + 2)
    starts, others = (np.searchsorted(each.image, images) for each in (first, second))
    heights = np.diff(starts)
    sizes = heights * np.diff(others)
    busy = np.flatnonzero(sizes)
    cells = np.cumsum(sizes[busy])
    iou: Any = coco_mask.iou
    flags = crowd.view(np.uint8)
    found = [Pairs(np.empty(0, np.intp), np.empty(0, np.intp), np.empty(0))]
    for chunk in np.split(busy, np.flatnonzero(np.diff(cells // _PAIRS_AT_ONCE)) + 1):
        if not chunk.size:
            continue
        bounds = np.column_stack([each[chunk + end] for each in (starts, others) for end in (0, 1)])
        tables = [
            iou(first.boxes[a:b], second.boxes[c:d], flags[c:d]).ravel("F")
            for a, b, c, d in bounds.tolist()
        ]
        values = np.concatenate(tables)
        close = np.flatnonzero(values >= at_least)
        offsets = np.cumsum(sizes[chunk]) - sizes[chunk]
        table = np.searchsorted(offsets, close, "right") - 1
        column, row = np.divmod(close - offsets[table], heights[chunk[table]])
        found.append(Pairs(bounds[table, 0] + row, bounds[table, 2] + column, values[close]))
    pairs = Pairs(*map(np.concatenate, zip(*found, strict=True)))
    return pairs.where(np.argsort(pairs.first, kind="stable"))


def survivors(predictions: Predictions) -> Flags:
    """The boxes that greedy non-maximum suppression keeps."""
    no_crowd = np.zeros(len(predictions), bool)
    pairs = overlaps(predictions, predictions, no_crowd, np.nextafter(NMS_IOU, 1))
    better, worse, _ = pairs.where(pairs.first < pairs.second)
    # Each pass settles at least one more box of each image, and most chains are short.
    kept = ~no_crowd
    while True:
        again = ~no_crowd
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
