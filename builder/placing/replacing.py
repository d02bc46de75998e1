"""Placing in the box of a real object."""

from collections.abc import Sequence
from typing import Annotated, Literal

import numpy as np
from msgspec import Meta

from ...benchmark.geometry import Box, Mask
from ...core.records import Record, settings_from
from ..recipes import Table
from ..scenery import Scenery
from ..sources import Instance
from . import Subject


class ReplacingSettings(Record, frozen=True):
    alone: bool
    min_area: Annotated[int, Meta(ge=1)]
    area_of: Literal["mask", "box"]
    min_road: Annotated[float, Meta(ge=0, le=1)]


class Replacing:
    def __init__(self, settings: Table) -> None:
        self._settings = settings_from(settings, ReplacingSettings, "placing.")

    def objection(self, road: Mask, instances: Sequence[Instance]) -> str | None:
        settings = self._settings
        if not instances:
            return "no object"
        if settings.alone and len(instances) > 1:
            return "several objects"
        if not any(map(self._is_large, instances)):
            return f"no object of {settings.min_area:,} px"
        return None if self._targets(road, instances) else "no large object on the road"

    def place(self, scenery: Scenery, subject: Subject, rng: np.random.Generator) -> Box | None:
        targets = self._targets(scenery.road, scenery.instances)
        return targets[rng.integers(len(targets))] if targets else None

    def _targets(self, road: Mask, instances: Sequence[Instance]) -> list[Box]:
        large = (each.box for each in instances if self._is_large(each))
        return sorted(box for box in large if _road_at_foot(box, road) >= self._settings.min_road)

    def _is_large(self, instance: Instance) -> bool:
        measured = instance.mask if self._settings.area_of == "mask" else instance.box
        return measured is not None and measured.area >= self._settings.min_area


def _road_at_foot(box: Box, road: Mask) -> float:
    """Its share of the strip below the box. Within the box, the object hides the road."""
    strip = road[Box(box.x, box.bottom, box.width, max(4, box.height // 10)).slices]
    return float(strip.mean()) if strip.size else 0.0
