"""What can be rendered, and what it costs.

A probe is numbered by its subject, which is the car's attributes and a seed, and by its view,
which is all other attributes.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import product
from typing import Literal, NamedTuple

import numpy as np

from ....benchmark.cars.statistics.table import Table, Values, Where, inside
from ....benchmark.truth import Flags, Floats, Indices


@dataclass(frozen=True, kw_only=True)
class Space:
    attributes: Values
    car: Sequence[str]
    """The attributes that decide a rendered car."""
    detectors: Sequence[str]
    seeds: int | Mapping[str, int] = 16
    """How many there are, numbered from 0: in all, or for each value of `seeds_by`."""
    seed_varies: Literal["car", "background", "photo"] = "car"
    seeds_by: str = "type"
    """The attribute of the car that photos are sorted by."""
    car_seconds: float = 21
    outpainting_seconds: float = 0
    detector_seconds: float = 0.05

    def __post_init__(self) -> None:
        if not set(self.car) <= self.attributes.keys():
            raise ValueError("`car` must name attributes.")
        if not (self.detectors and self.detector_seconds > 0 and all(self.attributes.values())):
            raise ValueError("A search needs a detector, its cost, and values for each attribute.")
        if not isinstance(self.seeds, int) and self.seeds_by not in self.car:
            raise ValueError(f"Seeds are counted by {self.seeds_by}, which `car` must name.")

    @property
    def image_seconds(self) -> float:
        return self.outpainting_seconds + self.detector_seconds * len(self.detectors)

    def seconds(self, cars: Indices | int, images: Indices | int) -> Floats:
        return np.asarray(cars * self.car_seconds + images * self.image_seconds, float)


class Grid:
    def __init__(self, space: Space) -> None:
        self.space = space
        self.values = {name: list(values) for name, values in space.attributes.items()}
        self.car_values = {name: it for name, it in self.values.items() if name in space.car}
        self.view_values = {name: it for name, it in self.values.items() if name not in space.car}
        cells, self.views = _all_codes(self.car_values), _all_codes(self.view_values)
        self.cells = cells

        kinds, kind = self.car_values.get(space.seeds_by, [""]), np.zeros(len(cells), np.intp)
        if space.seeds_by in self.car_values:
            kind = cells[:, list(self.car_values).index(space.seeds_by)]
        seeds = space.seeds
        counts = np.array([seeds if isinstance(seeds, int) else seeds[it] for it in kinds])
        self.cell, self.seed = np.nonzero(np.arange(counts.max()) < counts[kind][:, None])
        photo = (np.cumsum(counts) - counts)[kind[self.cell]] + self.seed
        subjects = np.arange(len(self.cell))

        self.confirms: Flags = (photo if space.seed_varies == "photo" else self.seed) % 2 == 1
        """Alternating over all photos serves even a folder with one photo of each type."""
        self.render = self.cell if space.seed_varies == "background" else subjects
        """Subjects with the same number are paid for once."""
        self.unit = photo if space.seed_varies == "photo" else self.render
        """Subjects with the same number are one car to the statistics."""

    @property
    def seconds(self) -> float:
        """The cost of all of it."""
        images = len(self.cell) * len(self.views)
        return float(self.space.seconds(len(np.unique(self.render)), images))

    def number(self, subjects: Indices | int, views: Indices) -> Indices:
        return subjects * len(self.views) + views

    def parts(self, numbers: Indices) -> tuple[Indices, Indices]:
        """The probes' subjects and views."""
        return np.divmod(numbers, len(self.views))

    def subjects_in(self, where: Where, confirms: bool) -> Flags:
        return inside(self.car_values, self.cells, where)[self.cell] & (self.confirms == confirms)

    def views_in(self, where: Where) -> Flags:
        return inside(self.view_values, self.views, where)

    def table(self, numbers: Indices) -> Table:
        subjects, views = self.parts(numbers)
        columns = {name: it[views] for name, it in zip(self.view_values, self.views.T, strict=True)}
        cells = self.cell[subjects]
        columns |= {name: it[cells] for name, it in zip(self.car_values, self.cells.T, strict=True)}
        codes = np.array([columns[name] for name in self.values]).T
        fixed_cars = self.space.seed_varies == "background"
        return Table(self.values, codes, self.unit[subjects], fixed_cars)

    def changed(self, numbers: Indices, name: str, value: str) -> Indices:
        """The same probes with one attribute changed, but for those that have no such seed."""
        subjects, views = self.parts(numbers)
        if name in self.view_values:
            return self.number(subjects, _with(self.view_values, self.views, views, name, value))
        subject_of = np.full((len(self.cells), self.seed.max() + 1), -1)
        subject_of[self.cell, self.seed] = np.arange(len(self.cell))
        cells = _with(self.car_values, self.cells, self.cell[subjects], name, value)
        twins = subject_of[cells, self.seed[subjects]]
        return self.number(twins, views)[(twins >= 0) & self.confirms[twins]]


class Probe(NamedTuple):
    values: dict[str, str]
    seed: int


@dataclass(frozen=True)
class Probes:
    """Iterate over it, or read `table` and `seeds` for all at once."""

    grid: Grid
    numbers: Indices

    @property
    def table(self) -> Table:
        return self.grid.table(self.numbers)

    @property
    def seeds(self) -> Indices:
        return self.grid.seed[self.grid.parts(self.numbers)[0]]

    def __len__(self) -> int:
        return len(self.numbers)

    def __iter__(self) -> Iterator[Probe]:
        for codes, seed in zip(self.table.codes.tolist(), self.seeds.tolist(), strict=True):
            pairs = zip(self.grid.values.items(), codes, strict=True)
            yield Probe({name: values[code] for (name, values), code in pairs}, seed)


def joined(parts: Sequence[Indices]) -> Indices:
    return np.concatenate([np.empty(0, np.intp), *parts])


def _all_codes(values: Values) -> Indices:
    return np.array(list(product(*(range(len(it)) for it in values.values()))), np.intp, order="F")


def _with(values: Values, codes: Indices, rows: Indices, name: str, value: str) -> Indices:
    """The rows of all `codes` that differ from `rows` only in having this value."""
    changed = codes[rows]
    changed[:, list(values).index(name)] = values[name].index(value)
    return np.asarray(np.ravel_multi_index(tuple(changed.T), [len(it) for it in values.values()]))
