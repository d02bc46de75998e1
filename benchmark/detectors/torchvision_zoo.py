"""torchvision's closed-set detectors."""

from collections.abc import Mapping, Sequence
from typing import Any

import torch
from torchvision.models import detection, get_weight

from ...core.models import ModelRef
from ...core.pictures import Pixels
from . import Detections
from .adapter import NO_FLOOR, Adapter, named, require_finite
from .norms import fold_norms
from .weights_file import WeightsFile


class _Torchvision(Adapter):
    builder: str
    floor = "score_thresh"
    heads: tuple[str, ...] = ("head",)
    """The modules whose output meets a threshold or NMS."""
    class_bias = "head.classification_head.cls_logits.bias"
    anchors = 1
    """How many values that tensor has for each class."""
    eps: float | None = None

    def locate(self, model: str | None) -> ModelRef:
        self._published = get_weight(self.default_model)
        self.file = WeightsFile.find(model, self._published.url)
        return self.file.ref

    def load(self, prompts: Sequence[str]) -> None:
        state = self.file.state()
        if self.class_bias not in state:
            raise self.file.misfit(self.name, f"it lacks {self.class_bias}")
        count = max(len(state[self.class_bias]) // self.anchors, 1)
        coco = self._published.meta["categories"]
        self._names = coco if count == len(coco) else [f"class {it}" for it in range(count)]
        network = getattr(detection, self.builder)(
            weights=None, weights_backbone=None, num_classes=count, **{self.floor: NO_FLOOR}
        )
        self.file.fill(network, state, self.name)
        fold_norms(network.eval().requires_grad_(False), eps=self.eps)
        for part in ("backbone", *self.heads):  # anchors take the backbone's precision
            network.get_submodule(part).register_forward_hook(lambda *call: _checked(call[-1]))
        self.network = network.to(self.device, memory_format=torch.channels_last)

    def find(self, images: Sequence[Pixels], prompts: Sequence[str]) -> list[list[Detections]]:
        pixels = [torch.from_numpy(it.copy()).to(self.device).permute(2, 0, 1) for it in images]
        found = self.network([it / 255 for it in pixels])
        return [[named(it["boxes"], it["scores"], it["labels"], self._names)] for it in found]


def _checked(output: Any) -> Any:
    """A module's tensors, finite and in fp32: in bf16, boxes would snap to 8 pixels."""
    if isinstance(output, torch.Tensor):
        require_finite(output)
        return output.float()
    if isinstance(output, Mapping):
        return {key: _checked(value) for key, value in output.items()}
    return type(output)(map(_checked, output))


class FasterRcnnV2(_Torchvision, name="faster-rcnn-v2"):
    builder = "fasterrcnn_resnet50_fpn_v2"
    floor = "box_score_thresh"
    heads = ("rpn.head", "roi_heads.box_predictor")
    class_bias = "roi_heads.box_predictor.cls_score.bias"


class FasterRcnn(FasterRcnnV2, name="faster-rcnn"):
    builder = "fasterrcnn_resnet50_fpn"
    eps = 0.0  # as it was trained; torchvision sets that only when it loads the weights itself


class RetinaNetV2(_Torchvision, name="retinanet-v2"):
    builder = "retinanet_resnet50_fpn_v2"
    anchors = 9


class Fcos(_Torchvision, name="fcos"):
    builder = "fcos_resnet50_fpn"
