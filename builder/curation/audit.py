"""A random audit of the paintings that triage trusts, and the bound that it gives."""

from bisect import bisect_left
from collections.abc import Collection, Iterable
from math import comb
from pathlib import Path
from typing import Self

import msgspec

from ...core.files import digest, write_atomic
from ...core.records import Record, read_json
from ...core.seeds import derive_seed
from .decisions import Painting

SIZE = 60  # if none of them fails, under 5% of the others do
_RISK = 0.05


class Audit(Record, frozen=True):
    """It is fixed before anyone looks: what triage trusts later has no part in it."""

    population: tuple[Painting, ...]
    drawn: tuple[Painting, ...]

    @classmethod
    def of(cls, population: Collection[Painting]) -> Self:
        """The draw follows from the population, so copies of a workspace agree on it."""
        ordered = tuple(sorted(population))
        seed = derive_seed(*(each.patch for each in ordered))
        return cls(ordered, tuple(sorted(ordered, key=lambda it: derive_seed(seed, *it))[:SIZE]))

    def store(self, folder: Path) -> None:
        """Beside the decisions, so that it travels with them."""
        data = msgspec.json.encode(self)
        write_atomic(folder / f"audit-{digest(data)[:8]}.json", data)

    def most_failures(self, found: int) -> int:
        """In the whole population, with 95% confidence, if so many of those drawn failed."""
        total, drawn = len(self.population), len(self.drawn)

        def is_ruled_out(failures: int) -> bool:
            ways = (comb(failures, n) * comb(total - failures, drawn - n) for n in range(found + 1))
            return sum(ways) / comb(total, drawn) < _RISK

        return bisect_left(range(total + 1), True, key=is_ruled_out) - 1


def read_audits(paths: Iterable[Path]) -> list[Audit]:
    """Those among the files."""
    own = (path for path in sorted(paths) if path.name.lower().startswith("audit-"))
    return [read_json(path, Audit, "Delete it: the audit is drawn again.") for path in own]
