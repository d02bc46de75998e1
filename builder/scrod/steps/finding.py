"""Finding the main car with SAM alone: a detector's help would favour the cars that it sees.

A first look chooses among many proposals. A second, at that one alone, sharpens its outline.
"""

from collections.abc import Callable
from itertools import product

import cv2
import numpy as np

from ....benchmark.geometry import Box, Mask
from ....core.errors import UserError
from ....core.pictures import Pixels
from ...sam import Guesses, Sam, stability

# Boxes to try on a whole picture, in shares of its width and height.
_BOXES = np.array(
    [
        (0.5 - width / 2, middle - height / 2, 0.5 + width / 2, middle + height / 2)
        for (width, height), middle in product(((0.9, 0.5), (0.7, 0.35), (0.4, 0.25)), (0.45, 0.6))
    ]
    + [(0.02, 0.02, 0.98, 0.98), (0.12, 0.12, 0.88, 0.88), (0.25, 0.2, 0.75, 0.8)]
)
_POINTS = np.array(
    [((x - 0.06, y), (x + 0.06, y)) for x, y in product((0.3, 0.5, 0.7), (0.4, 0.55, 0.7))]
)
_LEAST_SHARE = 0.005  # of the picture
_LEAST_CONTRAST = 1  # in levels: below it the picture is blank along the outline
_SIZE_POWER = 0.2  # enough for a car to beat its own door
_OFF_CENTRE = 0.6  # the spread of a main object's centre, in shares of the picture

_ROOM = 0.6  # of a hint's longer side, all around it: how far the car may have grown
_GROWTHS = np.array(  # of the edges of a hint's box, in shares of its width and height
    [(-left, -top, right, 0) for left, top, right in product((0, 0.45), repeat=3)]
    + [(-0.15, -0.15, 0.15, 0.15), (-0.45, -0.45, 0.45, 0.45)]
)
_MOST_GROWTH = 1.6  # in area: beyond it, a larger mask is no likelier
_LEAST_KEPT = 0.5  # of a hint
_MARGIN = 0.08  # of the car's longer side, for the second look
_LEAST_AGREEMENT = 0.8  # IoU of the two looks


def find_car(sam: Sam, picture: Pixels, hint: Mask | None = None) -> Mask | None:
    """One piece without holes, so windows belong to it. `hint` is where the car was put."""
    rough = _anywhere(sam, picture) if hint is None else _near(sam, picture, hint)
    return None if rough is None else _sharpened(sam, picture, rough)


def _anywhere(sam: Sam, picture: Pixels) -> Mask | None:
    def prominence(mask: Mask) -> float:
        if mask.mean() < _LEAST_SHARE:
            return 0
        offset = np.argwhere(mask).mean(axis=0) / mask.shape - 0.5
        return mask.mean() ** _SIZE_POWER * np.exp(-(offset @ offset) / _OFF_CENTRE**2)

    view = sam.view(picture)
    size = np.array([view.width, view.height])
    guesses = sam.guess(view, boxes=_BOXES * np.tile(size, 2)), sam.guess(view, _POINTS * size)
    return _best(picture, guesses, prominence)


def _near(sam: Sam, picture: Pixels, hint: Mask) -> Mask | None:
    crop = _surroundings(hint, _ROOM)
    hint = hint[crop.slices]
    view, box = sam.view(picture[crop.slices]), Box.around(hint)
    boxes = box.corners + _GROWTHS * np.tile(box[2:], 2)
    points = _inner_points(hint, box)
    guesses = (
        sam.guess(view, boxes=boxes.clip(0, np.tile(crop[2:], 2))),
        sam.guess(view, points[None]),
        sam.guess(view, points[:, None]),
    )
    coarse = _resized(hint, guesses[0].logits[0].shape)

    def fit(mask: Mask) -> float:
        kept = coarse[mask].sum() / coarse.sum()
        # A box on the hint gets the old car even out of a longer one, so size must count.
        growth = min(mask.sum() / coarse.sum(), _MOST_GROWTH)
        return kept**2 * growth**_SIZE_POWER if kept >= _LEAST_KEPT else 0

    return _placed(_best(picture[crop.slices], guesses, fit), crop, picture)


def _sharpened(sam: Sam, picture: Pixels, rough: Mask) -> Mask:
    crop = _surroundings(rough, _MARGIN)
    before = rough[crop.slices]
    view, box = sam.view(picture[crop.slices]), Box.around(before)
    guesses = sam.guess(view, boxes=[box.corners])
    coarse = _resized(before, guesses.logits[0].shape) > 0.5

    def agreement(mask: Mask) -> float:
        iou = (mask & coarse).sum() / (mask | coarse).sum()
        return iou if iou >= _LEAST_AGREEMENT else 0

    closer = _placed(_best(picture[crop.slices], (guesses,), agreement), crop, picture)
    return rough if closer is None else closer


def _best(
    picture: Pixels, guesses: tuple[Guesses, ...], worth: Callable[[Mask], float]
) -> Mask | None:
    proposals = np.concatenate([each.logits for each in guesses])
    scores = np.concatenate([each.quality for each in guesses]).clip(0, 1)
    if not (np.isfinite(proposals).all() and np.isfinite(scores).all()):
        raise UserError("SAM gives NaN on this device. Add --set cut.precision=fp32.")
    coarse = _resized(picture, proposals.shape[1:])
    contrast = cv2.morphologyEx(coarse, cv2.MORPH_GRADIENT, np.ones((3, 3))).max(axis=2)
    for index, logits in enumerate(proposals):
        mask = _solid(logits > 0)
        scores[index] *= _wholeness(logits, mask, contrast) * worth(mask) if mask.any() else 0
    if scores.max() <= 0:
        return None
    mask = _solid(cv2.resize(proposals[scores.argmax()], picture.shape[1::-1]) > 0)
    return mask if mask.any() else None


def _wholeness(logits: np.ndarray, mask: Mask, contrast: np.ndarray) -> float:
    """High for a definite, compact piece. Walls and floors run out of the picture; cars hardly."""
    outline = _depth(mask) == 1
    inner = outline[1:-1, 1:-1]
    if not inner.any() or contrast[1:-1, 1:-1][inner].mean() < _LEAST_CONTRAST:
        return 0
    found = logits > 0
    compactness = (found & mask).sum() / (found | mask).sum()
    return float(stability(logits) * compactness**0.5 * (inner.sum() / outline.sum()) ** 2)


def _solid(mask: Mask) -> Mask:
    """The largest piece, with its holes filled."""
    filled = np.zeros(mask.shape, np.uint8)
    outlines = cv2.findContours(mask.astype(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_NONE)[0]
    if outlines:
        cv2.drawContours(filled, [max(outlines, key=cv2.contourArea)], 0, 1, cv2.FILLED)
    return filled > 0


def _inner_points(mask: Mask, box: Box) -> np.ndarray:
    """The deepest point of each of four upright strips."""
    depth = _depth(mask)
    strips = [it for it in np.array_split(np.arange(box.x, box.right), 4) if it.size]
    peaks = [(it[0], *divmod(depth[:, it].argmax(), it.size)) for it in strips]
    return np.array([(start + x, y) for start, y, x in peaks])


def _depth(mask: Mask) -> np.ndarray:
    """Here the picture's edge is an outline too."""
    return cv2.distanceTransform(np.pad(mask, 1).astype(np.uint8), cv2.DIST_L1, 3)[1:-1, 1:-1]


def _surroundings(mask: Mask, share: float) -> Box:
    box = Box.around(mask)
    margin = round(share * max(box.width, box.height))
    return box.grown(margin, margin).within(Box(0, 0, mask.shape[1], mask.shape[0]))


def _placed(part: Mask | None, crop: Box, picture: Pixels) -> Mask | None:
    if part is None:
        return None
    mask = np.zeros(picture.shape[:2], bool)
    mask[crop.slices] = part
    return mask


def _resized(levels: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    return cv2.resize(levels.astype(np.float32), shape[::-1], interpolation=cv2.INTER_AREA)
