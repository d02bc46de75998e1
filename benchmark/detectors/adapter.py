"""What all built-in detectors share."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from functools import partial
from itertools import groupby
from typing import Any

import numpy as np
import torch
from torchvision.ops import box_convert

from ...core.devices import Precision, Shrinking, inference, pick_device
from ...core.models import ModelRef
from ...core.pictures import Pixels
from . import Detections
from .catalogue import BUILT_IN
from .checked import NotFinite

NO_FLOOR = -1.0
"""As a library's threshold. They keep what lies above it, and a score may round to 0."""

_BATCH = 8


class Adapter(ABC):
    """Cheap to make: the network is built by `load`, which a finished run never calls."""

    name: str
    default_model: str
    open_vocabulary: bool

    def __init_subclass__(cls, name: str | None = None) -> None:
        if name:
            entry = BUILT_IN[name]
            cls.name, cls.default_model = name, entry.weights
            cls.open_vocabulary = entry.open_vocabulary

    def __init__(
        self, model: str | None = None, precision: Precision = "fp32", device: str | None = None
    ) -> None:
        self.device = pick_device(device)
        self.precision: Precision = precision
        self.batch_size = 1 if self.device.type == "cpu" else _BATCH
        self._fitting = _BATCH
        self.model_ref = self.locate(model)

    @abstractmethod
    def locate(self, model: str | None) -> ModelRef:
        """Find the weights that the user named, or else the default ones."""

    @abstractmethod
    def load(self, prompts: Sequence[str]) -> None:
        """Build the network, and do the work that depends on no image."""

    @abstractmethod
    def find(self, images: Sequence[Pixels], prompts: Sequence[str]) -> list[list[Detections]]:
        """As `detect`, for images of one size."""

    def detect(self, images: Sequence[Pixels], prompts: Sequence[str]) -> list[list[Detections]]:
        find = Shrinking(partial(self.find, prompts=prompts), self._fitting)
        with inference(self.device, self.precision):
            # Images of other sizes would be padded, and padding moves boxes.
            found = [it for _, alike in groupby(images, np.shape) for it in find(list(alike))]
        self._fitting = find.size
        return found


def require_finite(*tensors: torch.Tensor) -> None:
    """Call it before any threshold or NMS, which would turn NaN into "nothing detected"."""
    if not all(tensor.isfinite().all() for tensor in tensors):
        raise NotFinite


def pixel_corners(boxes: torch.Tensor, size: Sequence[int]) -> Any:
    """From centres and sizes, as fractions of a height and width, to corners in pixels."""
    height, width = size[:2]
    return box_convert(boxes.float().cpu(), "cxcywh", "xyxy").numpy() * ((width, height) * 2)


def named(boxes: Any, scores: torch.Tensor, ids: torch.Tensor, names: Any) -> Detections:
    """`names` is a list or a dictionary, with the name for each id."""
    corners = boxes.float().cpu().numpy() if isinstance(boxes, torch.Tensor) else boxes
    return Detections(corners, scores.float().cpu().numpy(), [names[it] for it in ids.tolist()])


def by_image(by_prompt: Sequence[Sequence[Detections]]) -> list[list[Detections]]:
    return [list(answer) for answer in zip(*by_prompt, strict=True)]
