"""The trials of a measurement: each is one car, size, prompt and seed, outpainted twice."""

from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np

from ....benchmark.samples import blend
from ....core.errors import UserError
from ....core.files import PathLike, digest, existing_folder, file_digest
from ....core.pictures import Pixels, check_fits, read_picture
from ....core.seeds import derive_seed
from ...sources.folder import mask_channels
from ...sources.listing import pictures_in
from ...sources.unread import note_unread
from ..steps import Task
from ..steps.cutouts import car_mask, centred

SIDE = 1024
_WIDTHS = (800, 400, 267)  # SCROD's scales 1, 2 and 3
_SCENES = (
    "street, sunny",
    "beach, foggy",
    "lawn, rainy, in the morning",
    "mountain road, snowy, in the evening",
)


@dataclass(frozen=True)
class Car:
    name: str
    hash: str
    path: Path
    mask: Path | None

    def read(self) -> Pixels:
        """RGBA if it is cut out already, and else RGB."""
        pixels = read_picture(self.path, "RGBA")
        if not self.mask:
            return pixels[..., :3] if car_mask(pixels).all() else pixels
        levels = mask_channels(self.mask).max(axis=2)
        check_fits(self.path, pixels, f"{self.mask} is", levels.shape)
        return np.dstack([pixels[..., :3], (levels > levels.max() // 2) * np.uint8(255)])


def list_cars(folder: PathLike) -> list[Car]:
    """`X_mask` is the mask of `X`. Copies of a car count once."""
    note_unread(root := existing_folder(folder, "cars"))
    pictures = pictures_in(root)
    cars: dict[str, Car] = {}
    for name, path in pictures.items():
        if not name.endswith("_mask"):
            mask = pictures.get(f"{name}_mask")
            content = digest("".join(file_digest(it) for it in (path, mask) if it).encode())[:16]
            cars.setdefault(content, Car(name, content, path, mask))
    if not cars:
        raise UserError(f"{folder} has no pictures. Give RGBA cut-outs of cars, or side views.")
    return list(cars.values())


class Trial(NamedTuple):
    car: Car
    number: int

    @property
    def id(self) -> str:
        return f"{self.car.hash}/{self.number}"

    def task(self, cutout: Pixels, seed: int) -> Task:
        """A car's trials go through all sizes and scenes, from a start of its own."""
        turn = derive_seed(self.car.hash) + self.number
        canvas = np.asarray(centred(cutout, SIDE, _WIDTHS[turn % len(_WIDTHS)] / SIDE))
        prompt = f"car is driving on {_SCENES[turn % len(_SCENES)]}"
        return Task(canvas, derive_seed(seed, self.id), prompt)


def with_car(scene: Pixels, canvas: Pixels) -> Pixels:
    """The scene under the car's own pixels, as a build has it, with the car's alpha."""
    return np.dstack([blend(scene, canvas), canvas[..., 3]])
