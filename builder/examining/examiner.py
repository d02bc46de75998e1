"""From a painting to its evidence, with DINOv2's view of it before and after."""

from collections.abc import Sequence

import numpy as np
import torch
from transformers import Dinov2Model

from ...core.devices import Precision, inference
from ...core.models import IMAGENET_DEVIATION, IMAGENET_MEAN, Weights
from .closeup import Closeup, Levels
from .evidence import Case, Evidence, Measures
from .measuring import pixel_measures, shape_measures
from .probing import LAYERS, Probes, embedding, feature_measures, shipped_probes

MODEL = "facebook/dinov2-small"

_SPREAD, _MOST_GAIN = 50, 5  # dim and faint pictures are brought towards a photo's contrast
_DIGITS = 4


class Examiner:
    def __init__(self, weights: Weights, device: torch.device, precision: Precision) -> None:
        self._network = weights.load_network(Dinov2Model, device)
        self._device = device
        self._precision: Precision = precision

    def __call__(self, cases: Sequence[Case]) -> list[Evidence]:
        """One at a time, so that a painting's evidence does not depend on its batch."""
        return [
            evidence_of(view, self.tokens(view), shipped_probes()) for view in map(Closeup, cases)
        ]

    def tokens(self, view: Closeup) -> Levels:
        """Before and after × cells × the features of all `LAYERS`, of length 1 together."""
        gain = np.clip(_SPREAD / (view.after.std() + 1), 1, _MOST_GAIN)
        pair = (np.stack([view.before, view.after]) - view.after.mean()) * gain
        levels = ((pair + np.mean(IMAGENET_MEAN)).clip(0, 255) - IMAGENET_MEAN) / IMAGENET_DEVIATION
        values = torch.from_numpy(levels).permute(0, 3, 1, 2)
        with inference(self._device, self._precision):
            output = self._network(values.float().to(self._device), output_hidden_states=True)
            layers = [self._network.layernorm(output.hidden_states[it]).float() for it in LAYERS]
            joined = torch.cat([it / it.norm(dim=-1, keepdim=True) for it in layers], dim=-1)
            return (joined[:, 1:] / len(LAYERS) ** 0.5).cpu().numpy()


def evidence_of(view: Closeup, tokens: Levels, probes: Probes) -> Evidence:
    old, new = tokens
    parts = shape_measures(view) | pixel_measures(view) | feature_measures(view, old, new, probes)
    measures = Measures(**{name: round(float(it), _DIGITS) for name, it in parts.items()})
    return Evidence(measures, embedding(view, new))
