"""Painting a scene around a car, with an inpainting model and the LoRA that keeps its outline."""

from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Annotated, Any

import numpy as np
from msgspec import Meta
from msgspec.structs import asdict
from PIL import Image

from ....core.devices import needing_memory
from ....core.errors import UserError, log, require_extra
from ....core.models import ModelRef
from ....core.pictures import Pixels
from ....core.records import settings_from
from ...diffusion import Checkpoint, Denoising, Request, SamplerName
from . import Task
from .cutouts import car_mask
from .running import Running

if TYPE_CHECKING:
    from ...diffusion.inpainter import Inpainter
    from ..training.adapter import Adapter

MODEL = "stable-diffusion-v1-5/stable-diffusion-inpainting"
TOO_SMALL = "too small a car to paint around"


class OutpaintSettings(Running, frozen=True):
    model: str = MODEL
    lora: str = ""
    """A folder that `train-outpainter` wrote, or a Hub id."""
    sampler: SamplerName = "euler-a"
    steps: Annotated[int, Meta(ge=1, le=1000)] = 30
    guidance: Annotated[float, Meta(ge=0, le=100)] = 7.5
    negative_prompt: str = ""


class Outpainter:
    is_random = True

    _inpainter: "Inpainter"

    def __init__(self, table: Mapping[str, Any]) -> None:
        self._settings = settings_from(table, OutpaintSettings, "outpaint.")
        self.batch_size = self._settings.batch_size or 1

    @cached_property
    def checkpoint(self) -> Checkpoint:
        require_extra("build")
        return Checkpoint.find(self._settings.model)

    @cached_property
    def _adapter(self) -> "Adapter | None":
        from ..training.adapter import Adapter

        return Adapter.find(self._settings.lora) if self._settings.lora else None

    @property
    def models(self) -> tuple[ModelRef, ...]:
        adapter = self._adapter  # first, as a wrong path is the quicker to tell
        return (self.checkpoint.weights.ref, *([adapter.ref] if adapter else []))

    def without_lora(self) -> "Outpainter":
        """The same model at the same revision, not loaded."""
        plain = Outpainter({**asdict(self._settings), "lora": ""})
        plain.checkpoint = self.checkpoint
        return plain

    @property
    def pipeline(self) -> Any:
        """Diffusers' own, once loaded."""
        return self._inpainter.pipeline

    @property
    def side(self) -> int:
        """Of the pictures that the loaded model paints."""
        return self._inpainter.side

    def load(self) -> None:
        settings, adapter, checkpoint = self._settings, self._adapter, self.checkpoint
        from ...diffusion.inpainter import Inpainter

        denoising = Denoising(
            sampler=settings.sampler,
            steps=settings.steps,
            strength=1,  # the canvas has no background to start from
            guidance=settings.guidance,
            negative_prompt=settings.negative_prompt,
            batch_size=settings.batch_size,
        )
        with needing_memory():
            self._inpainter = Inpainter(
                checkpoint, denoising, *settings.hardware(), "--precision fp32"
            )
            if adapter:
                adapter.load_into(self.pipeline)
                log.info(f"With the LoRA {adapter.ref.id}.")
        self.batch_size = self._inpainter.batch_size

    def __call__(self, tasks: Sequence[Task]) -> list[Pixels | str]:
        """Scenes of the canvases' sizes. The model redraws the car too: lay the real one on top."""
        requests = [_request(task, self.side) for task in tasks]
        answers = iter(self._inpainter([request for request in requests if request]))
        return [
            _at_size(next(answers), len(task.picture)) if request else TOO_SMALL
            for task, request in zip(tasks, requests, strict=True)
        ]


def _request(task: Task, side: int) -> Request | None:
    shape = task.picture.shape
    if shape != (shape[0], shape[0], 4):
        raise UserError(
            f"The outpainter got a picture of shape {shape}. Give it a square RGBA canvas."
        )
    # Pillow weighs colours by alpha here, so that what lies under clear pixels stays out.
    canvas = Image.fromarray(task.picture).resize((side, side), Image.Resampling.BICUBIC)
    pixels = np.asarray(canvas)
    is_car = car_mask(pixels)
    if not is_car.any():
        return None
    picture = Image.fromarray(np.where(is_car[..., None], pixels[..., :3], np.uint8(128)))
    return Request(task.prompt, picture, Image.fromarray(~is_car * np.uint8(255)), task.seed)


def _at_size(answer: Pixels | str, side: int) -> Pixels | str:
    if isinstance(answer, str):
        return answer
    return np.asarray(Image.fromarray(answer).resize((side, side), Image.Resampling.LANCZOS))
