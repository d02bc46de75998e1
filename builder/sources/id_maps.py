"""Labels that come as pictures of class ids and instance numbers."""

from collections.abc import Mapping
from pathlib import Path

import numpy as np

from ...benchmark.geometry import Box
from ...core.errors import UserError
from ...core.pictures import Pixels, open_picture
from .layout import Instance, Region


def read_ids(path: Path) -> np.ndarray:
    """A picture whose values are numbers, in whatever depth it has."""
    image = open_picture(path)
    palette = np.reshape(image.getpalette() or [], (-1, 3))
    # A PNG optimiser turns few greys into a palette, whose places are not the ids.
    is_grey = palette.any() and (palette == palette[:, :1]).all()
    ids = np.asarray(image.convert("L") if is_grey else image)
    if ids.ndim == 3 and (ids[..., :3] == ids[..., :1]).all():
        ids = ids[..., 0]
    if ids.ndim == 3 or ids.dtype == bool:
        raise UserError(f"{path} holds colours, not class ids. Use the data set's own labels.")
    return ids


def regions_of(path: Path, ids_of: dict[Region, list[int]]) -> Pixels:
    """Look up a picture of 8-bit class ids. Those that are not listed are `OTHER`."""
    ids = read_ids(path)
    if ids.dtype != np.uint8 and not 0 <= ids.min() <= ids.max() <= 255:
        raise UserError(f"{path} holds {ids.max()}, which is no class id. Use the original file.")
    table = np.full(256, Region.OTHER, np.uint8)
    for region, listed in ids_of.items():
        table[listed] = region
    return table[ids]


def instances_of(
    classes: np.ndarray, numbers: np.ndarray, concepts: Mapping[int, str]
) -> list[Instance]:
    """An object is the pixels that share a class in `concepts`, and a number other than 0."""
    belongs = np.isin(classes, list(concepts), kind="table") & (numbers > 0)
    if not belongs.any():
        return []
    frame, place = Box(0, 0, *classes.shape[::-1]), Box.around(belongs)
    keys = numbers[place.slices].astype(np.int32) << 8 | classes[place.slices]
    return [
        Instance.of(concepts[key & 255], keys == key, place, frame)
        for key in np.unique(keys[belongs[place.slices]]).tolist()
    ]
