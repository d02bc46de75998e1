"""Images as rows of attribute codes."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from ...truth import Flags, Indices

Where = Mapping[str, str]
"""A subgroup: the attributes that it fixes. All others are marginalised."""
Values = Mapping[str, Sequence[str]]
"""Each attribute's values."""


@dataclass(frozen=True)
class Table:
    values: Values
    codes: Indices
    """Each image's place among `values`, a column for each attribute."""
    car: Indices
    fixed_cars: bool
    """Whether seeds vary only the background. Then one car's images are a sample in themselves."""

    def __getitem__(self, rows: Flags | Indices) -> Self:
        return replace(self, codes=self.codes[rows], car=self.car[rows])

    def inside(self, where: Where) -> Flags:
        return inside(self.values, self.codes, where)


def inside(values: Values, codes: Indices, where: Where) -> Flags:
    """Which rows agree with `where` in the attributes of `values`."""
    rows = np.ones(len(codes), bool)
    for column, (name, known) in enumerate(values.items()):
        if name in where:
            rows &= codes[:, column] == (known.index(where[name]) if where[name] in known else -1)
    return rows


def changes(values: Values, where: Where) -> Iterator[tuple[float, str, str]]:
    """The size, attribute and new value of each change to one fixed attribute.

    Numbers change by steps between neighbours. Any other change is larger than all of those.
    """
    for name, old in where.items():
        try:
            places = {value: at for at, value in enumerate(sorted(values[name], key=float))}
        except ValueError:
            places = None
        for new in values[name]:
            if new != old:
                yield abs(places[new] - places[old]) if places else np.inf, name, new
