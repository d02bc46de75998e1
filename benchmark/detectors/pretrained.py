"""What the detectors from transformers share."""

from collections.abc import Sequence
from typing import Any

import torch
from torchvision.ops import box_convert
from transformers import AutoImageProcessor

from ...core.devices import Precision, pick_device
from ...core.models import Weights
from ...core.pictures import Pixels


class Pretrained:
    """Cheap to make: weights are read by `load`, which a finished run never calls."""

    default_model: str
    network_class: Any

    def __init__(
        self, model: str | None = None, precision: Precision = "fp32", device: str | None = None
    ) -> None:
        self.device = pick_device(device)
        self.precision: Precision = precision
        self.batch_size = 1 if self.device.type == "cpu" else 8
        self.weights = Weights.find(model or self.default_model)
        self.model_ref = self.weights.ref

    def load(self, prompts: Sequence[str]) -> None:
        self.network = self.weights.load_network(self.network_class, self.device)
        self.processor = self.weights.load(AutoImageProcessor)

    def pixel_values(self, images: Sequence[Pixels]) -> torch.Tensor:
        inputs = self.processor(
            images=list(images), return_tensors="pt", input_data_format="channels_last"
        )
        return inputs["pixel_values"].to(self.device)


def pixel_corners(boxes: torch.Tensor, image: Pixels) -> Any:
    """From centres and sizes, as fractions of the image, to corners in pixels."""
    height, width = image.shape[:2]
    return box_convert(boxes.float().cpu(), "cxcywh", "xyxy").numpy() * ((width, height) * 2)
