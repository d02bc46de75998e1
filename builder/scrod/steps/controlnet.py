"""The paper's recolouring: a new car in the prompt's colour, drawn on the old one's edges."""

from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Annotated, Any

import numpy as np
from msgspec import Meta
from PIL import Image

from ....core.devices import Precision
from ....core.errors import UserError, require_extra
from ....core.models import ModelRef, Weights
from ....core.pictures import Pixels
from ...diffusion import Checkpoint, SamplerName, check_kind
from . import Task
from .cutouts import car_mask, centred, on_white
from .diffusing import DiffusionStep, Guidance, StepCount
from .running import Running

if TYPE_CHECKING:
    import torch

Threshold = Annotated[int, Meta(ge=0, le=2040)]

_SHARE = 0.9  # of the picture that the car's length takes


class ControlSettings(Running, frozen=True):
    model: str = "stable-diffusion-v1-5/stable-diffusion-v1-5"
    controlnet: str = "lllyasviel/sd-controlnet-canny"
    sampler: SamplerName = "checkpoint"
    steps: StepCount = 50
    guidance: Guidance = 7.5
    negative_prompt: str = ""
    conditioning: Annotated[float, Meta(ge=0, le=2)] = 1
    """How strictly the edges are followed."""
    thresholds: tuple[Threshold, Threshold] = (100, 200)
    """Canny's."""


class ControlNet(DiffusionStep[ControlSettings]):
    def __init__(self, table: Mapping[str, Any]) -> None:
        super().__init__(table, ControlSettings, "recolour")

    @cached_property
    def _models(self) -> tuple[Checkpoint, Weights]:
        require_extra("build")
        name = self._settings.controlnet
        base = Checkpoint.find(
            self._settings.model, "StableDiffusionPipeline", "an SD 1.5 or SD 2 text-to-image model"
        )
        control = Weights.find(name)
        check_kind(name, control, "ControlNetModel", "a ControlNet for Canny edges")
        return base, control

    @property
    def models(self) -> tuple[ModelRef, ...]:
        base, control = self._models
        return base.weights.ref, control.ref

    def _load(self, device: "torch.device", precision: Precision) -> tuple[Any, int]:
        from diffusers.models.controlnets.controlnet import ControlNetModel

        from ...diffusion.parts import load_part
        from ...diffusion.pipelines import load_pipeline
        from ...diffusion.samplers import scheduler_for

        base, control = self._models
        network = load_part(control, ControlNetModel, "", device, precision)
        self._pipeline = pipeline = load_pipeline(
            "StableDiffusionControlNetPipeline", base, precision, controlnet=network
        ).to(device)
        shared = "in_channels", "cross_attention_dim", "block_out_channels"
        if not all(np.array_equal(network.config[it], pipeline.unet.config[it]) for it in shared):
            raise UserError(
                f"The ControlNet '{control.ref.id}' was not made for '{base.weights.ref.id}'. "
                "Set recolour.controlnet and recolour.model to a pair of one SD version."
            )
        pipeline.scheduler = scheduler_for(self._settings.sampler, pipeline.scheduler)
        self._side = pipeline.unet.config.sample_size * pipeline.vae_scale_factor
        return pipeline.unet, round(1.25 * self._side)  # the ControlNet is half a UNet more

    def _make(self, tasks: Sequence[Task]) -> list[Pixels | str]:
        from ...diffusion.pipelines import after_step, generate

        settings = self._settings
        return generate(
            self._pipeline,
            [task.prompt for task in tasks],
            [task.seed for task in tasks],
            settings.negative_prompt,
            image=[edges_of(task.picture, self._side, settings.thresholds) for task in tasks],
            num_inference_steps=settings.steps,
            guidance_scale=settings.guidance,
            controlnet_conditioning_scale=float(settings.conditioning),
            callback_on_step_end=after_step,
        )


def edges_of(cutout: Pixels, side: int, thresholds: tuple[int, int]) -> Image.Image:
    """White on black, with the car in the middle."""
    import cv2

    car = centred(cutout, side, _SHARE)
    inner = cv2.Canny(on_white(car), *thresholds)
    # A white car has no outline on white, so it comes from the mask.
    outline = cv2.Canny(car_mask(np.asarray(car)) * np.uint8(255), 100, 200)
    inner[cv2.dilate(outline, np.ones((3, 3), np.uint8)) > 0] = 0  # one line, not two side by side
    return Image.fromarray(np.maximum(inner, outline)).convert("RGB")
