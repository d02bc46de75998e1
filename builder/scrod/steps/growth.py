"""Over-generation: how far outpainting made a car grow."""

import cv2
import numpy as np

from ....benchmark.geometry import Box, Mask

GROWN = 0.05
"""Above this growth an image goes to curation."""

_RIM = 0.015  # of the car's longer side: SAM's outline is no more exact than that
_THINNEST_RIM = 3  # pixels


def growth(mask: Mask, found: Mask) -> float:
    """The area of `found` beyond `mask` and a thin rim, as a share of `mask`, which is not empty.

    What `found` lacks of `mask` makes up for nothing.
    """
    box = Box.around(mask)
    rim = max(_THINNEST_RIM, _RIM * max(box.width, box.height))
    distance = cv2.distanceTransform((~mask).astype(np.uint8), cv2.DIST_L2, cv2.DIST_MASK_PRECISE)
    return float(np.count_nonzero(distance[found] > rim) / np.count_nonzero(mask))
