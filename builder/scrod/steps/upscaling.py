"""Four times the resolution, with Stable Diffusion's upscaler."""

from collections.abc import Mapping, Sequence
from functools import cached_property
from itertools import groupby
from typing import TYPE_CHECKING, Annotated, Any

import numpy as np
from msgspec import Meta
from PIL import Image

from ....core.devices import Precision
from ....core.errors import require_extra
from ....core.models import ModelRef
from ....core.pictures import Pixels
from ...diffusion import Checkpoint
from . import Task
from .cutouts import on_white
from .diffusing import DiffusionStep, Guidance, Side, StepCount
from .running import Running

if TYPE_CHECKING:
    import torch

_KIND = "StableDiffusionUpscalePipeline"
_MULTIPLE = 8  # the UNet halves its input three times
_TILE = 128  # what it was trained on; whole, the decoder would attend over 65,536 positions


class UpscaleSettings(Running, frozen=True):
    model: str = "stabilityai/stable-diffusion-x4-upscaler"
    steps: StepCount = 75
    guidance: Guidance = 9
    noise_level: Annotated[int, Meta(ge=0, le=350)] = 20
    negative_prompt: str = ""
    side: Side = 256
    """A larger input is first shrunk to this, which bounds the memory."""


class Upscaler(DiffusionStep[UpscaleSettings]):
    _needs_cutout = False

    def __init__(self, table: Mapping[str, Any]) -> None:
        super().__init__(table, UpscaleSettings, "upscale")

    @cached_property
    def _checkpoint(self) -> Checkpoint:
        require_extra("build")
        return Checkpoint.find(self._settings.model, _KIND, "Stable Diffusion's x4 upscaler")

    @property
    def models(self) -> tuple[ModelRef, ...]:
        return (self._checkpoint.weights.ref,)

    def _load(self, device: "torch.device", precision: Precision) -> tuple[Any, int]:
        from ...diffusion.pipelines import load_pipeline

        self._pipeline = pipeline = load_pipeline(_KIND, self._checkpoint, precision).to(device)
        vae, self._factor = pipeline.vae, pipeline.vae_scale_factor
        vae.enable_tiling()
        vae.tile_latent_min_size, vae.tile_sample_min_size = _TILE, _TILE * self._factor
        return pipeline.unet, 4 * self._settings.side

    def _make(self, tasks: Sequence[Task]) -> list[Pixels | str]:
        alike = groupby(tasks, lambda task: task.picture.shape)
        return [answer for _, some in alike for answer in self._upscaled(list(some))]

    def _upscaled(self, tasks: list[Task]) -> list[Pixels | str]:
        from ...diffusion.pipelines import after_step, generate

        settings = self._settings
        pictures = [_shrunk(task.picture, settings.side) for task in tasks]
        height, width = pictures[0].shape[:2]
        padding = (0, -height % _MULTIPLE), (0, -width % _MULTIPLE), (0, 0)
        answers = generate(
            self._pipeline,
            [task.prompt for task in tasks],
            [task.seed for task in tasks],
            settings.negative_prompt,
            image=[Image.fromarray(np.pad(it, padding, "edge")) for it in pictures],
            num_inference_steps=settings.steps,
            guidance_scale=settings.guidance,
            noise_level=settings.noise_level,
            callback=after_step,
        )
        unpadded = slice(height * self._factor), slice(width * self._factor)
        return [it if isinstance(it, str) else it[unpadded] for it in answers]


def _shrunk(picture: Pixels, side: int) -> Pixels:
    image = Image.fromarray(picture)
    image.thumbnail((side, side), Image.Resampling.LANCZOS)
    return on_white(image)
