"""What every diffusion model needs: loading, seeded batches, and a check of what comes out."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any, Generic
from weakref import WeakMethod

import diffusers
import numpy as np
import torch
from diffusers.utils import logging

from ...core.devices import Job, Precision, Shrinking, dtype_of, fitting_batch
from ...core.engine import stop_if_cancelled
from ...core.errors import UserError
from ...core.pictures import Pixels
from . import FLAGGED, NOT_FINITE, Checkpoint
from .attention import fastest_attention
from .compiling import Compiler

_BYTES_PER_PIXEL = 3000  # a guess at one image's activations in half precision
_FEWEST_TOKENS, _MOST_POSITIONS = 26, 4096
_NANS_AT_START = 8  # so many before any sound image: the precision is at fault, not the samples


class Batches(Generic[Job]):
    """Runs a model in batches that fit, and stops if it gives nothing but NaN."""

    def __init__(
        self,
        work: Callable[[Sequence[Job]], list[Pixels | str]],
        unet: Any,
        precision: Precision,
        size: int,
        in_fp32: str,
    ) -> None:
        """`work` is a method of the owner. `in_fp32` are the options for full precision."""
        method: Any = WeakMethod(work)  # in a cycle, the model would outlive its dropped owner
        self._in_batches = Shrinking[Job, Pixels | str](lambda jobs: method()(jobs), size)
        self._unet, self._precision, self._in_fp32 = unet, precision, in_fp32
        self._nans, self._any_sound = 0, False
        self._compiler = Compiler(unet)

    def __call__(self, jobs: Sequence[Job]) -> list[Pixels | str]:
        self._check_precision()
        with fastest_attention(self._unet), self._compiler.timing(len(jobs)):
            answers = self._in_batches(jobs)
        self._nans += sum(answer is NOT_FINITE for answer in answers)
        self._any_sound |= any(answer is not NOT_FINITE for answer in answers)
        self._check_precision()
        return answers

    def _check_precision(self) -> None:
        if self._nans >= _NANS_AT_START and not self._any_sound:
            raise UserError(
                f"The model gives nothing but NaN in {self._precision} on this device. "
                f"Repeat the command with {self._in_fp32}, or check the weights."
            )


def fitting_images(device: torch.device, precision: Precision, side: int) -> int:
    """How many pictures of that side a UNet on latents of an eighth of it makes at a time."""
    return fitting_batch(device, _BYTES_PER_PIXEL * side**2 * dtype_of(precision).itemsize / 2)


@contextmanager
def without_bars() -> Iterator[None]:
    had_bars = logging.is_progress_bar_enabled()
    logging.disable_progress_bar()
    try:
        yield
    finally:
        if had_bars:
            logging.enable_progress_bar()


def load_pipeline(kind: str, checkpoint: Checkpoint, precision: Precision, **options: Any) -> Any:
    with without_bars():
        pipeline = checkpoint.weights.load(
            getattr(diffusers, kind),
            variant=checkpoint.variant(precision),
            dtype=dtype_of(precision),
            **options,
        )
    for tokenizer in filter(None, (pipeline.tokenizer, getattr(pipeline, "tokenizer_2", None))):
        # Without its files a tokenizer still loads, and then reads every word alike.
        if len(tokenizer) < _FEWEST_TOKENS or tokenizer.model_max_length > _MOST_POSITIONS:
            raise UserError(
                f"Cannot load the model '{checkpoint.weights.ref.id}': files of its tokenizer are "
                "missing. Download all of it."
            )
    pipeline.set_progress_bar_config(disable=True)
    pipeline.vae.enable_slicing()  # decoding a whole batch would take more memory than denoising
    for network in (pipeline.unet, pipeline.vae):
        network.to(memory_format=torch.channels_last)
    return pipeline


def generators(seeds: Iterable[int]) -> list[torch.Generator]:
    """One each, for the same noise in any batch. The CPU's, for the same on any device too."""
    return [torch.Generator().manual_seed(seed) for seed in seeds]


def generate(
    pipeline: Any, prompts: list[str], seeds: list[int], negative: str | None, **options: Any
) -> list[Pixels | str]:
    """For each prompt the picture, or the reason why there is none. Give inputs as full lists."""
    output = pipeline(
        prompt=prompts,
        generator=generators(seeds),
        negative_prompt=[negative] * len(seeds) if negative else None,
        output_type="np",  # as 8-bit pictures, NaN and flagged ones would both be just black
        **options,
    )
    flags = getattr(output, "nsfw_content_detected", None) or [False] * len(seeds)
    return [checked(*each) for each in zip(output.images, flags, strict=True)]


def after_step(*_: object) -> dict[str, Any]:
    stop_if_cancelled()
    return {}


def checked(image: np.ndarray, flagged: bool = False) -> Pixels | str:
    if not np.isfinite(image).all():
        return NOT_FINITE
    return FLAGGED if flagged else np.rint(255 * image).astype(np.uint8)
