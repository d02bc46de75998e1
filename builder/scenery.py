"""A scene with its pixels, and what placing and painting need to know of it."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ..benchmark.geometry import Mask
from ..benchmark.samples import Scene
from ..core.errors import UserError
from ..core.pictures import Pixels, read_picture
from ..core.records import Record
from .crowd import object_boxes, off_road_boxes
from .sources import Frame, Layout, Region

_MIN_ROAD_SHARE = 0.005


class Survey(Record, frozen=True):
    """A scene, and the hash of the files that it was read from."""

    id: str
    files_hash: str
    scene: Scene


class Skipped(Record, frozen=True):
    """A frame that is sound, but of no use."""

    id: str
    reason: str


def survey(frame: Frame, layout: Layout, store: Callable[[Pixels], str]) -> Survey | Skipped:
    for path in frame.labels:
        if not path.exists():
            raise UserError(f"{frame.image} has no mask at {path}. Add it, or remove the image.")
    pixels, regions = read_picture(frame.image), layout.regions(frame)
    height, width = pixels.shape[:2]
    if regions.shape != (height, width):
        raise UserError(
            f"{frame.labels[0]} is {regions.shape[1]} × {regions.shape[0]}, but its image "
            f"{frame.image} is {width} × {height}. Give a mask of that size, or remove the image."
        )
    road = regions == Region.ROAD.value
    if road.mean() < _MIN_ROAD_SHARE:
        return Skipped(frame.id, "no road")
    scene = Scene(
        frame.id,
        frame.group,
        width,
        height,
        pixels=store(pixels),
        regions=store(regions),
        real_objects=object_boxes(regions == Region.OBJECT.value, road),
        off_road=off_road_boxes(road),
    )
    return Survey(frame.id, frame.files_hash(), scene)


@dataclass(frozen=True, eq=False)
class Scenery:
    scene: Scene
    pixels: Pixels
    regions: Pixels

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
