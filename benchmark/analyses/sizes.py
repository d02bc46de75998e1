"""Objects by size."""

import numpy as np

from ..truth import Floats, Indices

_EDGES = np.array([0, 16, 24, 32, 48, 64, 96, 128, 192, 256, 384, 512])
"""COCO's 32 and 96 are among them."""


def size_classes(boxes: Floats) -> tuple[list[str], Indices]:
    """The names of the classes that occur, and each box's. A size is the root of a box's area."""
    found = np.searchsorted(_EDGES, np.sqrt(boxes[:, 2] * boxes[:, 3]), "right") - 1
    used, classes = np.unique(found, return_inverse=True)
    names = [
        f"{_EDGES[at]}–{_EDGES[at + 1]} px" if at + 1 < len(_EDGES) else f"from {_EDGES[at]} px"
        for at in used
    ]
    return names, classes
