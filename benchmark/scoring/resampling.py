"""Bootstrap resamples. They depend on the truth alone, so any two detectors' are paired."""

from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass
from typing import Literal, Self

import numpy as np
from numpy.typing import NDArray

from ..truth import CocoImage, Floats, Indices

RESAMPLES = 1000
MIN_DRIVES = 10

Unit = Literal["drive", "image", "image within scene"]

MEANING: dict[Unit, str] = {
    "drive": "95% intervals, from resamples of whole drives",
    "image": "95% intervals, from resamples of images",
    "image within scene": (
        f"95% intervals for these scenes only: with under {MIN_DRIVES} drives, "
        "images are resampled within scenes"
    ),
}


@dataclass(frozen=True)
class Resamples:
    """Row 0 of each array is the data as it is; the other rows are resamples."""

    unit: Unit
    unit_of_image: Indices
    weights: NDArray[np.float32]
    """How much each unit counts."""
    objects: Floats
    images: Floats

    @classmethod
    def of(
        cls, images: Sequence[CocoImage], image_of_object: Indices, count: int = RESAMPLES
    ) -> Self:
        unit, unit_of_image, stratum_of_unit = _units(images)
        weights = _draw(stratum_of_unit, count)

        def totals(units: Indices) -> Floats:
            counts = np.bincount(units, minlength=len(stratum_of_unit)).astype(np.float32)
            return (weights @ counts[:, None]).astype(np.float64)

        objects = totals(unit_of_image[image_of_object])
        if not objects.all():  # a resample without objects has no recall
            weights, objects = weights[objects[:, 0] > 0], objects[objects[:, 0] > 0]
        return cls(unit, unit_of_image, weights, objects, totals(unit_of_image))

    def mean(self, per_image: np.ndarray) -> Floats:
        sums = np.bincount(self.unit_of_image, per_image, self.weights.shape[1])
        return self.weights @ sums / self.images[:, 0]


def interval(draws: Floats, digits: int = 5) -> tuple[float, float]:
    low, high = np.quantile(draws, (0.025, 0.975)).round(digits)
    return float(low), float(high)


def wilson(share: float, trials: float) -> tuple[float, float]:
    """The 95% interval of a share of independent trials."""
    pull = 1.96**2 / trials
    half = np.sqrt(pull * share * (1 - share) + pull**2 / 4)
    low, high = ((share + pull / 2 + np.array([-half, half])) / (1 + pull)).clip(0, 1).round(5)
    return float(low), float(high)


def _numbered(keys: Iterable[Hashable]) -> Indices:
    numbers: dict[Hashable, int] = {}
    return np.array([numbers.setdefault(key, len(numbers)) for key in keys], np.intp)


def _units(images: Sequence[CocoImage]) -> tuple[Unit, Indices, Indices]:
    """What is drawn, each image's unit, and the stratum that each unit is drawn within."""
    each_alone = np.arange(len(images))
    if all(image.group is None for image in images):
        return "image", each_alone, np.zeros_like(each_alone)
    drives = _numbered((it.id,) if it.group is None else it.group for it in images)
    if drives.max() + 1 >= MIN_DRIVES:
        return "drive", drives, np.zeros(drives.max() + 1, np.intp)
    scenes = _numbered((image.group, image.scene) for image in images)
    # A scene's only image would never vary, so all such images are drawn together.
    strata = np.where(np.bincount(scenes)[scenes] > 1, scenes + 1, 0)
    return "image within scene", each_alone, strata


def _draw(stratum_of_unit: Indices, count: int) -> NDArray[np.float32]:
    """Draw n − 1 of each stratum's n units and scale up (Rao and Wu, 1988).

    Drawing n would understate the variance by (n − 1) / n: by half, for two images of a scene.
    Few units also leave the variance uncertain, so fewer still are drawn, to get Student's width.
    """
    units = len(stratum_of_unit)
    members = np.argsort(stratum_of_unit, kind="stable")
    sizes = np.bincount(stratum_of_unit)
    freedom = max(1, units - np.count_nonzero(sizes))
    widening = 1 + 1.21 / freedom + 1.44 / freedom**2  # t / z at 95%, by Fisher's expansion
    draws = np.rint((sizes - 1) / widening**2).astype(np.intp).clip(np.sign(sizes))
    first, choices = np.repeat(np.cumsum(sizes) - sizes, draws), np.repeat(sizes, draws)
    rng = np.random.default_rng(0)
    weights = np.ones((1 + count, units), np.float32)
    for row in weights[1:]:
        drawn = first + (rng.random(len(first)) * choices).astype(np.intp)
        row[:] = np.bincount(members[drawn], minlength=units)
    weights[1:] *= (sizes / np.maximum(draws, 1))[stratum_of_unit].astype(np.float32)
    return weights
