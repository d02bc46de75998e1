"""Scaling and placing a car on its canvas, and another in front of it."""

from typing import NamedTuple

import cv2
import numpy as np
from PIL import Image

from ...benchmark.coco_classes import CAR
from ...benchmark.geometry import Box, Mask, Rle
from ...benchmark.samples import Label
from ...core.pictures import Pixels
from ..painters import Layer
from .steps.cutouts import car_mask

# The share of the free room that lies to the left of the car, and above it.
_POSITIONS = {
    "centre": (0.5, 0.5),
    "left": (0.1, 0.5),
    "right": (0.9, 0.5),
    "top": (0.5, 0.1),
    "bottom": (0.5, 0.9),
}
_NEARER, _LOWER = 1.15, 0.05  # the car in front: its size, and by how much of the other's height
_TOLERANCE = 0.02


class Staged(NamedTuple):
    layers: list[Layer]
    labels: tuple[Label, ...]
    """With visible masks: the car under test, then any that hides it."""


def stage(
    car: Pixels,
    slenderness: float,
    length: float,
    frame: Box,
    position: str,
    occluder: Pixels | None = None,
    occlusion: float = 0,
) -> Staged | str:
    """`length` is that of the car from the side. It fails with the reason."""
    zoom = min(length * slenderness / len(car), length / car.shape[1])
    pixels = _scaled(car, zoom)
    height, width = pixels.shape[:2]
    across, down = _POSITIONS[position]
    place = Box(
        round(across * (frame.width - width)), round(down * (frame.height - height)), width, height
    )
    if place.within(frame) != place:
        return "too tall for the canvas"
    own, mask = Layer(pixels, place), car_mask(pixels)
    if not mask.any():
        return "too small to see"
    if occluder is None:
        return Staged([own], (_label(mask, place, frame),))

    front = _in_front(own, _scaled(occluder, _NEARER * height / len(occluder)), occlusion, frame)
    hidden = np.zeros((frame.height, frame.width), bool)
    hidden[front.place.slices] = car_mask(front.pixels)
    visible = mask & ~hidden[place.slices]
    if abs(1 - visible.sum() / mask.sum() - occlusion) > _TOLERANCE or not hidden.any():
        return "no place gives that occlusion"
    labels = _label(visible, place, frame), _label(hidden[front.place.slices], front.place, frame)
    return Staged([own, front], labels)


def _scaled(cutout: Pixels, zoom: float) -> Pixels:
    size = max(1, round(zoom * cutout.shape[1])), max(1, round(zoom * len(cutout)))
    return np.asarray(Image.fromarray(cutout).resize(size, Image.Resampling.LANCZOS))


def _in_front(behind: Layer, pixels: Pixels, occlusion: float, frame: Box) -> Layer:
    """It comes in from the side with more room, until it hides the wanted share."""
    height, width = pixels.shape[:2]
    own = behind.place
    top = own.bottom + round(_LOWER * own.height) - height
    strip = np.zeros((max(height, own.bottom - top), own.width + 2 * width), np.float32)
    strip[own.y - top : own.bottom - top, width : width + own.width] = car_mask(behind.pixels)
    covered = cv2.matchTemplate(strip[:height], car_mask(pixels).astype(np.float32), cv2.TM_CCORR)
    shares, lefts = covered[0] / strip.sum(), own.x - width + np.arange(covered.shape[1])
    if own.x <= frame.width - own.right:
        shares, lefts = shares[::-1], lefts[::-1]
    best = np.abs(shares[: shares.argmax() + 1] - occlusion).argmin()
    whole = Box(int(lefts[best]), top, width, height)
    place = whole.within(frame)
    return Layer(pixels[place.moved(-whole.x, -whole.y).slices], place)


def _label(mask: Mask, place: Box, frame: Box) -> Label:
    box = Box.around(mask).moved(place.x, place.y)
    return Label(CAR, box, Rle.encode(mask, place, frame), int(mask.sum()), box)
