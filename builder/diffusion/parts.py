"""Networks that are loaded one by one, without a pipeline."""

from typing import Any

import torch

from ...core.devices import Precision, dtype_of
from ...core.models import Weights
from . import liked_variant, variants_in
from .pipelines import without_bars


def load_part(
    weights: Weights, kind: Any, folder: str, device: torch.device, precision: Precision
) -> Any:
    """`folder` is empty for a network that is published alone."""
    variant = liked_variant(variants_in(weights, folder), precision)
    with without_bars():
        network = weights.load_network(kind, torch.device("cpu"), subfolder=folder, variant=variant)
    # Diffusers' own `to` warns of layers that need fp32, though these networks name none.
    return torch.nn.Module.to(network, device, dtype_of(precision))
