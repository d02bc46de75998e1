"""The painter that needs no model: it pastes real cut-outs."""

from collections.abc import Sequence
from itertools import groupby
from pathlib import Path
from typing import Annotated

import cv2
import numpy as np
from msgspec import Meta

from ...benchmark.samples import Terms, blend
from ...core.engine import CORES
from ...core.errors import UserError
from ...core.files import digest
from ...core.pictures import pixel_hash
from ...core.records import Record, settings_from
from ..cutouts import Wanted, concept_name, load_cutouts
from ..placing import Subject
from ..recipes import Table
from . import Failure, Materials, Order, Painting
from .compositing import lit_like_scene, scaled, with_shadow

Metres = Annotated[float, Meta(gt=0, le=100)]

_MAX_ENLARGEMENT = 1.5
_MAX_WIDTH_METRES = 3.0
_LEAST_CONTRAST = 12  # of 255, on at least a quarter of the object


class PasteSettings(Record, frozen=True):
    shadow: Annotated[float, Meta(ge=0, le=1)]
    size: tuple[Metres, Metres]
    min_area: Annotated[int, Meta(ge=1)]
    per_concept: Annotated[int, Meta(ge=1)]
    exclude: list[str]
    heights: dict[str, Metres]
    licence: str | None = None
    credit: str | None = None


class Paste:
    batch_size = 20
    threads = CORES
    attempts = 8

    def __init__(self, table: Table, objects: Path | None) -> None:
        self._settings = settings = settings_from(table, PasteSettings, "painter.")
        if objects is None:
            raise UserError(
                "Pasting needs --objects: a folder of RGBA cut-outs, or of photos with a COCO "
                "instances file."
            )
        self._heights = {concept_name(name): metres for name, metres in settings.heights.items()}
        wanted = Wanted(
            settings.min_area, settings.per_concept, frozenset(map(concept_name, settings.exclude))
        )
        self._cutouts = load_cutouts(objects, wanted, Terms("", settings.licence, settings.credit))
        self._by_concept = [
            list(numbers)
            for _, numbers in groupby(range(len(self._cutouts)), lambda n: self._cutouts[n].concept)
        ]
        content = "".join(each.concept + pixel_hash(each.pixels) for each in self._cutouts)
        self.materials = Materials(objects_hash=digest(content.encode())[:32])

    def choose(self, rng: np.random.Generator) -> Subject:
        """Every concept is as likely as any other, however many cut-outs it has."""
        number = int(rng.choice(self._by_concept[rng.integers(len(self._by_concept))]))
        cutout = self._cutouts[number]
        height, width = cutout.pixels.shape[:2]
        aspect = width / height
        if cutout.concept in self._heights:
            metres = self._heights[cutout.concept] * rng.uniform(0.9, 1.1)
        else:
            metres = rng.uniform(min(self._settings.size), max(self._settings.size)) / max(
                1, aspect
            )
        metres = min(metres, _MAX_WIDTH_METRES / aspect)
        return Subject(cutout.concept, metres, aspect, _MAX_ENLARGEMENT * height, number)

    def paint(self, orders: Sequence[Order]) -> list[Painting | Failure]:
        return [self._paste(order) for order in orders]

    def _paste(self, order: Order) -> Painting | Failure:
        scenery, target = order.scenery, order.target
        cutout = self._cutouts[order.subject.variant]
        rng = np.random.default_rng(order.seed)
        figure = scaled(cutout.pixels, target, mirrored=bool(rng.integers(2)))
        figure = lit_like_scene(figure, scenery, target, rng)
        shape = figure[..., 3] >= 128
        if not shape.any():
            return Failure("too thin to see")
        under = scenery.pixels[target.slices]
        change = cv2.blur(blend(under, figure).astype(np.int16) - under, (3, 3))  # less the grain
        contrast = np.abs(change) >= _LEAST_CONTRAST
        if (contrast[..., 0] | contrast[..., 1] | contrast[..., 2])[shape].mean() < 0.25:
            return Failure("too faint to see")

        pixels, place = with_shadow(figure, scenery, target, self._settings.shadow)
        mask = np.zeros(pixels.shape[:2], bool)
        mask[target.moved(-place.x, -place.y).slices] = shape
        return Painting(pixels, place, mask, cutout=cutout.terms)
