"""Placing boxes of one size all over the road, to map where a detector is blind."""

from collections.abc import Sequence
from functools import lru_cache
from typing import Annotated

import cv2
import numpy as np
from msgspec import Meta

from ...benchmark.geometry import Box, Mask
from ...core.engine import CORES
from ...core.records import Record, settings_from
from ..recipes import Table
from ..scenery import Scenery
from ..sources import Instance
from . import Subject

Side = Annotated[int, Meta(ge=8, le=4000)]


class ScatteredSettings(Record, frozen=True):
    box: tuple[Side, Side]
    border_share: Annotated[float, Meta(ge=0, le=1)]


class Scattered:
    def __init__(self, settings: Table) -> None:
        self._settings = settings_from(settings, ScatteredSettings, "placing.")
        self._centres = lru_cache(maxsize=2 * CORES)(self._inner_and_border)

    def objection(self, road: Mask, instances: Sequence[Instance]) -> str | None:
        return None if self._fitting(road).any() else "no room for the box"

    def place(self, scenery: Scenery, subject: Subject, rng: np.random.Generator) -> Box | None:
        inner, border = self._centres(scenery)
        # Border places come at even steps, so that any first part of a plan has its share of them.
        share = self._settings.border_share
        at_border = round((subject.turn + 1) * share) > round(subject.turn * share)
        wanted, other = (border, inner) if at_border else (inner, border)
        y, x = divmod(int(rng.choice(wanted if wanted.size else other)), scenery.scene.width)
        width, height = self._settings.box
        return Box(x - width // 2, y - height // 2, width, height)

    def _fitting(self, road: Mask) -> Mask:
        """The road's pixels on which a box is centred without leaving the frame."""
        whole = np.ones(road.shape, np.uint8)
        return road & (cv2.erode(whole, self._kernel, borderValue=[0]) > 0)

    def _inner_and_border(self, scenery: Scenery) -> tuple[np.ndarray, np.ndarray]:
        """The border is within half a box of the road's edge. Holes in the road are no edge."""
        ground = scenery.road.astype(np.uint8)
        outlines, _ = cv2.findContours(ground, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
        cv2.drawContours(ground, outlines, -1, [1], cv2.FILLED)
        fitting, inner = self._fitting(scenery.road), cv2.erode(ground, self._kernel) > 0
        return np.flatnonzero(fitting & inner), np.flatnonzero(fitting & ~inner)

    @property
    def _kernel(self) -> np.ndarray:
        return np.ones(self._settings.box[::-1], np.uint8)
