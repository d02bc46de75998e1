"""The optimiser's steps, on one device or on several."""

from collections.abc import Sequence
from typing import Any

import torch
from accelerate import Accelerator

from ....core.devices import Shrinking
from ....core.errors import UserError
from .adapter import add_adapter
from .examples import Example
from .manifest import Learning
from .objective import Objective
from .state import Position, State

_WEIGHT_DECAY, _LONGEST_GRADIENT = 0.01, 1.0
_MOMENTS = ("step", "exp_avg", "exp_avg_sq")


class Learner:
    def __init__(
        self, pipeline: Any, learning: Learning, accelerator: Accelerator, at_once: int
    ) -> None:
        """The model takes `at_once` examples at a time, or fewer if memory runs out."""
        unet = pipeline.unet
        self._learning, self._accelerator = learning, accelerator
        self._objective = Objective(pipeline)
        add_adapter(unet, learning.rank, learning.alpha, learning.seed)
        self._weights = {name: it for name, it in unet.named_parameters() if it.requires_grad}
        self._optimiser = torch.optim.AdamW(
            self._weights.values(), learning.rate, weight_decay=_WEIGHT_DECAY
        )
        is_fp16 = pipeline.vae.dtype == torch.float16
        self._scaler = torch.amp.GradScaler(pipeline.device.type, enabled=is_fp16)
        self._in_parts = Shrinking(self._add_gradient, at_once)
        # The gradients and, last, the loss: one message between processes carries them all.
        self._sizes = [it.numel() for it in self._weights.values()]
        self._sums = torch.zeros(sum(self._sizes) + 1, device=pipeline.device)
        self.losses: list[float] = []

    def step(self, examples: Sequence[Example]) -> None:
        """`examples` are this process's share of the batch."""
        self._sums.zero_()
        self._in_parts(examples)
        sums: Any = self._sums
        if self._accelerator.num_processes > 1:
            sums = self._accelerator.reduce(sums, "sum")
        weights = self._weights.values()
        for weight, gradient in zip(weights, sums[:-1].split(self._sizes), strict=True):
            weight.grad = gradient.view(weight.shape)
        self._scaler.unscale_(self._optimiser)
        length = torch.nn.utils.clip_grad_norm_(weights, _LONGEST_GRADIENT)
        # In fp16 a gradient overflows now and then, and the scaler skips that step.
        if not (sums[-1].isfinite() and (self._scaler.is_enabled() or length.isfinite())):
            raise UserError(
                f"Step {len(self.losses) + 1:,} gave NaN. The last checkpoint is sound: repeat the "
                "command with --precision fp32, or start a new folder with a lower --rate."
            )
        self._scaler.step(self._optimiser)
        self._scaler.update()
        self.losses.append(sums[-1].item())

    def _add_gradient(self, examples: Sequence[Example]) -> list[Example]:
        loss = self._objective(examples).sum() / self._learning.batch_size
        # Not `backward`, which leaves half a gradient behind when memory runs out.
        gradients = torch.autograd.grad(self._scaler.scale(loss), list(self._weights.values()))
        self._sums += torch.cat([it.flatten() for it in (*gradients, loss.detach())])
        return list(examples)

    def state(self, photos: str) -> State:
        tensors = dict(self._weights)
        for name, weight in self._weights.items():
            tensors |= {f"{name}/{key}": it for key, it in self._optimiser.state[weight].items()}
        return State(Position(photos, self.losses, self._scaler.state_dict()), tensors)

    def restore(self, state: State) -> None:
        tensors, moments = state.tensors, {}
        for index, (name, weight) in enumerate(self._weights.items()):
            weight.data.copy_(tensors[name])
            if f"{name}/step" in tensors:  # not if the scaler has skipped every step so far
                moments[index] = {key: tensors[f"{name}/{key}"] for key in _MOMENTS}
        self._optimiser.load_state_dict({**self._optimiser.state_dict(), "state": moments})
        if state.position.scaler:  # the precision may have changed
            self._scaler.load_state_dict(state.position.scaler)
        self.losses = list(state.position.losses)
