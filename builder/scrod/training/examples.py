"""The endless row of training examples. Each depends only on the seed and on its place in the row,
so a resumed run needs no random state, and any number of processes see the same batches."""

from collections.abc import Mapping, Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from PIL import Image

from ....benchmark.geometry import Box, Mask
from ....core.files import digest
from ....core.pictures import Pixels
from ....core.seeds import derive_seed
from .photos import Labelled

_DROP_CHANCE = 0.5
_ENOUGH = 0.1  # of the picture: what the other objects must cover for one to be dropped


class Example(NamedTuple):
    picture: Pixels
    shown: Mask
    """The objects that the model sees. It learns to paint all the rest."""
    caption: str
    seed: int


class Examples:
    def __init__(
        self, photos: Sequence[Labelled], captions: Mapping[str, str], side: int, seed: int
    ) -> None:
        self._photos, self._captions, self._side, self._seed = photos, captions, side, seed
        self.hash = hash_of(photos)

    def __getitem__(self, place: int) -> Example:
        epoch, index = divmod(place, len(self._photos))
        photo = self._photos[_shuffled(len(self._photos), self._seed, epoch)[index]]
        seed = derive_seed(self._seed, "example", place)
        picture, masks = photo.read()
        picture, shown = augmented(picture, masks, self._side, np.random.default_rng(seed))
        return Example(picture, shown, self._captions[photo.id], seed)


def hash_of(photos: Sequence[Labelled]) -> str:
    return digest("\n".join(photo.id for photo in photos).encode())


@lru_cache(maxsize=4)
def _shuffled(count: int, seed: int, epoch: int) -> np.ndarray:
    return np.random.default_rng(derive_seed(seed, "epoch", epoch)).permutation(count)


def augmented(
    picture: Pixels, masks: Sequence[Mask], side: int, rng: np.random.Generator
) -> tuple[Pixels, Mask]:
    """A random square with an object in it, mirrored half of the time, and the objects to show."""
    crop = _crop(masks[int(rng.integers(len(masks)))], rng).slices
    shown = after_dropping([mask[crop] for mask in masks], rng)
    direction = rng.choice((1, -1))

    def scaled(levels: Pixels) -> Pixels:
        image = Image.fromarray(levels[:, ::direction])
        return np.asarray(image.resize((side, side), Image.Resampling.BICUBIC))

    return scaled(picture[crop]), scaled(shown * np.uint8(255)) > 127


def _crop(mask: Mask, rng: np.random.Generator) -> Box:
    """One of the largest squares that hold a pixel of `mask`."""
    side = min(mask.shape)
    pixel = np.array(divmod(rng.choice(np.flatnonzero(mask)), mask.shape[1]))
    first, last = np.maximum(pixel - side + 1, 0), np.minimum(pixel, np.subtract(mask.shape, side))
    y, x = rng.integers(first, last, endpoint=True).tolist()
    return Box(x, y, side, side)


def after_dropping(masks: Sequence[Mask], rng: np.random.Generator) -> Mask:
    """The paper's rule, for each object in a random order: it is dropped on the toss of a coin,
    if the others that are still there cover a tenth of the picture."""
    layers = np.zeros(masks[0].shape, np.uint16)  # objects may overlap
    for mask in masks:
        layers += mask
    for index in rng.permutation(len(masks)):
        if rng.random() < _DROP_CHANCE:
            others = layers - masks[index]
            if np.count_nonzero(others) >= _ENOUGH * others.size:
                layers = others
    return layers > 0
