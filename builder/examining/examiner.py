"""From a painting to its evidence, with DINOv2's view of it before and after."""

from collections.abc import Sequence
from math import isqrt

import cv2
import numpy as np
import torch
from transformers import Dinov2Model

from ...benchmark.geometry import Mask
from ...core.devices import Precision, inference
from ...core.models import Weights
from .closeup import Closeup, Levels, depth, or_else
from .evidence import Case, Evidence, Measures
from .measuring import pixel_measures, shape_measures

MODEL = "facebook/dinov2-small"

_MEAN, _DEVIATION = (123.675, 116.28, 103.53), (58.395, 57.12, 57.375)
_SPREAD, _MOST_GAIN = 50, 5  # dim and faint pictures are brought towards a photo's contrast
_PEAK = 0.9
_DIGITS = 4


class Examiner:
    def __init__(self, weights: Weights, device: torch.device, precision: Precision) -> None:
        self._network = weights.load_network(Dinov2Model, device)
        self._device = device
        self._precision: Precision = precision

    def __call__(self, cases: Sequence[Case]) -> list[Evidence]:
        if not cases:
            return []
        views = [Closeup.of(case) for case in cases]
        tokens = self._tokens(np.concatenate([_exposed(view) for view in views]))
        return list(map(_evidence, cases, views, tokens[::2], tokens[1::2]))

    def _tokens(self, pictures: Levels) -> Levels:
        """For each picture, the whole's and then each cell's, of length 1."""
        values = torch.from_numpy((pictures - np.array(_MEAN)) / _DEVIATION).permute(0, 3, 1, 2)
        with inference(self._device, self._precision):
            output = self._network(values.to(self._device, torch.float32))
        return _unit(output.last_hidden_state.float().cpu().numpy())


def _exposed(view: Closeup) -> Levels:
    """Before and after, changed alike."""
    gain = np.clip(_SPREAD / (view.after.std() + 1), 1, _MOST_GAIN)
    pair = np.stack([view.before, view.after])
    return ((pair - view.after.mean()) * gain + np.mean(_MEAN)).clip(0, 255)


def _evidence(case: Case, view: Closeup, old: Levels, new: Levels) -> Evidence:
    measures = shape_measures(case) | pixel_measures(view) | _feature_measures(view, old, new)
    direction = new[0]
    return Evidence(
        Measures(**{name: round(value, _DIGITS) for name, value in measures.items()}),
        np.rint(127 * direction / np.abs(direction).max()).astype(np.int8).tobytes(),
    )


def _feature_measures(view: Closeup, old: Levels, new: Levels) -> dict[str, float]:
    same_thing, old, new = old[0] @ new[0], old[1:], new[1:]

    def cover(mask: Mask) -> Levels:
        size = (isqrt(len(new)),) * 2
        shares = cv2.resize(mask.astype(np.float32), size, interpolation=cv2.INTER_AREA)
        return np.asarray(shares, np.float32).ravel()

    def mean(values: Levels, mask: Mask) -> float:
        return float(values @ cover(mask) / cover(mask).sum()) if mask.any() else 0

    # What was there before counts as surroundings, unless it is the replaced object.
    scene = or_else(cover(view.replaced) < 0.5, np.ones(len(old), bool))
    road = or_else(scene & (cover(view.road) > 0.5), scene)
    alike = new @ old.T
    novelty, inside = 1 - alike[:, scene].max(axis=1), depth(view.core)
    middle = inside > inside.max() / 3
    return {
        "novelty": mean(novelty, view.core),
        "peak_novelty": float(np.quantile(novelty[cover(view.core) > 0], _PEAK)),
        "mask_novelty": mean(novelty, view.mask),
        "rim_novelty": mean(novelty, view.core & ~middle),
        "off_road": mean(1 - alike[:, road].max(axis=1), middle),
        "variety": 1 - float(np.linalg.norm(cover(view.core) @ new) / cover(view.core).sum()),
        "kept": mean(alike.diagonal(), middle),
        "same_thing": float(same_thing),
    }


def _unit(vectors: Levels) -> Levels:
    return vectors / np.linalg.norm(vectors, axis=-1, keepdims=True)
