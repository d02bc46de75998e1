"""Finding the object that a diffusion model painted into an area.

All of the area was repainted, so a comparison with the frame as it was tells nothing. Instead SAM
proposes masks, and the one that looks most like a whole object wins.
"""

from itertools import product

import cv2
import numpy as np

from ...benchmark.geometry import Box, Mask
from ...core.pictures import Pixels
from ..sam import Sam, stability

SIDE = 448  # 672 takes three times as long, and adds 0.01 to the median IoU

_CONTEXT = 0.25  # of the area's longer side, all around it
# The prompts, in shares of the area's width and height.
_POINTS = np.array(list(product((0.3, 0.5, 0.7), repeat=2)))[:, None]
_BOXES = np.array(
    [((inset, inset), (1 - inset, 1 - inset)) for inset in (0, 0.1, 0.2)]
    + [((x, y), (x + 0.65, y + 0.65)) for x, y in product((0.07, 0.28), repeat=2)]
)

_CELLS = 112  # along a crop's longer side when masks are scored, so that size does not matter
_LEAST_INSIDE = 0.9  # a mask with less of itself in the area belongs to the scene
_LEAST_SHARE = 0.04  # of the area
_SEAM_CELLS, _SEAM_DISCOUNT = 6, 0.4  # any repainting leaves an edge there, so that counts less
_EVIDENCE_POWER = 0.25  # with more, size and contrast would outvote SAM
_LEAST_SCORE = 0.79
_SPECK = 0.02  # of the largest piece

_SOFT_EDGE = 12  # pixels in which the painting may be mixed with the scene
_SAMPLES = 500
_LIKE = 10  # distance in CIELAB; a repainted road misses its colour by less
_RARE, _FILLED = 0.25, 0.9  # shares of the surroundings, and of the area


def find_object(sam: Sam, frame: Pixels, painted: Mask, place: Box) -> Mask | None:
    """The object's mask, of the size of `place` and within `painted`; None if there is none."""
    margin = round(_CONTEXT * max(place.width, place.height))
    crop = place.grown(margin, margin).within(Box(0, 0, frame.shape[1], frame.shape[0]))
    inner = place.moved(-crop.x, -crop.y)
    picture, area = frame[crop.slices], np.zeros((crop.height, crop.width), bool)
    area[inner.slices] = painted
    if not area.any():
        return None
    if area.all() or _is_filled(picture, area):
        return painted.copy()

    view, corner, size = sam.view(picture), inner[:2], inner[2:]
    by_boxes = sam.guess(view, boxes=(_BOXES * size + corner).reshape(-1, 4))
    by_points = sam.guess(view, _POINTS * size + corner)
    proposals = [*by_boxes.logits, *by_points.logits]
    colours, coarse_area = _lab(_coarse(picture, crop)), _coarse(area, crop) > 0.5
    scores = np.concatenate([by_boxes.quality, by_points.quality])
    scores *= [_objectness(_coarse(logits, crop), colours, coarse_area) for logits in proposals]
    if scores.max() < _LEAST_SCORE:
        return None
    best = cv2.resize(proposals[scores.argmax()], (crop.width, crop.height))
    mask = (best[inner.slices] > 0) & painted
    return _without_specks(mask) if mask.any() else None


def _is_filled(picture: Pixels, area: Mask) -> bool:
    """Whether nearly all of the area has colours that are rare around it."""
    depth, colours = _depth(area), _lab(picture)
    core = depth >= min(_SOFT_EDGE, depth.max() / 2)
    rng = np.random.default_rng(0)
    inside, around = (rng.choice(colours[part], _SAMPLES) for part in (core, ~area))
    alike = np.linalg.norm(inside[:, None] - around, axis=2) < _LIKE
    return bool((alike.mean(axis=1) < _RARE).mean() >= _FILLED)


def _objectness(logits: np.ndarray, colours: np.ndarray, area: Mask) -> float:
    """High for a large, definite mask whose outline runs along an edge. A shadow's does not."""
    mask = logits > 0
    inside, outline = np.count_nonzero(mask & area), _depth(mask) == 1
    if inside <= max(_LEAST_INSIDE * mask.sum(), _LEAST_SHARE * area.sum()) or not outline.any():
        return 0
    normals = _slopes(cv2.GaussianBlur(logits, (0, 0), 1))[outline]
    normals /= np.linalg.norm(normals, axis=1, keepdims=True) + 1e-6
    steps = np.linalg.norm(_slopes(colours)[outline] @ normals[..., None], axis=(1, 2))
    evidence = np.median(steps) * inside / area.sum()
    on_seam = (_depth(area)[outline] <= _SEAM_CELLS).mean()
    return float(stability(logits) * evidence**_EVIDENCE_POWER * (1 - _SEAM_DISCOUNT * on_seam))


def _without_specks(mask: Mask) -> Mask:
    pieces = cv2.connectedComponents(mask.astype(np.uint8))[1]
    sizes = np.bincount(pieces[mask])
    return mask & (sizes >= _SPECK * sizes.max())[pieces]


def _coarse(levels: np.ndarray, crop: Box) -> np.ndarray:
    size = [max(1, round(_CELLS * side / max(crop[2:]))) for side in crop[2:]]
    return cv2.resize(levels.astype(np.float32), size, interpolation=cv2.INTER_AREA)


def _depth(mask: Mask) -> np.ndarray:
    return cv2.distanceTransform(mask.astype(np.uint8), cv2.DIST_L2, cv2.DIST_MASK_PRECISE)


def _slopes(levels: np.ndarray) -> np.ndarray:
    return np.stack([cv2.Sobel(levels, -1, dx, 1 - dx, scale=1 / 8) for dx in (1, 0)], axis=-1)


def _lab(picture: np.ndarray) -> np.ndarray:
    return cv2.cvtColor(picture / np.float32(255), cv2.COLOR_RGB2Lab)
