"""BDD100K: `images/10k` with semantic masks, or else `images/100k` with drivable areas."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from ...benchmark.samples import Terms
from ...core.errors import UserError
from ...core.pictures import Pixels, open_picture
from .folder import regions_around
from .id_maps import instances_of, regions_of
from .layout import Frame, Instance, Region
from .listing import pictures_at, scene_id, unpacked

_SEMANTIC = {
    Region.ROAD: [0],
    Region.OBJECT: list(range(11, 19)),
    Region.KEEP_CLEAR: [5, 6, 7, 255],  # poles, lights, signs, and the bonnet
}
_DRIVABLE = {Region.ROAD: [0, 1]}
_ROAD_USERS = "pedestrian rider car truck bus train motorcycle bicycle"
_CONCEPTS = dict(enumerate(_ROAD_USERS.split(), start=1))
_CROWD_OR_IGNORE = 0b11
_SPLITS = ("train", "val")


class Bdd100k:
    terms = Terms("bdd100k", "BDD100K: research and non-profit use", "Yu et al., 2020")
    download = (
        "Get the 10K images and the segmentation labels, or the 100K images and the drivable "
        "areas, from bdd-data.berkeley.edu, and unpack them in one folder."
    )

    def frames(self, root: Path) -> list[Frame]:
        for images, task in (("10k", "sem_seg"), ("100k", "drivable")):
            if frames := [it for split in _SPLITS for it in _frames(root, images, task, split)]:
                return frames
        if unpacked(root, "images/10k") or unpacked(root, "images/100k"):
            raise UserError(f"{root} has BDD100K's images, but no masks for them.\n{self.download}")
        return []

    def regions(self, frame: Frame) -> Pixels:
        if frame.labels[0].parents[2].name.lower() == "drivable":
            return regions_around(regions_of(frame.labels[0], _DRIVABLE) == Region.ROAD.value)
        return regions_of(frame.labels[0], _SEMANTIC)

    def instances(self, frame: Frame) -> list[Instance] | None:
        if len(frame.labels) == 1:
            return None
        bitmask, semantic = (open_picture(path) for path in reversed(frame.labels))
        if (bitmask.mode, bitmask.size) != ("RGBA", semantic.size):
            raise UserError(f"{frame.labels[1]} is not RGBA of its image's size. Use the original.")
        classes, flags, high, low = np.moveaxis(np.asarray(bitmask), 2, 0)
        numbers = np.where(flags & _CROWD_OR_IGNORE, 0, high.astype(np.int32) << 8 | low)
        return instances_of(classes, numbers, _CONCEPTS)


def _frames(root: Path, images: str, task: str, split: str) -> list[Frame]:
    def pictures(path: str) -> dict[str, Path]:
        return pictures_at(root, f"{path}/{split}")

    masks = pictures(f"labels/{task}/masks")
    bitmasks = pictures("labels/ins_seg/bitmasks") if masks and task == "sem_seg" else {}
    frames = []
    for key, image in pictures(f"images/{images}").items() if masks else ():
        labels = tuple(each[key] for each in (masks, bitmasks) if key in each)
        ride = image.stem.partition("-")[0]
        frame = Frame(scene_id(image.stem), ride, image, labels, split)
        frames.append(frame if key in masks else replace(frame, unfit="without a mask"))
    return frames
