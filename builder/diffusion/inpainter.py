"""A loaded inpainting pipeline, which paints in batches."""

from collections.abc import Sequence
from typing import Any

import diffusers
import numpy as np
import torch
from diffusers.utils import logging

from ...core.devices import Precision, Shrinking, dtype_of, fitting_batch
from ...core.engine import stop_if_cancelled
from ...core.errors import UserError, log, plural
from ...core.pictures import Pixels
from . import Checkpoint, Denoising, Request
from .attention import fastest_attention
from .samplers import scheduler_for

FLAGGED, NOT_FINITE = "flagged by the safety checker", "NaN from the model"

_BYTES_PER_PIXEL = 3000  # a guess at one image's activations in half precision
_FEWEST_TOKENS, _MOST_POSITIONS = 26, 4096
_NANS_AT_START = 8  # so many before any sound image: the precision is at fault, not the samples


class Inpainter:
    """For one thread at a time."""

    def __init__(
        self,
        checkpoint: Checkpoint,
        settings: Denoising,
        device: torch.device,
        precision: Precision,
    ) -> None:
        self._settings = settings
        self.precision = precision
        self._pipeline = pipeline = _load(checkpoint, precision).to(device)
        pipeline.scheduler = scheduler_for(settings.sampler, pipeline.scheduler)
        self.side: int = pipeline.unet.config.sample_size * pipeline.vae_scale_factor
        bytes_each = _BYTES_PER_PIXEL * self.side**2 * dtype_of(precision).itemsize / 2
        self.batch_size = settings.batch_size or fitting_batch(device, bytes_each)
        self._in_batches = Shrinking(self._paint, self.batch_size)
        self._nans, self._any_sound, self._any_cut = 0, False, False
        log.info(
            f"Painting with {checkpoint.weights.ref.id} on {device} in {precision}: "
            f"{self.side} px, {plural(settings.real_steps, 'step')}, {self.batch_size} at a time."
        )

    def __call__(self, requests: Sequence[Request]) -> list[Pixels | str]:
        """For each, the repainted picture, or the reason why there is none."""
        self._check_precision()
        self._note_long_prompts(requests)
        with fastest_attention(self._pipeline.unet):
            answers = self._in_batches(requests)
        self._nans += sum(answer is NOT_FINITE for answer in answers)
        self._any_sound |= any(answer is not NOT_FINITE for answer in answers)
        self._check_precision()
        return answers

    def _paint(self, requests: Sequence[Request]) -> list[Pixels | str]:
        settings, negative = self._settings, self._settings.negative_prompt or None
        prompts, pictures, masks, seeds = map(list, zip(*requests, strict=True))
        # Only with a full list of each does a sample get the same noise in any batch. The
        # generators are the CPU's, so that it gets the same on any device too.
        output = self._pipeline(
            prompt=prompts,
            image=pictures,
            mask_image=masks,
            generator=[torch.Generator().manual_seed(seed) for seed in seeds],
            negative_prompt=negative and [negative] * len(seeds),
            width=self.side,
            height=self.side,
            num_inference_steps=settings.steps,
            strength=settings.strength,
            guidance_scale=settings.guidance,
            output_type="np",  # as 8-bit pictures, NaN and flagged ones would both be just black
            callback_on_step_end=_after_step,
        )
        flags = getattr(output, "nsfw_content_detected", None) or [False] * len(seeds)
        return [_checked(*each) for each in zip(output.images, flags, strict=True)]

    def _check_precision(self) -> None:
        if self._nans >= _NANS_AT_START and not self._any_sound:
            raise UserError(
                f"The model gives nothing but NaN in {self.precision} on this device. "
                "Repeat the command with --precision fp32 --repaint, or check the weights."
            )

    def _note_long_prompts(self, requests: Sequence[Request]) -> None:
        tokenizer = self._pipeline.tokenizer or self._pipeline.tokenizer_2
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
    had_bars = logging.is_progress_bar_enabled()
    logging.disable_progress_bar()
    try:
        pipeline = checkpoint.weights.load(
            getattr(diffusers, kind),
            variant=checkpoint.variant(precision),
            dtype=dtype_of(precision),
            **options,
        )
    finally:
        if had_bars:
            logging.enable_progress_bar()
    for tokenizer in filter(None, (pipeline.tokenizer, getattr(pipeline, "tokenizer_2", None))):
        # Without its files a tokenizer still loads, and then reads every word alike.
        if len(tokenizer) < _FEWEST_TOKENS or tokenizer.model_max_length > _MOST_POSITIONS:
            raise UserError(
                f"Cannot load the model '{checkpoint.weights.ref.id}': files of its tokenizer are "
                "missing. Download all of it."
            )
    if pipeline.unet.config.in_channels == 4:
        log.warning(f"{checkpoint.weights.ref.id} was not trained to inpaint: expect seams.")
    pipeline.set_progress_bar_config(disable=True)
    pipeline.vae.enable_slicing()  # decoding a whole batch would take more memory than denoising
    for network in (pipeline.unet, pipeline.vae):
        network.to(memory_format=torch.channels_last)
    return pipeline


def _after_step(*_: object) -> dict[str, Any]:
    stop_if_cancelled()
    return {}


def _checked(image: np.ndarray, flagged: bool) -> Pixels | str:
    if not np.isfinite(image).all():
        return NOT_FINITE
    return FLAGGED if flagged else np.rint(255 * image).astype(np.uint8)
