"""What YOLOv5 and YOLO-World share: reading a pickled network, running its layers, and NMS."""

from abc import abstractmethod
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any

import numpy as np
import torch
from torch import nn
from torchvision.ops import batched_nms, box_convert

from ...core.models import ModelRef
from ...core.pictures import Pixels
from ..predictions import MAX_BOXES
from . import Detections
from .adapter import Adapter, named, require_finite
from .norms import fold_norms
from .weights_file import WeightsFile
from .yolo_library import ultralytics

# Only these are built: other classes of the library download files or evaluate text when made.
_LAYERS = {
    *("Bottleneck", "C2f", "C3", "Concat", "Conv", "Focus", "SPP", "SPPF"),
    *("BNContrastiveHead", "C2fAttn", "ContrastiveHead", "DFL", "ImagePoolingAttn"),
    *("MaxSigmoidAttnBlock", "WorldDetect"),
}
_NETWORKS = {"DetectionModel", "Model", "WorldModel"}


class Yolo(Adapter):
    side: int
    """Images are scaled so that their longer side has this length."""
    overlap: float
    """For NMS, within each class."""

    def locate(self, model: str | None) -> ModelRef:
        self.file = WeightsFile.find(model, self.default_model)
        return self.file.ref

    @abstractmethod
    def check_head(self, head: Any) -> None:
        """Refuse a network of another kind, by its last layer."""

    def class_for(self, name: str) -> type | None:
        """A checkpoint is a pickled network. Its layers are built from the installed classes."""
        package, _, kind = name.rpartition(".")
        if package.startswith("torch.nn.modules."):
            found = getattr(nn, kind, None)
            return found if isinstance(found, type) and issubclass(found, nn.Module) else None
        if package.startswith(("models.", "ultralytics.nn.")):
            if kind in _LAYERS:
                return getattr(ultralytics("nn.modules"), kind)
            if kind in _NETWORKS:
                return nn.Module
        return None

    def load(self, prompts: Sequence[str]) -> None:
        content = self.file.read(self.class_for)
        saved: Any = isinstance(content, Mapping) and (content.get("ema") or content.get("model"))
        layers: Any = getattr(saved, "model", None)
        if not isinstance(layers, nn.Sequential):
            raise self.file.misfit(self.name, "it holds no YOLO network")
        self.head: Any = layers[-1]
        self.check_head(self.head)
        self._require_whole(layers)
        fold_norms(layers.float().eval().requires_grad_(False))
        for layer in layers.modules():
            if isinstance(layer, nn.Upsample):
                layer.recompute_scale_factor = None  # older than this attribute, some lack it
        self.network: Any = layers.to(self.device)
        self.head.stride = self.head.stride.float().to(self.device)
        self.stride, self.names = int(self.head.stride.max()), getattr(saved, "names", None)

    def _require_whole(self, layer: Any) -> None:
        if "forward" in vars(layer):
            raise self.file.misfit(self.name, "it was saved after fusing its layers")
        for child in layer.children():
            if not isinstance(child, nn.Module):
                raise self.file.misfit(self.name, "it has layers of an unknown kind")
            self._require_whole(child)

    def pixels(self, images: Sequence[Pixels], canvas: Any, **options: Any) -> torch.Tensor:
        fit = ultralytics("data.augment").LetterBox(canvas, stride=self.stride, **options)
        fitted = np.stack([fit(image=np.ascontiguousarray(image)) for image in images])
        return torch.from_numpy(fitted).to(self.device).permute(0, 3, 1, 2) / 255

    def best(
        self, boxes: torch.Tensor, scores: torch.Tensor, names: Any, to_image: Callable[[Any], Any]
    ) -> Detections:
        """From boxes on the canvas, by their centres, and a score for each class."""
        require_finite(boxes, scores)
        corners = box_convert(boxes.float().cpu(), "cxcywh", "xyxy")
        scores, classes = (it.cpu() for it in scores.float().max(-1))
        kept = _survivors(corners, scores, classes, self.overlap)
        return named(to_image(corners[kept]), scores[kept], classes[kept], names)


def from_canvas(canvas: Sequence[int], image: Pixels, **options: Any) -> Callable[[Any], Any]:
    """The way back to the image's pixels, which also clips."""
    return partial(ultralytics("utils.ops").scale_boxes, canvas, img0_shape=image.shape, **options)


def inputs_of(layer: Any, outputs: Sequence[Any]) -> Any:
    """Each layer names the earlier layers that feed it. -1 is the last one."""
    return outputs[layer.f] if isinstance(layer.f, int) else [outputs[it] for it in layer.f]


def _survivors(
    boxes: torch.Tensor, scores: torch.Tensor, classes: torch.Tensor, overlap: float
) -> torch.Tensor:
    """The best boxes after NMS. A worse box removes no better one, so few need to be compared."""
    order, count = scores.argsort(descending=True, stable=True), 4 * MAX_BOXES
    boxes = boxes - boxes.min()  # it parts the classes by shifts that assume no negative corner
    while True:
        top = order[:count]
        kept = top[batched_nms(boxes[top], scores[top], classes[top], overlap)]
        if len(kept) >= MAX_BOXES or count >= len(order):
            return kept[:MAX_BOXES]
        count *= 4
