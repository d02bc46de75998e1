"""Attention for CPUs with AVX-512 bf16, on which PyTorch's own kernel runs no faster than fp32."""

from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, nullcontext
from typing import Any

import torch
from torch.nn.functional import scaled_dot_product_attention
from torch.overrides import TorchFunctionMode

_ROWS = 512  # so many rows of scores stay in the cache


def fastest_attention(unet: Any) -> AbstractContextManager[object]:
    suits = unet.device.type == "cpu" and unet.dtype == torch.bfloat16
    suits &= not unet.config.upcast_attention
    has_own_kernel = torch.cpu.get_capabilities().get("amx_bf16")
    return ByProducts() if suits and not has_own_kernel else nullcontext()


class ByProducts(TorchFunctionMode):
    """Computes plain attention as matrix products, which do use bf16: twice as fast."""

    def __torch_function__(
        self,
        func: Callable[..., Any],
        types: object,
        args: Sequence[Any] = (),
        kwargs: dict[str, Any] | None = None,
    ) -> Any:
        kwargs = kwargs or {}
        is_attention = func is scaled_dot_product_attention and len(args) == 3
        if is_attention and not any(torch.is_tensor(it) or it for it in kwargs.values()):
            return _attend(*args)
        return func(*args, **kwargs)


def _attend(query: torch.Tensor, key: torch.Tensor, value: torch.Tensor) -> torch.Tensor:
    heads = (each.flatten(0, 1) for each in (query * query.shape[-1] ** -0.5, key.mT, value))
    parts = [
        (rows @ keys).softmax(-1) @ values
        for queries, keys, values in zip(*heads, strict=True)
        for rows in queries.split(_ROWS)
    ]
    return torch.cat(parts).view(*query.shape[:-1], -1)
