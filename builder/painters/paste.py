"""The painter that needs no model: it pastes real cut-outs."""

from collections.abc import Sequence
from difflib import get_close_matches
from itertools import groupby
from pathlib import Path
from typing import Annotated

import cv2
import numpy as np
from msgspec import Meta

from ...benchmark.geometry import Box
from ...benchmark.samples import Terms, blend
from ...core.engine import CORES
from ...core.errors import UserError, log
from ...core.files import digest
from ...core.pictures import pixel_hash
from ...core.records import Record, settings_from
from ..cutouts import Wanted, concept_name, load_cutouts
from ..placing import Subject
from ..recipes import Table, load_recipe
from . import Failure, Materials, Order, Painting
from .compositing import lit_like_scene, scaled, with_shadow
from .filling import erased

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
    only_shareable: bool = False
    licence: str | None = None
    credit: str | None = None


def _note_misspellings(settings: PasteSettings, concepts: set[str]) -> None:
    built_in = load_recipe("paste").painter
    for setting, names in {"heights": settings.heights, "exclude": settings.exclude}.items():
        for name in sorted(set(map(concept_name, names)) - concepts - set(built_in[setting])):
            for near in get_close_matches(name, concepts, n=1):
                log.warning(f"painter.{setting}: no object is a '{name}'. Did you mean '{near}'?")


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
        exclude = frozenset(map(concept_name, settings.exclude))
        wanted = Wanted(settings.min_area, settings.per_concept, exclude, settings.only_shareable)
        self._cutouts = load_cutouts(objects, wanted)
        _note_misspellings(settings, {each.concept for each in self._cutouts})
        self._by_concept = [
            list(numbers)
            for _, numbers in groupby(range(len(self._cutouts)), lambda n: self._cutouts[n].concept)
        ]
        content = "".join(each.concept + pixel_hash(each.pixels) for each in self._cutouts)
        self.materials = Materials(
            digest(content.encode())[:32], terms=Terms("objects", settings.licence, settings.credit)
        )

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
        scenery, target = order.scenery, _fitted(order.subject.aspect, order.target)
        cutout = self._cutouts[order.subject.variant]
        rng = np.random.default_rng(order.seed)
        figure = scaled(cutout.pixels, target, mirrored=bool(rng.integers(2)))
        figure = lit_like_scene(figure, scenery, target, rng)
        shape = figure[..., 3] >= 128
        if not shape.any():
            return Failure("too thin to see")
        under, beneath = scenery.pixels[target.slices], None
        if scenery.replaced_by(order.target):
            beneath = erased(scenery.pixels, order.target)
            under = beneath.pixels[target.moved(-beneath.place.x, -beneath.place.y).slices][..., :3]
        change = cv2.blur(blend(under, figure).astype(np.int16) - under, (3, 3))  # less the grain
        contrast = np.abs(change) >= _LEAST_CONTRAST
        if (contrast[..., 0] | contrast[..., 1] | contrast[..., 2])[shape].mean() < 0.25:
            return Failure("too faint to see")

        pixels, place = with_shadow(figure, scenery, target, self._settings.shadow)
        mask = np.zeros(pixels.shape[:2], bool)
        mask[target.moved(-place.x, -place.y).slices] = shape
        return Painting(pixels, place, mask, cutout=cutout.terms, beneath=beneath)


def _fitted(aspect: float, target: Box) -> Box:
    """The largest box of this shape that stands in the middle of the target."""
    if abs(target.width - aspect * target.height) <= (1 + aspect) / 2:  # the same, but rounded
        return target
    width = max(1, min(target.width, round(aspect * target.height)))
    height = max(1, min(target.height, round(target.width / aspect)))
    return Box(target.x + (target.width - width) // 2, target.bottom - height, width, height)
