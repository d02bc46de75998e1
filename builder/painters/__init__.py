"""Painters: what puts an object's pixels into a target box. One module for each."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple, Protocol, Self, runtime_checkable

import numpy as np

from ...benchmark.geometry import Box, Mask
from ...benchmark.samples import Patch, Terms, blend
from ...core.models import ModelRef
from ...core.pictures import Pixels
from ...core.records import Record
from ..parts import check_members, implementation
from ..placing import Subject
from ..recipes import Table
from ..scenery import Scenery

__all__ = [
    "Failure",
    "Layer",
    "Materials",
    "ModelPainter",
    "Order",
    "Painter",
    "Painting",
    "Subject",
    "make_painter",
]

BUILT_IN = {
    "paste": f"{__name__}.paste:Paste",
    "inpaint": f"{__name__}.inpaint:Inpaint",
    "none": f"{__name__}.unpainted:Unpainted",
}


@dataclass(frozen=True)
class Order:
    """One painting to make. All chance in it must come from `seed`."""

    scenery: Scenery
    subject: Subject
    target: Box
    seed: int


class Layer(NamedTuple):
    pixels: Pixels
    """RGBA before blending."""
    place: Box

    @classmethod
    def of(cls, patch: Patch, load: Callable[[str], Pixels]) -> Self:
        pixels = load(patch.pixels)
        return cls(pixels, Box(patch.x, patch.y, *pixels.shape[1::-1]))

    def over(self, frame: Pixels) -> Pixels:
        """A copy of the frame, with this blended in."""
        frame = frame.copy()
        frame[self.place.slices] = blend(frame[self.place.slices], self.pixels)
        return frame

    def cleared(self) -> Pixels:
        """As it is stored. Colours under alpha 0 could leak the scene, or a cut-out's photo."""
        return self.pixels * (self.pixels[..., 3:] > 0)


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
    steps: int | None = None
    precision: str | None = None
    concept: str | None = None
    """In place of the subject's."""
    beneath: Layer | None = None
    """What hides a replaced object, if the pixels do not."""
    review: str | None = None
    """Why a person should look at it."""

    @property
    def layers(self) -> list[Layer]:
        return [*filter(None, [self.beneath]), Layer(self.pixels, self.place)]


@dataclass(frozen=True)
class Failure:
    reason: str
    prompt: str | None = None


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


@runtime_checkable
class ModelPainter(Protocol):
    """A painter whose time goes into a model. Its batches span scenes."""

    def load(self) -> None:
        """Called once, before the first painting. It may set `batch_size`."""
        ...

    def outline(self, order: Order) -> tuple[Layer, Box]:
        """Without the model: the pixels that it would repaint, and the part that it would see."""
        ...


def make_painter(table: Table, objects: Path | None) -> Painter:
    kind, settings = implementation("painter", table, BUILT_IN)
    check_members(Painter, painter := kind(settings, objects), f"painter {table['use']}")
    return painter
