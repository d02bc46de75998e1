"""Error rates of images that share cars.

Clopper and Pearson's interval, at the number of independent images that would vary as much as
resampled cars do (Korn and Graubard, 1998). A plain bootstrap is too narrow for a few cars, and
has no width at a rate of 0 or 1.
"""

from dataclasses import dataclass
from math import exp, lgamma, log
from typing import Self

import numpy as np

from ....core.records import Record
from ...truth import Flags, Floats, Indices
from .table import Table

TAIL = 0.025
_DIGITS = 5


class Rate(Record, frozen=True):
    rate: float
    interval: tuple[float, float]
    """95%. Without images, the rate is 0 and this is (0, 1)."""
    errors: int
    images: int
    cars: int


@dataclass(frozen=True)
class Tally:
    errors: int
    images: int
    cars: int
    worth: float
    """How many independent images these are worth."""

    @classmethod
    def of(cls, table: Table, errors: Flags) -> Self:
        if not len(errors):
            return cls(0, 0, 0, 0.0)
        cars, worth = worth_of(np.zeros_like(table.car), table.car, errors, table.fixed_cars)
        return cls(int(errors.sum()), len(errors), int(cars[0]), float(worth[0]))

    @property
    def share(self) -> float:
        return self.errors / max(self.images, 1)

    def p_value(self, bar: float) -> float:
        """The chance of so many errors, if the true rate were `bar`."""
        return chance_of_at_least(self.share, self.worth, bar)

    def rate(self) -> Rate:
        low, high = _lowest(self.share, self.worth), 1 - _lowest(1 - self.share, self.worth)
        return Rate(
            rate=self.share,
            interval=(round(low, _DIGITS), round(high, _DIGITS)),
            errors=self.errors,
            images=self.images,
            cars=self.cars,
        )


def worth_of(
    group: Indices, car: Indices, errors: Flags, fixed_cars: bool
) -> tuple[Indices, Floats]:
    """For each group of images, its cars and how many independent images it is worth."""
    stride = car.max() + 1
    pairs, pair = np.unique(group * stride + car, return_inverse=True)
    owner, shown, wrong = pairs // stride, np.bincount(pair), np.bincount(pair, errors)
    cars, images = np.bincount(owner), np.bincount(owner, shown)
    share = np.bincount(owner, wrong) / images
    even_cars = images**2 / np.bincount(owner, shown**2)  # Kish's count, for unequal cars
    scatter = np.bincount(owner, (wrong - share[owner] * shown) ** 2) * (even_cars / images) ** 2
    worth = np.minimum(worth_of_cars(share, even_cars, scatter), images)
    return cars, np.where(fixed_cars & (cars == 1), images, worth)


def worth_of_cars(
    share: Floats | float, cars: Floats | float, scatter: Floats | float
) -> Floats | float:
    """`scatter` is the sum of squares of the cars' rates about `share`."""
    # A few cars can agree by luck, so imagine two more: one always wrong, one always right.
    variance = (scatter + share**2 + (1 - share) ** 2) / (cars + 1)
    return cars * np.maximum(share * (1 - share) / variance, 1)


def chance_of_at_least(share: float, trials: float, rate: float) -> float:
    """The binomial's upper tail, for any real number of trials."""
    hits = share * trials
    return _beta_cdf(rate, hits, trials - hits + 1) if hits else 1.0


def _lowest(share: float, trials: float) -> float:
    low, high = 0.0, share
    for _ in range(20):
        middle = (low + high) / 2
        too_low = chance_of_at_least(share, trials, middle) < TAIL
        low, high = (middle, high) if too_low else (low, middle)
    return low


def _beta_cdf(x: float, a: float, b: float) -> float:
    """By the series of DLMF 8.17.8, on the side where its terms only fall."""
    if not 0 < x < 1:
        return float(x >= 1)
    flipped = x > (a + 1) / (a + b + 2)
    if flipped:
        x, a, b = 1 - x, b, a
    term, total, step = 1.0, 1.0, 0
    while term > 1e-10:
        term *= x * (a + b + step) / (a + 1 + step)
        total, step = total + term, step + 1
    tail = total * exp(a * log(x) + b * log(1 - x) + lgamma(a + b) - lgamma(a + 1) - lgamma(b))
    return 1 - tail if flipped else tail
