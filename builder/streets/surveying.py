"""Reading a frame and its labels into a scene, or saying why it is of no use."""

from collections.abc import Callable

import numpy as np

from ...benchmark.geometry import Box, Mask
from ...benchmark.samples import Scene
from ...core.errors import UserError
from ...core.pictures import Pixels, check_fits, exif_turn, read_picture
from ...core.records import Record
from ..placing import Choosy, Placer
from ..sources.layout import Frame, Instance, Layout, Region, TellsObjectsApart, read_regions
from .crowd import object_boxes, off_road_boxes

NO_ROAD = "no road"
_MIN_ROAD_SHARE = 0.005


class Survey(Record, frozen=True):
    """A scene, and the hash of the files that it was read from."""

    id: str
    files_hash: str
    scene: Scene
    instances: tuple[Instance, ...] = ()


class Skipped(Record, frozen=True):
    """A frame that is sound, but of no use."""

    id: str
    reason: str
    """It follows the word "with"."""


def survey(
    frame: Frame, layout: Layout, store: Callable[[Pixels], str], placer: Placer | None = None
) -> Survey | Skipped:
    """The image is read last, since most recipes skip most frames by their labels."""
    for path in frame.labels:
        if not path.exists():
            raise UserError(f"{frame.image} has no mask at {path}. Add it, or remove the image.")
    regions = read_regions(layout, frame)
    road = regions == Region.ROAD.value
    if np.count_nonzero(road) < _MIN_ROAD_SHARE * road.size:
        return Skipped(frame.id, NO_ROAD)
    instances, others = _real_objects(frame, layout, regions == Region.OBJECT.value, road)
    if isinstance(placer, Choosy) and (objection := placer.objection(road, instances)):
        return Skipped(frame.id, objection)

    pixels = read_picture(frame.image)
    mask = frame.labels[0] if frame.labels else "The mask"
    check_fits(frame.image, pixels, f"{mask} is", regions.shape)
    height, width = regions.shape
    is_overhead = np.count_nonzero(road[: height // 2]) > np.count_nonzero(road[height // 2 :])
    if frame.labels and is_overhead and exif_turn(frame.image) == 180:
        raise UserError(
            f"An EXIF tag turns {frame.image} by 180°, and {mask} seems to be upside down. "
            "Turn the mask."
        )
    scene = Scene(
        frame.id,
        frame.group,
        width,
        height,
        pixels=store(pixels),
        regions=store(regions),
        real_objects=tuple(sorted([*(each.box for each in instances), *others])),
        off_road=off_road_boxes(road),
    )
    return Survey(frame.id, frame.files_hash(), scene, instances)


def _real_objects(
    frame: Frame, layout: Layout, objects: Mask, road: Mask
) -> tuple[tuple[Instance, ...], tuple[Box, ...]]:
    """Those that may be replaced, and boxes for the rest."""
    labelled = layout.instances(frame) if isinstance(layout, TellsObjectsApart) else None
    if labelled is None:
        whole = Box(0, 0, *road.shape[::-1])
        boxes = object_boxes(objects, road)
        return tuple(Instance.of("object", objects[it.slices], it, whole) for it in boxes), ()
    for instance in labelled:
        objects[instance.box.slices] = False
    return tuple(labelled), object_boxes(objects, road) if objects.any() else ()
