"""CamVid in its 11-class edition: `SPLIT/X.png` and `SPLITannot/X.png`."""

from pathlib import Path

import numpy as np

from ...benchmark.samples import Terms
from ...core.errors import UserError
from ...core.files import subfolder
from ...core.pictures import Pixels
from .id_maps import read_ids
from .layout import Frame, Region
from .listing import scene_id, with_masks

_REGION_OF_CLASS = {
    "sky": Region.OTHER,
    "building": Region.OTHER,
    "pole": Region.KEEP_CLEAR,
    "road": Region.ROAD,
    "pavement": Region.OTHER,
    "tree": Region.OTHER,
    "sign": Region.KEEP_CLEAR,
    "fence": Region.OTHER,
    "car": Region.OBJECT,
    "pedestrian": Region.OBJECT,
    "bicyclist": Region.OBJECT,
    "void": Region.KEEP_CLEAR,  # includes the bonnet
}
_REGION_OF_ID = np.array(list(_REGION_OF_CLASS.values()), np.uint8)


class CamVid:
    terms = Terms("camvid", "CC-BY-NC-4.0", "Brostow, Fauqueur and Cipolla, who labelled CamVid")

    def frames(self, root: Path) -> list[Frame]:
        frames = []
        for split in ("train", "val", "test"):
            images, masks = subfolder(root, {split}), subfolder(root, {f"{split}annot"})
            if images and masks:
                # One drive can span two splits; the name's prefix tells it.
                frames += [
                    Frame(scene_id(image.stem), image.stem.partition("_")[0], image, (mask,), split)
                    for _, image, mask in with_masks(images, masks)
                ]
        return frames

    def regions(self, frame: Frame) -> Pixels:
        ids = read_ids(frame.labels[0])
        if ids.max() >= len(_REGION_OF_ID):
            raise UserError(
                f"{frame.labels[0]} does not hold CamVid's class ids, 0 to 11. "
                "Use the labels of the 11-class edition."
            )
        return _REGION_OF_ID[ids]
