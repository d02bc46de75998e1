"""Where in a scene an object goes, and how large it is there. One module for each way."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol, runtime_checkable

import numpy as np

from ...benchmark.geometry import Box, Mask
from ..parts import check_members, implementation
from ..recipes import Table
from ..scenery import Scenery
from ..sources import Instance

BUILT_IN = {
    "standing": f"{__name__}.standing:Standing",
    "replacing": f"{__name__}.replacing:Replacing",
    "scattered": f"{__name__}.scattered:Scattered",
}


@dataclass(frozen=True)
class Subject:
    """What is to be painted, as far as placing must know it."""

    concept: str
    metres: float
    """Its height."""
    aspect: float
    """Width over height."""
    max_pixels: float = np.inf
    """The height beyond which it would look blurred."""
    variant: int = 0
    """The painter's own note of which one it meant."""
    turn: int = 0
    """Which of its scene's samples it is for, from 0."""


class Placer(Protocol):
    def place(self, scenery: Scenery, subject: Subject, rng: np.random.Generator) -> Box | None:
        """The target box, or None if the scene has no room for this subject."""
        ...


@runtime_checkable
class Choosy(Protocol):
    """A placer that cannot use every scene."""

    def objection(self, road: Mask, instances: Sequence[Instance]) -> str | None:
        """What rules a scene out, in words that follow "with"; None if nothing does."""
        ...


def make_placer(table: Table) -> Placer:
    kind, settings = implementation("placing", table, BUILT_IN)
    check_members(Placer, placer := kind(settings), f"placing {table['use']}")
    return placer
