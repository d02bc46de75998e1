"""A painting and its surroundings at one size, so that the measures do not depend on distance."""

import cv2
import numpy as np
from numpy.typing import NDArray

from ...benchmark.geometry import Box, Mask
from .evidence import Case

Levels = NDArray[np.float32]

SIDE, CELLS = 168, 12  # DINOv2 sees cells of 14 pixels
_CONTEXT = 0.2  # of the area's width and height, on each side
_MOST_STRETCH = 1.5
_RIM = 10  # of the close-up's pixels
_WIDEST_FADE = 16  # of the frame's pixels
_LEVELLED = 0.4  # of the change twice as far in; within a fade, change grows faster than that


class Closeup:
    def __init__(self, case: Case) -> None:
        self.case = case
        self.depths = depth(case.painted) - _fade(case)
        """Over the place: pixels from the edge of the area, which ends where the fade begins."""
        opaque = or_else(self.depths > 0, np.ones_like(case.painted))
        box = Box.around(opaque).moved(case.place.x, case.place.y)
        least = max(box.width, box.height) / _MOST_STRETCH
        margins = (round((max(it, least) * (1 + 2 * _CONTEXT) - it) / 2) for it in box[2:])
        self._crop = box.grown(*margins).within(Box(0, 0, *case.road.shape[::-1]))

        self.before, self.after = self.seen(case.before), self.seen(case.after)
        self.area = or_else(self._placed(opaque, case.place), np.ones((SIDE, SIDE), bool))
        self.rim = self.area & (depth(self.area) < _RIM)
        self.mask = self._placed(False if case.mask is None else case.mask, case.place)
        self.replaced = self._placed(case.replaced is not None, case.replaced or case.place)
        self.road = self.seen(case.road) > 0.5

    def seen(self, frame: np.ndarray) -> Levels:
        method = cv2.INTER_AREA if min(self._crop[2:]) > SIDE else cv2.INTER_LINEAR
        crop = frame[self._crop.slices].astype(np.float32)
        return np.asarray(cv2.resize(crop, (SIDE, SIDE), interpolation=method), np.float32)

    def _placed(self, mask: Mask | bool, box: Box) -> Mask:
        frame = np.zeros_like(self.case.road)
        frame[box.slices] = mask
        return self.seen(frame) > 0.5


def cover(mask: Mask) -> Levels:
    """The share of each cell that a close-up's mask covers."""
    cells = mask.reshape(CELLS, SIDE // CELLS, CELLS, -1)
    return cells.mean(axis=(1, 3), dtype=np.float32).ravel()


def or_else(mask: Mask, fallback: Mask) -> Mask:
    return mask if mask.any() else fallback


def depth(mask: Mask) -> Levels:
    """Each pixel's distance from the outside, which includes all beyond the array."""
    padded = np.pad(mask, 1).astype(np.uint8)
    distances = cv2.distanceTransform(padded, cv2.DIST_L2, cv2.DIST_MASK_PRECISE)
    return np.asarray(distances[1:-1, 1:-1], np.float32)


def _fade(case: Case) -> int:
    """How many rings of pixels at the edge are more scene than painting."""
    rings, place = np.ceil(depth(case.painted)), case.place.slices
    change = cv2.absdiff(case.after[place], case.before[place]).sum(axis=2)
    count = min(int(rings.max()), 2 * _WIDEST_FADE)
    changes = [np.median(change[rings == ring + 1]) for ring in range(count)]
    for ring in range(count // 2):
        if changes[ring] > max(1, _LEVELLED * changes[2 * ring + 1]):
            return ring
    return count // 2
