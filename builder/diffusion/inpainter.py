"""A loaded inpainting pipeline, which paints in batches."""

from collections.abc import Sequence
from typing import Any

import torch

from ...core.devices import Precision
from ...core.errors import log, plural
from ...core.pictures import Pixels
from . import Checkpoint, Denoising, Request
from .pipelines import Batches, after_step, fitting_images, generate, load_pipeline
from .samplers import scheduler_for


class Inpainter:
    """For one thread at a time."""

    def __init__(
        self,
        checkpoint: Checkpoint,
        settings: Denoising,
        device: torch.device,
        precision: Precision,
        in_fp32: str = "--precision fp32 --repaint",
    ) -> None:
        """`in_fp32` is what the user is told to add, should half precision overflow."""
        self._settings = settings
        self.precision = precision
        self.pipeline = pipeline = _load(checkpoint, precision).to(device)
        pipeline.scheduler = scheduler_for(settings.sampler, pipeline.scheduler)
        self.side: int = pipeline.unet.config.sample_size * pipeline.vae_scale_factor
        self.batch_size = settings.batch_size or fitting_images(device, precision, self.side)
        self._in_batches = Batches(self._paint, pipeline.unet, precision, self.batch_size, in_fp32)
        self._any_cut = False
        log.info(
            f"Painting with {checkpoint.weights.ref.id} on {device} in {precision}: "
            f"{self.side} px, {plural(settings.real_steps, 'step')}, {self.batch_size} at a time."
        )

    def __call__(self, requests: Sequence[Request]) -> list[Pixels | str]:
        """For each, the repainted picture, or the reason why there is none."""
        self._note_long_prompts(requests)
        return self._in_batches(requests)

    def _paint(self, requests: Sequence[Request]) -> list[Pixels | str]:
        settings = self._settings
        prompts, pictures, masks, seeds = map(list, zip(*requests, strict=True))
        return generate(
            self.pipeline,
            prompts,
            seeds,
            settings.negative_prompt,
            image=pictures,
            mask_image=masks,
            width=self.side,
            height=self.side,
            num_inference_steps=settings.steps,
            strength=settings.strength,
            guidance_scale=settings.guidance,
            callback_on_step_end=after_step,
        )

    def _note_long_prompts(self, requests: Sequence[Request]) -> None:
        tokenizer = self.pipeline.tokenizer or self.pipeline.tokenizer_2
        for prompt, *_ in () if self._any_cut else requests:
            if len(tokenizer(prompt, verbose=False).input_ids) > tokenizer.model_max_length:
                self._any_cut = True
                log.warning(
                    f"The model reads only the first {tokenizer.model_max_length} tokens of a "
                    f"prompt, and some are longer, such as '{prompt}'."
                )
                return


def _load(checkpoint: Checkpoint, precision: Precision) -> Any:
    kind, options = "StableDiffusionInpaintPipeline", {}
    if checkpoint.is_xl:
        kind, options = "StableDiffusionXLInpaintPipeline", {"add_watermarker": False}
    pipeline = load_pipeline(kind, checkpoint, precision, **options)
    if pipeline.unet.config.in_channels == 4:
        log.warning(f"{checkpoint.weights.ref.id} was not trained to inpaint: expect seams.")
    return pipeline
