"""Cityscapes: `leftImg8bit/SPLIT/CITY/` and `gtFine/SPLIT/CITY/`."""

import re
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

import numpy as np

from ...benchmark.samples import Terms
from ...core.errors import UserError, log, plural, some
from ...core.folders import users_files
from ...core.pictures import Pixels
from .id_maps import instances_of, read_ids, regions_of
from .layout import Frame, Instance, Region
from .listing import pictures_in, scene_id, unpacked

_ROAD_USERS = "person rider car truck bus caravan trailer train motorcycle bicycle"
_CONCEPTS = dict(enumerate(_ROAD_USERS.split(), start=24))
_IDS = {
    Region.ROAD: [7],
    Region.OBJECT: [5, *_CONCEPTS],  # 5 is whatever else moves
    Region.KEEP_CLEAR: [1, 2, 3, 4, 17, 18, 19, 20],  # the bonnet, borders, clutter, poles, signs
}
_NAME = re.compile(r"(?P<scene>(?P<drive>[a-z-]+)_\d{6}_\d{6})_leftimg8bit", re.IGNORECASE)


class Cityscapes:
    terms = Terms(
        "cityscapes", "Cityscapes: non-commercial, no redistribution", "Cordts et al., 2016"
    )
    download = (
        "Get leftImg8bit_trainvaltest.zip and gtFine_trainvaltest.zip from "
        "www.cityscapes-dataset.com, and unpack both in one folder."
    )

    def frames(self, root: Path) -> list[Frame]:
        # The test split's labels are blank.
        return list(paired(root, _NAME, "gtFine", ("train", "val"), self.download))

    def regions(self, frame: Frame) -> Pixels:
        return regions_of(frame.labels[0], _IDS)

    def instances(self, frame: Frame) -> list[Instance]:
        return read_instances(frame, _CONCEPTS)


def paired(
    root: Path, name: re.Pattern[str], kind: str, splits: Sequence[str], download: str
) -> Iterator[Frame]:
    """Each image whose name fits, with its `labelIds` and `instanceIds`."""
    for split in splits:
        images = [
            (match, image)
            for folder in unpacked(root, f"leftimg8bit/{split}")
            for image in pictures_in(folder).values()
            if (match := name.fullmatch(image.stem))
        ]
        folders = unpacked(root, f"{kind.lower()}/{split}") if images else []
        if images and not folders:
            raise UserError(f"{root} has images, but not their labels {kind}/{split}/.\n{download}")
        labels = {it.name.lower(): it for each in folders for it in users_files(each, {".png"})}
        scenes = {match["scene"].lower() for match, _ in images}
        named = (it.removesuffix(f"_{kind.lower()}_labelids.png") for it in labels)
        if lost := [it for it in named if it not in scenes and name.fullmatch(f"{it}_leftimg8bit")]:
            log.warning(
                f"{root} has labels but no image for {plural(len(lost), 'frame')}: {some(lost)}. "
                "Is the download complete?"
            )
        for match, image in images:
            names = (f"{match['scene']}_{kind}_{ids}.png" for ids in ("labelIds", "instanceIds"))
            paths = (labels.get(it.lower()) or folders[0] / image.parent.name / it for it in names)
            yield Frame(scene_id(match["scene"]), match["drive"], image, tuple(paths), split)


def read_instances(frame: Frame, concepts: Mapping[int, str]) -> list[Instance]:
    classes, numbers = map(read_ids, frame.labels)
    if numbers.shape != classes.shape:
        raise UserError(f"{frame.labels[1]} is not of its frame's size. Use the original.")
    if numbers.dtype == np.uint8 and np.isin(classes, list(concepts)).any():
        raise UserError(
            f"{frame.labels[1]} was saved with 8 bits, which loses its instances. Use the original."
        )
    # A bare class id marks a group, whose members were not told apart.
    return instances_of(classes, numbers * (numbers >= 1000), concepts)
