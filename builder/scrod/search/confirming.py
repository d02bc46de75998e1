"""Confirming leads on seeds that played no part in finding them."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from math import ceil, sqrt

import numpy as np
from msgspec.structs import replace

from ....benchmark.cars.statistics.findings import Finding, confirmed, cure
from ....benchmark.cars.statistics.leads import Lead
from ....benchmark.cars.statistics.rates import TAIL, chance_of_at_least, worth_of_cars
from ....benchmark.cars.statistics.table import Where, changes
from ....benchmark.truth import Indices
from .ledger import Ledger
from .space import Probes, joined

_SIZES = (6, 8, 10, 12, 16, 20, 26, 32, 40, 50, 64)
"""Subjects for a lead. The number is fixed beforehand: stopping on success would bias the rate."""
_LIKENESS = 0.05
"""The correlation that sizes allow for between images of one car."""
_BAD_LUCK = 1.65
"""In standard errors: a size suffices 19 times in 20."""
_TO_COMPARE = 16
"""With fewer cars, no other detector's interval is low enough to call an error specific."""
_CARS_FOR_A_CURE = 7
_IMAGES_FOR_A_CURE = 18
_CURES_TRIED = 2


@dataclass(frozen=True)
class Claim:
    detector: str
    lead: Lead


@dataclass(frozen=True)
class Evidence:
    finding: Finding
    confirming: Probes
    """The counted images that its rates come from."""
    counterfactual: Probes
    """Those of its counterfactual: some of the same seeds, with one attribute changed."""


class Confirmer:
    def __init__(self, ledger: Ledger, bars: Mapping[str, float], seed: int) -> None:
        self._ledger, self._grid, self._bars, self._seed = ledger, ledger.grid, bars, seed
        # All leads take their cars from one random order, so they share cars without bias.
        self._order = np.random.default_rng((seed, 1)).permutation(len(self._grid.cell))

    def price(self, claims: Sequence[Claim]) -> float:
        """What it costs to confirm and cure them."""
        samples = [self._sample(it.lead.where, self._size(it, claims)) for it in claims]
        return self._ledger.price(joined(samples)) + sum(map(self._cure_price, claims))

    @property
    def usual_price(self) -> float:
        """Of one claim, roughly."""
        return (_TO_COMPARE + _CARS_FOR_A_CURE) * float(
            self._grid.space.seconds(1, self._views({}))
        )

    def confirm(self, claims: Sequence[Claim]) -> list[Evidence]:
        """The first claims come first, if the budget does not pay for all."""
        ledger, found = self._ledger, self._ledger.asked
        planned = self._plan(claims)
        ledger.ask(joined([sample for _, sample in planned]))
        evidence = []
        for detector in self._grid.space.detectors:
            own = [(it.lead.where, sample) for it, sample in planned if it.detector == detector]
            tried = [(where, ledger.tallies(sample)) for where, sample in own]
            for finding in confirmed(detector, tried, self._bars):
                sample = next(sample for where, sample in own if where == finding.where)
                evidence.append(Evidence(finding, self._counted(sample), self._counted(sample[:0])))
        return self._with_cures(evidence, found)

    def _plan(self, claims: Sequence[Claim]) -> list[tuple[Claim, Indices]]:
        # Money to spare buys narrower intervals, and a small shortfall is shared by all.
        spare = np.clip(self._ledger.left / max(self.price(claims), 1e-9), 0.8, 4)
        planned: list[tuple[Claim, Indices]] = []
        for claim in claims:
            size = int(self._size(claim, claims) * spare)
            for fewer in (size, *(it for it in reversed(_SIZES) if it < size)):
                sample = self._sample(claim.lead.where, fewer)
                price = self._ledger.price(joined([*(it for _, it in planned), sample]))
                if len(sample) and price < self._ledger.left:
                    planned.append((claim, sample))
                    break
        return planned

    def _size(self, claim: Claim, claims: Sequence[Claim]) -> int:
        """Enough subjects to confirm a true claim, or 0 if there are too few cars for any."""
        grid, where, bar = self._grid, claim.lead.where, self._bars[claim.detector]
        units = len(np.unique(grid.unit[grid.subjects_in(where, confirms=True)]))
        if units == 1 and grid.space.seed_varies == "background":
            units = _SIZES[-1]
        if bar**units > TAIL:
            return 0
        views = self._views(where)
        # Holm's rule is mildest with the weakest results: those with the fewest images to a car.
        rivals = (it for it in claims if it.detector == claim.detector)
        level = TAIL / sum(self._views(it.lead.where) <= views for it in rivals)
        rate = min(claim.lead.rate, (1 + bar) / 2)  # the worst of many looks worse than it is
        for size in _SIZES:
            cars = min(size, units)
            variance = rate * (1 - rate) * (_LIKENESS + (1 - _LIKENESS) * cars / (size * views))
            worth = min(float(worth_of_cars(rate, cars, variance * (cars - 1))), size * views)
            unlucky = max(rate - _BAD_LUCK * sqrt(variance / cars), 0)
            if chance_of_at_least(unlucky, worth, bar) <= level:
                return max(size, _TO_COMPARE) if len(self._bars) > 1 else size
        return _SIZES[-1]

    def _views(self, where: Where) -> int:
        return min(self._views_per_car, int(self._grid.views_in(where).sum()))

    @property
    def _views_per_car(self) -> int:
        space = self._grid.space
        return max(ceil(sqrt(space.car_seconds / space.image_seconds)), 2)

    def _sample(self, where: Where, size: int) -> Indices:
        """Random views of random subjects in a subgroup, from as many different cars as can be."""
        grid = self._grid
        subjects = self._order[grid.subjects_in(where, confirms=True)[self._order]]
        if grid.space.seed_varies != "car":
            subjects = subjects[np.argsort(_repeats(grid.unit[subjects]), kind="stable")]
        subjects, views = subjects[:size], np.flatnonzero(grid.views_in(where))
        each = ceil(self._views_per_car * size / max(len(subjects), 1))
        draws = np.random.default_rng((self._seed, 2)).random((len(subjects), len(views)))
        return grid.number(subjects[:, None], views[draws.argsort(1)[:, :each]]).ravel()

    def _cure_price(self, claim: Claim) -> float:
        space, where = self._grid.space, claim.lead.where
        options = changes(self._grid.values, where)
        _, new_cars = min(((size, name in space.car) for size, name, _ in options), default=(0, 0))
        each = float(space.seconds(new_cars, self._views(where)))
        return each * self._cure_size(where, bool(new_cars))

    def _cure_size(self, where: Where, new_cars: bool) -> int:
        enough = 0 if new_cars else ceil(_IMAGES_FOR_A_CURE / self._views(where))
        return max(_CARS_FOR_A_CURE, enough)

    def _with_cures(self, evidence: list[Evidence], found: Indices) -> list[Evidence]:
        ledger = self._ledger
        options = {at: self._changes(it, found) for at, it in enumerate(evidence)}
        for _ in range(_CURES_TRIED):
            tries: dict[int, tuple[str, str, Indices]] = {}
            for at, own in options.items():
                taken = [twins for *_, twins in tries.values()]
                fitting = (it for it in own if ledger.price(joined([*taken, it[2]])) < ledger.left)
                if not evidence[at].finding.counterfactual and (option := next(fitting, None)):
                    tries[at] = option
            ledger.ask(joined([twins for *_, twins in tries.values()]))
            for at, (name, value, twins) in tries.items():
                finding = evidence[at].finding
                if change := cure(finding, name, value, ledger.tallies(twins)[finding.detector]):
                    cured = replace(finding, counterfactual=change)
                    evidence[at] = Evidence(cured, evidence[at].confirming, self._counted(twins))
        return evidence

    def _changes(self, evidence: Evidence, found: Indices) -> Iterator[tuple[str, str, Indices]]:
        """The smallest first, then the cheapest, but for those that failed while finding."""
        grid, finding, sample = self._grid, evidence.finding, evidence.confirming.numbers
        numbers, errors = self._ledger.counted(found)
        table, options = grid.table(numbers), []
        for size, name, value in changes(grid.values, finding.where):
            seen = errors[finding.detector][table.inside(finding.where | {name: value})]
            share = float(seen.mean()) if len(seen) else finding.bar
            if share <= finding.bar:
                options.append((size, name in grid.space.car, share, name, value))
        subjects = grid.parts(sample)[0]
        place = np.cumsum(np.diff(subjects, prepend=-1) != 0)
        for _, new_cars, _, name, value in sorted(options):
            shown = sample[place <= self._cure_size(finding.where, new_cars)]
            if len(twins := grid.changed(shown, name, value)):
                yield name, value, twins

    def _counted(self, numbers: Indices) -> Probes:
        return Probes(self._grid, self._ledger.counted(numbers)[0])


def _repeats(keys: Indices) -> Indices:
    """How often each key came before."""
    order = np.argsort(keys, kind="stable")
    repeats = np.empty_like(keys)
    repeats[order] = np.arange(len(keys)) - np.searchsorted(keys[order], keys[order])
    return repeats
