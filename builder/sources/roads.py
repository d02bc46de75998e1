"""The road in a dash-cam photo that has no mask.

SAM is asked about places ahead of the car, and knows no classes. So its guesses that look like
a road vote, and outvote the few that spill on to the pavement or stop at a lane marking.
"""

import cv2
import numpy as np
from numpy.typing import NDArray

from ...benchmark.geometry import Mask
from ...core.pictures import Pixels
from ..sam import Sam

SIDE = 672  # SAM's own 1024 is several times slower, and finds the road no better

# Places and lengths are shares of the picture's width or height.
_PROMPT_ROWS = (0.52, 0.6, 0.68, 0.78, 0.9)
_PROMPT_PAIRS = ((0.3, 0.45), (0.42, 0.58), (0.55, 0.7))  # a lone point may mean just a marking
_HIGHEST_END, _LOWEST_END = 0.2, 0.7
_END_TOLERANCE = 0.1
_MIN_WIDTH = 0.45

_MIN_QUALITY = 0.85
_MIN_STABILITY = 0.7
_MAX_CHROMA = 40  # of 255
_QUORUM = 4
_MAJORITY = 0.75  # in poor light, many guesses take in the pavement
_MARKING = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (5, 5))  # in the cells of SAM's maps


def find_road(sam: Sam, picture: Pixels) -> Mask:
    """All False if there is no believable road."""
    height, width = picture.shape[:2]
    voters = sorted(_candidates(sam, picture), key=_far_end)
    if len(voters) < _QUORUM:
        return np.zeros((height, width), bool)
    # A bonnet is wide and grey too, but the road lies beyond it.
    far_end = _far_end(voters[_QUORUM - 1])
    votes = np.mean([it for it in voters if _far_end(it) <= far_end + _END_TOLERANCE], axis=0)
    road = _main_part(votes >= _MAJORITY)
    return cv2.resize(road.astype(np.uint8) * 255, (width, height)) > 127


def _candidates(sam: Sam, picture: Pixels) -> list[Mask]:
    """Coarse masks that SAM is sure of, and that could be a road."""
    height, width = picture.shape[:2]
    points = [
        [(x * width, y * height) for x in pair] for y in _PROMPT_ROWS for pair in _PROMPT_PAIRS
    ]
    guesses = sam.guess(sam.view(picture), points)
    masks = [
        _main_part(logits > 0)
        for logits in guesses.logits[guesses.quality >= _MIN_QUALITY]
        if _is_stable(logits)
    ]
    return [mask for mask in masks if _is_like_road(mask, picture)]


def _is_stable(logits: NDArray[np.float32]) -> bool:
    """A mask that joins unlike things, as road and bonnet, changes much with the threshold."""
    return bool((logits > 1).sum() > _MIN_STABILITY * (logits > -1).sum())


def _is_like_road(mask: Mask, picture: Pixels) -> bool:
    """Wide, grey, and ending about where a horizon may be."""
    if mask.mean(axis=1).max() < _MIN_WIDTH or not _HIGHEST_END <= _far_end(mask) <= _LOWEST_END:
        return False
    colours = cv2.resize(picture, mask.shape[::-1])[mask]
    return bool(np.median(np.ptp(colours, axis=1)) <= _MAX_CHROMA)


def _far_end(mask: Mask) -> float:
    return int(mask.any(axis=1).argmax()) / len(mask)


def _main_part(mask: Mask) -> Mask:
    """The largest connected part, once the gaps that lane markings leave are closed."""
    closed = cv2.morphologyEx(mask.view(np.uint8), cv2.MORPH_CLOSE, _MARKING)
    count, parts, stats, _ = cv2.connectedComponentsWithStats(closed)
    return parts == 1 + stats[1:, cv2.CC_STAT_AREA].argmax() if count > 1 else mask
