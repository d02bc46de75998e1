"""Pictures whose content is known, and how near a result comes to it."""

from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from PIL import Image

from ...benchmark.geometry import Box, Mask
from ...core.pictures import Pixels, read_picture
from ..drawn import draw_objects, draw_scenes
from ..painters import Layer

CUP = Box(171, 18, 239, 282)
"""In scikit-image's `coffee`."""
PLACE = Box(380, 270, 200, 200)
"""On the road of `street`."""


def street() -> tuple[Pixels, Mask]:
    """A drawn one at noon, and its road."""
    with TemporaryDirectory() as scratch:
        folder = draw_scenes(scratch, count=1)
        (image,), (mask,) = (Path(folder, it).iterdir() for it in ("images", "masks"))
        return read_picture(image), read_picture(mask, "L") > 0


def with_horse(frame: Pixels) -> tuple[Pixels, Mask]:
    """The frame with a horse inside `PLACE`, and its mask, of the size of `PLACE`."""
    with TemporaryDirectory() as scratch:
        horse = Image.fromarray(read_picture(draw_objects(scratch) / "horse.png", "RGBA"))
    patch = Image.new("RGBA", PLACE[2:])
    patch.paste(horse.resize((160, 130)), (20, 35))
    pixels = np.asarray(patch)
    return Layer(pixels, PLACE).over(frame), pixels[..., 3] > 127


def iou(first: Mask, second: Mask) -> float:
    return np.count_nonzero(first & second) / max(np.count_nonzero(first | second), 1)
