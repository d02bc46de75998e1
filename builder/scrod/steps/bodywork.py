"""Which pixels of a car are paint, by their colour and by where they lie in a side view.

Colour alone cannot tell black paint from tyres, nor silver paint from glass and rims.
"""

from dataclasses import dataclass

import cv2
import numpy as np

from ....benchmark.geometry import Mask
from ....core.pictures import Pixels
from .outline import LENGTH, find_cabin, find_wheels, shrunk

_DOORS = slice(round(0.3 * LENGTH), round(0.7 * LENGTH))  # at half height, all of it is paint
_ALIKE = np.array([14, 3.5, 4.5])  # in L*, a* and b*: glass is faintly green
_DARK = 33  # L*
_TINTED = 12, 18  # chroma between which paint goes from grey to having a hue of its own


@dataclass(frozen=True)
class Bodywork:
    share: np.ndarray
    """How much of each pixel is paint, from 0 to 1."""
    lightness: np.ndarray
    """L*, as are the others."""
    usual: float
    bright: float


def find_bodywork(picture: Pixels, mask: Mask) -> Bodywork:
    """Both are cropped to the car."""
    height, width = mask.shape
    full = cv2.cvtColor(picture / np.float32(255), cv2.COLOR_RGB2Lab)
    size = LENGTH, int(np.clip(LENGTH * height / width, 16, 2 * LENGTH))
    lab, car = _resized(full, size), _resized(mask, size) > 0.5
    roof = int((car.mean(axis=1) > 0.1).argmax())  # an aerial would shift all that follows
    lab, car = lab[roof:], car[roof:]
    doors = np.zeros_like(car)
    doors[round(0.45 * len(car)) : round(0.68 * len(car)), _DOORS] = True
    paint = np.median(lab[doors & car] if (doors & car).any() else full[mask], axis=0)

    spared = _wheels(lab[..., 0], car, paint) | _glass(lab, car, paint)
    spared = np.pad(spared, ((roof, 0), (0, 0))).astype(np.float32)
    spared = _resized(cv2.GaussianBlur(spared, (0, 0), 0.7), (width, height))
    smooth = np.dstack([full[..., 0], cv2.GaussianBlur(full[..., 1:], (0, 0), width / 1000)])
    # A pillar or a wing of the paint's own hue is paint, wherever it is.
    share = np.maximum(_like(smooth, paint) * (1 - spared), _of_hue(smooth, paint))
    painted = full[..., 0][mask & (share > 0.5)]
    bright = np.quantile(painted, 0.9) if painted.size else paint[0]
    return Bodywork(share, full[..., 0], float(paint[0]), float(bright))


def _like(lab: np.ndarray, paint: np.ndarray) -> np.ndarray:
    """Whether light and shade could make this of the paint. Lamps and black trim fail."""
    along, across, chroma = _hue_parts(lab, paint)
    beyond = along - np.clip(along, 0, 1.5 * chroma)
    lit = _ramp(lab[..., 0], 0.45 * paint[0] - 12, 0.62 * paint[0] - 10)
    # Of a coloured paint, only the highlights are grey.
    grey = (1 - _ramp(along, 2, 6)) * (1 - _ramp(lab[..., 0], paint[0] + 5, paint[0] + 15))
    lit *= 1 - grey * _ramp(chroma, 16, 24)
    return lit * (1 - _ramp(np.hypot(across, beyond), 9 + 0.2 * chroma, 18 + 0.3 * chroma))


def _of_hue(lab: np.ndarray, paint: np.ndarray) -> np.ndarray:
    along, across, chroma = _hue_parts(lab, paint)
    near = 1 - _ramp(np.abs(across) / np.maximum(along, 1), 0.35, 0.6)
    within = 1 - _ramp(along, 1.5 * chroma, 1.9 * chroma + 1)
    return _ramp(chroma, *_TINTED) * _ramp(along, 4, 9) * near * within


def _hue_parts(lab: np.ndarray, paint: np.ndarray) -> tuple[np.ndarray, np.ndarray, float]:
    """Chroma along the paint's hue and across it, and the paint's own."""
    angle = np.arctan2(paint[2], paint[1])
    cos, sin = np.cos(angle), np.sin(angle)
    a, b = lab[..., 1], lab[..., 2]
    return a * cos + b * sin, b * cos - a * sin, float(np.hypot(*paint[1:]))


def _wheels(lightness: np.ndarray, car: Mask, paint: np.ndarray) -> Mask:
    """With the dark of their arches."""
    distance = find_wheels(lightness, car)
    arches = (distance < 1.4) & (cv2.medianBlur(lightness, 5) < 0.55 * paint[0])
    return _closed((distance < 1.08) | arches, 5)


def _glass(lab: np.ndarray, car: Mask, paint: np.ndarray) -> Mask:
    """The side windows: the hull of what is unlike the paint in the cabin."""
    cabin = find_cabin(lab, car)
    difference = np.linalg.norm((lab - paint) / _ALIKE, axis=2)
    unlike = difference > 1
    if paint[0] < _DARK:  # tinted glass looks the same, and unpainted pillars look right
        unlike = shrunk(car, 13)
    unlike = _closed(_opened(cabin & unlike, 5), 5).astype(np.uint8)
    glass = np.zeros(car.shape, np.uint8)
    for piece in cv2.findContours(unlike, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0]:
        if cv2.contourArea(piece) > 0.04 * cabin.sum():
            cv2.fillConvexPoly(glass, cv2.convexHull(piece), 1)
    glass = glass > 0
    if paint[0] < _DARK:
        return glass
    # A hull also takes in mirrors and pillars. Unlike a reflection, they join the body.
    pieces = cv2.connectedComponents(_opened(car & (difference < 1), 3).astype(np.uint8))[1]
    return glass & ~np.isin(pieces, pieces[~glass & (pieces > 0)])


def _opened(mask: Mask, side: int) -> Mask:
    disc = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (side, side))
    return cv2.morphologyEx(mask.astype(np.uint8), cv2.MORPH_OPEN, disc) > 0


def _closed(mask: Mask, side: int) -> Mask:
    return ~_opened(~mask, side)


def _ramp(value: np.ndarray | float, low: float, high: float) -> np.ndarray:
    return np.clip((value - low) / (high - low), 0, 1)


def _resized(levels: np.ndarray, size: tuple[int, int]) -> np.ndarray:
    method = cv2.INTER_AREA if size[0] < levels.shape[1] else cv2.INTER_LINEAR
    return cv2.resize(levels.astype(np.float32), size, interpolation=method)
