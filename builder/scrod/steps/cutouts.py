"""What the steps need of a cut-out: its mask, and the car alone as a model's input."""

import numpy as np
from PIL import Image

from ....benchmark.geometry import Box, Mask
from ....core.pictures import Pixels

NO_CAR = "no car found"


def car_mask(cutout: Pixels) -> Mask:
    """Empty for a picture without alpha."""
    return cutout[..., 3:].max(axis=2, initial=0) > 127


def centred(cutout: Pixels, side: int, share: float) -> Image.Image:
    """The car on a transparent square, of which its longer side takes `share`."""
    box = Box.around(car_mask(cutout))
    scale = share * side / max(box.width, box.height)
    size = max(1, round(box.width * scale)), max(1, round(box.height * scale))
    square = Image.new("RGBA", (side, side))
    car = Image.fromarray(cutout[box.slices]).resize(size, Image.Resampling.LANCZOS)
    square.paste(car, ((side - car.width) // 2, (side - car.height) // 2))
    return square


def on_white(picture: Image.Image) -> Pixels:
    white = Image.new("RGBA", picture.size, "white")
    return np.asarray(Image.alpha_composite(white, picture.convert("RGBA")).convert("RGB"))
