"""The patch that makes each kind of control."""

from collections.abc import Callable
from typing import Annotated

import cv2
import numpy as np
from msgspec import Meta
from numpy.typing import ArrayLike

from ...benchmark.geometry import Box, Mask
from ...benchmark.samples import ControlKind, Sample, compose
from ...core.pictures import Pixels
from ...core.records import Record
from ..painters import Layer
from ..painters.filling import erased, oval
from ..scenery import Scenery

Level = Annotated[int, Meta(ge=0, le=255)]


class ControlSettings(Record, frozen=True):
    kinds: list[ControlKind]
    grey: Level
    too_bright: Level


def edit(
    kind: ControlKind, target: Box, scenery: Scenery, settings: ControlSettings
) -> Layer | str:
    """Or the reason why there is none. Smoothing needs more than a target: see `smoothing`."""
    if kind == "removed":
        return erased(scenery.pixels, target)
    if kind == "pattern":
        return _pattern(scenery, target)
    level = 255 if kind == "white oval" else settings.grey
    return _flat((level,) * 3, oval(target.width, target.height), target)


def smoothing(
    sample: Sample, scenery: Scenery, too_bright: int, load: Callable[[str], Pixels]
) -> Layer | str:
    """What is too bright in the painted area takes the mean colour of the ring around that."""
    painted = sample.objects[0].mask.decode()
    for patch in sample.patches[-1:]:
        layer = Layer.of(patch, load)
        painted[layer.place.slices] |= layer.pixels[..., 3] > 0
    place = Box.around(painted)
    twice = place.grown(place.width // 2, place.height // 2).within(scenery.scene.frame)
    frame = compose(scenery.pixels, sample.patches, load)
    ring = frame[twice.slices][~painted[twice.slices]]
    bright = painted[place.slices] & (frame[place.slices].mean(axis=2) > too_bright)
    if not (ring.size and bright.any()):
        return "nothing to smooth"
    return _flat(np.rint(ring.mean(axis=0)), bright, place)


def _flat(colour: ArrayLike, mask: Mask, place: Box) -> Layer:
    return Layer((mask[..., None] * np.append(colour, 255)).astype(np.uint8), place)


def _pattern(scenery: Scenery, target: Box) -> Layer | str:
    """The nearest free road, best from the same rows: others have another scale."""
    width, height = target.width, target.height
    road = scenery.road.astype(np.uint8)
    road[target.slices] = 0
    sums = cv2.integral(road)
    in_rows = sums[height:] - sums[:-height]
    ys, xs = np.nonzero(in_rows[:, width:] - in_rows[:, :-width] == target.area)
    if not ys.size:
        return "no free road to copy"
    nearest = np.argmin(np.abs(xs - target.x) + 4 * np.abs(ys - target.y))
    copied = scenery.pixels[Box(xs.item(nearest), ys.item(nearest), width, height).slices]
    return Layer(np.dstack([copied, np.full((height, width), 255, np.uint8)]), target)
