"""Detectors with known systematic errors, on the full grid of SCROD."""

from dataclasses import dataclass

import numpy as np
from oddroad.benchmark.cars.statistics.leads import bar_for
from oddroad.builder.scrod.search.exploring import Explorer
from oddroad.builder.scrod.search.space import Space
from oddroad.builder.scrod.search.strategy import search

_COLOURS = "black blue brown green grey orange pink purple red white yellow"
GRID = {
    "type": ["sedan", "sports car", "smart car", "SUV", "coupe"],
    "colour": _COLOURS.split(),
    "angle": [str(it) for it in range(-90, 91, 10)],
    "scale": [f"{it / 2:g}" for it in range(2, 13)],
    "background": _COLOURS.split(),
}
SPACE = Space(attributes=GRID, car=("type", "colour", "angle"), detectors=("simulated",))
BASE, PLANTED = 0.05, 0.6


def layout(seed, subgroups=5):
    """Two or three attributes, with equal chance; then attributes and values, uniformly."""
    rng, planted = np.random.default_rng((seed, 7)), []
    while len(planted) < subgroups:
        names = rng.choice(list(GRID), rng.integers(2, 4), replace=False).tolist()
        where = {name: GRID[name][rng.integers(len(GRID[name]))] for name in names}
        # One inside another would change no rate, so there would be nothing to find.
        if not any(it.items() <= where.items() or where.items() <= it.items() for it in planted):
            planted.append(where)
    return planted


@dataclass(frozen=True)
class Simulated:
    """A detector whose answer depends on the image alone."""

    planted: list
    seed: int = 0
    broken_cars: float = 0
    """The share of rendered cars that are wrong in every image. The rates stay as they are."""

    def __call__(self, probes):
        return {"simulated": self.errors(probes)}

    def errors(self, probes):
        table = probes.table
        chance = np.full(len(probes), BASE)
        for where in self.planted:
            chance[table.inside(where)] = PLANTED
        chance = (chance - self.broken_cars) / (1 - self.broken_cars)
        broken = _uniform(table.car, 2 * self.seed) < self.broken_cars
        wrong = broken | (_uniform(probes.numbers, 2 * self.seed + 1) < chance)
        return wrong.astype(float)

    def true_rate(self, where):
        rates = np.full([len(it) for it in GRID.values()], BASE)
        for planted in self.planted:
            rates[_cells(planted)] = PLANTED
        return float(rates[_cells(where)].mean())

    def is_false(self, finding):
        return self.true_rate(finding.where) <= bar_for(self.true_rate({}))


class Unsteered(Explorer):
    """Spreads its cars as the search does, and follows no lead."""

    def batch(self, leads, seconds):
        return super().batch([], seconds)


class AtRandom(Unsteered):
    """Draws cars without replacement."""

    def next_subject(self, allowed):
        choices = np.flatnonzero(allowed)
        return int(choices[self.rng.integers(len(choices))])


@dataclass(frozen=True)
class Result:
    planted: int
    found: int
    """Planted subgroups that a confirmed finding names exactly."""
    findings: int
    false: int
    """Findings whose true rate over the whole grid is not high."""
    covered: int
    """Findings whose interval holds their true rate."""
    cured: int
    cost: float
    """The mean of the layouts."""


def measure(seeds, budget, explorer=Explorer, subgroups=5, broken_cars=0.0):
    counts, costs = np.zeros(6, int), []
    for seed in seeds:
        detector = Simulated(layout(seed, subgroups), seed, broken_cars)
        outcome = search(SPACE, detector, budget, seed, explorer)
        counts[0] += subgroups
        for it in outcome.findings:
            low, high = it.rate.interval
            covered, cured = low <= detector.true_rate(it.where) <= high, bool(it.counterfactual)
            counts[1:] += (it.where in detector.planted, 1, detector.is_false(it), covered, cured)
        costs.append(outcome.cost.seconds)
    return Result(*counts.tolist(), float(np.mean(costs)))


def _cells(where):
    return tuple(
        it.index(where[name]) if name in where else slice(None) for name, it in GRID.items()
    )


def _uniform(numbers, stream):
    """A fixed random number for each of `numbers`, by SplitMix64."""
    x = (numbers.astype(np.uint64) + np.uint64(stream << 32)) * np.uint64(0x9E3779B97F4A7C15)
    for shift, factor in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB)):
        x = (x ^ (x >> np.uint64(shift))) * np.uint64(factor)
    return (x ^ (x >> np.uint64(31))) / 2.0**64
