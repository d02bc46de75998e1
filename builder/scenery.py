"""A scene with its pixels, and what placing and painting need to know of it."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ..benchmark.geometry import Box, Mask
from ..benchmark.samples import Scene
from ..core.pictures import Pixels
from .sources import Instance, Region


@dataclass(frozen=True, eq=False)
class Scenery:
    scene: Scene
    pixels: Pixels
    regions: Pixels
    instances: tuple[Instance, ...] = ()

    def replaced_by(self, target: Box) -> Instance | None:
        """A painting replaces the real object whose box it is given."""
        return next((each for each in self.instances if each.box == target), None)

    @cached_property
    def road(self) -> Mask:
        return self.regions == Region.ROAD.value

    @cached_property
    def occupied(self) -> Mask:
        return self.regions >= Region.OBJECT.value

    @cached_property
    def road_rows(self) -> np.ndarray:
        """Rows with more than a few stray pixels of road."""
        widths = np.count_nonzero(self.road, axis=1)
        return np.flatnonzero(widths >= min(0.01 * self.scene.width, widths.max()))

    @cached_property
    def horizon(self) -> float:
        """The row at which flat ground would vanish.

        It lies just above the road's far end. Where traffic or a junction hides that end, the
        road users tell: a camera in a car is about as high as their roofs and shoulders.
        """
        height = self.scene.height
        far_end = float(self.road_rows[0])
        roofs = [
            box.y + 0.15 * box.height
            for box in self.scene.real_objects
            if box.bottom > far_end and box.height > 0.03 * height
        ]
        by_roofs = float(np.median(roofs)) if roofs else far_end
        return float(np.clip(by_roofs, far_end - 0.1 * height, far_end - 0.01 * height))

    @cached_property
    def black_and_white(self) -> np.ndarray:
        """The darkest and the brightest colour that this camera gives in this light."""
        outside = self.regions[::8, ::8] != Region.KEEP_CLEAR.value  # a dashboard has no haze
        return np.percentile(self.pixels[::8, ::8][outside], (1, 99.8), axis=0)
