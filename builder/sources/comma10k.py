"""comma10k: `imgs/X.png` and `masks/X.png`, with a colour for each class."""

import re
from pathlib import Path

import cv2
import numpy as np

from ...benchmark.samples import Terms
from ...core.errors import UserError
from ...core.files import subfolder
from ...core.pictures import Pixels, open_picture, read_picture
from .layout import Frame, Region
from .listing import scene_id, with_masks

_REGION_OF_COLOUR = {
    (0x40, 0x20, 0x20): Region.ROAD,
    (0xFF, 0x00, 0x00): Region.ROAD,  # lane markings
    (0x80, 0x80, 0x60): Region.OTHER,
    (0x00, 0xFF, 0x66): Region.OBJECT,
    (0xCC, 0x00, 0xFF): Region.KEEP_CLEAR,  # the own car
    (0x00, 0xCC, 0xFF): Region.KEEP_CLEAR,  # things inside it
}
_UNKNOWN = 255
_DRIVE = re.compile(r"[0-9a-f]{16}_\d{4}-\d\d-\d\d--\d\d-\d\d-\d\d")  # the device and the start


class Comma10k:
    terms = Terms("comma10k", "MIT", "comma.ai, and the volunteers who labelled comma10k")

    def frames(self, root: Path) -> list[Frame]:
        images, masks = subfolder(root, {"imgs"}), subfolder(root, {"masks"})
        if not (images and masks):
            return []
        pairs = with_masks(images, masks)
        if not any(_DRIVE.search(key) for key, _, _ in pairs[:1]) and not _has_our_colours(pairs):
            return []  # a plain folder may use the same two names
        return [
            Frame(scene_id(image.stem), _drive(image.stem), image, (mask,))
            for _, image, mask in pairs
        ]

    def regions(self, frame: Frame) -> Pixels:
        colours = read_picture(frame.labels[0])
        regions = np.full(colours.shape[:2], _UNKNOWN, np.uint8)
        for colour, region in _REGION_OF_COLOUR.items():
            regions[cv2.inRange(colours, np.array(colour), np.array(colour)) > 0] = region
        unknown = regions == _UNKNOWN
        if unknown.mean() > 0.01:
            raise UserError(
                f"{frame.labels[0]} has the colour #{colours[unknown][0].tobytes().hex()}, which "
                "comma10k does not use. Replace it with the original mask."
            )
        regions[unknown] = Region.OTHER  # stray pixels of a soft brush
        return regions


def _drive(name: str) -> str:
    return match[0] if (match := _DRIVE.search(name)) else name


def _has_our_colours(pairs: list[tuple[str, Path, Path]]) -> bool:
    mask = next((mask for _, _, mask in pairs if mask.exists()), None)
    used = (open_picture(mask).convert("RGB").getcolors() or []) if mask else []
    return any(colour == (0x80, 0x80, 0x60) for _, colour in used)
