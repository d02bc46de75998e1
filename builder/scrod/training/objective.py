"""The loss: how well the UNet finds the noise in a picture of which it sees only the objects."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from diffusers.schedulers.scheduling_ddpm import DDPMScheduler
from torch.nn.functional import interpolate, mse_loss

from ...diffusion.pipelines import generators
from .examples import Example


class Objective:
    def __init__(self, pipeline: Any) -> None:
        self._pipeline, self._unet, self._vae = pipeline, pipeline.unet, pipeline.vae
        self._scheduler: Any = DDPMScheduler.from_config(pipeline.scheduler.config)

    def __call__(self, examples: Sequence[Example]) -> torch.Tensor:
        """Each example's loss."""
        device, dtype = self._vae.device, self._vae.dtype
        pictures, shown, captions, seeds = zip(*examples, strict=True)
        draws = generators(seeds)
        with torch.no_grad():
            pixels = torch.from_numpy(np.stack(pictures)).to(device).permute(0, 3, 1, 2) / 127.5 - 1
            hidden = ~torch.from_numpy(np.stack(shown)).to(device)[:, None]
            latents = self._encoded(pixels, draws)
            objects = self._encoded(pixels * ~hidden, draws)  # on grey, as the pipeline has it
            noise = _noise(latents, draws)
            last = self._scheduler.config.num_train_timesteps
            times = torch.cat([torch.randint(last, (1,), generator=it) for it in draws])
            times = times.to(device)
            noisy = self._scheduler.add_noise(latents, noise, times)
            given = torch.cat([noisy, interpolate(hidden.float(), latents.shape[2:]), objects], 1)
            text = self._pipeline.encode_prompt(list(captions), device, 1, False)[0]
            target = noise
            if self._scheduler.config.prediction_type == "v_prediction":
                target = self._scheduler.get_velocity(latents, noise, times)
        is_half = dtype != torch.float32
        with torch.autocast(device.type, dtype if is_half else None, enabled=is_half):
            predicted = self._unet(given.to(dtype), times, text).sample
        return mse_loss(predicted.float(), target, reduction="none").mean((1, 2, 3))

    def _encoded(self, pixels: torch.Tensor, draws: list[torch.Generator]) -> torch.Tensor:
        spread = self._vae.encode(pixels.to(self._vae.dtype)).latent_dist
        drawn = spread.mean.float() + spread.std.float() * _noise(spread.mean, draws)
        return drawn * self._vae.config.scaling_factor


def _noise(like: torch.Tensor, draws: list[torch.Generator]) -> torch.Tensor:
    drawn = [torch.randn(like.shape[1:], generator=it) for it in draws]
    return torch.stack(drawn).to(like.device)
