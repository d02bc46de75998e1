"""Which probes to find errors on: cars unlike those seen so far, first where there are leads."""

from collections.abc import Iterator, Sequence
from itertools import chain, combinations, islice
from math import ceil

import numpy as np

from ....benchmark.cars.statistics.leads import Lead
from ....benchmark.cars.statistics.table import Where
from ....benchmark.truth import Flags, Indices
from .space import Grid, joined

_CARS_FOR_A_LEAD = 2
_IMAGES_FOR_A_LEAD = 8, 48
"""On cars that are paid for: as many as a new car would cost, within these bounds."""
_FAINT, _SETTLED, _CLEAR = -1, 5, 30
"""Evidence: a faint lead gets one new car, a settled one none, a clear one not even images."""


class Explorer:
    def __init__(self, grid: Grid, rng: np.random.Generator) -> None:
        self.grid, self.rng = grid, rng
        space = grid.space
        self._images_per_car_cost = space.car_seconds / space.image_seconds
        # A car's images cost up to half as much as the car, and so come nearly free with it.
        self._views_per_car = max(ceil(self._images_per_car_cost / 2), 2)
        self._seen: dict[int, Flags] = {}
        self._visits = np.zeros(len(grid.cell), np.intp)
        self._open = ~grid.confirms
        self._paid = np.zeros(len(grid.cell), bool)
        self._view_uses = np.zeros(len(grid.views))
        self._groups = _groups(grid)
        self._group_uses = np.zeros(self._groups.max() + 1)
        self._first_subject = np.searchsorted(grid.cell, np.arange(len(grid.cells)))

    def batch(self, leads: Sequence[Lead], seconds: float) -> Indices:
        """Probes that cost at most `seconds`, the most useful first."""
        space, parts, cars, images = self.grid.space, [], int(self._paid.sum()), 0
        leads = sorted(leads, key=lambda it: -it.evidence)
        offers = chain(*map(self._following, leads), self._spreading({}))
        # Taking a part marks it as seen, so there must be room for a whole new car beforehand.
        room = seconds - space.seconds(1, min(self._views_per_car, len(self.grid.views)))
        while space.seconds(int(self._paid.sum()) - cars, images) <= room:
            if (part := next(offers, None)) is None:
                break
            parts.append(part)
            images += len(part)
        return joined(parts)

    def next_subject(self, allowed: Flags) -> int:
        """The one whose attribute values, alone and in any combination, were seen least."""
        allowed = allowed & (self._visits == self._visits[allowed].min())
        novelty = (1 / (1 + self._group_uses) ** 2)[self._groups].sum(0)
        novelty *= 1 + 1e-3 * self.rng.random(len(novelty))
        cell = (novelty * np.logical_or.reduceat(allowed, self._first_subject)).argmax()
        self._group_uses[self._groups[:, cell]] += 1
        choices = np.flatnonzero(allowed & (self.grid.cell == cell))
        return int(choices[self.rng.integers(len(choices))])

    def _spreading(self, where: Where) -> Iterator[Indices]:
        subjects, views = self.grid.subjects_in(where, confirms=False), self.grid.views_in(where)
        while (allowed := subjects & self._open).any():
            yield self._take(self.next_subject(allowed), views, self._views_per_car, others=True)

    def _following(self, lead: Lead) -> Iterator[Indices]:
        if lead.firm and lead.evidence > _CLEAR:
            return
        subjects = self.grid.subjects_in(lead.where, confirms=False)
        views = self.grid.views_in(lead.where)
        wanted = images = int(np.clip(self._images_per_car_cost, *_IMAGES_FOR_A_LEAD))
        paid = self.rng.permutation(
            np.flatnonzero(subjects & self._open & self._paid[self.grid.render])
        )
        for subject in paid:
            if wanted <= 0:
                break
            each = min(max(ceil(images / len(paid)), 2), self._views_per_car)
            part = self._take(int(subject), views, each, others=False)
            wanted -= len(part)
            yield part
        if not (lead.firm and lead.evidence > _SETTLED):
            cars = 1 if lead.evidence < _FAINT else _CARS_FOR_A_LEAD
            yield from islice(self._spreading(lead.where), cars)

    def _take(self, subject: int, wanted: Flags, most: int, others: bool) -> Indices:
        """The subject's least used views among the `wanted`, and then perhaps among the others."""
        seen = self._seen.setdefault(subject, np.zeros_like(wanted))
        views = np.flatnonzero(~seen if others else ~seen & wanted)
        uses = self._view_uses[views] + self.rng.random(len(views))
        views = views[np.lexsort((uses, ~wanted[views]))[:most]]
        seen[views] = True
        self._view_uses[views] += 1
        self._visits[subject] += bool(len(views))
        self._open[subject] = not seen.all()
        self._paid[self.grid.render[subject]] = True
        return self.grid.number(subject, views)


def _groups(grid: Grid) -> Indices:
    """For each combination of the car's attributes, the number of each cell's values in it."""
    sizes = np.array([len(it) for it in grid.car_values.values()], np.intp)
    groups = [np.zeros(len(grid.cells), np.intp)]
    for count in range(1, len(sizes) + 1):
        for columns in map(list, combinations(range(len(sizes)), count)):
            own = np.ravel_multi_index(tuple(grid.cells[:, columns].T), tuple(sizes[columns]))
            groups.append(own + groups[-1].max() + 1)
    return np.array(groups)
