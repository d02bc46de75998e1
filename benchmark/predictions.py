"""The one type that every reader of predictions returns, and the scorer takes."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .truth import Floats, Indices

MAX_BOXES = 100
"""An image's best boxes that count, as in COCO."""


@dataclass(frozen=True)
class Predictions:
    """One prompt's boxes, in the order of `canonical_order`."""

    prompt: str | None
    image: Indices
    """For each box, a position in the truth's images."""
    boxes: Floats
    """x, y, width, height in pixels."""
    scores: Floats
    labels: np.ndarray | None = None
    """Each box's class name. Only SCROD needs them."""

    @classmethod
    def ordered(
        cls,
        prompt: str | None,
        image: Indices,
        boxes: Floats,
        scores: Floats,
        labels: np.ndarray | None = None,
    ) -> "Predictions":
        unordered = cls(prompt, image, boxes, scores, labels)
        if labels is not None:  # so that no tie between classes depends on a file's order
            unordered = unordered._taken(np.argsort(labels, kind="stable"))
        order = canonical_order(unordered.image, unordered.boxes, unordered.scores)
        return unordered if (np.diff(order) > 0).all() else unordered._taken(order)

    def __len__(self) -> int:
        return len(self.scores)

    def where(self, rows: NDArray[np.bool_]) -> "Predictions":
        return self if rows.all() else self._taken(np.flatnonzero(rows))

    def _taken(self, rows: Indices) -> "Predictions":
        labels = None if self.labels is None else self.labels[rows]
        return Predictions(
            self.prompt, self.image[rows], self.boxes.take(rows, axis=0), self.scores[rows], labels
        )

    def capped(self) -> "Predictions":
        return self.where(ranks(self.image) < MAX_BOXES)


def canonical_order(image: Indices, boxes: Floats, scores: Floats) -> Indices:
    """By image, then falling score, then box: so no figure depends on a file's order."""
    # Complex numbers sort by one part and then the other, and fast if they nearly are in order.
    keys = image - 1j * scores
    order = np.argsort(keys, kind="stable")
    ties = np.flatnonzero(np.diff(keys[order]) == 0)
    if ties.size:
        places = np.union1d(ties, ties + 1)
        rows = order[places]
        order[places] = rows[np.lexsort((*boxes[rows].T[::-1], -scores[rows], image[rows]))]
    return order


def ranks(keys: Indices) -> Indices:
    """Each row's position among the rows with its key. Keys are sorted, and not negative."""
    counts = np.bincount(keys)
    return np.arange(len(keys)) - np.repeat(np.cumsum(counts) - counts, counts)


def positions(keys: np.ndarray) -> dict[Any, Indices]:
    """Where each key stands."""
    order = np.argsort(keys, kind="stable")
    distinct, starts = np.unique(keys[order], return_index=True)
    return dict(zip(distinct.tolist(), np.split(order, starts[1:]), strict=False))
