"""DETR, a closed-set detector trained on COCO."""

from collections.abc import Sequence
from itertools import pairwise
from typing import Any

import torch
from torch import nn
from transformers import DetrForObjectDetection
from transformers.models.detr.modeling_detr import DetrFrozenBatchNorm2d

from ...core.devices import inference
from ...core.pictures import Pixels
from . import Detections
from .pretrained import Pretrained, pixel_corners


class Detr(Pretrained):
    open_vocabulary = False
    default_model = "facebook/detr-resnet-50"
    network_class = DetrForObjectDetection

    def load(self, prompts: Sequence[str]) -> None:
        super().load(prompts)
        _fold_norms(self.network)
        self.network.to(memory_format=torch.channels_last)

    def detect(self, images: Sequence[Pixels], prompts: Sequence[str]) -> list[list[Detections]]:
        with inference(self.device, self.precision):
            output = self.network(pixel_values=self.pixel_values(images))
        # The last class is "no object".
        scores, classes = output.logits.float().softmax(-1)[..., :-1].cpu().max(-1)
        names = self.network.config.id2label
        return [
            [Detections(pixel_corners(boxes, image), score.numpy(), [names[it] for it in ids])]
            for image, boxes, score, ids in zip(
                images, output.pred_boxes, scores, classes.tolist(), strict=True
            )
        ]


def _fold_norms(network: nn.Module) -> None:
    """Fold each frozen norm into the convolution before it: two fewer passes over each map."""
    for parent in list(network.modules()):
        children: list[tuple[str, Any]] = list(parent.named_children())
        for (_, conv), (name, norm) in pairwise(children):
            if isinstance(conv, nn.Conv2d) and isinstance(norm, DetrFrozenBatchNorm2d):
                frozen: Any = norm
                conv.weight, conv.bias = nn.utils.fuse_conv_bn_weights(
                    conv.weight,
                    conv.bias,
                    frozen.running_mean,
                    frozen.running_var,
                    1e-5,
                    frozen.weight,
                    frozen.bias,
                )
                setattr(parent, name, nn.Identity())
