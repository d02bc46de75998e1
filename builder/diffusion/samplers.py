"""The paper's samplers, as schedulers for diffusers' pipelines."""

from typing import Any

import numpy as np
import torch
from diffusers.schedulers.scheduling_euler_ancestral_discrete import EulerAncestralDiscreteScheduler
from diffusers.utils.torch_utils import randn_tensor

from . import SamplerName

_RHO = 7  # Karras et al., 2022


def scheduler_for(name: SamplerName, own: Any) -> Any:
    """`own` is the checkpoint's scheduler, which knows the noise that it was trained with."""
    if name == "checkpoint":
        return own
    kind: Any = EulerAncestralDiscreteScheduler if name == "euler-a" else DpmPlusPlus2SAncestral
    return kind.from_config(own.config, timestep_spacing="linspace")  # many inherit "leading"


class DpmPlusPlus2SAncestral(EulerAncestralDiscreteScheduler):
    """DPM++ 2S a with η = 1 on Karras' sigmas, which diffusers lacks.

    With r = σ'/σ, D the model's denoised picture and z fresh noise, a step from σ to σ' is

        u  = r x + (1 − r) D(x, σ)
        x' = r² x + (1 − r²) D(u, σ') + σ' √(1 − r²) z

    A pipeline calls the model once for each timestep, so each but the first is listed twice.
    """

    order = 2

    def set_timesteps(self, num_inference_steps: int, device: Any = None) -> None:
        super().set_timesteps(num_inference_steps, device)
        trained = ((1 - self.alphas_cumprod) / self.alphas_cumprod).sqrt().double().numpy()
        most, least = trained[[-1, 0]] ** (1 / _RHO)
        sigmas = (np.linspace(most, least, num_inference_steps) ** _RHO).repeat(2)[1:]
        timesteps = np.interp(np.log(sigmas), np.log(trained), np.arange(len(trained)))
        self.sigmas = torch.tensor([*sigmas, 0], dtype=torch.float32)
        self.timesteps = torch.tensor(timesteps, dtype=torch.float32, device=device)

    def step(
        self,
        model_output: torch.Tensor,
        timestep: Any,
        sample: torch.Tensor,
        generator: Any = None,
        return_dict: bool = False,
    ) -> tuple[torch.Tensor]:
        call = self.step_index  # `scale_model_input` has set it
        self._step_index = call + 1
        sigma, now = self.sigmas[call].item(), sample.float()
        denoised = self._denoised(now, model_output.float(), sigma)
        if call % 2 == 0:  # at the last step r is 0, and this is the result
            self._start, self._ratio = now, self.sigmas[call + 1].item() / sigma
            following = self._ratio * now + (1 - self._ratio) * denoised
        else:
            kept = self._ratio**2
            noise = randn_tensor(tuple(now.shape), generator, now.device, now.dtype)
            following = (
                kept * self._start + (1 - kept) * denoised + sigma * (1 - kept) ** 0.5 * noise
            )
        return (following.to(model_output.dtype),)

    def _denoised(self, sample: torch.Tensor, output: torch.Tensor, sigma: float) -> torch.Tensor:
        if self.config["prediction_type"] == "v_prediction":
            return sample / (sigma**2 + 1) - output * sigma / (sigma**2 + 1) ** 0.5
        return sample - sigma * output
