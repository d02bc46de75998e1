"""Faster ways to compute the same on a CPU. Each gives the library's result, within rounding."""

from collections.abc import Sequence
from typing import Any, cast

import torch
from torch import Tensor, nn


def sped_up(network: nn.Module) -> nn.Module:
    """Changes it in place, if it is on the CPU."""
    features = torch.cpu.get_capabilities()
    is_slighted = "AMD" in features.get("cpu_name", "") and features.get("avx512_f")
    for module in network.modules() if next(network.parameters()).is_cpu else ():
        if type(module) is nn.Linear and is_slighted and torch.backends.mkldnn.is_available():
            module.__class__ = _Linear
        elif type(module).__name__ == "MultiScaleDeformableAttention":  # each model has its copy
            cast(Any, module).__class__ = _DeformableAttention
    return network


class _Linear(nn.Linear):
    """By oneDNN. PyTorch takes MKL for fp32, which runs at half the speed on AMD's AVX-512."""

    def forward(self, input: Tensor) -> Tensor:
        is_plain = not (torch.is_autocast_enabled("cpu") or torch.is_grad_enabled())
        is_plain &= input.is_cpu and input.dtype == torch.float32
        if is_plain and input.dim() > 1 and input.numel():
            product: Any = torch.ops.mkldnn._linear_pointwise
            return product(input.contiguous(), self.weight, self.bias, "none", [], "")
        return super().forward(input)


class _DeformableAttention(nn.Module):
    """Sums the four cells around each place as it looks them up. transformers first stores all."""

    def forward(
        self,
        value: Tensor,
        _shapes: Tensor,
        shapes: Sequence[tuple[int, int]],
        _starts: Tensor,
        places: Tensor,
        weights: Tensor,
        _step: int,
    ) -> Tensor:
        images, _, heads, depth = value.shape
        total = torch.zeros(images * places.shape[1] * heads, depth)
        maps = value.float().split([int(height * width) for height, width in shapes], dim=1)
        for level, (cells, (height, width)) in enumerate(zip(maps, shapes, strict=True)):
            grid = cells.unflatten(1, (int(height), int(width)))
            total += _sampled(grid, places[:, :, :, level].float(), weights[:, :, :, level].float())
        return total.view(images, -1, heads * depth)


def _sampled(grid: Tensor, places: Tensor, weights: Tensor) -> Tensor:
    """Places are images × queries × heads × points × (x, y), as fractions of the grid."""
    images, height, width, heads, depth = grid.shape
    table = nn.functional.pad(grid, (0, 0, 0, 0, 1, 2, 1, 2)).view(-1, depth)  # zero outside
    x = (places[..., 0] * width + 0.5).clamp(0, width + 1)
    y = (places[..., 1] * height + 0.5).clamp(0, height + 1)
    column, row, stride = x.nan_to_num().int(), y.nan_to_num().int(), width + 3
    first_row = torch.arange(images, dtype=torch.int32).view(-1, 1, 1, 1) * (height + 3)
    head = torch.arange(heads, dtype=torch.int32).view(-1, 1)
    corner = ((first_row + row) * stride + column) * heads + head
    right, lower = x - column, (y - row) * weights
    upper = weights - lower
    cells = torch.cat([corner + step * heads for step in (0, 1, stride, stride + 1)], -1)
    shares = torch.cat([it * side for it in (upper, lower) for side in (1 - right, right)], -1)
    return nn.functional.embedding_bag(
        cells.flatten(0, 2), table, per_sample_weights=shares.flatten(0, 2), mode="sum"
    )
