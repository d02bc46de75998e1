"""Painters: what puts an object's pixels into a target box. One module for each."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

import numpy as np

from ...benchmark.geometry import Box, Mask
from ...benchmark.samples import Terms
from ...core.models import ModelRef
from ...core.pictures import Pixels
from ...core.records import Record
from ..placing import Subject
from ..recipes import Table, implementation
from ..scenery import Scenery

BUILT_IN = {"paste": f"{__name__}.paste:Paste"}


@dataclass(frozen=True)
class Order:
    """One painting to make. All chance in it must come from `seed`."""

    scenery: Scenery
    subject: Subject
    target: Box
    seed: int


@dataclass(frozen=True)
class Painting:
    pixels: Pixels
    """RGBA before blending."""
    place: Box
    """Where the pixels lie in the frame."""
    mask: Mask
    """Which of them are the object, and not its shadow."""
    prompt: str | None = None
    cutout: Terms | None = None


@dataclass(frozen=True)
class Failure:
    reason: str


class Materials(Record, frozen=True):
    """What a painter paints with. A workspace is only continued with the same."""

    objects_hash: str | None = None
    models: tuple[ModelRef, ...] = ()
    terms: Terms | None = None
    """What the user declared, for objects that bring no terms of their own."""


class Painter(Protocol):
    """Made from its table of the recipe and the `--objects` folder."""

    materials: Materials
    batch_size: int
    threads: int
    attempts: int
    """How often a sample is drawn afresh before a failure rejects it."""

    def choose(self, rng: np.random.Generator) -> Subject: ...

    def paint(self, orders: Sequence[Order]) -> Sequence[Painting | Failure]: ...


def make_painter(table: Table, objects: Path | None) -> Painter:
    painter, settings = implementation("painter", table, BUILT_IN)
    return painter(settings, objects)
