"""Placing by perspective."""

from typing import Annotated

import numpy as np
from msgspec import Meta

from ...benchmark.geometry import Box
from ...core.records import Record, settings_from
from ..recipes import Table
from ..scenery import Scenery
from . import Subject

_TRIES = 60
_DARKEST_ROAD = 20  # of 255; on a darker road, a person would see no object either


class StandingSettings(Record, frozen=True):
    camera_height: Annotated[float, Meta(gt=0, le=100)]
    min_pixels: Annotated[int, Meta(ge=4, le=10_000)]
    max_share: Annotated[float, Meta(gt=0, le=1)]


class Standing:
    """Feet on the road, at the size that perspective gives, clear of everything real."""

    def __init__(self, settings: Table) -> None:
        self._settings = settings_from(settings, StandingSettings, "placing.")

    def place(self, scenery: Scenery, subject: Subject, rng: np.random.Generator) -> Box | None:
        settings, scene = self._settings, scenery.scene
        # On flat ground, a thing as tall as the camera reaches from its foot to the horizon.
        feet = scenery.road_rows + 1
        heights = (feet - scenery.horizon) * subject.metres / settings.camera_height
        widths = heights * subject.aspect
        fitting = np.flatnonzero(
            (np.maximum(heights, widths) >= settings.min_pixels)
            & (np.minimum(heights, widths) >= 4)
            & (heights <= min(settings.max_share * scene.height, subject.max_pixels))
            & (widths <= settings.max_share * scene.width)
        )
        for row in rng.choice(fitting, _TRIES).tolist() if fitting.size else ():
            foot, width, height = int(feet[row]), round(widths.item(row)), round(heights.item(row))
            middle = int(rng.choice(np.flatnonzero(scenery.road[foot - 1])))
            box = Box(middle - width // 2, foot - height, width, height)
            if _can_stand(box, scenery):
                return box
        return None


def _can_stand(box: Box, scenery: Scenery) -> bool:
    margin = 2 + max(box.width, box.height) // 16
    room = box.grown(margin, margin)
    if room.within(scenery.scene.frame) != room or scenery.occupied[room.slices].any():
        return False
    if any(room.within(real).area for real in scenery.scene.real_objects):
        return False
    ground = Box.between(box.x, box.bottom - 1 - box.height // 10, box.right, box.bottom + 2).slices
    return bool(scenery.road[ground].all() and scenery.pixels[ground].mean() >= _DARKEST_ROAD)
