"""The one type that every reader of predictions returns, and the scorer takes."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from .truth import Floats, Indices

MAX_BOXES = 100
"""An image's best boxes that count, as in COCO."""


@dataclass(frozen=True)
class Predictions:
    """One prompt's boxes, without classes, in the order of `canonical_order`."""

    prompt: str | None
    image: Indices
    """For each box, a position in the truth's images."""
    boxes: Floats
    """x, y, width, height in pixels."""
    scores: Floats

    @classmethod
    def ordered(cls, prompt: str | None, image: Indices, boxes: Floats, scores: Floats) -> Self:
        order = canonical_order(image, boxes, scores)
        return cls(prompt, image[order], boxes[order], scores[order])

    def __len__(self) -> int:
        return len(self.scores)

    def where(self, rows: NDArray[np.bool_]) -> "Predictions":
        if rows.all():
            return self
        return Predictions(self.prompt, self.image[rows], self.boxes[rows], self.scores[rows])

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
