"""Shapes to paint over, and ways to hide what was there that need no model."""

import cv2
import numpy as np

from ...benchmark.geometry import Box, Mask
from ...core.pictures import Pixels
from . import Layer

_SMEARS = ((256, 1), (64, 1), (16, 2), (4, 4), (2, 2), (0, 1))  # AUTOMATIC1111's radii and coats
_ERASING_SIDE = 128  # classical inpainting is slow, and its result is smooth anyway


def oval(width: int, height: int) -> Mask:
    down, across = ((np.arange(side) + 0.5) * 2 / side - 1 for side in (height, width))
    return down[:, None] ** 2 + across**2 <= 1


def filled(picture: Pixels, alpha: Pixels) -> Pixels:
    """Smear the colours around a hole over it: from afar first, then from ever nearer."""
    known = 1 - alpha[..., None] / np.float32(255)
    weighted = np.dstack([picture * known, known])
    result = np.zeros_like(weighted)
    for radius, coats in _SMEARS:
        smear = weighted
        for _ in range(3 if radius else 0):  # three boxes make a Gaussian, at any radius as fast
            smear = cv2.blur(smear, (2 * radius + 1,) * 2, borderType=cv2.BORDER_REPLICATE)
        for _ in range(coats):
            result = smear + result * (1 - smear[..., 3:])
    return (
        np.rint(result[..., :3] / np.maximum(result[..., 3:], 1e-6)).clip(0, 255).astype(np.uint8)
    )


def erased(frame: Pixels, box: Box) -> Layer:
    """Classical inpainting of a box, opaque on all of it and fading out around it."""
    whole, fade = Box(0, 0, *frame.shape[1::-1]), 3 + max(box.width, box.height) // 24
    place = box.grown(2 * fade, 2 * fade).within(whole)
    hole = np.zeros((place.height, place.width), np.uint8)
    hole[box.grown(fade, fade).within(whole).moved(-place.x, -place.y).slices] = 255

    shrink = min(1, _ERASING_SIDE / max(hole.shape))
    size = max(1, round(place.width * shrink)), max(1, round(place.height * shrink))
    picture, mask = (
        cv2.resize(each, size, interpolation=cv2.INTER_AREA) for each in (frame[place.slices], hole)
    )
    colours = cv2.resize(cv2.inpaint(picture, mask, 3, cv2.INPAINT_NS), hole.shape[::-1])
    alpha = cv2.blur(hole, (2 * fade - 1,) * 2)
    return Layer(np.dstack([colours, alpha]).astype(np.uint8), place)
