"""Subgroups that look bad. Among thousands some do by chance, so these are never reported."""

from collections.abc import Iterator
from dataclasses import dataclass
from math import log
from typing import TypeVar

import numpy as np

from ...truth import Flags, Floats, Indices
from .rates import worth_of
from .table import Table, Where

Share = TypeVar("Share", float, Floats)

_FEWEST_ERRORS = 3
_FEWEST_CARS = 3


def bar_for(usual: Share) -> Share:
    """A rate above this is high: it loses a quarter of the cars that are usually found.

    That is 29% over a mean of 5%, and 69% over 59%. A multiple of the mean would suit only one.
    """
    return usual + (1 - usual) / 4


@dataclass(frozen=True)
class Lead:
    where: Where
    rate: float
    evidence: float
    """The log of its likelihood ratio, less that of the number of subgroups of its kind."""
    firm: bool
    """Whether the evidence is still positive when images of one car count as that car is worth."""


def leads(
    table: Table, errors: Flags, mean: float, most: int, slack: float = 0.0
) -> Iterator[Lead]:
    """The subgroup that best explains the errors, then the best for what is left, and so on.

    Firm leads come first. The others' evidence may be as low as `-slack`.
    """
    suspects = list(_suspects(table, errors, mean, slack))
    if not suspects:
        return
    rows = np.concatenate([members for _, members, _ in suspects])
    images = np.array([len(members) for _, members, _ in suspects])
    price = np.array([price for *_, price in suspects])
    group = np.repeat(np.arange(len(suspects)), images)
    rate = np.bincount(group, errors[rows]) / images
    cars, worth = worth_of(group, table.car[rows], errors[rows], table.fixed_cars)
    expected = np.full(len(errors), mean)
    for _ in range(most):
        usual = np.bincount(group, expected[rows]) / images
        surprise = _surprise(rate, usual)
        evidence = images * surprise - price
        firm = (worth * surprise > price) & ((cars >= _FEWEST_CARS) | table.fixed_cars)
        open_ = np.flatnonzero((surprise > 0) & (evidence > -slack))
        for best in open_[np.lexsort((-evidence[open_], ~firm[open_]))]:
            columns, members, _ = suspects[best]
            if _even_rate(table.codes[members], errors[members]) > bar_for(usual[best]):
                break
        else:
            return
        expected[members] = np.maximum(expected[members], rate[best])
        where = {
            name: values[int(table.codes[members[0], column])]
            for column, (name, values) in enumerate(table.values.items())
            if column in columns
        }
        yield Lead(where, float(rate[best]), float(evidence[best]), bool(firm[best]))


def _even_rate(codes: Indices, errors: Flags) -> float:
    """The least rate when one attribute's values count equally.

    A search returns to where errors are, which makes the subgroups around them look high.
    """
    rates = []
    for column in codes.T:
        images = np.bincount(column)
        rates.append((np.bincount(column, errors)[images > 0] / images[images > 0]).mean())
    return float(min(rates))


def _surprise(rate: Floats, usual: Floats) -> Floats:
    """Each image's log likelihood ratio, where the rate is high."""
    high = rate > bar_for(usual) + 1e-9
    p, q = rate.clip(1e-9, 1 - 1e-9), np.clip(usual, 1e-9, 1 - 1e-9)
    return np.where(high, p * np.log(p / q) + (1 - p) * np.log((1 - p) / (1 - q)), 0)


def _suspects(
    table: Table, errors: Flags, mean: float, slack: float
) -> Iterator[tuple[tuple[int, ...], Indices, float]]:
    """The columns, rows and price of each subgroup that could become a lead."""
    sizes = [len(values) for values in table.values.values()]
    by_column = np.ascontiguousarray(table.codes.T)

    def split(
        columns: tuple[int, ...], rows: Indices, parent: Indices, price: float
    ) -> Iterator[tuple[tuple[int, ...], Indices, float]]:
        wrong_rows = np.flatnonzero(errors[rows])
        for column in range(columns[-1] + 1 if columns else 0, len(sizes)):
            if sizes[column] == 1:
                continue
            fixed, own_price = (*columns, column), price + log(sizes[column])
            cell = parent * sizes[column] + by_column[column][rows]
            images = np.bincount(cell)
            wrong = np.bincount(cell[wrong_rows], minlength=len(images))
            alive = wrong >= _FEWEST_ERRORS  # nor can any part of the others have enough
            cells = np.flatnonzero(alive)
            surprise = _surprise(wrong[cells] / images[cells], np.array(mean))
            hot = np.zeros_like(alive)
            hot[cells] = (surprise > 0) & (images[cells] * surprise > own_price - slack)
            if hot.any():
                kept = np.flatnonzero(hot[cell])
                members = rows[kept[np.argsort(cell[kept], kind="stable")]]
                for part in np.split(members, np.cumsum(images[hot])[:-1]):
                    yield fixed, part, own_price
            if len(cells) and column + 1 < len(sizes):
                kept = np.flatnonzero(alive[cell])
                yield from split(fixed, rows[kept], (np.cumsum(alive) - 1)[cell[kept]], own_price)

    return split((), np.arange(len(errors)), np.zeros(len(errors), np.intp), 0.0)
