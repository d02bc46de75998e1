"""A painting and its surroundings at one size, so that the measures do not depend on distance."""

from dataclasses import dataclass
from typing import Self

import cv2
import numpy as np
from numpy.typing import NDArray

from ...benchmark.geometry import Box, Mask
from .evidence import Case

Levels = NDArray[np.float32]

SIDE = 140
_CONTEXT = 0.15  # of the place's width and height, on each side
_MOST_STRETCH = 1.5
_FADE = 7  # pixels between the edge of a softly painted area and its opaque part


@dataclass(frozen=True)
class Closeup:
    before: Levels
    after: Levels
    area: Mask
    """Never empty."""
    core: Mask
    """The area without its soft edge. Never empty."""
    mask: Mask
    road: Mask
    replaced: Mask

    @classmethod
    def of(cls, case: Case) -> Self:
        place, (height, width) = case.place, case.road.shape
        least = max(place.width, place.height) / _MOST_STRETCH
        margins = (round((max(it, least) * (1 + 2 * _CONTEXT) - it) / 2) for it in place[2:])
        crop = place.grown(*margins).within(Box(0, 0, width, height))

        def placed(mask: Mask | bool, box: Box) -> Mask:
            whole = np.zeros((crop.height, crop.width), bool)
            whole[box.moved(-crop.x, -crop.y).slices] = mask
            return _resized(whole) > 0.5

        inside = depth(case.painted)
        area = or_else(placed(case.painted, place), np.ones((SIDE, SIDE), bool))
        return cls(
            _resized(case.before[crop.slices]),
            _resized(case.after[crop.slices]),
            area,
            or_else(placed(inside > min(_FADE, inside.max() / 2), place), area),
            placed(False if case.mask is None else case.mask, place),
            _resized(case.road[crop.slices]) > 0.5,
            placed(case.replaced is not None, (case.replaced or crop).within(crop)),
        )


def or_else(mask: Mask, fallback: Mask) -> Mask:
    return mask if mask.any() else fallback


def depth(mask: Mask) -> Levels:
    """Each pixel's distance from the outside, which includes all beyond the array."""
    padded = np.pad(mask, 1).astype(np.uint8)
    distances = cv2.distanceTransform(padded, cv2.DIST_L2, cv2.DIST_MASK_PRECISE)
    return np.asarray(distances[1:-1, 1:-1], np.float32)


def _resized(picture: np.ndarray) -> Levels:
    method = cv2.INTER_AREA if min(picture.shape[:2]) > SIDE else cv2.INTER_LINEAR
    resized = cv2.resize(picture.astype(np.float32), (SIDE, SIDE), interpolation=method)
    return np.asarray(resized, np.float32)
