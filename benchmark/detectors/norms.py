"""Batch norms, folded away for speed."""

from itertools import pairwise
from typing import Any

from torch import nn


def fold_norms(network: nn.Module, kind: type = nn.BatchNorm2d, eps: float | None = None) -> None:
    """Fold each norm into the convolution before it: two fewer passes over each map.

    Only for networks that declare a norm right after its convolution. `eps` replaces their own.
    """
    for parent in list(network.modules()):
        children: list[tuple[str, Any]] = list(parent.named_children())
        for (_, conv), (name, norm) in pairwise(children):
            if isinstance(conv, nn.Conv2d) and type(norm) is kind:
                conv.weight, conv.bias = nn.utils.fuse_conv_bn_weights(
                    conv.weight,
                    conv.bias,
                    norm.running_mean,
                    norm.running_var,
                    norm.eps if eps is None else eps,
                    norm.weight,
                    norm.bias,
                )
                setattr(parent, name, nn.Identity())
