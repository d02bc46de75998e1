"""Systematic errors: subgroups of controlled images on which a detector's error rate is high."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from msgspec.structs import replace
from numpy.typing import NDArray

from ...scoring.resampling import Resamples
from ...truth import CocoImage, Flags, Floats, Indices
from .findings import MOST_TRIED, Counterfactual, Finding, confirmed, cure
from .leads import bar_for, leads
from .rates import Rate, Tally
from .table import Table, Where, changes

__all__ = [
    "Counterfactual",
    "Finding",
    "Rate",
    "Trials",
    "bar_for",
    "mean_rate",
    "rate_of",
    "systematic_errors",
]


@dataclass(frozen=True)
class Trials:
    """One entry for each distinct image."""

    attributes: Mapping[str, Sequence[str]]
    car: Sequence[str]
    """The rendered car. If one is in both halves, seeds are taken to vary only the background."""
    half: Sequence[int]
    """0 finds, 1 confirms."""
    fixed_cars: bool = False
    """Whether seeds vary only the background, even if no car here is in both halves."""

    def __post_init__(self) -> None:
        if any(len(column) != len(self.car) for column in (self.half, *self.attributes.values())):
            raise ValueError("Every attribute, `car` and `half` need one entry for each image.")

    @cached_property
    def table(self) -> Table:
        values: dict[str, list[str]] = {}
        codes = np.empty((len(self.car), len(self.attributes)), np.intp, order="F")
        for column, (name, texts) in enumerate(self.attributes.items()):
            values[name], codes[:, column] = _coded(texts)
        car = _coded(self.car)[1]
        in_both = np.intersect1d(car[self.of_half(0)], car[self.of_half(1)])
        return Table(values, codes, car, fixed_cars=self.fixed_cars or bool(len(in_both)))

    def of_half(self, half: int | None) -> Flags:
        return np.ones(len(self.half), bool) if half is None else self._halves == half

    @cached_property
    def weights(self) -> NDArray[np.float32]:
        """How much each car counts in each resample."""
        cars = np.unique(self.table.car)
        return Resamples.of([CocoImage(id=int(car)) for car in cars], cars).weights[1:]

    @cached_property
    def _halves(self) -> Indices:
        return np.asarray(self.half, np.intp)


def mean_rate(trials: Trials, errors: Flags) -> tuple[Rate, Floats]:
    """The rate over both halves, and in each resample of cars. Any two detectors' are paired."""
    car = trials.table.car
    totals = np.stack([np.bincount(car, errors), np.bincount(car)], 1).astype(np.float32)
    wrong, shown = (trials.weights @ totals).astype(np.float64).T
    return rate_of(trials, errors, {}, half=None), wrong / shown


def rate_of(trials: Trials, errors: Flags, where: Where, half: int | None = 1) -> Rate:
    """The rate of a subgroup in one half, or with None in both."""
    if strange := where.keys() - trials.attributes.keys():
        raise ValueError(f"These trials have no attribute {', '.join(sorted(strange))}.")
    return _tally(trials, errors, where, half).rate()


def systematic_errors(trials: Trials, errors_by_detector: Mapping[str, Flags]) -> list[Finding]:
    """Each detector's high subgroups (see `bar_for`), found on half 0 and confirmed on half 1."""
    finding = trials.of_half(0)
    if finding.all() or not finding.any():
        return []
    by_name = {name: np.asarray(errors, bool) for name, errors in errors_by_detector.items()}
    bars = {name: bar_for(float(errors.mean())) for name, errors in by_name.items()}
    table, found = trials.table[finding], []
    for detector, errors in by_name.items():
        tried = [
            (lead.where, {name: _tally(trials, it, lead.where, 1) for name, it in by_name.items()})
            for lead in leads(table, errors[finding], float(errors[finding].mean()), MOST_TRIED)
            if lead.firm
        ]
        found += [
            replace(each, counterfactual=_counterfactual(trials, errors, each))
            for each in confirmed(detector, tried, bars)
        ]
    return found


def _counterfactual(trials: Trials, errors: Flags, finding: Finding) -> Counterfactual | None:
    """Among changes of one size, half 0 decides the order in which they are tried."""
    options = sorted(
        (size, _tally(trials, errors, finding.where | {name: value}, 0).share, name, value)
        for size, name, value in changes(trials.table.values, finding.where)
    )
    cures = (
        cure(finding, name, value, _tally(trials, errors, finding.where | {name: value}, 1))
        for _, share, name, value in options
        if share <= finding.bar
    )
    return next(filter(None, cures), None)


def _tally(trials: Trials, errors: Flags, where: Where, half: int | None) -> Tally:
    rows = np.flatnonzero(trials.table.inside(where) & trials.of_half(half))
    return Tally.of(trials.table[rows], np.asarray(errors, bool)[rows])


def _coded(texts: Sequence[str]) -> tuple[list[str], Indices]:
    """Sorted, so that the order of the images changes nothing."""
    codes = {text: code for code, text in enumerate(sorted(map(str, set(texts))))}
    return list(codes), np.fromiter(map(codes.__getitem__, texts), np.intp, len(texts))
