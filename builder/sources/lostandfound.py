"""LostAndFound: `leftImg8bit/SPLIT/PLACE/` and `gtCoarse/SPLIT/PLACE/`."""

import re
from pathlib import Path

from ...benchmark.samples import Terms
from ...core.pictures import Pixels
from .cityscapes import paired, read_instances
from .id_maps import regions_of
from .layout import Frame, Instance, Region

_HAZARDS = {
    "crate": (2, 3, 4, 5, 6, 7, 10, 11, 12, 13),
    "bumper": (8,),
    "cardboard box": (9, 30),
    "exhaust pipe": (14,),
    "headlight": (15,),
    "pallet": (16,),
    "pylon": (17, 18, 19),
    "mirror": (20,),
    "tyre": (21,),
    "ball": (22,),
    "bicycle": (23,),
    "dog": (24, 25),
    "child dummy": (26,),
    "toy car": (27, 28, 29),
    "plastic bag": (32,),
    "styrofoam": (35,),
    "child": (40, 41, 42, 43),
}
_CONCEPTS = {number: concept for concept, numbers in _HAZARDS.items() for number in numbers}
# The other ids up to 43 are flat things that a car can drive over: real objects, but no instances.
_IDS = {Region.ROAD: [1], Region.OBJECT: list(range(2, 44))}
_NAME = re.compile(r"(?P<scene>(?P<drive>\d\d_.+_\d{6})_\d{6})_leftimg8bit", re.IGNORECASE)


class LostAndFound:
    terms = Terms(
        "lostandfound", "LostAndFound: non-commercial, no redistribution", "Pinggera et al., 2016"
    )
    download = (
        "Get leftImg8bit.zip (5.8 GB) and gtCoarse.zip (38 MB) from "
        "wwwlehre.dhbw-stuttgart.de/~sgehrig/lostAndFoundDataset/, and unpack both in one folder."
    )

    def frames(self, root: Path) -> list[Frame]:
        return list(paired(root, _NAME, "gtCoarse", ("train", "test"), self.download))

    def regions(self, frame: Frame) -> Pixels:
        return regions_of(frame.labels[0], _IDS)

    def instances(self, frame: Frame) -> list[Instance]:
        return read_instances(frame, _CONCEPTS)
