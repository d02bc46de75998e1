"""Segment Anything: the masks that some points or a box in a picture may mean."""

from dataclasses import dataclass
from typing import Any

import cv2
import numpy as np
import torch
from numpy.typing import ArrayLike, NDArray
from torch.nn.functional import interpolate, pad
from transformers import SamModel

from ..core.devices import Precision, in_precision
from ..core.models import IMAGENET_DEVIATION, IMAGENET_MEAN, Weights
from ..core.pictures import Pixels


@dataclass(frozen=True)
class View:
    """A picture, encoded once for any number of prompts."""

    embedding: torch.Tensor
    width: int
    height: int


@dataclass(frozen=True)
class Guesses:
    """Three for each prompt, in the prompts' order."""

    logits: NDArray[np.float32]
    """Coarse maps over the whole picture, positive inside."""
    quality: NDArray[np.float32]
    """The IoU that SAM expects of each."""


def stability(logits: np.ndarray) -> float:
    """Near 1 for a definite mask, which changes little with the threshold."""
    return np.count_nonzero(logits > 1) / max(np.count_nonzero(logits > -1), 1)


class Sam:
    def __init__(
        self, weights: Weights, device: torch.device, precision: Precision, side: int
    ) -> None:
        """Pictures are scaled to a longer side of `side`, a multiple of 16. SAM's own is 1024."""
        self._network = weights.load_network(SamModel, device)
        self._device, self._side = device, side
        self._precision: Precision = precision
        _set_side(self._network, side)

    def view(self, picture: Pixels) -> View:
        height, width = picture.shape[:2]
        scale = self._side / max(width, height)
        size = max(1, round(width * scale)), max(1, round(height * scale))
        method = cv2.INTER_AREA if scale < 1 else cv2.INTER_CUBIC
        resized = cv2.resize(picture, size, interpolation=method)
        levels = (resized - np.array(IMAGENET_MEAN)) / IMAGENET_DEVIATION
        values = torch.from_numpy(levels).permute(2, 0, 1)[None].to(self._device, torch.float32)
        values = pad(values, (0, self._side - size[0], 0, self._side - size[1]))
        with in_precision(self._device, self._precision):
            return View(self._network.get_image_embeddings(values).float(), width, height)

    def guess(
        self,
        view: View,
        points: ArrayLike | None = None,
        boxes: ArrayLike | None = None,
    ) -> Guesses:
        """Prompts are in the picture's pixels.

        `points` is prompts × points × (x, y), all inside the mask.
        `boxes` is prompts × (left, top, right, bottom).
        """
        scale = self._side / max(view.width, view.height)
        prompts = {
            name: torch.from_numpy(np.asarray(given, np.float32) * scale)[None].to(self._device)
            for name, given in (("input_points", points), ("input_boxes", boxes))
            if given is not None
        }
        with in_precision(self._device, "fp32"):  # in half precision, a prompt's place is coarse
            output = self._network(image_embeddings=view.embedding, **prompts)
        logits = output.pred_masks[0].flatten(0, 1)
        cells = logits.shape[-1] / max(view.width, view.height)
        rows, columns = (max(1, round(side * cells)) for side in (view.height, view.width))
        logits = logits[:, :rows, :columns]
        return Guesses(logits.cpu().numpy(), output.iou_scores.flatten().cpu().numpy())


def _set_side(network: Any, side: int) -> None:
    """The encoder's time falls with the picture's area. Only its positions depend on the size."""
    encoder, prompts = network.vision_encoder, network.prompt_encoder
    cells = side // encoder.config.patch_size
    positions = interpolate(
        encoder.pos_embed.permute(0, 3, 1, 2), (cells, cells), mode="bicubic", antialias=True
    )
    encoder.pos_embed.data = positions.permute(0, 2, 3, 1)
    encoder.patch_embed.image_size = (side, side)
    prompts.input_image_size, prompts.image_embedding_size = side, (cells, cells)
    network.config.prompt_encoder_config.image_embedding_size = cells
