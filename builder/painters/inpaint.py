"""The paper's painter: Stable Diffusion repaints the target, and SAM labels it."""

import threading
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import numpy as np
from msgspec import Meta

from ...benchmark.geometry import Box
from ...benchmark.samples import NOTHING_FOUND
from ...core.devices import OutOfMemory, best_precision, needing_memory, pick_device
from ...core.errors import UserError, log, require_extra
from ...core.files import digest
from ...core.models import Weights
from ...core.pictures import Pixels
from ...core.records import Record, settings_from
from ..diffusion import Checkpoint, Denoising, Request
from ..placing import Subject
from ..recipes import Table
from ..words import read_words
from . import Failure, Layer, Materials, Order, Painting
from .canvas import Canvas, Framing

if TYPE_CHECKING:
    from ..diffusion.inpainter import Inpainter
    from ..sam import Sam

Count = Annotated[int, Meta(ge=1, le=8)]

_SLOT = "{concept}"
_METRES, _ASPECT = (0.7, 1.4), 100 / 130  # of the target, where placing goes by perspective


class InpaintSettings(Record, frozen=True):
    model: str
    sam: str
    words: str | list[str]
    joined: tuple[Count, Count]
    prompt: str

    def prompt_for(self, concept: str) -> str:
        return self.prompt.replace(_SLOT, concept)


def read_settings(table: Table) -> tuple[InpaintSettings, Framing, Denoising]:
    """The one table holds all three."""
    parts = InpaintSettings, Framing, Denoising
    return (
        settings_from(table, InpaintSettings, "painter.", parts),
        settings_from(table, Framing, "painter.", parts),
        settings_from(table, Denoising, "painter.", parts),
    )


class Inpaint:
    batch_size = 1
    threads = 2  # one crops, labels and stores while the other paints
    attempts = 1

    _inpainter: "Inpainter"
    _sam: "Sam"

    def __init__(self, table: Table, objects: Path | None) -> None:
        self._settings, self._framing, self._denoising = read_settings(table)
        if objects:
            raise UserError(
                "This recipe paints with a model, so it has no use for --objects. "
                "To paste them instead, add --set painter.use=paste."
            )
        if _SLOT not in self._settings.prompt:
            raise UserError(f"painter.prompt needs {_SLOT}, where the words go.")
        self._words = read_words(self._settings.words)
        self._painting = threading.Lock()
        steps, real = self._denoising.steps, self._denoising.real_steps
        if real < steps:
            log.info(f"At strength {self._denoising.strength:g}, {real} of the {steps} steps run.")

    @cached_property
    def _models(self) -> tuple[Checkpoint, Weights]:
        require_extra("build")
        return Checkpoint.find(self._settings.model), Weights.find(self._settings.sam)

    @cached_property
    def materials(self) -> Materials:
        checkpoint, sam = self._models
        words = digest("\n".join(self._words).encode())[:32]
        return Materials(words, (checkpoint.weights.ref, sam.ref))

    def load(self) -> None:
        from ..diffusion.compiling import NOT_COMPILING
        from ..diffusion.inpainter import Inpainter
        from ..sam import Sam
        from .labelling import SIDE

        checkpoint, sam = self._models
        device = pick_device(self._denoising.device)
        precision = self._denoising.precision or best_precision(device)
        with needing_memory():
            self._sam = Sam(sam, device, precision, SIDE)
            self._inpainter = Inpainter(checkpoint, self._denoising, device, precision)
        self.batch_size = self._inpainter.batch_size
        # MPS takes work from one thread at a time.
        self._labelling = self._painting if device.type == "mps" else NOT_COMPILING

    def choose(self, rng: np.random.Generator) -> Subject:
        count = rng.integers(min(self._settings.joined), max(self._settings.joined) + 1)
        drawn = rng.choice(len(self._words), min(int(count), len(self._words)), replace=False)
        return Subject("_".join(self._words[it] for it in drawn), rng.uniform(*_METRES), _ASPECT)

    def outline(self, order: Order) -> tuple[Layer, Box]:
        canvas = self._canvas(order)
        pixels = np.dstack([order.scenery.pixels[canvas.place.slices], canvas.alpha])
        return Layer(pixels, canvas.place), canvas.seen

    def paint(self, orders: Sequence[Order]) -> list[Painting | Failure]:
        canvases = [self._canvas(order) for order in orders]
        requests = [
            Request(self._prompt(order), *canvas.inputs(self._inpainter.side), order.seed)
            for order, canvas in zip(orders, canvases, strict=True)
        ]
        with self._painting:
            answers = self._inpainter(requests)
        return [self._labelled(*each) for each in zip(orders, canvases, answers, strict=True)]

    def _canvas(self, order: Order) -> Canvas:
        return Canvas(order.scenery.pixels, order.target, self._framing)

    def _prompt(self, order: Order) -> str:
        return self._settings.prompt_for(order.subject.concept)

    def _labelled(self, order: Order, canvas: Canvas, answer: Pixels | str) -> Painting | Failure:
        from .labelling import find_object

        if isinstance(answer, str):
            return Failure(answer, self._prompt(order))
        pixels, place = layer = canvas.patch(answer)
        frame = layer.over(order.scenery.pixels)
        try:
            with self._labelling, needing_memory():
                found = find_object(self._sam, frame, canvas.alpha > 0, place)
        except OutOfMemory:  # the next batch has filled the device
            with self._painting, needing_memory():
                found = find_object(self._sam, frame, canvas.alpha > 0, place)
        visible = canvas.alpha >= canvas.alpha.max() / 2
        mask = visible & (False if found is None else found)
        return Painting(
            pixels,
            place,
            mask if mask.any() else visible,
            self._prompt(order),
            steps=self._denoising.real_steps,
            precision=self._inpainter.precision,
            review=None if mask.any() else NOTHING_FOUND,
        )
