"""Everything that a search has asked, the answers, and their cost."""

from collections.abc import Callable, Mapping, Sequence

import numpy as np

from ....benchmark.cars.statistics.rates import Tally
from ....benchmark.truth import Flags, Floats, Indices
from ....core.records import Record
from .space import Grid, Probes

Judge = Callable[[Probes], Mapping[str, Sequence[bool | None] | Flags | Floats]]
"""For each detector and probe: True for an error, False if right, None or NaN if not counted."""


class Cost(Record, frozen=True):
    cars: int
    outpaintings: int
    detector_calls: int
    seconds: float


class Ledger:
    def __init__(self, grid: Grid, judge: Judge, budget: float) -> None:
        self.grid, self.budget, self._judge = grid, budget, judge
        self.rounds = 0
        self.asked = np.empty(0, np.intp)
        """Sorted, so that a judge meets the images of one car together."""
        self.rendered = np.zeros(len(grid.render), bool)
        self._answers = np.empty((len(grid.space.detectors), 0))

    @property
    def cost(self) -> Cost:
        space, cars, images = self.grid.space, int(self.rendered.sum()), len(self.asked)
        return Cost(
            cars=cars,
            outpaintings=images if space.outpainting_seconds else 0,
            detector_calls=images * len(space.detectors),
            seconds=float(space.seconds(cars, images)),
        )

    @property
    def left(self) -> float:
        return self.budget - self.cost.seconds

    def price(self, numbers: Indices) -> float:
        return float(self._totals(self.fresh(numbers))[-1]) - self.cost.seconds

    def fresh(self, numbers: Indices) -> Indices:
        """Those not yet asked, each once, in their order."""
        distinct, first = np.unique(numbers, return_index=True)
        known = np.searchsorted(self.asked, distinct, "right") > self._rows(distinct)
        return numbers[np.sort(first[~known])]

    def ask(self, numbers: Indices) -> None:
        """Judge as many of the first probes as the budget pays for."""
        numbers = self.fresh(numbers)
        numbers = np.sort(numbers[self._totals(numbers)[1:] <= self.budget])
        if not len(numbers):
            return
        given = self._judge(Probes(self.grid, numbers))
        answers = np.array([np.asarray(given[it], float) for it in self.grid.space.detectors])
        if answers.shape[1] != len(numbers):
            raise ValueError(f"The judge answered {answers.shape[1]} of {len(numbers)} probes.")
        places = self._rows(numbers)
        self.asked = np.insert(self.asked, places, numbers)
        self._answers = np.insert(self._answers, places, answers, 1)
        self.rendered[self._renders(numbers)] = True
        self.rounds += 1

    def counted(self, numbers: Indices) -> tuple[Indices, dict[str, Flags]]:
        """Those of the asked `numbers` that count for every detector, and each one's errors."""
        answers = self._answers[:, self._rows(numbers)]
        kept = ~np.isnan(answers).any(0)
        return numbers[kept], dict(
            zip(self.grid.space.detectors, answers[:, kept] > 0, strict=True)
        )

    def tallies(self, numbers: Indices) -> dict[str, Tally]:
        numbers, errors = self.counted(numbers)
        table = self.grid.table(numbers)
        return {name: Tally.of(table, own) for name, own in errors.items()}

    def _rows(self, numbers: Indices) -> Indices:
        return np.searchsorted(self.asked, numbers)

    def _renders(self, numbers: Indices) -> Indices:
        return self.grid.render[self.grid.parts(numbers)[0]]

    def _totals(self, fresh: Indices) -> Floats:
        """The search's cost after none of these probes, after the first, and so on."""
        renders, first = np.unique(self._renders(fresh), return_index=True)
        new_cars = np.bincount(first[~self.rendered[renders]] + 1, minlength=len(fresh) + 1)
        images = len(self.asked) + np.arange(len(fresh) + 1)
        return self.grid.space.seconds(self.cost.cars + np.cumsum(new_cars), images)
