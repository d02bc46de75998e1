"""Zero-1-to-3 (Liu et al., 2023). Its checkpoints name classes of their own, which never run."""

from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

import numpy as np
import torch
from diffusers.models.autoencoders.autoencoder_kl import AutoencoderKL
from diffusers.models.unets.unet_2d_condition import UNet2DConditionModel
from diffusers.schedulers.scheduling_ddim import DDIMScheduler
from diffusers.utils.torch_utils import randn_tensor
from huggingface_hub import hf_hub_download
from safetensors.torch import load_file
from torch.nn.functional import interpolate, linear
from transformers import CLIPVisionModelWithProjection
from transformers.utils.constants import OPENAI_CLIP_MEAN, OPENAI_CLIP_STD

from ...core.devices import Precision, dtype_of
from ...core.engine import stop_if_cancelled
from ...core.errors import UserError
from ...core.models import Weights, loading
from ...core.pictures import Pixels
from . import weight_files
from .parts import load_part
from .pipelines import checked, generators

Pose = tuple[float, float, float, float]
"""The camera's move: down in radians, sine and cosine of its turn to the right, and away."""


class Viewer:
    def __init__(
        self, weights: Weights, projection: str, device: torch.device, precision: Precision
    ) -> None:
        """`projection` is the folder of the layer that mixes picture and pose."""
        self._device, self._dtype = device, dtype_of(precision)
        self._projection = [it.to(device, self._dtype) for it in _read_layer(weights, projection)]
        self.unet = load_part(weights, UNet2DConditionModel, "unet", device, precision)
        self._vae = load_part(weights, AutoencoderKL, "vae", device, precision)
        self._clip = load_part(
            weights, CLIPVisionModelWithProjection, "image_encoder", device, precision
        )
        self._scheduler = weights.load(DDIMScheduler, subfolder="scheduler", clip_sample=False)
        self._vae.enable_slicing()
        shape = self.unet.config.cross_attention_dim, self._clip.config.projection_dim + 4
        fits = self.unet.config.in_channels == 2 * self._vae.config.latent_channels
        if not fits or self._projection[0].shape != shape:
            raise UserError(
                f"The parts of '{weights.ref.id}' do not fit each other. Download all of it again."
            )

    @torch.inference_mode()
    def __call__(
        self,
        pictures: Sequence[Pixels],
        poses: Sequence[Pose],
        seeds: Sequence[int],
        steps: int,
        guidance: float,
        eta: float,
    ) -> list[Pixels | str]:
        values = torch.from_numpy(np.stack(pictures)).permute(0, 3, 1, 2) / 127.5 - 1
        values = values.to(self._device)
        context = self._context(values, poses)
        source = self._vae.encode(values.to(self._dtype)).latent_dist.mode()  # trained unscaled
        scheduler, noise = self._scheduler, generators(seeds)
        latents = randn_tensor(source.shape, noise, self._device, self._dtype)
        if is_guided := guidance > 1:
            context, source = (torch.cat([torch.zeros_like(it), it]) for it in (context, source))
        scheduler.set_timesteps(steps, self._device)
        for timestep in scheduler.timesteps:
            stop_if_cancelled()
            inputs = torch.cat([torch.cat([latents] * (1 + is_guided)), source], dim=1)
            output = self.unet(inputs, timestep, context).sample
            if is_guided:
                free, led = output.chunk(2)
                output = free + guidance * (led - free)
            latents = scheduler.step(output, timestep, latents, eta, generator=noise).prev_sample
        images = self._vae.decode(latents / self._vae.config.scaling_factor).sample.float()
        images = (images / 2 + 0.5).clamp(0, 1).permute(0, 2, 3, 1)
        return [checked(image) for image in images.cpu().numpy()]

    def _context(self, values: torch.Tensor, poses: Sequence[Pose]) -> torch.Tensor:
        """One token. The model was trained on this scaling, which is not CLIP's own."""
        small = interpolate(
            values, self._clip.config.image_size, mode="bicubic", align_corners=True
        )
        mean, deviation = small.new_tensor([OPENAI_CLIP_MEAN, OPENAI_CLIP_STD])[..., None, None]
        seen = self._clip((((small + 1) / 2 - mean) / deviation).to(self._dtype)).image_embeds
        return linear(torch.cat([seen, seen.new_tensor(poses)], dim=1), *self._projection)[:, None]


def _read_layer(weights: Weights, folder: str) -> list[torch.Tensor]:
    """The weight and bias of a linear layer, under whichever name the layout gives it."""
    name = min(weight_files(weights, folder), key=lambda it: (it.endswith(".bin"), len(it)))
    with loading(weights.ref.id, "Check your connection, or download its files again."):
        path = weights.index.parent / name
        if not weights.is_local:
            path = Path(hf_hub_download(weights.ref.id, name, revision=weights.ref.revision))
        state: dict[str, torch.Tensor] = {}
        with suppress(EOFError):  # a file that was cut short
            is_pickle = path.suffix == ".bin"
            state = torch.load(path, "cpu", weights_only=True) if is_pickle else load_file(path)
        tensors = {key.rpartition(".")[2]: tensor for key, tensor in state.items()}
        if len(state) != 2 or tensors.keys() != {"weight", "bias"}:
            raise ValueError(f"{name} is not one linear layer.")
    return [tensors["weight"], tensors["bias"]]
